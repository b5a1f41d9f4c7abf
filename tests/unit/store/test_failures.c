/* Writes, saves and loads that run out of memory, or are cancelled, at each point in turn. They
 * change nothing, and leak nothing. */
#include "tests/cancel/countdown.h"
#include "tests/dispatch/allocations.h"
#include "tests/sample.h"
#include "tests/unit/store/stores.h"

#include <unistd.h>

enum { ITEMS = 125 };

typedef enum hazard { ONE_REFUSAL, LASTING_REFUSAL, CANCELLING, HAZARD_COUNT } hazard;

static void begin_hazard(hazard kind, size_t point) {
    static countdown check;
    if (kind == CANCELLING)
        cancel_after(&check, point);
    else
        allocations_refuse(point, kind == LASTING_REFUSAL);
}

/* Returns whether the call succeeded. */
static bool end_hazard(hazard kind, trivet_status status) {
    stop_cancelling();
    allocations_refuse(SIZE_MAX, false);
    ENSURE(status == TRIVET_OK ||
           status == (kind == CANCELLING ? TRIVET_ERROR_CANCELLED : TRIVET_ERROR_MEMORY));
    return status == TRIVET_OK;
}

static size_t outstanding(void) {
    trivet_runtime_trim(cpu(), 0);
    return allocations_outstanding();
}

/* One store takes the edits in turn, each after failing at ever later points. Its twin never fails.
 * The points are 1 / `density` of the way apart. */
static void fail_edits(store_form form, size_t dimension, const edit *edits, hazard kind,
                       bool is_pinned, size_t density) {
    const size_t at_first = outstanding();
    const store live = new_store(form, dimension, ITEMS);
    const store twin = new_store(form, dimension, ITEMS);
    size_t failures = 0;
    for (; edits->count; edits++) {
        const uint64_t before = digest(live);
        const trivet_store_version *pinned =
            is_pinned ? trivet_collection_pin(live.collection) : NULL;
        const uint64_t of_pinned = pinned ? digest_of_version(pinned, UINT64_MAX) : 0;
        outcome got;
        for (size_t point = 0;; point += 1 + point / density, failures++) {
            begin_hazard(kind, point);
            got = apply(live, *edits);
            if (end_hazard(kind, got.status)) break;
            ENSURE(digest(live) == before);
        }
        const outcome due = apply(twin, *edits);
        ENSURE(due.status == TRIVET_OK && got.count == due.count && digest(live) == digest(twin));
        ENSURE(!pinned || digest_of_version(pinned, UINT64_MAX) == of_pinned);
        trivet_release(pinned);
    }
    ck_assert(failures || (kind == CANCELLING && !edits[-1].is_padded));
    destroy_store(live);
    destroy_store(twin);
    ck_assert_uint_eq(outstanding(), at_first);
    ck_assert_uint_eq(pooled_bytes(), 0);
}

START_TEST(a_short_write_is_all_or_nothing) {
    static const edit edits[] = {{ASSIGN, 0, .count = 40},
                                 {INSERT, 200, 70, ALL_FIELDS, .seed = 1},
                                 {UPSERT, 110, 30, ALL_FIELDS, .seed = 2},
                                 {UPDATE, 50, 20, ALL_FIELDS, .seed = 3},
                                 {UPDATE, 0, 100, TAGS, .seed = 4},
                                 {REMOVE, 10, .count = 100},
                                 {ASSIGN, 30, .count = 40},
                                 {REMOVE, 0, .count = 300},
                                 {INSERT, 0, 3, ALL_FIELDS, .seed = 5},
                                 {0}};
    for (store_form form = 0; form < FORM_COUNT; form++)
        for (size_t way = 0; way < (size_t)2 * HAZARD_COUNT; way++)
            fail_edits(form, NARROW, edits, way / 2, way % 2, sample_is_short() ? 16 : SIZE_MAX);
}

START_TEST(a_long_write_is_all_or_nothing) {
    static const edit edits[] = {{ASSIGN, 0, .count = 20},
                                 {UPSERT, 110, 30, TAGS, 1, true},
                                 {UPDATE, 50, 20, NAMES, 2, true},
                                 {REMOVE, 10, 100, 0, 0, true},
                                 {INSERT, 200, LONG_INSERT, ALL_FIELDS, 3, true},
                                 {0}};
    for (store_form form = 0; form < FORM_COUNT; form++) {
        fail_edits(form, WIDE, edits, form % 2 ? ONE_REFUSAL : LASTING_REFUSAL, false, 2);
        fail_edits(form, WIDE, edits, CANCELLING, false, 1);
    }
}

static void fail_saves_and_loads(store_form form, hazard kind) {
    const size_t at_first = outstanding();
    const store live = new_store(form, NARROW, ITEMS);
    ASSERT_OK(apply(live, (edit){ASSIGN, 0, .count = 20}).status);
    ASSERT_OK(apply(live, (edit){REMOVE, 20, .count = 5}).status);
    ASSERT_OK(apply(live, (edit){INSERT, 200, 250, .fields = TAGS}).status);
    const uint64_t before = digest(live);
    for (size_t point = 0;; point++) {
        begin_hazard(kind, point);
        if (end_hazard(kind, save_store(live, "saved"))) break;
        ENSURE(access("saved", F_OK) != 0);
    }
    ENSURE(!trivet_is_shared(trivet_collection_latest(live.collection)));
    store loaded;
    for (size_t point = 0;; point += 1 + point / 64) {
        begin_hazard(kind, point);
        if (end_hazard(kind, load_store(live, "saved", &loaded))) break;
    }
    ck_assert(digest(live) == before && digest(loaded) == before);
    ck_assert_int_eq(remove("saved"), 0);
    destroy_store(live);
    destroy_store(loaded);
    ck_assert_uint_eq(outstanding(), at_first);
}

START_TEST(a_save_or_a_load_is_all_or_nothing) {
    for (store_form form = 0; form < FORM_COUNT; form++)
        for (hazard kind = 0; kind < HAZARD_COUNT; kind++) fail_saves_and_loads(form, kind);
}

UNIT_MAIN("failed writes", a_short_write_is_all_or_nothing, a_long_write_is_all_or_nothing,
          a_save_or_a_load_is_all_or_nothing)
