#include "cli/input/row_names.h"

#include "cli/base/message.h"
#include "cli/base/text.h"

#include <stdlib.h>
#include <string.h>

bool row_names_read(row_names *names, const vector_file *table) {
    names->rows = table->rows;
    if (!names->path) {
        /* A table in JSON Lines supplies its own ids, names and tags. */
        if (names->entries.count) names->path = table->name;
        return true;
    }
    static const char *const keys[] = {"id", "name", "tags", "text", "embedding"};
    records input;
    bool ok = records_open(&input, names->path, (trivet_names){keys, sizeof keys / sizeof *keys});
    while (ok && records_next(&input))
        ok = input.count <= table->rows
                 ? catalogue_add(&names->entries, &input, vectors_own(table, input.count - 1))
                 : RECORDS_FAIL(&input, "%s has only %zu rows", table->name, table->rows);
    ok = ok && !input.failed;
    if (ok && input.count < table->rows)
        ok = FAIL("%s: describes %zu rows, but %s has %zu", input.name, input.count, table->name,
                  table->rows);
    records_close(&input);
    return ok;
}

static bool find_numbered(const row_names *names, const char *option_name, const char *word,
                          trivet_id *out_row) {
    char *end;
    *out_row = strtoull(word, &end, 10);
    if (*word < '0' || *word > '9' || *end)
        return FAIL("%s: \"%s\" is not a row's number; --meta gives rows names", option_name, word);
    return *out_row < names->rows || FAIL("%s: there is no row %s; the table has %zu, from 0",
                                          option_name, word, names->rows);
}

static const char *suggest_row(catalogue *entries, const char *word) {
    const char **words = arena_take(&entries->memory, 2 * entries->count, sizeof *words);
    for (size_t row = 0; row < entries->count; row++) {
        const given_id *id = &entries->ids[row];
        const char *name = words[2 * row] = entries->names[row];
        if (!name || (!id->is_number && strcmp(name, id->text) != 0)) words[2 * row + 1] = id->text;
    }
    return text_suggest(&entries->memory, word, (trivet_names){words, 2 * entries->count});
}

bool row_names_find(row_names *names, const char *option_name, const char *word,
                    trivet_id *out_row) {
    if (!names->path) return find_numbered(names, option_name, word, out_row);
    catalogue *entries = &names->entries;
    trivet_id named = TRIVET_NO_ID;
    *out_row = catalogue_find(entries, word);
    for (size_t row = 0; row < entries->count; row++) {
        if (!entries->names[row] || strcmp(entries->names[row], word) != 0) continue;
        if (*out_row != TRIVET_NO_ID) {
            if (*out_row != row)
                say("warning: %s: taking \"%s\" as an id; it is also the name of the id %s",
                    option_name, word, entries->ids[row].json);
        } else if (named != TRIVET_NO_ID) {
            return FAIL("%s: %s: the ids %s and %s are both named \"%s\"; give an id", option_name,
                        names->path, entries->ids[named].json, entries->ids[row].json, word);
        }
        named = row;
    }
    if (*out_row == TRIVET_NO_ID) *out_row = named;
    return *out_row != TRIVET_NO_ID ||
           FAIL("%s: no row in %s has the name or id \"%s\"%s", option_name, names->path, word,
                suggest_row(entries, word));
}

bool row_names_check_tags(row_names *names, const char *option_name, trivet_names tags) {
    if (tags.count && !names->path)
        return FAIL("%s: the rows have no tags; --meta gives them some", option_name);
    arena *memory = &names->entries.memory;
    json_t *known = names->entries.tag_set;
    for (size_t i = 0; i < tags.count; i++)
        if (!json_object_get(known, tags.items[i]))
            return FAIL("%s: no row in %s has the tag \"%s\"%s", option_name, names->path,
                        tags.items[i],
                        text_suggest(memory, tags.items[i], text_keys(memory, known)));
    return true;
}
