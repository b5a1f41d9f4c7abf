/* The rules that find a record's vector or text. */
#include "formats/records/keys/chooser.h"

static bool is_text(const trivet_field *field) {
    return field->shape == TRIVET_SHAPE_TEXT || field->shape == TRIVET_SHAPE_TEXTS;
}

bool trivet_may_be_vector(const trivet_field *field) {
    return (field->shape == TRIVET_SHAPE_VECTOR || field->shape == TRIVET_SHAPE_VECTORS) &&
           (field->key == TRIVET_NO_KEY || field->key == TRIVET_KEY_EMBEDDING);
}

bool trivet_is_surely_vector(const trivet_json_reader *reader, const trivet_field *field) {
    return trivet_may_be_vector(field) &&
           (trivet_field_is_for_vectors(reader, field) ||
            (field->has_fraction && field->length >= (field->meanings ? TRIVET_SURE_LENGTH : 3)));
}

bool trivet_is_likely_text(const trivet_json_reader *reader, const trivet_read_request *request,
                           const trivet_field *field) {
    if (trivet_field_is_named(field, &reader->adapter->given.text))
        return field->shape != TRIVET_SHAPE_OBJECT;
    if (field->key != TRIVET_NO_KEY)
        return field->key == TRIVET_KEY_TEXT && field->shape != TRIVET_SHAPE_OBJECT;
    const bool takes_lists = trivet_read_request_takes_lists(request);
    const bool fits = field->shape == TRIVET_SHAPE_TEXT || field->shape == TRIVET_SHAPE_BLANK ||
                      (field->shape == TRIVET_SHAPE_TEXTS && takes_lists);
    return fits && (field->meanings & TRIVET_MEANS_TEXT || (field->is_prose && !field->meanings));
}

bool trivet_marks_catalogue(const trivet_field *field) {
    if (field->meanings & TRIVET_MEANS_DESCRIPTION) return field->shape == TRIVET_SHAPE_TEXT;
    return field->meanings & (TRIVET_MEANS_EXAMPLES | TRIVET_MEANS_SCHEMA) &&
           (field->shape != TRIVET_SHAPE_TEXT ||
            trivet_field_name(field)[strlen(trivet_field_name(field)) - 1] == 's');
}

static bool is_sure_vector(const trivet_chooser *work, const trivet_field *field) {
    return !trivet_chooser_has(work, field) && trivet_is_surely_vector(work->reader, field);
}

/* Beside a sure vector, a list of integers of another length is no rival. */
static bool is_vector(const trivet_chooser *work, const trivet_field *field) {
    if (trivet_chooser_has(work, field) || !trivet_may_be_vector(field)) return false;
    if (!trivet_chooser_any(work, is_sure_vector)) return true;
    if (field->meanings & TRIVET_MEANS_OTHER_NUMBERS && !is_sure_vector(work, field)) return false;
    if (field->has_fraction) return true;
    for (size_t at = 0; at < work->count; at++)
        if (is_sure_vector(work, &work->fields[at]) && work->fields[at].length == field->length)
            return true;
    return false;
}

bool trivet_chooser_is_text(const trivet_chooser *work, const trivet_field *field) {
    return !trivet_chooser_has(work, field) &&
           trivet_is_likely_text(work->reader, work->request, field);
}

static bool is_called_text(const trivet_chooser *work, const trivet_field *field) {
    return trivet_chooser_is_text(work, field) && field->meanings;
}

static bool is_unexplained_text(const trivet_chooser *work, const trivet_field *field) {
    return trivet_chooser_is_free(work, field) && is_text(field) && !field->meanings;
}

static bool marks_catalogue(const trivet_chooser *work, const trivet_field *field) {
    (void)work;
    return trivet_marks_catalogue(field);
}

/* An agent with such a key may have no skills, and keys of its own for any purpose. */
static bool is_for_routing(const trivet_chooser *work, const trivet_field *field) {
    (void)work;
    return field->key == TRIVET_KEY_CAPACITY || field->key == TRIVET_KEY_ATTRIBUTES;
}

