/* Encoders on a device that is short of memory, of shared memory or of compute units. */
#include "tests/drivers/target.h"
#include "tests/encoder/tiny.h"

#include "runtime/base/support.h"

#include <stdlib.h>
#include <xxhash.h>

enum { WIDTH = 32, MOST_TEXTS = 8, MOST_TOKENS = 2000 };

/* Returns a digest of the vectors. `lengths` ends with 0. */
static uint64_t encode(const char *backend, size_t memory_bytes, const tiny_options *shape,
                       trivet_precision precision, const size_t *lengths) {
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
    trivet_encoder *encoder = tiny_encoder(runtime, shape, precision);
    /* The call that counts finds another's results in its scratch. */
    for (size_t shift = 2; shift--;)
        ck_assert_msg(trivet_encoder_encode_tokens(encoder, tokens + shift, lengths, texts, NULL,
                                                   *vectors, &error) == TRIVET_OK,
                      "%s", error.message);
    trivet_encoder_destroy(encoder);
    trivet_runtime_destroy(runtime);
    return XXH3_64bits(vectors, texts * sizeof *vectors);
}

static void assert_as_on_cpu(size_t memory_bytes, const tiny_options *shape,
                             trivet_precision precision, const size_t *lengths) {
    ck_assert_uint_eq(encode(on->backend->name, memory_bytes, shape, precision, lengths),
                      encode("cpu", 0, shape, precision, lengths));
}

/* All the tokens would need 5 MB of scratch. A piece's share is then shorter than the long texts,
 * so some pieces have no text. */
START_TEST(texts_longer_than_a_piece_are_kept_whole) {
    const tiny_options shape = {.layers = 1, .width = WIDTH, .most_tokens = 600};
    const size_t lengths[] = {3, 600, 1, 17, 590, 500, 2, 0};
    assert_as_on_cpu(3 << 20, &shape, TRIVET_PRECISION_INT16, lengths);
}

/* Turing's shared memory cannot hold 16 such tokens, so few go through the kernels for many. */
START_TEST(a_few_wide_tokens_run_on_any_card) {
    if (on->kind != TARGET_CUDA) return;
    ck_assert_int_eq(setenv("TRIVET_STAND_IN_CAPABILITY", "75", 1), 0);
    const tiny_options shape = {.layers = 1, .width = WIDTH, .inner_width = 1664, .most_tokens = 9};
    const size_t lengths[] = {9, 2, 0};
    assert_as_on_cpu(0, &shape, TRIVET_PRECISION_INT16, lengths);
}

/* A work-group of the stand-in's few units takes several tiles of tokens. It never sees the largest
 * magnitudes of those that run after it, so it must also repeat tiles. The inner width is as many
 * blocks as the card's ring has stages, so that contract's weights stay there. */
static void assert_many_tokens_run(const char *capability, size_t inner_width) {
    if (on->kind != TARGET_CUDA) return;
    ck_assert_int_eq(setenv("TRIVET_STAND_IN_CAPABILITY", capability, 1), 0);
    const tiny_options shape = {
        .layers = 3, .width = WIDTH, .inner_width = inner_width, .most_tokens = 300};
    const size_t lengths[] = {300, 5, 248, 1, 290, 16, 273, 0};
    assert_as_on_cpu(0, &shape, TRIVET_PRECISION_INT8, lengths);
}

START_TEST(many_int8_tokens_run_on_hopper) { assert_many_tokens_run("90", 300); }

START_TEST(many_int8_tokens_run_on_ada) { assert_many_tokens_run("89", 300); }

START_TEST(many_int8_tokens_run_on_turing) { assert_many_tokens_run("75", 200); }

TARGETS_MAIN(TARGET_ALL, texts_longer_than_a_piece_are_kept_whole,
             a_few_wide_tokens_run_on_any_card, many_int8_tokens_run_on_hopper,
             many_int8_tokens_run_on_ada, many_int8_tokens_run_on_turing)
