#include "formats/records/adapter/wrappers.h"

#include "formats/io/key_option.h"
#include "formats/records/catalogues/phrases.h"
#include "formats/records/keys/keys.h"

#include <stdlib.h>

/* No record has more members than this that are all alike, whatever their names. */
enum { MOST_ALIKE = 32, MOST_STRINGS = 3, SAMPLED_ITEMS = 4, MOST_WRAPPING = 2 };

typedef struct search {
    trivet_json_reader *reader;
    const trivet_read_request *request;
    bool wants_vectors; /* or else texts */
    bool is_alone;
} search;

static bool is_for_agents(const search *work) {
    return work->request->content == TRIVET_CONTENT_AGENTS;
}

static trivet_key_option *option_of(const search *work) {
    trivet_file_options *given = &work->reader->adapter->given;
    return work->wants_vectors ? &given->vector : &given->text;
}

static bool is_single_row(const trivet_field *field) {
    return field->shape == TRIVET_SHAPE_VECTORS && trivet_span_count(field->value, '[') == 2;
}

/* Whether the field is the vector or the text of the object that has it. */
static bool is_input(const search *work, const trivet_field *field) {
    if (work->wants_vectors)
        return trivet_may_be_vector(field) &&
               (field->shape == TRIVET_SHAPE_VECTOR || is_single_row(field) || is_for_agents(work));
    return trivet_is_likely_text(work->reader, work->request, field) ||
           (trivet_read_request_takes_lists(work->request) && trivet_marks_catalogue(field));
}

static bool is_record(const search *work, const char *object) {
    if (!work->wants_vectors && trivet_phrase_parts(object)) return true;
    size_t count = 0;
    trivet_field *fields = trivet_survey(work->reader, work->request, object, &count);
    const search for_texts = {work->reader, work->request, false, false};
    bool has_input = false;
    bool has_sure_vector = false;
    bool has_text = false;
    for (size_t at = 0; at < count; at++) {
        has_input = has_input || is_input(work, &fields[at]);
        has_sure_vector = has_sure_vector || trivet_is_surely_vector(work->reader, &fields[at]);
        has_text = has_text || (is_input(&for_texts, &fields[at]) && fields[at].meanings);
    }
    free(fields);
    return has_input &&
           (!work->wants_vectors || has_sure_vector || !has_text || !work->request->takes_texts);
}

/* Whether the member could be a name with its vector, its texts or its record. */
static bool is_entry(const search *work, const trivet_field *field, size_t index) {
    if (field->shape == TRIVET_SHAPE_OBJECT)
        return index >= SAMPLED_ITEMS || is_record(work, field->value.begin);
    if (field->shape == TRIVET_SHAPE_BLANK)
        return index || (work->wants_vectors && !field->meanings);
    if (work->wants_vectors)
        return field->shape == TRIVET_SHAPE_VECTOR || is_single_row(field) ||
               (field->shape == TRIVET_SHAPE_VECTORS && is_for_agents(work));
    const bool has_phrases = field->shape == TRIVET_SHAPE_OBJECTS &&
                             trivet_phrase_parts(trivet_first_item(field->value.begin).begin);
    return field->shape == TRIVET_SHAPE_TEXT ||
           ((field->shape == TRIVET_SHAPE_TEXTS || has_phrases) && is_for_agents(work));
}

/* Whether the member's name is that of a record's key, or of a wrapper's, and not a row's name. An
 * agent may well be called "review" or "code", but no id or name has several words. */
static bool is_known(const search *work, const trivet_field *field) {
    if (field->shape == TRIVET_SHAPE_OBJECT &&
        field->meanings & (TRIVET_MEANS_AGENTS | TRIVET_MEANS_DETAIL))
        return true;
    if (work->wants_vectors) return field->meanings & TRIVET_MEANS_VECTOR;
    return field->meanings && field->shape != TRIVET_SHAPE_OBJECT &&
           !(field->is_prose && is_for_agents(work));
}

/* Whether the member alone shows that its object is a record. */
static bool is_record_key(const search *work, const trivet_field *field) {
    if (trivet_field_is_named(field, option_of(work)) ||
        (strcmp(field->path, "shape") == 0 && !field->has_fraction))
        return true;
    const trivet_key key = trivet_key_find(work->request->keys, trivet_span_of(field->path));
    if (field->shape == TRIVET_SHAPE_OBJECT)
        return key == TRIVET_KEY_ATTRIBUTES || key == TRIVET_KEY_RANGES ||
               key == TRIVET_KEY_WEIGHTS || key == TRIVET_KEY_DEFAULTS;
    if (work->wants_vectors) return false;
    return key == TRIVET_KEY_TEXT ||
           field->meanings & (TRIVET_MEANS_DESCRIPTION | TRIVET_MEANS_EXAMPLES) ||
           (key != TRIVET_NO_KEY && !(field->shape == TRIVET_SHAPE_TEXTS && field->is_prose));
}

