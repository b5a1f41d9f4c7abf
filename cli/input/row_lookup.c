#include "cli/input/row_lookup.h"

#include "cli/base/message.h"
#include "cli/base/text.h"

#include <stdlib.h>

/* The words, and the whole numbers that they spell, both sorted. */
typedef struct sieve {
    trivet_names words;
    const trivet_id *numbers;
} sieve;

static int compare_numbers(const void *a, const void *b) {
    return (*(const trivet_id *)a > *(const trivet_id *)b) -
           (*(const trivet_id *)a < *(const trivet_id *)b);
}

static sieve sieve_of(trivet_names words, arena *memory) {
    trivet_id *numbers = arena_take(memory, words.count, sizeof *numbers);
    for (size_t at = 0; at < words.count; at++)
        numbers[at] = trivet_id_of_decimal(words.items[at]).number;
    qsort(numbers, words.count, sizeof *numbers, compare_numbers);
    return (sieve){text_sorted(memory, words), numbers};
}

/* Other numbers than whole ones have several spellings, so they always pass. */
static bool passes(const sieve *wanted, trivet_given_id id, const char *name) {
    const size_t count = wanted->words.count;
    if (!count || (name && text_find_sorted(name, wanted->words) < count)) return true;
    if (id.kind == TRIVET_ID_STRING) return text_find_sorted(id.text, wanted->words) < count;
    return id.kind != TRIVET_ID_NUMBER ||
           bsearch(&id.number, wanted->numbers, count, sizeof id.number, compare_numbers);
}

/* Indexing every name would take as long as filling the real table does. */
static trivet_status insert_labels(trivet_table *lookup, const trivet_json_rows *labels,
                                   trivet_names words, trivet_error *error) {
    arena memory = {0};
    const sieve wanted = sieve_of(words, &memory);
    trivet_given_id *ids = arena_take(&memory, labels->count, sizeof *ids);
    const char **names = arena_take(&memory, labels->count, sizeof *names);
    uint64_t *positions = arena_take(&memory, labels->count, sizeof *positions);
    trivet_matrix zeros = {.data = &(float){0}, .columns = 1};
    for (size_t row = 0; row < labels->count; row++) {
        if (!passes(&wanted, labels->ids[row], labels->names[row])) continue;
        ids[zeros.rows] = labels->ids[row];
        names[zeros.rows] = labels->names[row];
        positions[zeros.rows++] = row;
    }
    trivet_insert_options options;
    trivet_insert_options_init(&options, sizeof options);
    options.given_ids = ids;
    options.names = names;
    options.positions = positions;
    const trivet_status status = trivet_table_insert(lookup, &zeros, &options, error);
    arena_free(&memory);
    return status;
}

bool row_lookup_open(const table_file *file, trivet_names words, trivet_table **out_lookup) {
    trivet_error error;
    trivet_status status = TRIVET_OK;
    if (file->labels) {
        status = trivet_table_create(file->runtime, 1, NULL, out_lookup, &error);
        if (status == TRIVET_OK) status = insert_labels(*out_lookup, file->labels, words, &error);
    } else if (file->saved.outline) {
        trivet_snapshot *outline = saved_without_vectors(&file->saved);
        status = trivet_table_restore(file->runtime, outline, NULL, out_lookup, &error);
        trivet_snapshot_destroy(outline);
    } else {
        *out_lookup = file->table;
    }
    return succeeded(status, &error, file->labels_name);
}

void row_lookup_close(const table_file *file, trivet_table *lookup) {
    if (lookup != file->table) trivet_table_destroy(lookup);
}
