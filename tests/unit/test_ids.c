/* The index of ids, and the holds on top of it, against plain arrays. */
#include "backends/arithmetic/arithmetic.h"
#include "ops/roster/holds/holds.h"
#include "tests/unit/unit.h"

enum { KEYS = 300, STEPS = 20000 };

static size_t below(size_t limit) {
    static uint64_t state;
    return trivet_mix(++state) % limit;
}

/* Ids as callers make them: counted from 0, from the top, in one half only, or hashed. */
static trivet_id id_of(size_t key) {
    const trivet_id ids[] = {key / 5, TRIVET_NO_ID - key, (trivet_id)key << 40,
                             (trivet_id)key << 32 | key, trivet_mix(key)};
    return ids[key % TRIVET_COUNT(ids)];
}

static size_t scan(const trivet_id *ids, size_t count, trivet_id id) {
    for (size_t at = 0; at < count; at++)
        if (ids[at] == id) return at;
    return TRIVET_NOWHERE;
}

START_TEST(an_empty_index_finds_nothing) {
    trivet_id_index index = {0};
    ASSERT_OK(trivet_id_index_reserve(&index, NULL, 0, 0, NULL));
    ck_assert_uint_eq(trivet_id_index_find(&index, NULL, 0), TRIVET_NOWHERE);
    trivet_id_index_clear(&index);
}

START_TEST(a_repeated_id_is_found_and_not_added) {
    const trivet_id ids[] = {7, 0, 7};
    trivet_id_index index = {0};
    ASSERT_OK(trivet_id_index_reserve(&index, ids, 0, 3, NULL));
    ck_assert_uint_eq(trivet_id_index_add(&index, ids, 0), TRIVET_NOWHERE);
    ck_assert_uint_eq(trivet_id_index_add(&index, ids, 1), TRIVET_NOWHERE);
    ck_assert_uint_eq(trivet_id_index_add(&index, ids, 2), 0);
    trivet_id_index_remove(&index, ids, 0);
    ck_assert_uint_eq(trivet_id_index_find(&index, ids, 7), TRIVET_NOWHERE);
    trivet_id_index_clear(&index);
}

/* A small index that is as full as it gets has long runs, which often wrap round its end. */
START_TEST(removal_leaves_every_other_id_to_be_found) {
    enum { ROOM = 8 };
    trivet_id ids[ROOM] = {0};
    trivet_id_index index = {0};
    for (size_t at = 0; at < ROOM; at++) ids[at] = id_of(at);
    ASSERT_OK(trivet_id_index_reserve(&index, ids, ROOM, ROOM, NULL));
    size_t wrong = 0;
    for (size_t step = 0; step < STEPS; step++) {
        const size_t position = below(ROOM);
        trivet_id_index_remove(&index, ids, position);
        for (size_t at = 0; at < ROOM; at++)
            wrong += trivet_id_index_find(&index, ids, ids[at]) !=
                     (at == position ? TRIVET_NOWHERE : at);
        if (wrong) ck_abort_msg("step %zu", step);
        ids[position] = id_of(ROOM + step);
        wrong += trivet_id_index_add(&index, ids, position) != TRIVET_NOWHERE;
    }
    ck_assert_uint_eq(wrong, 0);
    trivet_id_index_clear(&index);
}

/* Each of these ids would have slot 0 for its home, if the hash were the same in every table. */
START_TEST(ids_cannot_be_chosen_to_collide) {
    enum { COUNT = 4096 };
    static trivet_id ids[COUNT];
    const uint64_t inverse_multiplier = UINT64_C(0xF1DE83E19937733D);
    for (size_t at = 0; at < COUNT; at++) {
        const uint64_t folded = at * inverse_multiplier;
        ids[at] = folded ^ folded >> 32;
    }
    trivet_id_index index = {0};
    ASSERT_OK(trivet_id_index_reserve(&index, ids, COUNT, COUNT, NULL));
    size_t total = 0;
    for (size_t at = 0; at < COUNT; at++) {
        size_t probes = 0;
        ck_assert_uint_eq(trivet_id_index_next(&index, ids, ids[at], &probes), at);
        total += probes;
    }
    ck_assert_uint_lt(total, 20 * (size_t)COUNT);
    trivet_id_index_clear(&index);
}

static bool holds_match(const trivet_holds *holds, const trivet_id *tasks, size_t count) {
    for (size_t key = 0; key < KEYS; key++) {
        const size_t position = trivet_holds_find_plain(holds, id_of(key));
        if (position != scan(tasks, count, id_of(key))) return false;
        if (position != TRIVET_NOWHERE && holds->items[position].agent != key) return false;
    }
    return holds->count == count;
}

START_TEST(holds_follow_a_plain_list) {
    trivet_holds holds = {0};
    trivet_id tasks[KEYS];
    size_t count = 0;
    for (size_t step = 0; step < STEPS / 4; step++) {
        /* Fills and drains by turns. */
        const bool adds = below(8) < (step / 1000 % 2 ? 1U : 7U);
        const size_t key = below(KEYS);
        const size_t position = scan(tasks, count, id_of(key));
        if (adds && position == TRIVET_NOWHERE) {
            ASSERT_OK(trivet_holds_reserve(&holds, 1 + below(3), KEYS, NULL));
            trivet_holds_add(&holds, id_of(key), &(trivet_stored_hold){.agent = key});
            tasks[count++] = id_of(key);
        } else if (!adds && position != TRIVET_NOWHERE) {
            trivet_holds_remove(&holds, position);
            tasks[position] = tasks[--count];
        }
        if (!holds_match(&holds, tasks, count)) ck_abort_msg("step %zu", step);
    }
    ck_assert_int_eq(trivet_holds_reserve(&holds, SIZE_MAX, KEYS, NULL), TRIVET_ERROR_LIMIT);
    ck_assert(holds_match(&holds, tasks, count));
    trivet_holds_clear(&holds);
    ck_assert(holds_match(&holds, tasks, 0));
}

UNIT_MAIN("ids", an_empty_index_finds_nothing, a_repeated_id_is_found_and_not_added,
          removal_leaves_every_other_id_to_be_found, ids_cannot_be_chosen_to_collide,
          holds_follow_a_plain_list)