/* Whether the record is a whole agent as it stands, so that a host's name or a list of ports beside
 * it is not to be taken for a skill. */
static bool is_own_agent(const trivet_chooser *work, trivet_key key) {
    return work->request->content == TRIVET_CONTENT_AGENTS && !work->is_foreign &&
           trivet_chooser_own(work, key);
}

/* Gives the role to Trivet's own key for it, unless the user has named another. */
static void choose_own(trivet_chooser *work, trivet_key_role role) {
    if (!work->chosen[role])
        work->chosen[role] = trivet_chooser_own(work, trivet_key_of_role(role));
}

static bool choose_vector(trivet_chooser *work) {
    choose_own(work, TRIVET_ROLE_VECTOR);
    const bool has_text = work->chosen[TRIVET_ROLE_TEXT] || work->is_catalogue ||
                          trivet_chooser_any(work, trivet_chooser_is_text);

    const bool has_called_text = work->chosen[TRIVET_ROLE_TEXT] || work->is_catalogue ||
                                 trivet_chooser_any(work, is_called_text);
    const bool needs_proof = (has_called_text && work->request->takes_texts) ||
                             trivet_chooser_any(work, is_for_routing) ||
                             is_own_agent(work, TRIVET_KEY_TAGS);
    if ((has_text && !work->request->takes_vectors) ||
        (needs_proof && !trivet_chooser_any(work, is_sure_vector)))
        return true;
    const bool has_other_input = work->is_named[TRIVET_ROLE_TEXT] && work->request->takes_texts;
    return trivet_choose_only(work, TRIVET_ROLE_VECTOR, is_vector,
                              has_other_input ? TRIVET_LEAVE_DOUBT : TRIVET_REFUSE_DOUBT);
}

static bool choose_text(trivet_chooser *work) {
    choose_own(work, TRIVET_ROLE_TEXT);
    if (work->chosen[TRIVET_ROLE_VECTOR] || work->chosen[TRIVET_ROLE_TEXT])
        work->is_catalogue = false;
    if (work->chosen[TRIVET_ROLE_VECTOR] || work->is_catalogue) return true;
    const trivet_doubt when_several =
        work->request->takes_texts ? TRIVET_REFUSE_DOUBT : TRIVET_LEAVE_DOUBT;
    if (trivet_chooser_any(work, is_for_routing) && !work->is_foreign)
        return trivet_choose_only(work, TRIVET_ROLE_TEXT, is_called_text, when_several);
    if (trivet_chooser_any(work, trivet_chooser_is_text))
        return trivet_choose_only(work, TRIVET_ROLE_TEXT, trivet_chooser_is_text, when_several);
    return is_own_agent(work, TRIVET_KEY_ID) || is_own_agent(work, TRIVET_KEY_TAGS) ||
           trivet_choose_only(work, TRIVET_ROLE_TEXT, is_unexplained_text, when_several);
}

bool trivet_choose_input(trivet_chooser *work) {
    const trivet_read_request *request = work->request;
    work->is_catalogue = request->content == TRIVET_CONTENT_AGENTS && !work->adapter->csv &&
                         trivet_chooser_any(work, marks_catalogue);
    if (!trivet_read_request_has_input(request)) return true;
    if (work->adapter->later_keys & (TRIVET_KEY_BIT(EMBEDDING) | TRIVET_KEY_BIT(TEXT))) {
        work->is_catalogue = false;
        choose_own(work, TRIVET_ROLE_VECTOR);
        choose_own(work, TRIVET_ROLE_TEXT);
        return true;
    }
    if ((request->content != TRIVET_CONTENT_TEXTS && !choose_vector(work)) || !choose_text(work))
        return false;
    const trivet_field *input =
        work->chosen[work->chosen[TRIVET_ROLE_VECTOR] ? TRIVET_ROLE_VECTOR : TRIVET_ROLE_TEXT];
    if (work->is_catalogue || (input && input->key == TRIVET_NO_KEY)) work->is_foreign = true;
    return true;
}
