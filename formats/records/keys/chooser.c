#include "formats/records/keys/chooser.h"

#include <strings.h>

static const struct {
    trivet_key key;
    const char *noun;
} roles[] = {[TRIVET_ROLE_VECTOR] = {TRIVET_KEY_EMBEDDING, "vector"},
             [TRIVET_ROLE_TEXT] = {TRIVET_KEY_TEXT, "text"},
             [TRIVET_ROLE_ID] = {TRIVET_KEY_ID, "id"},
             [TRIVET_ROLE_INDEX] = {TRIVET_KEY_INDEX, "index"},
             [TRIVET_ROLE_NAME] = {TRIVET_KEY_NAME, "name"},
             [TRIVET_ROLE_LABEL] = {TRIVET_KEY_LABEL, "label"}};

trivet_key trivet_key_of_role(trivet_key_role role) { return roles[role].key; }

const char *trivet_role_noun(trivet_key_role role) { return roles[role].noun; }

bool trivet_chooser_has(const trivet_chooser *work, const trivet_field *field) {
    for (size_t role = 0; role < TRIVET_ROLE_COUNT; role++)
        if (work->chosen[role] == field) return true;
    return false;
}

bool trivet_chooser_is_free(const trivet_chooser *work, const trivet_field *field) {
    return field->key == TRIVET_NO_KEY && !trivet_chooser_has(work, field) &&
           !(field->meanings & TRIVET_MEANS_DETAIL);
}

const trivet_field *trivet_chooser_own(const trivet_chooser *work, trivet_key key) {
    for (size_t at = 0; at < work->count; at++)
        if (work->fields[at].key == key && work->fields[at].shape != TRIVET_SHAPE_OBJECT)
            return &work->fields[at];
    return NULL;
}

static trivet_key_option *option_of(const trivet_chooser *work, trivet_key_role role) {
    trivet_file_options *given = &work->adapter->given;
    if (role == TRIVET_ROLE_VECTOR) return &given->vector;
    if (role == TRIVET_ROLE_TEXT) return &given->text;
    return role == TRIVET_ROLE_LABEL ? &given->label : &given->id;
}

static bool stop(const trivet_chooser *work, const trivet_error *error) {
    return TRIVET_READ_STOP(work->reader, VALUE, "%s", error->message);
}

trivet_name_list trivet_chooser_list(const trivet_chooser *work) {
    trivet_name_list list = {0};
    for (size_t at = 0; at < work->count; at++)
        if (!trivet_field_is_searched(&work->fields[at]))
            trivet_name_list_add(&list, work->fields[at].path);
    return list;
}

/* An exact path comes before one in another case, and that before a key at any depth. */
const trivet_field *trivet_chooser_find(const trivet_chooser *work, const char *key) {
    for (int pass = 0; pass < 3; pass++)
        for (const trivet_field *field = work->fields; field < work->fields + work->count; field++)
            if (field->shape != TRIVET_SHAPE_OBJECT &&
                (pass ? strcasecmp : strcmp)(key, pass < 2 ? field->path
                                                           : trivet_field_name(field)) == 0)
                return field;
    return NULL;
}

bool trivet_choose_named(trivet_chooser *work, trivet_key_role role) {
    trivet_key_option *option = option_of(work, role);
    for (size_t at = 0; at < option->keys.count && !work->is_named[role]; at++) {
        const bool is_none = role == TRIVET_ROLE_ID && !*option->keys.items[at];
        if (!is_none) work->chosen[role] = trivet_chooser_find(work, option->keys.items[at]);
        work->has_no_ids = work->has_no_ids || is_none;
        work->is_named[role] = is_none || work->chosen[role];
        if (work->is_named[role]) trivet_key_option_found(option, at);
    }
    const trivet_name_list known = trivet_chooser_list(work);
    trivet_error error;
    return trivet_key_option_check(option, &known, &error) == TRIVET_OK || stop(work, &error);
}

bool trivet_chooser_any(const trivet_chooser *work, trivet_field_test *test) {
    for (size_t at = 0; at < work->count; at++)
        if (test(work, &work->fields[at])) return true;
    return false;
}

bool trivet_choose_only(trivet_chooser *work, trivet_key_role role, trivet_field_test *test,
                        trivet_doubt when_several) {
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
    if (candidates.count < 2 || when_several == TRIVET_LEAVE_DOUBT) return true;
    trivet_error error;
    (void)trivet_key_option_ask(option_of(work, role),
                                roles[role == TRIVET_ROLE_NAME ? TRIVET_ROLE_ID : role].noun,
                                &candidates, &error);
    return stop(work, &error);
}
