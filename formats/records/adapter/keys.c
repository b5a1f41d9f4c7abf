#include "formats/records/adapter/keys.h"

#include "formats/io/key_option.h"

#include <stdio.h>
#include <strings.h>

/* A list of so many fractions is an embedding, whatever it is called. */
enum { SURE_LENGTH = 8 };

static const struct {
    trivet_key key;
    const char *noun;
} roles[] = {[TRIVET_ROLE_VECTOR] = {TRIVET_KEY_EMBEDDING, "vector"},
             [TRIVET_ROLE_TEXT] = {TRIVET_KEY_TEXT, "text"},
             [TRIVET_ROLE_ID] = {TRIVET_KEY_ID, "id"},
             [TRIVET_ROLE_INDEX] = {TRIVET_KEY_INDEX, "index"},
             [TRIVET_ROLE_NAME] = {TRIVET_KEY_NAME, "name"},
             [TRIVET_ROLE_LABEL] = {TRIVET_KEY_LABEL, "label"}};

trivet_key trivet_key_of_role(trivet_role role) { return roles[role].key; }

typedef struct chooser {
    trivet_json_reader *reader;
    const trivet_request *request;
    trivet_adapter *adapter;
    const trivet_field *fields;
    size_t count;
    const trivet_field *chosen[TRIVET_ROLE_COUNT];
    bool is_named[TRIVET_ROLE_COUNT];
    bool has_no_ids; /* by the user's choice */
    bool is_catalogue;
    /* The records are not in Trivet's own format, in which a key that it does not know, or "name",
     * is never the id. */
    bool is_foreign;
} chooser;

static bool is_text(const trivet_field *field) {
    return field->shape == TRIVET_SHAPE_TEXT || field->shape == TRIVET_SHAPE_TEXTS;
}

static bool is_scalar(const trivet_field *field) {
    return field->shape == TRIVET_SHAPE_TEXT || field->shape == TRIVET_SHAPE_INTEGER;
}

bool trivet_may_be_vector(const trivet_field *field) {
    return (field->shape == TRIVET_SHAPE_VECTOR || field->shape == TRIVET_SHAPE_VECTORS) &&
           (field->key == TRIVET_NO_KEY || field->key == TRIVET_KEY_EMBEDDING);
}

bool trivet_is_surely_vector(const trivet_json_reader *reader, const trivet_field *field) {
    return trivet_may_be_vector(field) && (trivet_field_is_for_vectors(reader, field) ||
                                           (field->has_fraction && field->length >= SURE_LENGTH));
}

