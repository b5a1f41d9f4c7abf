/* Fuzzes vectors_open, mainly on JSON Lines. Streaming and buffering must give as many rows. */
#include "cli/input/vectors.h"
#include "tests/fuzz/fuzz.h"

/* Returns SIZE_MAX for a file that is refused. */
static size_t count_rows(const char *path, bool holds) {
    vector_file file = {.path = path};
    bool ok = vectors_open(&file) && (!holds || vectors_count(&file));
    while (ok && (ok = vectors_read(&file, 2)) && file.batch.rows) {
        FUZZ_REQUIRE(file.batch.columns == file.columns);
        (void)vectors_check_finite(&file);
    }
    FUZZ_REQUIRE(!ok || !holds || file.first == file.rows);
    vectors_close(&file);
    return ok ? file.first : SIZE_MAX;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *path = fuzz_file(0, data, size);
    FUZZ_REQUIRE(count_rows(path, false) == count_rows(path, true));
    return 0;
}
