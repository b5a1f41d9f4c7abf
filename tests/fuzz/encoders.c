/* An encoder's folder. An input is its files in the order of trivet_encoder_file_name, with a
 * separator between them; an empty one is absent. An encoder that loads must give finite vectors.
 */
#include "tests/fuzz/fuzz.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char separator[] = "\n--\n";
static char folder[] = P_tmpdir "/trivet-fuzz-XXXXXX";

/* The result lasts until the next call. */
static const char *path_of(const char *name) {
    static char path[128];
    FUZZ_REQUIRE(snprintf(path, sizeof path, "%s/%s", folder, name) > 0);
    return path;
}

static void remove_files(void) {
    for (size_t i = 0; trivet_encoder_file_name(i); i++)
        (void)remove(path_of(trivet_encoder_file_name(i)));
}

static void remove_folder(void) {
    remove_files();
    (void)remove(path_of("1_Pooling"));
    (void)remove(folder);
}

static void write_files(const uint8_t *at, const uint8_t *end) {
    static bool has_folder;
    if (!has_folder)
        FUZZ_REQUIRE(mkdtemp(folder) && mkdir(path_of("1_Pooling"), 0700) == 0 &&
                     atexit(remove_folder) == 0);
    has_folder = true;
    remove_files();
    for (size_t i = 0; at < end && trivet_encoder_file_name(i); i++) {
        const uint8_t *next = memmem(at, (size_t)(end - at), separator, strlen(separator));
        const size_t bytes = (size_t)((next ? next : end) - at);
        if (bytes) {
            FILE *file = fopen(path_of(trivet_encoder_file_name(i)), "wb");
            FUZZ_REQUIRE(file && fwrite(at, 1, bytes, file) == bytes && fclose(file) == 0);
        }
        at = next ? next + strlen(separator) : end;
    }
}

static void encode(trivet_encoder *encoder) {
    const trivet_text text = trivet_text_of("a <pad> b, and more than a short model takes");
    const size_t dimension = trivet_encoder_describe(encoder)->dimension;
    float *vector = malloc(dimension * sizeof *vector);
    trivet_text_verdict verdict;
    trivet_encode_options options;
    trivet_encode_options_init(&options, sizeof options);
    options.role = TRIVET_TEXT_QUERY;
    options.verdicts = &verdict;
    FUZZ_REQUIRE(trivet_encoder_encode(encoder, &text, 1, &options, vector, NULL) == TRIVET_OK);
    for (size_t i = 0; i < dimension; i++) FUZZ_REQUIRE(isfinite(vector[i]));
    free(vector);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    write_files(data, data + size);
    trivet_encoder_options options;
    trivet_encoder_options_init(&options, sizeof options);
    options.precision = size % 2 ? TRIVET_PRECISION_INT8 : TRIVET_PRECISION_INT16;
    trivet_encoder *encoder;
    trivet_error error;
    if (fuzz_accepted(trivet_encoder_load(fuzz_runtime(), folder, &options, &encoder, &error),
                      &error, folder))
        encode(encoder);
    trivet_encoder_destroy(encoder);
    return 0;
}