bool trivet_is_likely_text(const trivet_json_reader *reader, const trivet_request *request,
                           const trivet_field *field) {
    if (trivet_field_is_named(field, &reader->adapter->given.text))
        return field->shape != TRIVET_SHAPE_OBJECT;
    if (field->key != TRIVET_NO_KEY)
        return field->key == TRIVET_KEY_TEXT && field->shape != TRIVET_SHAPE_OBJECT;
    const bool takes_lists =
        request->content == TRIVET_CONTENT_AGENTS || request->content == TRIVET_CONTENT_TEXTS;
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

static bool is_chosen(const chooser *work, const trivet_field *field) {
    for (size_t role = 0; role < TRIVET_ROLE_COUNT; role++)
        if (work->chosen[role] == field) return true;
    return false;
}

static bool is_free(const chooser *work, const trivet_field *field) {
    return field->key == TRIVET_NO_KEY && !is_chosen(work, field) &&
           !(field->meanings & TRIVET_MEANS_DETAIL);
}

static const trivet_field *own(const chooser *work, trivet_key key) {
    for (size_t at = 0; at < work->count; at++)
        if (work->fields[at].key == key && work->fields[at].shape != TRIVET_SHAPE_OBJECT)
            return &work->fields[at];
    return NULL;
}

static trivet_key_option *option_of(const chooser *work, trivet_role role) {
    trivet_file_options *given = &work->adapter->given;
    if (role == TRIVET_ROLE_VECTOR) return &given->vector;
    if (role == TRIVET_ROLE_TEXT) return &given->text;
    return role == TRIVET_ROLE_LABEL ? &given->label : &given->id;
}

static bool stop(const chooser *work, const trivet_error *error) {
    return TRIVET_READ_STOP(work->reader, VALUE, "%s", error->message);
}

static trivet_name_list list_fields(const chooser *work) {
    trivet_name_list list = {0};
    for (size_t at = 0; at < work->count; at++)
        if (!trivet_field_is_searched(&work->fields[at]))
            trivet_name_list_add(&list, work->fields[at].path);
    return list;
}

/* An exact path comes before one in another case, and that before a key at any depth. */
static const trivet_field *find_named(const chooser *work, const char *key) {
    for (int pass = 0; pass < 3; pass++)
        for (const trivet_field *field = work->fields; field < work->fields + work->count; field++)
            if (field->shape != TRIVET_SHAPE_OBJECT &&
                (pass ? strcasecmp : strcmp)(key, pass < 2 ? field->path
                                                           : trivet_field_name(field)) == 0)
                return field;
    return NULL;
}

static bool take_named(chooser *work, trivet_role role) {
    trivet_key_option *option = option_of(work, role);
    for (size_t at = 0; at < option->keys.count && !work->is_named[role]; at++) {
        const bool is_none = role == TRIVET_ROLE_ID && !*option->keys.items[at];
        if (!is_none) work->chosen[role] = find_named(work, option->keys.items[at]);
        work->has_no_ids = work->has_no_ids || is_none;
        work->is_named[role] = is_none || work->chosen[role];
    }
    if (work->is_named[role]) trivet_key_option_found(option);
    const trivet_name_list known = list_fields(work);
    trivet_error error;
    return trivet_key_option_check(option, &known, &error) == TRIVET_OK || stop(work, &error);
}

typedef bool field_test(const chooser *work, const trivet_field *field);

static bool any(const chooser *work, field_test *test) {
    for (size_t at = 0; at < work->count; at++)
        if (test(work, &work->fields[at])) return true;
    return false;
}

typedef enum doubt { REFUSE_DOUBT, LEAVE_DOUBT } doubt;

/* Gives the role, unless it has a field, to the only one that passes the test. For all but the
 * vector and the text, a field within an object gives way to one that is not. */
static bool take_only(chooser *work, trivet_role role, field_test *test, doubt when_several) {
    if (work->chosen[role]) return true;
    const trivet_field *first = NULL;
    trivet_name_list candidates = {0};
    for (const trivet_field *field = work->fields; field < work->fields + work->count; field++) {
        if (!test(work, field) || (first && role > TRIVET_ROLE_TEXT && field->depth > first->depth))
            continue;
        if (!first) first = field;
        trivet_name_list_add(&candidates, field->path);
    }
    if (candidates.count == 1) work->chosen[role] = first;
    if (candidates.count < 2 || when_several == LEAVE_DOUBT) return true;
    trivet_error error;
    (void)trivet_key_option_ask(option_of(work, role),
                                roles[role == TRIVET_ROLE_NAME ? TRIVET_ROLE_ID : role].noun,
                                &candidates, &error);
    return stop(work, &error);
}

static bool is_sure_vector(const chooser *work, const trivet_field *field) {
    return !is_chosen(work, field) && trivet_is_surely_vector(work->reader, field);
}

/* Beside a sure vector, a list of integers of another length is no rival. */
static bool is_vector(const chooser *work, const trivet_field *field) {
    if (is_chosen(work, field) || !trivet_may_be_vector(field)) return false;
    if (field->has_fraction || !any(work, is_sure_vector)) return true;
    for (size_t at = 0; at < work->count; at++)
        if (is_sure_vector(work, &work->fields[at]) && work->fields[at].length == field->length)
            return true;
    return false;
}

static bool is_likely_text(const chooser *work, const trivet_field *field) {
    return !is_chosen(work, field) && trivet_is_likely_text(work->reader, work->request, field);
}

static bool is_unexplained_text(const chooser *work, const trivet_field *field) {
    return is_free(work, field) && is_text(field) && !field->meanings;
}

static bool marks_catalogue(const chooser *work, const trivet_field *field) {
    (void)work;
    return trivet_marks_catalogue(field);
}

static bool means(const chooser *work, const trivet_field *field, unsigned meaning) {
    return !is_chosen(work, field) && field->meanings & meaning && field->key != TRIVET_KEY_TAGS &&
           (is_scalar(field) || field->shape == TRIVET_SHAPE_BLANK);
}

static bool means_id(const chooser *work, const trivet_field *field) {
    return !field->depth && means(work, field, TRIVET_MEANS_ID);
}

static bool means_index(const chooser *work, const trivet_field *field) {
    return !field->depth && field->shape == TRIVET_SHAPE_INTEGER &&
           means(work, field, TRIVET_MEANS_INDEX);
}

static bool means_name(const chooser *work, const trivet_field *field) {
    return field->key != TRIVET_KEY_ID && means(work, field, TRIVET_MEANS_NAME | TRIVET_MEANS_ID);
}

/* A frame that pandas indexed by name. */
static bool is_index_of_names(const chooser *work, const trivet_field *field) {
    return !field->depth && field->shape == TRIVET_SHAPE_TEXT &&
           means(work, field, TRIVET_MEANS_INDEX);
}

static bool is_called_name(const chooser *work, const trivet_field *field) {
    return means(work, field, TRIVET_MEANS_NAME) &&
           strcasecmp(trivet_field_name(field), "name") == 0;
}

static bool means_sure_label(const chooser *work, const trivet_field *field) {
    return means(work, field, TRIVET_MEANS_SURE_LABEL);
}

static bool means_label(const chooser *work, const trivet_field *field) {
    return means(work, field, TRIVET_MEANS_LABEL);
}

static bool is_spare_scalar(const chooser *work, const trivet_field *field) {
    return is_free(work, field) && is_scalar(field) && !field->depth &&
           !(field->meanings & (TRIVET_MEANS_ID | TRIVET_MEANS_INDEX));
}

static bool is_spare_string(const chooser *work, const trivet_field *field) {
    return is_spare_scalar(work, field) && field->shape == TRIVET_SHAPE_TEXT;
}

static bool is_own_setting(const chooser *work, const trivet_field *field) {
    (void)work;
    return field->key != TRIVET_NO_KEY && field->key != TRIVET_KEY_NAME;
}

static bool is_for_routing(const chooser *work, const trivet_field *field) {
    (void)work;
    return field->key == TRIVET_KEY_CAPACITY || field->key == TRIVET_KEY_ATTRIBUTES;
}

static bool choose_vector(chooser *work) {
    const trivet_field *embedding = own(work, TRIVET_KEY_EMBEDDING);
    if (!work->chosen[TRIVET_ROLE_VECTOR]) work->chosen[TRIVET_ROLE_VECTOR] = embedding;
    const bool has_text =
        work->chosen[TRIVET_ROLE_TEXT] || work->is_catalogue || any(work, is_likely_text);
    /* An agent that is routed by attributes may have a list of numbers for any purpose. */
    const bool needs_proof = (has_text && work->request->takes_texts) || any(work, is_for_routing);
    if ((has_text && !work->request->takes_vectors) || (needs_proof && !any(work, is_sure_vector)))
        return true;
    const bool has_other_input = work->is_named[TRIVET_ROLE_TEXT] && work->request->takes_texts;
    return take_only(work, TRIVET_ROLE_VECTOR, is_vector,
                     has_other_input ? LEAVE_DOUBT : REFUSE_DOUBT);
}

static bool choose_text(chooser *work) {
    if (!work->chosen[TRIVET_ROLE_TEXT])
        work->chosen[TRIVET_ROLE_TEXT] = own(work, TRIVET_KEY_TEXT);
    if (work->chosen[TRIVET_ROLE_VECTOR] || work->chosen[TRIVET_ROLE_TEXT])
        work->is_catalogue = false;
    if (work->chosen[TRIVET_ROLE_VECTOR] || work->is_catalogue) return true;
    const doubt when_several = work->request->takes_texts ? REFUSE_DOUBT : LEAVE_DOUBT;
    if (any(work, is_likely_text))
        return take_only(work, TRIVET_ROLE_TEXT, is_likely_text, when_several);
    return take_only(work, TRIVET_ROLE_TEXT, is_unexplained_text, when_several);
}

static bool choose_input(chooser *work) {
    const trivet_request *request = work->request;
    work->is_catalogue = request->content == TRIVET_CONTENT_AGENTS && !work->adapter->csv &&
                         any(work, marks_catalogue);
    if (!trivet_request_has_input(request)) return true;
    if ((request->content != TRIVET_CONTENT_TEXTS && !choose_vector(work)) || !choose_text(work))
        return false;
    const trivet_field *input =
        work->chosen[work->chosen[TRIVET_ROLE_VECTOR] ? TRIVET_ROLE_VECTOR : TRIVET_ROLE_TEXT];
    if (work->is_catalogue || (input && input->key == TRIVET_NO_KEY)) work->is_foreign = true;
    return true;
}

static bool choose_id(chooser *work) {
    if (work->is_named[TRIVET_ROLE_ID]) return true;
    work->chosen[TRIVET_ROLE_ID] = own(work, TRIVET_KEY_ID);
    return !work->is_foreign || (take_only(work, TRIVET_ROLE_ID, means_id, REFUSE_DOUBT) &&
                                 take_only(work, TRIVET_ROLE_INDEX, means_index, LEAVE_DOUBT));
}

/* A row with no id gets a name if it can, so that its answers show what it is. */
static bool choose_name(chooser *work) {
    const trivet_role role = TRIVET_ROLE_NAME;
    const bool has_id = work->chosen[TRIVET_ROLE_ID] || work->has_no_ids;
    work->chosen[role] = own(work, TRIVET_KEY_NAME);
    if (has_id && !work->is_foreign) return true;
    const bool is_only_handle = work->is_foreign && !has_id && !work->chosen[TRIVET_ROLE_INDEX] &&
                                !work->chosen[TRIVET_ROLE_TEXT];
    const doubt when_several = is_only_handle ? REFUSE_DOUBT : LEAVE_DOUBT;
    if (!take_only(work, role, means_name, when_several)) return false;
    if (has_id || work->chosen[role]) return true;
    const trivet_field *text = work->chosen[TRIVET_ROLE_TEXT] ? work->chosen[TRIVET_ROLE_TEXT]
                                                              : own(work, TRIVET_KEY_TEXT);
    work->chosen[role] = text;
    if (!work->is_foreign) return true;
    (void)take_only(work, role, is_index_of_names, LEAVE_DOUBT);
    return any(work, is_likely_text) ? take_only(work, role, is_likely_text, when_several)
                                     : take_only(work, role, is_spare_string, when_several);
}

static bool choose_label(chooser *work) {
    const trivet_role role = TRIVET_ROLE_LABEL;
    return take_only(work, role, means_sure_label, REFUSE_DOUBT) &&
           take_only(work, role, means_label, REFUSE_DOUBT) &&
           (!work->is_foreign || take_only(work, role, is_spare_scalar, REFUSE_DOUBT));
}

static bool choose_task_label(chooser *work) {
    if (!work->chosen[TRIVET_ROLE_LABEL])
        work->chosen[TRIVET_ROLE_LABEL] = find_named(work, work->reader->label_key);
    return choose_label(work);
}

/* A row of a data set has its own id, and its label is the agent. A tool has a name, and may have
 * a category. */
static bool choose_agent_id(chooser *work) {
    const trivet_field **chosen = work->chosen;
    const trivet_field *id = own(work, TRIVET_KEY_ID);
    if (id && chosen[TRIVET_ROLE_LABEL] && chosen[TRIVET_ROLE_LABEL]->key == TRIVET_KEY_NAME)
        chosen[TRIVET_ROLE_LABEL] = NULL;
    if (chosen[TRIVET_ROLE_LABEL] || work->is_named[TRIVET_ROLE_ID]) return true;
    const bool is_described =
        work->is_catalogue ||
        (chosen[TRIVET_ROLE_TEXT] && chosen[TRIVET_ROLE_TEXT]->meanings & TRIVET_MEANS_DESCRIPTION);
    const bool has_identity = id || any(work, is_called_name);
    if (has_identity && !work->is_foreign) return true;
    if (!has_identity || !is_described)
        if (!take_only(work, TRIVET_ROLE_LABEL, means_sure_label, REFUSE_DOUBT)) return false;
    if (chosen[TRIVET_ROLE_LABEL]) return true;
    if (!work->is_foreign) return own(work, TRIVET_KEY_INDEX) || choose_label(work);
    chosen[TRIVET_ROLE_ID] = id;
    if (!take_only(work, TRIVET_ROLE_ID, is_called_name, REFUSE_DOUBT) ||
        !take_only(work, TRIVET_ROLE_ID, means_id, REFUSE_DOUBT))
        return false;
    (void)take_only(work, TRIVET_ROLE_ID, is_index_of_names, LEAVE_DOUBT);
    if (!chosen[TRIVET_ROLE_ID] && !any(work, means_label) &&
        !take_only(work, TRIVET_ROLE_ID, means_name, REFUSE_DOUBT))
        return false;
    return chosen[TRIVET_ROLE_ID] ||
           (choose_label(work) && (chosen[TRIVET_ROLE_LABEL] ||
                                   take_only(work, TRIVET_ROLE_INDEX, means_index, LEAVE_DOUBT)));
}

static bool choose_identity(chooser *work) {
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

/* Whether the field is chosen, or holds one that is. */
static bool is_used(const chooser *work, const trivet_field *field) {
    const size_t length = strlen(field->path);
    for (size_t role = 0; role < TRIVET_ROLE_COUNT; role++) {
        const trivet_field *chosen = work->chosen[role];
        if (chosen == field ||
            (chosen && chosen->depth && strncmp(chosen->path, field->path, length) == 0 &&
             chosen->path[length] == '.'))
            return true;
    }
    return false;
}

static void note_choices(const chooser *work) {
    const bool is_grouped =
        work->request->content == TRIVET_CONTENT_AGENTS && work->chosen[TRIVET_ROLE_LABEL];
    char taken[TRIVET_MESSAGE_BYTES] = "";
    trivet_printer text = {taken, sizeof taken, 0};
    for (size_t role = 0; role < TRIVET_ROLE_COUNT; role++) {
        const trivet_field *field = work->chosen[role];
        if (!field || work->is_named[role] ||
            strcmp(field->path, trivet_key_names[roles[role].key]) == 0 ||
            role == TRIVET_ROLE_INDEX || (role == TRIVET_ROLE_LABEL && is_grouped) ||
            (role == TRIVET_ROLE_NAME && field == work->chosen[TRIVET_ROLE_TEXT]) ||
            (!work->is_foreign && field->key != TRIVET_NO_KEY))
            continue;
        const char *pieces[] = {text.length ? ", \"" : "\"", field->path, "\" as the ",
                                roles[role].noun};
        for (size_t at = 0; at < TRIVET_COUNT(pieces); at++) trivet_printer_put(&text, pieces[at]);
    }
    if (trivet_printer_end(&text)) trivet_adapter_note(work->reader, "taking %s", taken);
    const trivet_field *index = work->chosen[TRIVET_ROLE_INDEX];
    if (index && index->key != TRIVET_KEY_INDEX && !work->chosen[TRIVET_ROLE_ID] &&
        work->request->takes_ids)
        trivet_adapter_note(work->reader, "taking the rows' numbers as their ids");
    if (is_grouped && !work->is_named[TRIVET_ROLE_LABEL])
        trivet_adapter_note(work->reader, "making an agent of each \"%s\"",
                            work->chosen[TRIVET_ROLE_LABEL]->path);
}

/* The note speaks for the first record's other keys, so they get no warning of their own. */
static void note_other_keys(const chooser *work) {
    trivet_name_list ignored = {0};
    for (const trivet_field *field = work->fields;
         field < work->fields + work->count && !field->depth; field++) {
        const bool is_unused = !is_used(work, field);
        if (!is_unused || work->is_foreign)
            (void)trivet_record_should_warn(work->reader, field->path);
        if (is_unused && is_free(work, field) && !(field->meanings & TRIVET_MEANS_INDEX))
            trivet_name_list_add(&ignored, field->path);
    }
    if (ignored.count && work->is_foreign && !work->is_catalogue &&
        work->request->content != TRIVET_CONTENT_TEXTS)
        trivet_adapter_note(work->reader, "ignoring %s", ignored.text);
}

static void settle(const chooser *work) {
    trivet_adapter *adapter = work->adapter;
    for (size_t role = 0; role < TRIVET_ROLE_COUNT; role++) {
        const bool is_none =
            work->has_no_ids && (role == TRIVET_ROLE_ID || role == TRIVET_ROLE_INDEX);
        const trivet_field *field = is_none ? NULL : work->chosen[role];
        trivet_choice *choice = &adapter->choices[role];
        *choice = (trivet_choice){.is_made = field || is_none,
                                  .is_named = is_none || work->is_named[role]};
        if (field) memcpy(choice->path, field->path, sizeof choice->path);
    }
    if (work->request->content == TRIVET_CONTENT_AGENTS) {
        adapter->groups_agents =
            work->chosen[TRIVET_ROLE_LABEL] || (adapter->csv && work->chosen[TRIVET_ROLE_ID]);
        adapter->rewrites_agents = work->is_foreign || adapter->groups_agents;
    }
    note_choices(work);
    note_other_keys(work);
    adapter->is_settled = true;
}

bool trivet_keys_choose(trivet_json_reader *reader, const trivet_request *request,
                        const trivet_field *fields, size_t count) {
    chooser work = {.reader = reader,
                    .request = request,
                    .adapter = reader->adapter,
                    .fields = fields,
                    .count = count,
                    .is_foreign = reader->adapter->is_converted};
    const bool takes_label = request->content == TRIVET_CONTENT_AGENTS || reader->label_key;
    if (!take_named(&work, TRIVET_ROLE_VECTOR) || !take_named(&work, TRIVET_ROLE_TEXT) ||
        ((request->takes_ids || request->content == TRIVET_CONTENT_TASKS) &&
         !take_named(&work, TRIVET_ROLE_ID)) ||
        (takes_label && !take_named(&work, TRIVET_ROLE_LABEL)) || !choose_input(&work))
        return false;
    const bool has_input =
        work.chosen[TRIVET_ROLE_VECTOR] || work.chosen[TRIVET_ROLE_TEXT] || work.is_catalogue;
    const bool needs_input =
        trivet_request_has_input(request) && request->content != TRIVET_CONTENT_AGENTS;
    if (!has_input && needs_input && reader->adapter->csv)
        return TRIVET_READ_STOP(reader, VALUE, "no column has %s%s%s; the columns are %s",
                                request->takes_vectors ? "vectors" : "",
                                request->takes_vectors && request->takes_texts ? " or " : "",
                                request->takes_texts ? "texts" : "", list_fields(&work).text);
    /* An agent may lack skills, and then a later one shows the keys, unless this has Trivet's own.
     */
    const bool shows_keys = !needs_input && (!trivet_request_has_input(request) ||
                                             work.is_foreign || any(&work, is_own_setting));
    if (!has_input && !shows_keys) return true;
    if (!choose_identity(&work)) return false;
    settle(&work);
    return true;
}
