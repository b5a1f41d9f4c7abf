#include "cli/input/catalogue.h"

#include "cli/base/ranks.h"

#include <trivet/query.h>

#include <stdio.h>
#include <stdlib.h>

static void set_key(json_t *object, const char *key, json_t *value) {
    allocated(json_object_set_new_nocheck(object, key, value) == 0 ? object : NULL);
}

bool catalogue_append(catalogue *entries, given_id id, const char *name) {
    if (catalogue_find(entries, id.text) != TRIVET_NO_ID) return false;
    arena *memory = &entries->memory;
    const size_t index = entries->count++;
    if (!index) entries->indices = arena_keep(memory, json_object());
    set_key(entries->indices, id.text, json_integer((json_int_t)index));
    entries->ids = arena_extend(memory, entries->ids, index, sizeof *entries->ids);
    entries->names = arena_extend(memory, entries->names, index, sizeof *entries->names);
    entries->ids[index] = id;
    entries->names[index] = name;
    if (name) entries->has_names = true;
    return true;
}

void catalogue_note_tags(catalogue *entries, trivet_names tags) {
    if (!entries->tag_set) entries->tag_set = arena_keep(&entries->memory, json_object());
    for (size_t i = 0; i < tags.count; i++) set_key(entries->tag_set, tags.items[i], json_null());
}

static bool refuse_id(const catalogue *entries, records *input, given_id id) {
    const given_id *earlier = &entries->ids[catalogue_find(entries, id.text)];
    if (earlier->is_number == id.is_number)
        return RECORDS_FAIL(input, "the id %s is repeated", id.json);
    return RECORDS_FAIL(input, "the ids %s and %s are too alike: change one of them", earlier->json,
                        id.json);
}

static bool add_label(catalogue *entries, records *input) {
    arena *memory = &entries->memory;
    given_id id = {0};
    const char *name = NULL;
    if (!field_id(input, "id", memory, &id) || !field_string(input, "name", memory, &name))
        return false;
    if (!id.json) id = given_id_of_position(memory, entries->count);
    return catalogue_append(entries, id, name) || refuse_id(entries, input, id);
}

bool catalogue_add(catalogue *entries, records *input, bool is_own) {
    if (ranks_self())
        entries->count++;
    else if (!add_label(entries, input))
        return false;
    if (ranks_self() && !is_own) return true;
    arena scratch = {0};
    trivet_names tags = {0};
    const bool ok = field_tags(input, "tags", is_own ? &entries->memory : &scratch, &tags);
    if (ok) catalogue_note_tags(entries, tags);
    arena_free(&scratch);
    if (is_own) {
        entries->tags =
            arena_extend(&entries->memory, entries->tags, entries->own_count, sizeof tags);
        entries->tags[entries->own_count++] = tags;
    }
    return ok && (json_object_size(entries->tag_set) <= TRIVET_MAX_TAGS ||
                  RECORDS_FAIL(input, "more than the limit of %d distinct tags", TRIVET_MAX_TAGS));
}

trivet_id catalogue_library_id(const catalogue *entries, trivet_id index) {
    return entries->library_ids ? entries->library_ids[index] : index;
}

int compare_ids(const void *a, const void *b) {
    const trivet_id left = *(const trivet_id *)a;
    const trivet_id right = *(const trivet_id *)b;
    return (left > right) - (left < right);
}

void catalogue_to_indices(const catalogue *entries, trivet_id *ids, size_t count) {
    for (size_t i = 0; entries->library_ids && i < count; i++) {
        const trivet_id *found =
            bsearch(&ids[i], entries->library_ids, entries->count, sizeof *ids, compare_ids);
        if (found) ids[i] = (trivet_id)(found - entries->library_ids);
    }
}

trivet_id catalogue_find(const catalogue *entries, const char *text) {
    const json_t *index = json_object_get(entries->indices, text);
    return index ? (trivet_id)json_integer_value(index) : TRIVET_NO_ID;
}

void print_string(const char *text) {
    json_t *string = text ? allocated(json_string(text)) : json_null();
    json_dumpf(string, stdout, JSON_ENCODE_ANY);
    json_decref(string);
}

void catalogue_print_ids(const catalogue *entries, const trivet_id *indices, size_t count) {
    putchar('[');
    for (size_t i = 0; i < count; i++) printf("%s%s", i ? "," : "", entries->ids[indices[i]].json);
    putchar(']');
}

void catalogue_print_names(const catalogue *entries, const trivet_id *indices, size_t count) {
    putchar('[');
    for (size_t i = 0; i < count; i++) {
        if (i) putchar(',');
        print_string(entries->names[indices[i]]);
    }
    putchar(']');
}
