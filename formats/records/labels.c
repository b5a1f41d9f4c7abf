#include "formats/records/labels.h"

#include "formats/records/adapter/adapter.h"
#include "formats/records/fields.h"
#include "ops/ids/given_id.h"

#include <stdio.h>
#include <xxhash.h>

static bool was_read(const trivet_labels *labels, const trivet_json_reader *reader,
                     trivet_given_id id) {
    if (!trivet_id_is_set(&id)) return false;
    const trivet_given_id *ids = reader->lists[TRIVET_LIST_IDS].items;
    const trivet_id hash = trivet_id_hash(&id);
    for (size_t probes = 0;;) {
        const size_t at = trivet_id_index_next(
            &labels->index, reader->lists[TRIVET_LIST_HASHES].items, hash, &probes);
        if (at == TRIVET_NOWHERE) return false;
        if (trivet_id_equals(ids[at], id)) return true;
    }
}

static bool refuse_repeat(const trivet_labels *labels, trivet_json_reader *reader, trivet_key key) {
    char hint[TRIVET_MESSAGE_BYTES / 2] = "";
    const trivet_file_options *adapter = reader->adapter ? &reader->adapter->given : NULL;
    if (adapter && !labels->are_agents)
        (void)snprintf(hint, sizeof hint, "; %s names another key, or '' to number the rows",
                       adapter->id.name);
    else if (adapter && !reader->adapter->rewrites_agents)
        (void)snprintf(hint, sizeof hint, ", or group the records with %s %s", adapter->label.name,
                       reader->key_names[key]);
    const char *advice = "";
    if (key == TRIVET_KEY_INDEX)
        advice = "; without an \"id\", the \"index\" is the id";
    else if (labels->are_agents)
        advice = trivet_record_has(reader, TRIVET_KEY_EMBEDDING)
                     ? "; for several skills, list the vectors in one record, as \"embedding\": "
                       "[[...], [...]]"
                     : "; for several skills, list the texts in one record, as \"text\": [\"...\", "
                       "\"...\"]";
    return TRIVET_RECORD_FAIL(reader, VALUE, key, "the id %s is repeated%s%s",
                              trivet_id_show(&reader->id).text, advice, hint);
}

/* Appends a hash to a list and, unless it is TRIVET_NO_ID, to that list's index. */
static bool add_hash(trivet_json_reader *reader, size_t list, trivet_id_index *index,
                     trivet_id hash) {
    const size_t count = reader->lists[list].count;
    if (!trivet_read_append(reader, list, 1, sizeof hash)) return false;
    trivet_id *hashes = reader->lists[list].items;
    hashes[count] = hash;
    if (hash == TRIVET_NO_ID) return true;
    if (!trivet_read_check(
            reader, trivet_id_index_reserve(index, hashes, count, count + 1, &reader->error)))
        return false;
    trivet_id_index_append(index, hashes, count);
    return true;
}

/* 7 and "7" count as the same, since an option on a command line could not tell them apart. */
static bool add_id(trivet_labels *labels, trivet_json_reader *reader, trivet_key key) {
    const trivet_given_id id = reader->id;
    char digits[TRIVET_ID_DIGITS];
    const trivet_given_id lookalike = trivet_id_lookalike(&id, digits);
    if (was_read(labels, reader, id)) return refuse_repeat(labels, reader, key);
    if (was_read(labels, reader, lookalike))
        return TRIVET_RECORD_FAIL(reader, VALUE, key,
                                  "the ids %s and %s are too alike: change one of them",
                                  trivet_id_show(&lookalike).text, trivet_id_show(&id).text);
    const size_t count = reader->lists[TRIVET_LIST_IDS].count;
    if (count == TRIVET_MAX_ROWS)
        return TRIVET_RECORD_FAIL(reader, LIMIT, TRIVET_NO_KEY, "it is past the limit of %d ids",
                                  TRIVET_MAX_ROWS);
    trivet_given_id *listed = trivet_read_append(reader, TRIVET_LIST_IDS, 1, sizeof *listed);
    if (listed) *listed = id;
    return listed && add_hash(reader, TRIVET_LIST_HASHES, &labels->index,
                              trivet_id_is_set(&id) ? trivet_id_hash(&id) : TRIVET_NO_ID);
}

