/* The --meta file of `search`. Each id must lead to its own row, and a table must take the labels.
 */
#include "cli/base/values.h"
#include "cli/input/row_names.h"
#include "tests/fuzz/fuzz.h"

#include <locale.h>
#include <string.h>

static bool find(table_file *file, const char *word, arena *memory, trivet_identity *out_row) {
    return row_names_find(file, &(row_words){"--like", {&word, 1}, out_row}, 1, memory);
}

static void use_labels(table_file *file, arena *memory) {
    const trivet_json_rows *labels = file->labels;
    for (size_t row = 0; row < labels->count; row++) {
        const trivet_given_id id = labels->ids[row];
        const char *word = id.text ? id.text : id_json(memory, id);
        trivet_identity found;
        /* A command line cannot hold a NUL. */
        if (strlen(word) >= id.length)
            FUZZ_REQUIRE(find(file, word, memory, &found) && found.position == row);
        if (labels->names[row]) (void)find(file, labels->names[row], memory, &found);
        (void)find(file, "toy stroy", memory, &found);
        FUZZ_REQUIRE(row_names_check_tags(file, "--any", labels->tags[row]));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char rows[] = "[1]\n[2]\n[3]\n";
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    table_file file = {.meta_path = fuzz_file(0, data, size),
                       .rows.path = fuzz_file(1, (const uint8_t *)rows, strlen(rows))};
    arena memory = {0};
    if (table_open(&file, fuzz_runtime())) {
        use_labels(&file, &memory);
        FUZZ_REQUIRE(table_fill(&file, NULL, 0, NULL));
    }
    table_close(&file);
    arena_free(&memory);
    return 0;
}
