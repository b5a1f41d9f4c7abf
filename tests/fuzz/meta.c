/* The --meta file of `search`. Each id must lead to its own row, and a table must take the tags. */
#include "cli/input/row_names.h"
#include "tests/fuzz/fuzz.h"

#include <locale.h>

enum { ROWS = 3 };

static void use_names(row_names *names) {
    const catalogue *entries = &names->entries;
    for (trivet_id row = 0; row < ROWS; row++) {
        trivet_id found;
        FUZZ_REQUIRE(row_names_find(names, "--like", entries->ids[row].text, &found));
        FUZZ_REQUIRE(found == row);
        if (entries->names[row]) (void)row_names_find(names, "--like", entries->names[row], &found);
        (void)row_names_find(names, "--like", "toy stroy", &found);
        FUZZ_REQUIRE(row_names_check_tags(names, "--any", entries->tags[row]));
        catalogue_print_ids(entries, &row, 1);
        catalogue_print_names(entries, &row, 1);
    }
}

static void insert_tags(const trivet_names *tags) {
    static const float values[ROWS] = {1, 2, 3};
    const trivet_matrix rows = trivet_matrix_of(values, ROWS, 1);
    trivet_insert_options options;
    trivet_insert_options_init(&options, sizeof options);
    options.tags = tags;
    trivet_table *table;
    FUZZ_REQUIRE(trivet_table_create(fuzz_runtime(), 1, NULL, &table, NULL) == TRIVET_OK);
    FUZZ_REQUIRE(trivet_table_insert(table, &rows, &options, NULL) == TRIVET_OK);
    trivet_table_destroy(table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    row_names names = {.path = fuzz_file(0, data, size)};
    if (row_names_read(&names, &(vector_file){.name = "table", .rows = ROWS, .own_rows = ROWS})) {
        use_names(&names);
        insert_tags(names.entries.tags);
    }
    arena_free(&names.entries.memory);
    return 0;
}
