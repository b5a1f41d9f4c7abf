/* Encoders on a device that is short of memory, or of shared memory. */
#include "tests/drivers/target.h"
#include "tests/encoder/tiny.h"

#include "runtime/base/support.h"

#include <stdlib.h>
#include <xxhash.h>

enum { WIDTH = 32, MOST_TEXTS = 8, MOST_TOKENS = 2000 };

/* Returns a digest of the vectors. `lengths` ends with 0. */
static uint64_t encode(const char *backend, size_t memory_bytes, const tiny_options *shape,
                       const size_t *lengths) {
    static uint32_t tokens[MOST_TOKENS];
    float vectors[MOST_TEXTS][WIDTH];
    size_t texts = 0;
    while (lengths[texts]) texts++;
    for (uint32_t at = 0; at < MOST_TOKENS; at++) tokens[at] = at * at % 97;

    trivet_runtime_options options;
    trivet_runtime_options_init(&options, sizeof options);
    options.backend = backend;
    options.device_memory_bytes = memory_bytes;
    options.timeout_ms = 300000;
    trivet_runtime *runtime = NULL;
    trivet_error error;
    ASSERT_OK(trivet_runtime_create(&options, &runtime, NULL));
    trivet_encoder *encoder = tiny_encoder(runtime, shape, TRIVET_PRECISION_INT16);
    ck_assert_msg(trivet_encoder_encode_tokens(encoder, tokens, lengths, texts, NULL, *vectors,
                                               &error) == TRIVET_OK,
                  "%s", error.message);
    trivet_encoder_destroy(encoder);
    trivet_runtime_destroy(runtime);
    return XXH3_64bits(vectors, texts * sizeof *vectors);
}

/* All the tokens would need 5 MB of scratch. A piece's share is then shorter than the long texts,
 * so some pieces have no text. */
START_TEST(texts_longer_than_a_piece_are_kept_whole) {
    const tiny_options shape = {.layers = 1, .width = WIDTH, .most_tokens = 600};
    const size_t lengths[] = {3, 600, 1, 17, 590, 500, 2, 0};
    ck_assert_uint_eq(encode(on->backend->name, 3 << 20, &shape, lengths),
                      encode("cpu", 0, &shape, lengths));
}

/* Turing's shared memory cannot hold 16 such tokens, so few go through the kernels for many. */
START_TEST(a_few_wide_tokens_run_on_any_card) {
    if (on->kind != TARGET_CUDA) return;
    ck_assert_int_eq(setenv("TRIVET_STAND_IN_CAPABILITY", "75", 1), 0);
    const tiny_options shape = {.layers = 1, .width = WIDTH, .inner_width = 1664, .most_tokens = 9};
    const size_t lengths[] = {9, 2, 0};
    ck_assert_uint_eq(encode("cuda", 0, &shape, lengths), encode("cpu", 0, &shape, lengths));
}

TARGETS_MAIN(TARGET_ALL, texts_longer_than_a_piece_are_kept_whole,
             a_few_wide_tokens_run_on_any_card)