/* Whether the value of `parent`, or else the object, is from names to what is wanted. */
static bool is_map(const search *work, const trivet_field *parent, const char *object) {
    const trivet_read_request keyless = {.content = work->request->content};
    trivet_cursor cursor = {.at = object};
    trivet_field field;
    size_t count = 0;
    size_t known = 0;
    size_t objects = 0;
    size_t blanks = 0;
    bool is_keyed = false;
    bool is_nameless = false;
    bool has_embedding = false;
    bool is_even = true; /* all are vectors of one length */
    size_t length = 0;
    for (;
         count <= MOST_ALIKE && trivet_survey_member(work->reader, &keyless, NULL, &cursor, &field);
         count++) {
        if (!is_entry(work, &field, count)) return false;
        known += is_known(work, &field);
        objects += field.shape == TRIVET_SHAPE_OBJECT;
        blanks += field.shape == TRIVET_SHAPE_BLANK;
        is_keyed = is_keyed || is_record_key(work, &field);
        has_embedding = has_embedding || strcmp(field.path, "embedding") == 0;
        if (!count) length = field.length;
        is_even = is_even && field.shape == TRIVET_SHAPE_VECTOR && field.length == length;
        is_nameless = !count && !trivet_value_at(field.value.begin, "name").begin &&
                      !trivet_value_at(field.value.begin, "id").begin;
    }
    if (!work->is_alone || (objects && objects < count) || blanks == count) return false;
    /* One object within another is in a wrapper, unless it has no other name. */
    const bool is_in_list =
        !parent || parent->meanings & (TRIVET_MEANS_AGENTS | TRIVET_MEANS_VECTOR);
    const bool may_be_one =
        is_in_list && (!objects || (is_nameless && (is_for_agents(work) || work->wants_vectors)));
    if (count < (may_be_one ? 1 : 2)) return false;
    /* A few strings are likelier one task's or one row's keys. */
    const bool is_text_column = parent && (parent->meanings & TRIVET_MEANS_TEXT ||
                                           trivet_field_is_named(parent, option_of(work)));
    if (!work->wants_vectors && !objects && !is_text_column &&
        ((count <= MOST_STRINGS && !is_for_agents(work)) ||
         (parent && parent->meanings & (TRIVET_MEANS_ID | TRIVET_MEANS_NAME | TRIVET_MEANS_LABEL) &&
          !(parent->meanings & TRIVET_MEANS_AGENTS))))
        return false;
    return count > MOST_ALIKE ||
           (!is_keyed && (!has_embedding || (is_even && count > 2)) && 2 * known <= count);
}

static size_t find_lists(const search *work, const char *object, size_t wrapping,
                         trivet_field *out_lists);

