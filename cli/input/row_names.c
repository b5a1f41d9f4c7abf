#include "cli/input/row_names.h"

#include "cli/base/message.h"
#include "cli/base/text.h"
#include "cli/base/values.h"
#include "cli/input/row_lookup.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct row_finder {
    const table_file *file;
    const char *option_name;
    arena *memory;
    trivet_table *lookup;
    trivet_identities *found;
} row_finder;

static bool find_numbered(const row_finder *finder, const char *word, trivet_identity *out_row) {
    char *end;
    const uint64_t row = strtoull(word, &end, 10);
    const size_t rows = finder->file->rows.rows;
    *out_row = (trivet_identity){.id = trivet_id_of_number(row), .plain_id = row, .position = row};
    if (*word < '0' || *word > '9' || *end)
        return FAIL("%s: \"%s\" is not a row's number; --meta gives rows names",
                    finder->option_name, word);
    return row < rows || FAIL("%s: there is no row %s; the table has %zu, from 0",
                              finder->option_name, word, rows);
}

static bool refuse_word(const row_finder *finder, const char *word) {
    trivet_table *all = NULL;
    trivet_error error;
    const bool is_listed = row_lookup_open(finder->file, (trivet_names){0}, &all) &&
                           succeeded(trivet_table_list(all, finder->found, &error), &error, NULL);
    row_lookup_close(finder->file, all);
    if (!is_listed) return false;
    const size_t count = trivet_identities_count(finder->found);
    const char **words = arena_take(finder->memory, 2 * count, sizeof *words);
    for (size_t at = 0; at < count; at++) {
        const trivet_identity row = trivet_identities_at(finder->found, at);
        words[2 * at] = row.name;
        if (row.id.kind == TRIVET_ID_STRING && (!row.name || strcmp(row.name, row.id.text) != 0))
            words[2 * at + 1] = row.id.text;
        else if (!row.name)
            words[2 * at + 1] = id_json(finder->memory, row.id);
    }
    return FAIL("%s: no row in %s has the name or id \"%s\"%s", finder->option_name,
                finder->file->labels_name, word,
                text_suggest(finder->memory, word, (trivet_names){words, 2 * count}));
}

/* Copies a row that was found, since the list will be filled again. */
static trivet_identity keep_row(const row_finder *finder, size_t index) {
    trivet_identity row = trivet_identities_at(finder->found, index);
    if (row.id.text) row.id.text = arena_copy(finder->memory, row.id.text, row.id.length);
    row.name = NULL;
    return row;
}

static bool find_labelled(const row_finder *finder, const char *word, trivet_identity *out_row) {
    trivet_table *lookup = finder->lookup;
    const trivet_given_id ids[] = {trivet_id_of_string(word), trivet_id_of_decimal(word)};
    trivet_error error;
    if (!succeeded(trivet_table_find(lookup, ids, 2, finder->found, &error), &error, NULL))
        return false;
    *out_row = keep_row(finder, trivet_identities_at(finder->found, 0).position == TRIVET_NO_ID);
    if (!succeeded(trivet_table_find_name(lookup, word, finder->found, &error), &error, NULL))
        return false;
    const size_t named = trivet_identities_count(finder->found);
    for (size_t at = 0; out_row->position != TRIVET_NO_ID && at < named; at++) {
        const trivet_identity other = trivet_identities_at(finder->found, at);
        if (other.position != out_row->position)
            say("warning: %s: taking \"%s\" as an id; it is also the name of the id %s",
                finder->option_name, word, id_json(finder->memory, other.id));
    }
    if (out_row->position != TRIVET_NO_ID) return true;
    if (!named) return refuse_word(finder, word);
    *out_row = keep_row(finder, 0);
    return named == 1 ||
           FAIL("%s: %s: the ids %s and %s are both named \"%s\"; give an id", finder->option_name,
                finder->file->labels_name, id_json(finder->memory, out_row->id),
                id_json(finder->memory, trivet_identities_at(finder->found, 1).id), word);
}

bool row_names_find(const table_file *file, const row_words *lists, size_t count, arena *memory) {
    size_t total = 0;
    for (size_t list = 0; list < count; list++) total += lists[list].words.count;
    if (!total) return true;
    const char **all = arena_take(memory, total, sizeof *all);
    for (size_t list = 0, at = 0; list < count; list++)
        for (size_t i = 0; i < lists[list].words.count; i++) all[at++] = lists[list].words.items[i];
    row_finder finder = {.file = file, .memory = memory, .found = new_identities()};
    bool ok =
        !file->labels_name || row_lookup_open(file, (trivet_names){all, total}, &finder.lookup);
    for (const row_words *list = lists; list < lists + count; list++) {
        finder.option_name = list->option_name;
        for (size_t at = 0; ok && at < list->words.count; at++)
            ok = (file->labels_name ? find_labelled : find_numbered)(&finder, list->words.items[at],
                                                                     &list->out_rows[at]);
    }
    row_lookup_close(file, finder.lookup);
    trivet_identities_destroy(finder.found);
    return ok;
}

/* Returns the first of the words that is not known, or NULL. Both lists may be long. */
static const char *find_unknown(trivet_names words, trivet_names known, arena *memory) {
    const trivet_names sorted = text_sorted(memory, words);
    bool *is_known = arena_take(memory, words.count + 1, sizeof *is_known);
    for (size_t at = 0; at < known.count; at++)
        is_known[text_find_sorted(known.items[at], sorted)] = true;
    for (size_t at = 0; at < words.count; at++)
        if (!is_known[text_find_sorted(words.items[at], sorted)]) return words.items[at];
    return NULL;
}

bool row_names_check_tags(const table_file *file, const char *option_name, trivet_names tags) {
    if (!tags.count) return true;
    if (!file->labels_name)
        return FAIL("%s: the rows have no tags; --meta gives them some", option_name);
    arena memory = {0};
    trivet_names known = file->labels ? file->labels->distinct_tags : (trivet_names){0};
    bool ok = file->labels || saved_read_tags(&file->saved, &memory, &known);
    const char *unknown = ok ? find_unknown(tags, known, &memory) : NULL;
    if (unknown)
        ok = FAIL("%s: no row in %s has the tag \"%s\"%s", option_name, file->labels_name, unknown,
                  text_suggest(&memory, unknown, known));
    arena_free(&memory);
    return ok;
}

static bool has_a_value(const trivet_attribute_column *column, size_t rows) {
    for (size_t row = 0; row < rows; row++)
        if (!isnan(column->values[row])) return true;
    return false;
}

bool row_names_check_attributes(const table_file *file, const char *option_name, arena *memory) {
    if (!file->attributes.count) return true;
    if (!file->labels_name)
        return FAIL("%s: the rows have no attributes; --meta gives them some", option_name);
    const char *names[TRIVET_MAX_ATTRIBUTES];
    trivet_names known = {names, 0};
    const char *name = NULL;
    for (size_t at = 0; (name = trivet_table_attribute_name(file->table, at)); at++)
        if (!file->labels || has_a_value(&file->labels->attributes[at], file->labels->count))
            names[known.count++] = name;
    name = find_unknown(file->attributes, known, memory);
    if (!name) return true;
    const char *hint = text_suggest(memory, name, known);
    if (!*hint && !file->labels)
        hint = "; trivet save keeps a key or column that --attribute names";
    return FAIL("%s: no row in %s has the attribute \"%s\"%s", option_name, file->labels_name, name,
                hint);
}