static bool add_tag(trivet_labels *labels, trivet_json_reader *reader, const char *tag) {
    const char *const *known = reader->lists[TRIVET_LIST_DISTINCT_TAGS].items;
    const trivet_id *hashes = reader->lists[TRIVET_LIST_TAG_HASHES].items;
    const trivet_id hash = XXH3_64bits(tag, strlen(tag)) >> 1; /* never TRIVET_NO_ID */
    for (size_t probes = 0, at;
         (at = trivet_id_index_next(&labels->tag_index, hashes, hash, &probes)) != TRIVET_NOWHERE;)
        if (strcmp(known[at], tag) == 0) return true;
    const size_t count = reader->lists[TRIVET_LIST_DISTINCT_TAGS].count;
    if (count == TRIVET_MAX_TAGS)
        return TRIVET_RECORD_FAIL(reader, LIMIT, TRIVET_KEY_TAGS,
                                  "more than the limit of %d distinct tags", TRIVET_MAX_TAGS);
    const char **listed = trivet_read_append(reader, TRIVET_LIST_DISTINCT_TAGS, 1, sizeof *listed);
    if (listed) *listed = tag;
    return listed && add_hash(reader, TRIVET_LIST_TAG_HASHES, &labels->tag_index, hash);
}

static bool add_tags(trivet_labels *labels, trivet_json_reader *reader, trivet_names tags) {
    for (size_t at = 0; at < tags.count; at++)
        if (!add_tag(labels, reader, tags.items[at])) return false;
    return true;
}

/* A word, or a name that was taken from another key, is cut to fit and never refused. */
static bool read_name(trivet_json_reader *reader, const char **out_name) {
    const trivet_key key = TRIVET_KEY_NAME;
    const trivet_span json = trivet_record_value(reader, key);
    const bool is_word = reader->adapter && reader->adapter->words.has_words;
    if (reader->key_names[key] == trivet_key_names[key] && !is_word)
        return trivet_field_string(reader, key, out_name);
    char *name = json.begin && *json.begin != '[' && *json.begin != '{'
                     ? trivet_read_copy(reader, json)
                     : NULL;
    size_t length = trivet_span_length(json);
    if (!name || (*name == '"' && trivet_unescape(json, name, &length))) return !reader->is_stuck;
    size_t kept = 0;
    for (size_t bytes; name[kept] && (bytes = trivet_char_bytes(name + kept, length - kept)) &&
                       kept + bytes <= TRIVET_MAX_NAME_BYTES;)
        kept += bytes;
    if (name[kept] && !trivet_char_bytes(name + kept, length - kept) &&
        trivet_record_should_warn(reader, "\"UTF-8\""))
        trivet_record_warn(
            reader, trivet_record_here(reader), "name",
            "this row's name is not UTF-8, so it is cut short, as any other such name will be");
    name[kept] = '\0';
    if (kept) *out_name = name;
    return true;
}

bool trivet_labels_read(trivet_labels *labels, trivet_json_reader *reader, bool numbers,
                        const char **out_name, trivet_names *out_tags) {
    if (!trivet_record_identify(reader)) return false;
    const trivet_given_id index = trivet_record_index(reader);
    const bool takes_index = reader->id.kind == TRIVET_ID_NONE && index.kind != TRIVET_ID_NONE;
    if (takes_index) reader->id = index;
    if (reader->id.kind == TRIVET_ID_NONE && numbers) reader->id.kind = TRIVET_ID_NUMBER;
    *out_name = NULL;
    *out_tags = (trivet_names){0};
    return read_name(reader, out_name) &&
           add_id(labels, reader, takes_index ? TRIVET_KEY_INDEX : TRIVET_KEY_ID) &&
           trivet_field_names(reader, TRIVET_KEY_TAGS, out_tags) &&
           add_tags(labels, reader, *out_tags);
}

trivet_names trivet_labels_close(trivet_labels *labels, trivet_json_reader *reader) {
    trivet_id_index_clear(&labels->index);
    trivet_id_index_clear(&labels->tag_index);
    const trivet_list *tags = &reader->lists[TRIVET_LIST_DISTINCT_TAGS];
    return (trivet_names){tags->items, tags->count};
}
