/* Settles the keys, and tells the user what was assumed. */
#include "formats/records/catalogues/catalogue.h"
#include "formats/records/catalogues/examples.h"
#include "formats/records/keys/chooser.h"

static bool is_own_setting(const trivet_chooser *work, const trivet_field *field) {
    (void)work;
    return field->key != TRIVET_NO_KEY && field->key != TRIVET_KEY_NAME;
}

static bool holds(const trivet_field *field, const trivet_field *inner) {
    const size_t length = strlen(field->path);
    return inner == field ||
           (inner && inner->depth && strncmp(inner->path, field->path, length) == 0 &&
            inner->path[length] == '.');
}

/* Whether the field is chosen or is an attribute, or holds such a one. */
static bool is_used(const trivet_chooser *work, const trivet_field *field) {
    if (field->is_attribute) return true;
    for (size_t role = 0; role < TRIVET_ROLE_COUNT; role++)
        if (holds(field, work->chosen[role])) return true;
    for (size_t at = 0; at < work->count; at++)
        if (work->gives_skills[at] && holds(field, &work->fields[at])) return true;
    return work->adapter->rewrites_agents && trivet_catalogue_reads_key(field->path);
}

static void add_choice(trivet_printer *text, const trivet_field *field, const char *noun) {
    const char *pieces[] = {text->length ? ", \"" : "\"", field->path, "\" as ", noun};
    for (size_t at = 0; at < TRIVET_COUNT(pieces); at++) trivet_printer_put(text, pieces[at]);
}

static void note_choices(const trivet_chooser *work) {
    const bool is_grouped =
        work->request->content == TRIVET_CONTENT_AGENTS && work->chosen[TRIVET_ROLE_LABEL];
    char taken[TRIVET_MESSAGE_BYTES] = "";
    trivet_printer text = {taken, sizeof taken, 0};
    for (size_t role = 0; role < TRIVET_ROLE_COUNT; role++) {
        const trivet_field *field = work->chosen[role];
        if (!field || work->is_named[role] ||
            strcmp(field->path, trivet_key_names[trivet_key_of_role(role)]) == 0 ||
            role == TRIVET_ROLE_INDEX || (role == TRIVET_ROLE_LABEL && is_grouped) ||
            (role == TRIVET_ROLE_NAME && field == work->chosen[TRIVET_ROLE_TEXT]) ||
            (!work->is_foreign && field->key != TRIVET_NO_KEY))
            continue;
        add_choice(&text, field, "the ");
        trivet_printer_put(&text, trivet_role_noun(role));
    }
    for (size_t at = 0; at < work->count; at++)
        if (work->gives_skills[at]) add_choice(&text, &work->fields[at], "skills");
    if (trivet_printer_end(&text)) trivet_adapter_note(work->reader, "taking %s", taken);
    const trivet_field *index = work->chosen[TRIVET_ROLE_INDEX];
    if (index && index->key != TRIVET_KEY_INDEX && !work->chosen[TRIVET_ROLE_ID] &&
        work->request->takes_ids)
        trivet_adapter_note(work->reader, "taking the index as the id");
    if (is_grouped && !work->is_named[TRIVET_ROLE_LABEL])
        trivet_adapter_note(work->reader, "making an agent of each \"%s\"",
                            work->chosen[TRIVET_ROLE_LABEL]->path);
}

/* The note speaks for the first record's other keys, so they get no warning of their own. */
static void note_other_keys(const trivet_chooser *work) {
    trivet_name_list ignored = {0};
    for (const trivet_field *field = work->fields;
         field < work->fields + work->count && !field->depth; field++) {
        const bool is_unused = !is_used(work, field);
        if (!is_unused || work->is_foreign)
            (void)trivet_record_should_warn(work->reader, field->path);
        if (is_unused && trivet_chooser_is_free(work, field) &&
            !(field->meanings & (TRIVET_MEANS_INDEX | TRIVET_MEANS_SCHEMA)) &&
            (field->shape != TRIVET_SHAPE_BLANK || !work->is_catalogue))
            trivet_name_list_add(&ignored, field->path);
    }
    if (ignored.count && work->is_foreign && work->request->content != TRIVET_CONTENT_TEXTS)
        trivet_adapter_note(work->reader, "ignoring %s", ignored.text);
}

static void settle(const trivet_chooser *work) {
    trivet_adapter *adapter = work->adapter;
    for (size_t role = 0; role < TRIVET_ROLE_COUNT; role++) {
        const bool is_none =
            work->has_no_ids && (role == TRIVET_ROLE_ID || role == TRIVET_ROLE_INDEX);
        const trivet_field *field = is_none ? NULL : work->chosen[role];
        trivet_key_choice *choice = &adapter->choices[role];
        *choice = (trivet_key_choice){.is_made = field || is_none,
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

bool trivet_keys_choose(trivet_json_reader *reader, const trivet_read_request *request,
                        const trivet_field *fields, size_t count) {
    trivet_chooser work = {.reader = reader,
                           .request = request,
                           .adapter = reader->adapter,
                           .fields = fields,
                           .count = count,
                           .is_foreign = reader->adapter->is_converted};
    const bool takes_label = request->content == TRIVET_CONTENT_AGENTS || reader->label_key;
    if (!trivet_choose_named(&work, TRIVET_ROLE_VECTOR) ||
        !trivet_choose_named(&work, TRIVET_ROLE_TEXT) ||
        ((request->takes_ids || request->content == TRIVET_CONTENT_TASKS) &&
         !trivet_choose_named(&work, TRIVET_ROLE_ID)) ||
        (takes_label && !trivet_choose_named(&work, TRIVET_ROLE_LABEL)) ||
        !trivet_choose_input(&work))
        return false;
    const bool has_input =
        work.chosen[TRIVET_ROLE_VECTOR] || work.chosen[TRIVET_ROLE_TEXT] || work.is_catalogue;
    const bool needs_input =
        trivet_read_request_has_input(request) && request->content != TRIVET_CONTENT_AGENTS;
    if (!has_input && needs_input && reader->adapter->csv)
        return TRIVET_READ_STOP(reader, VALUE, "no column has %s%s%s; the columns are %s",
                                request->takes_vectors ? "vectors" : "",
                                request->takes_vectors && request->takes_texts ? " or " : "",
                                request->takes_texts ? "texts" : "",
                                trivet_chooser_list(&work).text);
    /* An agent may lack skills, and then a later one shows the keys, unless this has Trivet's own.
     */
    const bool shows_keys =
        !needs_input &&
        (!trivet_read_request_has_input(request) || work.is_foreign ||
         trivet_chooser_any(&work, is_own_setting) ||
         reader->adapter->later_keys & (TRIVET_KEY_BIT(EMBEDDING) | TRIVET_KEY_BIT(TEXT)));
    if (!has_input && !shows_keys) return true;
    if (!trivet_choose_identity(&work)) return false;
    if (work.is_catalogue) trivet_skill_texts_mark_sources(fields, count, work.gives_skills);
    settle(&work);
    return true;
}
