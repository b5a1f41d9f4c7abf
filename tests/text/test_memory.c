/* Refuses each of a tokeniser's requests for memory in turn. */
#include "tests/dispatch/allocations.h"
#include "tests/text/rig.h"

#include <stdlib.h>
#include <xxhash.h>

static const char *const files[] = {BERT, XLMR ",'added_tokens':[{'content':'ﬁ'}]"};
static trivet_text long_text;

static trivet_status load_and_tokenise(const char *file, uint64_t *out_hash) {
    trivet_tokeniser *tokeniser = NULL;
    TRIVET_TRY(parse_members(file, NULL, &tokeniser, NULL));
    uint32_t ids[64];
    trivet_tokens tokens = {.ids = ids, .most = TRIVET_COUNT(ids)};
    const trivet_status status =
        trivet_tokenise(tokeniser, trivet_text_of("a: "), long_text, &tokens, NULL);
    *out_hash = XXH3_64bits_withSeed(ids, tokens.count * sizeof *ids, tokens.verdict);
    trivet_tokeniser_destroy(tokeniser);
    return status;
}

static bool run_once(int which, size_t refused, bool for_good, uint64_t *state_after) {
    const size_t outstanding = allocations_outstanding();
    uint64_t hash = 0;
    allocations_refuse(refused, for_good);
    const trivet_status status = load_and_tokenise(files[which], &hash);
    const bool reached = allocations_requested() > refused;
    allocations_refuse(SIZE_MAX, false);
    ck_assert_int_eq(status, reached ? TRIVET_ERROR_MEMORY : TRIVET_OK);
    if (refused == SIZE_MAX) *state_after = hash;
    if (!reached) ck_assert_uint_eq(hash, *state_after);
    ck_assert_uint_eq(allocations_outstanding(), outstanding);
    return reached;
}

START_TEST(lack_of_memory_is_an_error_and_leaks_nothing) {
    /* One letter with thousands of accents outgrows every buffer. */
    long_text = repeated("\xcc\x81", 10000);
    memset((char *)long_text.data, 'a', 2);
    for (int which = 0; which < (int)TRIVET_COUNT(files); which++)
        ck_assert_uint_gt(allocations_refuse_each(run_once, which), 10);
    free((void *)long_text.data);
}

START_TEST(a_short_text_needs_no_memory) {
    for (size_t at = 0; at < TRIVET_COUNT(files); at++) {
        trivet_tokeniser *tokeniser = tokeniser_of(files[at]);
        uint32_t ids[64];
        trivet_tokens tokens = {.ids = ids, .most = TRIVET_COUNT(ids)};
        allocations_refuse(0, true);
        const trivet_status status = trivet_tokenise(tokeniser, trivet_text_of("a: "),
                                                     trivet_text_of("aa É 天天"), &tokens, NULL);
        allocations_refuse(SIZE_MAX, false);
        ASSERT_OK(status);
        trivet_tokeniser_destroy(tokeniser);
    }
}

UNIT_MAIN("tokenisers' memory", lack_of_memory_is_an_error_and_leaks_nothing,
          a_short_text_needs_no_memory)