/* NOLINTNEXTLINE(misc-no-recursion): MOST_WRAPPING ends it. */
static bool holds_records(const search *work, const char *list, size_t wrapping) {
    const search within = {work->reader, work->request, work->wants_vectors, false};
    trivet_cursor cursor = {.at = list};
    trivet_span item;
    for (size_t count = 0;
         count < SAMPLED_ITEMS && trivet_next_item(&cursor, &item) && *item.begin == '{'; count++)
        if (is_record(work, item.begin) ||
            (wrapping + 1 < MOST_WRAPPING && find_lists(&within, item.begin, wrapping + 1, NULL)))
            return true;
    return false;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool is_list(const search *work, const trivet_field *field, size_t wrapping) {
    if (field->meanings & (TRIVET_MEANS_SCHEMA | TRIVET_MEANS_DETAIL) ||
        (field->key != TRIVET_NO_KEY && field->key != TRIVET_KEY_EMBEDDING &&
         field->key != TRIVET_KEY_TEXT))
        return false;
    switch (field->shape) {
    case TRIVET_SHAPE_VECTORS:
        /* Among several records, a matrix is an agent's skills, or is in a service's response. */
        return work->wants_vectors &&
               ((work->is_alone && trivet_read_request_has_input(work->request)) ||
                (trivet_is_surely_vector(work->reader, field) && !is_for_agents(work) &&
                 field->key == TRIVET_NO_KEY &&
                 (!is_single_row(field) || work->reader->adapter->is_settled)));
    case TRIVET_SHAPE_TUPLES:
        return !work->wants_vectors && work->is_alone;
    case TRIVET_SHAPE_TEXTS:
        return !work->wants_vectors && work->is_alone &&
               !(field->meanings & (TRIVET_MEANS_ID | TRIVET_MEANS_LABEL)) &&
               (field->is_prose || field->meanings & TRIVET_MEANS_TEXT ||
                trivet_field_is_named(field, option_of(work)));
    case TRIVET_SHAPE_OBJECTS:
        /* The turns of a chat are one example. */
        return !trivet_value_at(trivet_first_item(field->value.begin).begin, "role").begin &&
               holds_records(work, field->value.begin, wrapping);
    case TRIVET_SHAPE_OBJECT:
        return is_map(work, field, field->value.begin);
    default:
        return false;
    }
}

/* Counts the lists at any depth of an object. `out_lists`, unless it is NULL, gets them.
 * NOLINTNEXTLINE(misc-no-recursion) */
static size_t find_lists(const search *work, const char *object, size_t wrapping,
                         trivet_field *out_lists) {
    trivet_field path[TRIVET_MOST_NESTING];
    trivet_cursor cursors[TRIVET_MOST_NESTING] = {{.at = object}};
    size_t count = 0;
    for (size_t depth = 0, seen = 0; seen < TRIVET_MOST_FIELDS && !work->reader->is_stuck; seen++) {
        trivet_field *field = &path[depth];
        if (!trivet_survey_member(work->reader, work->request, depth ? &path[depth - 1] : NULL,
                                  &cursors[depth], field)) {
            if (!depth--) break;
        } else if (is_list(work, field, wrapping)) {
            if (out_lists) out_lists[count] = *field;
            count++;
        } else if (trivet_field_is_searched(field)) {
            cursors[++depth] = (trivet_cursor){.at = field->value.begin};
        }
    }
    return count;
}

/* Whether it is a list of agents, or of texts that have their labels. */
static bool is_catalogue(const search *work, const trivet_field *list) {
    if (!is_for_agents(work)) return false;
    if (list->meanings & TRIVET_MEANS_AGENTS) return true;
    if (list->shape != TRIVET_SHAPE_OBJECTS) return false;
    trivet_cursor cursor = {.at = trivet_first_item(list->value.begin).begin};
    for (trivet_field field;
         trivet_survey_member(work->reader, work->request, NULL, &cursor, &field);)
        if (field.meanings & TRIVET_MEANS_SURE_LABEL ||
            trivet_field_is_named(&field, &work->reader->adapter->given.label))
            return true;
    return false;
}

static bool is_named_by(const trivet_field *list, const trivet_key_option *option, size_t key) {
    return trivet_field_is_named(list, &(trivet_key_option){.keys = {&option->keys.items[key], 1}});
}

/* Keeps the lists of the first key that the user named and the file has; or else a catalogue's
 * lists; or else all. */
static size_t narrow(const search *work, trivet_field *lists, size_t count) {
    const trivet_names keys = option_of(work)->keys;
    size_t kept = 0;
    for (size_t key = 0; key <= keys.count && !kept; key++)
        for (size_t at = 0; at < count; at++)
            if (key < keys.count ? is_named_by(&lists[at], option_of(work), key)
                                 : is_catalogue(work, &lists[at]))
                lists[kept++] = lists[at];
    return kept ? kept : count;
}

/* Whether an object that has such a list is one record all the same, as an agent's card is. */
static bool is_record_with_list(const search *work, const char *object, const trivet_field *list) {
    bool has_input = false;
    bool has_identity = false;
    bool has_catalogue = false;
    trivet_cursor cursor = {.at = object};
    for (trivet_field field;
         trivet_survey_member(work->reader, work->request, NULL, &cursor, &field);) {
        has_input =
            has_input || (is_input(work, &field) &&
                          (!work->wants_vectors || trivet_is_surely_vector(work->reader, &field)));
        has_catalogue =
            has_catalogue || (field.shape == TRIVET_SHAPE_OBJECTS && is_catalogue(work, &field));
        has_identity =
            has_identity ||
            ((field.shape == TRIVET_SHAPE_TEXT || field.shape == TRIVET_SHAPE_INTEGER) &&
             field.meanings & (TRIVET_MEANS_ID | TRIVET_MEANS_NAME | TRIVET_MEANS_LABEL));
    }
    /* Once the keys are settled, an object is searched only if the first was a wrapper. */
    if (!has_input || (work->reader->adapter->is_settled && !is_for_agents(work))) return false;
    if (is_for_agents(work)) return has_identity && !(work->is_alone && has_catalogue);
    return !work->is_alone || (work->wants_vectors && (list->shape != TRIVET_SHAPE_VECTORS ||
                                                       (has_identity && is_single_row(list))));
}

static bool choose_list(const search *work, const char *object, trivet_field *lists, size_t count,
                        trivet_field *out_list) {
    count = narrow(work, lists, count);
    if (!count || is_record_with_list(work, object, lists)) return true;
    trivet_key_option *option = option_of(work);
    for (size_t key = 0; key < option->keys.count; key++)
        if (is_named_by(lists, option, key)) trivet_key_option_found(option, key);
    *out_list = lists[0];
    if (count == 1) return true;
    trivet_name_list candidates = {0};
    for (size_t at = 0; at < count; at++) trivet_name_list_add(&candidates, lists[at].path);
    trivet_error error;
    (void)trivet_key_option_ask(option_of(work),
                                work->wants_vectors ? "list of vectors" : "list of texts",
                                &candidates, &error);
    return TRIVET_READ_STOP(work->reader, VALUE, "%s", error.message);
}

static bool find(const search *work, trivet_span object, trivet_field *out_list) {
    if (is_map(work, NULL, object.begin)) {
        *out_list = (trivet_field){.shape = TRIVET_SHAPE_OBJECT, .value = object};
        return true;
    }
    trivet_field *lists =
        trivet_read_allocated(work->reader, malloc(TRIVET_MOST_FIELDS * sizeof *lists));
    const bool is_good = lists && choose_list(work, object.begin, lists,
                                              find_lists(work, object.begin, 0, lists), out_list);
    free(lists);
    return is_good && !work->reader->is_stuck;
}

/* A service or a server that has nothing to give still gives its list. */
static void find_empty_list(const char *object, trivet_field *out_list) {
    static const char *const paths[] = {"data",   "embeddings", "tools", "result.tools",
                                        "routes", "intents",    "agents"};
    for (size_t at = 0; at < TRIVET_COUNT(paths); at++) {
        const trivet_span list = trivet_value_at(object, paths[at]);
        if (list.begin && *list.begin == '[' && !trivet_first_item(list.begin).begin)
            out_list->value = list;
    }
}

bool trivet_is_own_record(const trivet_read_request *request, const char *object) {
    const bool takes_lists = trivet_read_request_takes_lists(request);
    bool has_id = false;
    bool has_own_input = false;
    bool has_own_list = false;
    bool has_labels = false; /* in a list, so it is a data set's columns */
    bool has_text = false;
    size_t members = 0;
    size_t other_keys = 0;
    size_t count = 0;
    trivet_cursor cursor = {.at = object};
    for (trivet_span quoted, value; trivet_next_member(&cursor, &quoted, &value);) {
        /* So many vectors are those of words, among which may be "text" and "embedding". */
        count += *value.begin == '[' || *value.begin == '{';
        members += 1 + (*value.begin == '{');
        if (count > MOST_ALIKE && !has_id) return false;
        const trivet_key key = trivet_key_find(request->keys, trivet_span_inside(quoted));
        has_labels = has_labels || (*value.begin == '[' && (trivet_span_is(quoted, "\"label\"") ||
                                                            trivet_span_is(quoted, "\"intent\"")));
        if (key == TRIVET_NO_KEY || (*value.begin == '{' && key != TRIVET_KEY_ATTRIBUTES)) continue;
        const bool is_list =
            *value.begin == '[' &&
            (key == TRIVET_KEY_TEXT || strchr("[{\"", *trivet_skip_spaces(value.begin + 1)));
        if (key == TRIVET_KEY_EMBEDDING || key == TRIVET_KEY_TEXT || key == TRIVET_KEY_ATTRIBUTES)
            *(is_list && !takes_lists ? &has_own_list : &has_own_input) = true;
        else if (*value.begin != '[' ||
                 !(key == TRIVET_KEY_ID || key == TRIVET_KEY_NAME || key == TRIVET_KEY_INDEX))
            other_keys += key != TRIVET_KEY_OBJECT;
        has_text = has_text ||
                   (key == TRIVET_KEY_TEXT && memchr(value.begin, '"', trivet_span_length(value)));
        has_id = has_id || (key == TRIVET_KEY_ID && *value.begin != '[');
    }
    /* So are a few, if there is nothing else. */
    if (count == members && count > 2 && !other_keys && !has_text) return cursor.expected;
    if (has_labels && request->content == TRIVET_CONTENT_AGENTS && !other_keys)
        return cursor.expected;
    return has_own_input || cursor.expected || (has_own_list && other_keys) ||
           (other_keys && !trivet_read_request_has_input(request));
}

bool trivet_wrapped_find(trivet_json_reader *reader, const trivet_read_request *request,
                         trivet_span object, bool is_alone, trivet_wrapped *out_found) {
    *out_found = (trivet_wrapped){0};
    if (trivet_phrase_parts(object.begin)) return true;
    search work = {reader, request, true, is_alone};
    if (request->content != TRIVET_CONTENT_TEXTS) {
        if (!find(&work, object, &out_found->list)) return false;
        out_found->has_vectors = out_found->list.value.begin;
        if (out_found->has_vectors || is_record(&work, object.begin)) return !reader->is_stuck;
    }
    work.wants_vectors = false;
    if (!find(&work, object, &out_found->list)) return false;
    if (!out_found->list.value.begin && is_alone && !is_record(&work, object.begin))
        find_empty_list(object.begin, &out_found->list);
    return !reader->is_stuck;
}
