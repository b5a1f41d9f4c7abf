#include "runtime/jobs/hits.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

enum { MOST_HITS = 3000 };

typedef float score_maker(uint32_t random);

static float even(uint32_t random) { return (float)random * 0x1p-32F; }
static float few_values(uint32_t random) { return (float)(random % 3); }
static float one_value(uint32_t random) { return (float)(random & 0); }
static float denormal(uint32_t random) { return (float)(random % 50) * 0x1p-149F; }
static float with_outliers(uint32_t random) {
    return random % 17 ? even(random) : random % 2 ? 3e38F : -3e38F;
}

static int compare(const void *a, const void *b) {
    return trivet_hit_precedes(b, a) - trivet_hit_precedes(a, b);
}

static void check_order(score_maker *score, size_t sorted, size_t count) {
    static trivet_hit hits[MOST_HITS];
    static trivet_hit expected[MOST_HITS];
    static trivet_hit spare[MOST_HITS];
    uint64_t state = count;
    for (size_t at = 0; at < count; at++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        hits[at] = (trivet_hit){.tie_key = state, .score = score((uint32_t)(state >> 32))};
        expected[at] = hits[at];
    }
    qsort(hits, sorted, sizeof *hits, compare);
    qsort(expected, count, sizeof *expected, compare);
    ck_assert_uint_eq(trivet_hits_settle(hits, sorted, count, count, spare, NULL), count);
    size_t wrong = 0;
    for (size_t at = 0; at < count; at++) wrong += hits[at].tie_key != expected[at].tie_key;
    ck_assert_uint_eq(wrong, 0);
}

START_TEST(hits_are_sorted_however_their_scores_are_spread) {
    score_maker *const makers[] = {even, few_values, one_value, denormal, with_outliers};
    for (size_t maker = 0; maker < TRIVET_COUNT(makers); maker++)
        for (size_t count = 0; count <= MOST_HITS; count += 1 + count / 8) {
            check_order(makers[maker], 0, count);
            check_order(makers[maker], count / 3, count);
            check_order(makers[maker], count, count);
        }
}

UNIT_MAIN("hits", hits_are_sorted_however_their_scores_are_spread)
