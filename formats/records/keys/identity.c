/* The rules that find a record's id, name and label. */
#include "formats/records/keys/chooser.h"

#include <strings.h>

static bool is_scalar(const trivet_field *field) {
    return field->shape == TRIVET_SHAPE_TEXT || field->shape == TRIVET_SHAPE_INTEGER;
}

static bool means(const trivet_chooser *work, const trivet_field *field, unsigned meaning) {
    return !trivet_chooser_has(work, field) && field->meanings & meaning &&
           field->key != TRIVET_KEY_TAGS &&
           (is_scalar(field) || field->shape == TRIVET_SHAPE_BLANK);
}

static bool means_id(const trivet_chooser *work, const trivet_field *field) {
    return !field->depth && means(work, field, TRIVET_MEANS_ID);
}

static bool means_index(const trivet_chooser *work, const trivet_field *field) {
    return !field->depth && field->shape == TRIVET_SHAPE_INTEGER &&
           means(work, field, TRIVET_MEANS_INDEX);
}

static bool means_name(const trivet_chooser *work, const trivet_field *field) {
    return field->key != TRIVET_KEY_ID && means(work, field, TRIVET_MEANS_NAME | TRIVET_MEANS_ID);
}

static bool means_plain_name(const trivet_chooser *work, const trivet_field *field) {
    return field->meanings & TRIVET_MEANS_NAME && !(field->meanings & TRIVET_MEANS_SOME_ID) &&
           means_name(work, field);
}

/* A frame that pandas indexed by name. */
static bool is_index_of_names(const trivet_chooser *work, const trivet_field *field) {
    return !field->depth && field->shape == TRIVET_SHAPE_TEXT &&
           means(work, field, TRIVET_MEANS_INDEX);
}

static bool is_called_name(const trivet_chooser *work, const trivet_field *field) {
    return means(work, field, TRIVET_MEANS_NAME) &&
           strcasecmp(trivet_field_name(field), "name") == 0;
}

static bool means_sure_label(const trivet_chooser *work, const trivet_field *field) {
    return means(work, field, TRIVET_MEANS_SURE_LABEL);
}

static bool means_label(const trivet_chooser *work, const trivet_field *field) {
    return means(work, field, TRIVET_MEANS_LABEL);
}

static bool is_spare_scalar(const trivet_chooser *work, const trivet_field *field) {
    return trivet_chooser_is_free(work, field) && is_scalar(field) && !field->depth &&
           !(field->meanings & (TRIVET_MEANS_ID | TRIVET_MEANS_INDEX));
}

static bool is_spare_string(const trivet_chooser *work, const trivet_field *field) {
    return is_spare_scalar(work, field) && field->shape == TRIVET_SHAPE_TEXT;
}

static bool choose_id(trivet_chooser *work) {
    if (work->is_named[TRIVET_ROLE_ID]) return true;
    work->chosen[TRIVET_ROLE_ID] = trivet_chooser_own(work, TRIVET_KEY_ID);
    return !work->is_foreign ||
           (trivet_choose_only(work, TRIVET_ROLE_ID, means_id, TRIVET_REFUSE_DOUBT) &&
            trivet_choose_only(work, TRIVET_ROLE_INDEX, means_index, TRIVET_LEAVE_DOUBT));
}

/* A row with no id gets a name if it can, so that its answers show what it is. */
static bool choose_name(trivet_chooser *work) {
    const trivet_key_role role = TRIVET_ROLE_NAME;
    const bool has_id = work->chosen[TRIVET_ROLE_ID] || work->has_no_ids;
    work->chosen[role] = trivet_chooser_own(work, TRIVET_KEY_NAME);
    if (has_id && !work->is_foreign) return true;
    const bool is_only_handle = work->is_foreign && !has_id && !work->chosen[TRIVET_ROLE_INDEX] &&
                                !work->chosen[TRIVET_ROLE_TEXT];
    const trivet_doubt when_several = is_only_handle ? TRIVET_REFUSE_DOUBT : TRIVET_LEAVE_DOUBT;
    if (!trivet_choose_only(work, role, means_name, when_several)) return false;
    if (!work->is_foreign)
        (void)trivet_choose_only(work, role, means_plain_name, TRIVET_LEAVE_DOUBT);
    if (has_id || work->chosen[role]) return true;
    const trivet_field *text = work->chosen[TRIVET_ROLE_TEXT]
                                   ? work->chosen[TRIVET_ROLE_TEXT]
                                   : trivet_chooser_own(work, TRIVET_KEY_TEXT);
    work->chosen[role] = text;
    if (!work->is_foreign) return true;
    (void)trivet_choose_only(work, role, is_index_of_names, TRIVET_LEAVE_DOUBT);
    return trivet_chooser_any(work, trivet_chooser_is_text)
               ? trivet_choose_only(work, role, trivet_chooser_is_text, when_several)
               : trivet_choose_only(work, role, is_spare_string, when_several);
}

