/* Fuzzes files of vectors. Reading a file whole, a row at a time, and a few rows at a time from a
 * pipe must all give the same rows, or all be refused. */
#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

static uint64_t add_rows(uint64_t digest, const trivet_matrix *rows) {
    float *values = malloc(rows->columns * sizeof *values);
    for (size_t row = 0; row < rows->rows; row++) {
        const trivet_matrix one = trivet_matrix_slice(rows, row, 1);
        FUZZ_REQUIRE(trivet_matrix_copy(&one, values, NULL) == TRIVET_OK);
        digest = XXH3_64bits_withSeed(values, rows->columns * sizeof *values, digest);
    }
    free(values);
    return digest;
}

/* Returns 0 for a file that is refused. */
static uint64_t digest_of(const char *path, int descriptor, size_t count) {
    trivet_reader_options options;
    trivet_reader_options_init(&options, sizeof options);
    options.descriptor = descriptor;
    options.reads_labels = true;
    trivet_reader *reader;
    trivet_error error;
    if (!fuzz_accepted(trivet_reader_create(path, &options, &reader, &error), &error, path))
        return 0;
    const size_t announced = trivet_reader_rows(reader);
    uint64_t digest = trivet_reader_columns(reader);
    size_t total = 0;
    trivet_matrix rows;
    bool ok;
    while ((ok = fuzz_accepted(trivet_reader_read(reader, count, &rows, &error), &error, path)) &&
           rows.rows) {
        FUZZ_REQUIRE(rows.rows <= count && rows.columns == trivet_reader_columns(reader));
        digest = add_rows(digest, &rows);
        total += rows.rows;
    }
    FUZZ_REQUIRE(!ok || announced == TRIVET_ALL_ROWS || announced == total);
    trivet_reader_destroy(reader);
    return ok ? digest : 0;
}

static void compare(const char *name, const uint8_t *data, size_t size) {
    const int file = open(fuzz_file(0, data, size), O_RDONLY | O_CLOEXEC);
    const uint64_t whole = digest_of(name, file, TRIVET_ALL_ROWS);
    FUZZ_REQUIRE(lseek(file, 0, SEEK_SET) == 0 && digest_of(name, file, 1) == whole);
    close(file);
    const int piped = fuzz_pipe(data, size);
    if (piped < 0) return;
    FUZZ_REQUIRE(digest_of(name, piped, 3) == whole);
    close(piped);
}

/* Each name allows .npy, .npz and safetensors too. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const names[] = {"a.fvecs", "a.ivecs", "a.bvecs", "a.fbin", "a.i8bin"};
    for (size_t at = 0; at < sizeof names / sizeof *names; at++) compare(names[at], data, size);
    return 0;
}
