/* Refuses each request for memory in turn, while an encoder loads and encodes. */
#include "tests/dispatch/allocations.h"
#include "tests/encoder/tiny.h"
#include "tests/unit/objects.h"

#include <xxhash.h>

static const char *const folders[] = {"word-piece", "unigram"};

static trivet_status load_and_encode(trivet_runtime *runtime, const char *folder,
                                     uint64_t *out_hash) {
    trivet_encoder *encoder;
    TRIVET_TRY(trivet_encoder_load(runtime, folder, NULL, &encoder, &why));
    static char long_word[20000];
    memset(long_word, 'a', sizeof long_word);
    const trivet_text texts[] = {trivet_text_of("refund me"), {long_word, sizeof long_word}};
    float vectors[TRIVET_COUNT(texts)][32];
    trivet_text_verdict verdicts[TRIVET_COUNT(texts)];
    DECLARE(trivet_encode_options, options);
    options.role = TRIVET_TEXT_QUERY;
    options.verdicts = verdicts;
    const trivet_status status =
        trivet_encoder_encode(encoder, texts, TRIVET_COUNT(texts), &options, *vectors, &why);
    if (status == TRIVET_OK) *out_hash = XXH3_64bits(vectors, sizeof vectors);
    trivet_encoder_destroy(encoder);
    return status;
}

static bool run_once(int which, size_t refused, bool for_good, uint64_t *state_after) {
    const size_t outstanding = allocations_outstanding();
    DECLARE(trivet_runtime_options, options);
    options.backend = "cpu";
    options.threads = 1;
    trivet_runtime *runtime;
    ASSERT_OK(trivet_runtime_create(&options, &runtime, NULL));
    uint64_t hash = 0;
    allocations_refuse(refused, for_good);
    const trivet_status status = load_and_encode(runtime, folders[which], &hash);
    const bool reached = allocations_requested() > refused;
    allocations_refuse(SIZE_MAX, false);
    if (refused == SIZE_MAX) *state_after = hash;
    if (status == TRIVET_OK)
        ck_assert_uint_eq(hash, *state_after);
    else
        ck_assert_msg(reached && status == TRIVET_ERROR_MEMORY, "%zu: %s", refused, why.message);
    trivet_runtime_destroy(runtime);
    ck_assert_msg(allocations_outstanding() == outstanding, "request %zu: a leak", refused);
    return reached;
}

START_TEST(a_call_that_lacks_memory_says_so_and_leaks_nothing) {
    for (int which = 0; which < (int)TRIVET_COUNT(folders); which++) {
        tiny_model *model = tiny_create(&(tiny_options){.model_type = which ? "mpnet" : "bert",
                                                        .is_unigram = which,
                                                        .layers = 1,
                                                        .query_prompt = "query: "});
        tiny_write(model, folders[which]);
        tiny_destroy(model);
        ck_assert_uint_gt(allocations_refuse_each(run_once, which), 0);
    }
}

UNIT_MAIN("memory for encoders", a_call_that_lacks_memory_says_so_and_leaks_nothing)