static bool is_called_label(const trivet_chooser *work, const trivet_field *field) {
    return means_label(work, field) && strcasecmp(field->path, "label") == 0;
}

static bool choose_called_label(trivet_chooser *work) {
    return trivet_choose_only(work, TRIVET_ROLE_LABEL, is_called_label, TRIVET_REFUSE_DOUBT) &&
           trivet_choose_only(work, TRIVET_ROLE_LABEL, means_label, TRIVET_REFUSE_DOUBT);
}

/* A column such as "row_id" counts the rows. */
static bool may_be_label(const trivet_chooser *work, const trivet_field *field) {
    return is_spare_scalar(work, field) &&
           !(field->meanings & TRIVET_MEANS_SOME_ID && field->shape == TRIVET_SHAPE_INTEGER);
}

static bool choose_label(trivet_chooser *work) {
    return choose_called_label(work) &&
           (!work->is_foreign ||
            (trivet_choose_only(work, TRIVET_ROLE_LABEL, may_be_label, TRIVET_REFUSE_DOUBT) &&
             trivet_choose_only(work, TRIVET_ROLE_LABEL, is_spare_scalar, TRIVET_REFUSE_DOUBT)));
}

static bool choose_task_label(trivet_chooser *work) {
    if (!work->chosen[TRIVET_ROLE_LABEL])
        work->chosen[TRIVET_ROLE_LABEL] = trivet_chooser_find(work, work->reader->label_key);
    return choose_label(work);
}

static bool is_row_number(const trivet_chooser *work, const trivet_field *field) {
    return field->shape == TRIVET_SHAPE_INTEGER &&
           means(work, field, TRIVET_MEANS_ID | TRIVET_MEANS_SOME_ID);
}

/* Whether the records are a data set's rows, whose label is the agent even if each has an id of its
 * own. A tool has a name and a description, and may have a category. */
static bool are_labelled_rows(const trivet_chooser *work) {
    const trivet_field *text = work->chosen[TRIVET_ROLE_TEXT];
    const bool is_described =
        work->is_catalogue || (text && text->meanings & TRIVET_MEANS_DESCRIPTION);
    const bool has_name = trivet_chooser_any(work, is_called_name);
    const bool is_numbered = !has_name && trivet_chooser_any(work, is_row_number);
    if (trivet_chooser_any(work, means_sure_label))
        return !is_described || is_numbered ||
               (!has_name && !trivet_chooser_own(work, TRIVET_KEY_ID));
    return is_numbered && !is_described &&
           (trivet_chooser_any(work, means_label) ||
            (text && !trivet_chooser_own(work, TRIVET_KEY_ID) &&
             trivet_chooser_any(work, may_be_label)));
}

static bool choose_agent_id(trivet_chooser *work) {
    const trivet_field **chosen = work->chosen;
    const trivet_field *id = trivet_chooser_own(work, TRIVET_KEY_ID);
    if (id && chosen[TRIVET_ROLE_LABEL] && chosen[TRIVET_ROLE_LABEL]->key == TRIVET_KEY_NAME)
        chosen[TRIVET_ROLE_LABEL] = NULL;
    if (chosen[TRIVET_ROLE_LABEL] || work->is_named[TRIVET_ROLE_ID]) return true;
    if (!work->is_foreign)
        return id || work->adapter->later_keys & TRIVET_KEY_BIT(ID) ||
               trivet_chooser_any(work, is_called_name) ||
               trivet_chooser_own(work, TRIVET_KEY_INDEX) || choose_label(work);
    if (are_labelled_rows(work)) return choose_label(work);
    chosen[TRIVET_ROLE_ID] = id;
    if (!trivet_choose_only(work, TRIVET_ROLE_ID, is_called_name, TRIVET_REFUSE_DOUBT) ||
        !trivet_choose_only(work, TRIVET_ROLE_ID, means_id, TRIVET_REFUSE_DOUBT))
        return false;
    (void)trivet_choose_only(work, TRIVET_ROLE_ID, is_index_of_names, TRIVET_LEAVE_DOUBT);
    if (!trivet_chooser_any(work, means_label) &&
        !trivet_choose_only(work, TRIVET_ROLE_ID, means_name, TRIVET_REFUSE_DOUBT))
        return false;
    return chosen[TRIVET_ROLE_ID] ||
           (choose_label(work) &&
            (chosen[TRIVET_ROLE_LABEL] ||
             trivet_choose_only(work, TRIVET_ROLE_INDEX, means_index, TRIVET_LEAVE_DOUBT)));
}

bool trivet_choose_identity(trivet_chooser *work) {
    switch (work->request->content) {
    case TRIVET_CONTENT_ROWS:
        if (!work->request->takes_ids) return true;
        return choose_id(work) && choose_name(work);
    case TRIVET_CONTENT_AGENTS:
        return choose_agent_id(work);
    case TRIVET_CONTENT_TASKS:
        return choose_id(work) && (!work->reader->label_key || choose_task_label(work));
    default:
        return true;
    }
}
