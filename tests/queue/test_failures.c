/* A request's mistake is its own, and a failure of memory or a device loses no request. */
#include "runtime/dispatch/dispatch.h"
#include "tests/dispatch/allocations.h"
#include "tests/queue/rig.h"

#include <math.h>
#include <stdatomic.h>

static const trivet_completion *done[MOST_REQUESTS];
static atomic_size_t timeouts;
static atomic_bool timing_out;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names. */
__typeof__(trivet_dispatch) __real_trivet_dispatch, __wrap_trivet_dispatch;

trivet_status __wrap_trivet_dispatch(trivet_resident *resident, trivet_job *job,
                                     trivet_trace *trace, trivet_error *cause) {
    if (!timing_out) return __real_trivet_dispatch(resident, job, trace, cause);
    timeouts++;
    return trivet_error_set(cause, TRIVET_ERROR_TIMEOUT, "no answer");
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

enum { MISTAKES = 15 };

typedef struct search {
    trivet_matrix queries;
    size_t k;
    trivet_filter filters[2];
    trivet_search_options options;
    trivet_results results;
} search;

static void make_mistake(search *wrong, size_t number) {
    static const float vector[DIMENSION] = {1};
    static char long_name[2 * TRIVET_MAX_NAME_BYTES];
    static const char *const names[] = {long_name, NULL};
    static const trivet_range range = {"load", 0, 1};
    static float terms[TERMS];
    memset(long_name, 'x', sizeof long_name - 1);
    trivet_filter *filter = wrong->filters;
    *wrong =
        (search){.queries = trivet_matrix_of(vector, 1, DIMENSION),
                 .k = 1,
                 .options = {.size = sizeof wrong->options, .filters = filter, .filter_count = 1},
                 .results.size = sizeof wrong->results};
    trivet_filter_init(filter, sizeof *filter);
    wrong->filters[1] = *filter;
    if (number == 0) wrong->queries.columns--;
    if (number == 1) wrong->queries.data = NULL;
    if (number == 2) wrong->k = 0;
    if (number == 3) wrong->options.filters = NULL;
    if (number == 4) wrong->options.filter_count = 2;
    if (number == 5) wrong->results.terms = terms;
    if (number == 6) filter->size = 0;
    if (number == 7) filter->min_score = NAN;
    if (number == 8) filter->max_distance = 1;
    if (number == 9) filter->require = (trivet_names){names, 1};
    if (number == 10) filter->any = (trivet_names){names + 1, 1};
    if (number == 11) filter->forbid.count = 1;
    if (number == 12) filter->excluded_count = 1;
    if (number >= 13) filter->range_count = 1;
    if (number == 14) filter->ranges = &range;
}

START_TEST(a_mistake_has_the_direct_message_and_spares_its_batch) {
    rig_open(NULL);
    trivet_table *table = make_table(TRIVET_METRIC_COSINE);
    for (size_t number = 0; number < MISTAKES; number++) {
        search wrong;
        make_mistake(&wrong, number);
        trivet_error wanted;
        ck_assert_int_ne(trivet_table_search(table, &wrong.queries, wrong.k, &wrong.options,
                                             &wrong.results, &wanted),
                         TRIVET_OK);
        gate held;
        gate_shut(&held, table);
        for (trivet_id id = 0; id < number; id++) ASSERT_OK(submit_search(table, id));
        const trivet_status status =
            trivet_queue_search(queue, with_id(32), table, &wrong.queries, wrong.k, &wrong.options,
                                &wrong.results, &error);
        for (trivet_id id = number; id < 32; id++) ASSERT_OK(submit_search(table, id));
        gate_open(&held);
        fetch_all(done);
        ck_assert((status == TRIVET_OK) == (done[32] != NULL));
        ck_assert_int_eq(done[32] ? done[32]->status : status, wanted.status);
        ck_assert_str_eq(done[32] ? done[32]->message : error.message, wanted.message);
        size_t largest = 0;
        for (size_t id = 0; id < 32; id++) {
            ck_assert_uint_eq(done[id]->counts[0], 1);
            largest = trivet_max(largest, done[id]->batch_size);
        }
        ck_assert_uint_ge(largest, 8);
    }
    trivet_table_destroy(table);
    rig_close();
}

START_TEST(a_bad_assign_or_cosine_spares_its_batch) {
    rig_open(NULL);
    trivet_roster *roster = make_roster();
    gate held;
    gate_shut(&held, NULL);
    for (trivet_id id = 0; id < 9; id++) {
        const float vector[DIMENSION] = {id == 4 ? NAN : 1};
        const trivet_matrix row = trivet_matrix_of(vector, 1, DIMENSION);
        DECLARE(trivet_filter, filter);
        filter.ranges = &(const trivet_range){id == 4 ? "laod" : "load", 0, 1};
        filter.range_count = 1;
        const trivet_tasks tasks = {.size = sizeof tasks,
                                    .count = 1,
                                    .ids = &id,
                                    .vectors = row,
                                    .filters = &filter,
                                    .filter_count = 1};
        ASSERT_OK(
            trivet_queue_assign(queue, with_id(id), roster, &tasks, NULL, NULL, NULL, &error));
        ASSERT_OK(
            trivet_queue_cosine_pairs(queue, with_id(10 + id), &row, &row, NULL, NULL, &error));
    }
    gate_open(&held);
    fetch_all(done);
    for (size_t id = 0; id < 9; id++) {
        ck_assert_int_eq(done[id]->status, id == 4 ? TRIVET_ERROR_NOT_FOUND : TRIVET_OK);
        ck_assert_int_eq(done[10 + id]->status, id == 4 ? TRIVET_ERROR_ARGUMENT : TRIVET_OK);
        ck_assert(id == 4 || !done[id]->replayed[0]);
    }
    ck_assert_ptr_nonnull(strstr(done[14]->message, "row 0"));
    ck_assert_uint_eq(units_held(roster), 8);
    trivet_roster_destroy(roster);
    rig_close();
}

static trivet_status give_up(void *message, trivet_error *cause) {
    return message ? trivet_error_set(cause, TRIVET_ERROR_IO, "%s", (char *)message)
                   : TRIVET_ERROR_IO;
}

START_TEST(wrong_options_and_objects_are_refused) {
    rig_open(NULL);
    trivet_runtime *own = runtime;
    trivet_queue *own_queue = queue;
    rig_open(NULL);
    trivet_table *foreign = make_table(TRIVET_METRIC_COSINE);
    trivet_queue_destroy(queue);
    trivet_runtime *other = runtime;
    runtime = own;
    queue = own_queue;
    ck_assert_int_eq(submit_search(foreign, 0), TRIVET_ERROR_ARGUMENT);
    ck_assert_int_eq(submit_search(NULL, 0), TRIVET_ERROR_ARGUMENT);
    ck_assert_int_eq(trivet_queue_call(NULL, NULL, NULL, give_up, NULL, NULL),
                     TRIVET_ERROR_ARGUMENT);
    ck_assert_int_eq(trivet_queue_call(queue, NULL, NULL, NULL, NULL, NULL), TRIVET_ERROR_ARGUMENT);
    ck_assert_uint_eq(trivet_queue_outstanding(queue), 0);

    ASSERT_OK(trivet_queue_call(queue, NULL, NULL, give_up, "the disk is full", &error));
    ASSERT_OK(trivet_queue_call(queue, NULL, NULL, give_up, NULL, &error));
    ck_assert_str_eq(fetch_one()->message, "the disk is full");
    ck_assert_str_eq(fetch_one()->message, "the function returned io");

    DECLARE(trivet_queue_options, options);
    trivet_queue *refused = queue;
    options.threads = TRIVET_MAX_QUEUE_THREADS + 1;
    ck_assert_int_eq(trivet_queue_create(runtime, &options, &refused, &error), TRIVET_ERROR_LIMIT);
    ck_assert_ptr_null(refused);
    options.capacity = 0;
    ck_assert_int_eq(trivet_queue_create(runtime, &options, &refused, &error),
                     TRIVET_ERROR_ARGUMENT);
    trivet_table_destroy(foreign);
    trivet_runtime_destroy(other);
    rig_close();
}

START_TEST(a_batch_waits_for_a_silent_device_once) {
    rig_open(NULL);
    trivet_roster *roster = make_roster();
    gate held;
    gate_shut(&held, roster);
    for (trivet_id id = 0; id < 20; id++) ASSERT_OK(submit_assign(roster, id));
    timing_out = true;
    gate_open(&held);
    fetch_all(done);
    for (size_t id = 0; id < 20; id++) {
        ck_assert_int_eq(done[id]->status, TRIVET_ERROR_TIMEOUT);
        ck_assert_str_eq(done[id]->message, "no answer");
    }
    ck_assert_uint_eq(timeouts, 1);
    ck_assert_uint_eq(units_held(roster), 0);
    trivet_roster_destroy(roster);
    rig_close();
}

/* Returns whether the refusal was reached. */
static bool assign_short_of_memory(size_t refused, bool for_good) {
    const size_t outstanding = allocations_outstanding();
    rig_open(NULL);
    trivet_roster *roster = make_roster();
    gate held;
    /* Without a gate the first thread's start is tried too, and with one a batch is certain. */
    const bool gated = refused % 2;
    if (gated) gate_shut(&held, NULL);
    allocations_refuse(refused / 2, for_good);
    trivet_status statuses[6];
    for (trivet_id id = 0; id < 6; id++) statuses[id] = submit_assign(roster, id);
    if (gated) gate_open(&held);
    /* No assertion until the refusals end: Check allocates too. */
    for (size_t id = 0; id < 6; id++) done[id] = NULL;
    for (const trivet_completion *one = NULL;
         trivet_queue_outstanding(queue) && trivet_queue_fetch(queue, &one, 1, PATIENCE_MS);)
        if (one->id != GATE_ID) done[one->id] = one;
    const bool reached = allocations_requested() > refused / 2;
    allocations_refuse(SIZE_MAX, false);
    size_t assigned = 0;
    for (size_t id = 0; id < 6; id++) {
        ck_assert((statuses[id] == TRIVET_OK) == (done[id] != NULL));
        const trivet_status status = done[id] ? done[id]->status : statuses[id];
        ck_assert(status == TRIVET_OK || (reached && status == TRIVET_ERROR_MEMORY));
        assigned += status == TRIVET_OK;
    }
    ck_assert_uint_eq(units_held(roster), assigned);
    trivet_roster_destroy(roster);
    rig_close();
    ck_assert_uint_eq(allocations_outstanding(), outstanding);
    return reached;
}

START_TEST(any_allocation_may_fail) {
    allocations_refuse(SIZE_MAX, false);
    for (int for_good = 0; for_good < 2; for_good++) {
        size_t refused = 0;
        for (bool reached = true; reached; refused += 2) {
            reached = assign_short_of_memory(refused, for_good);
            reached |= assign_short_of_memory(refused + 1, for_good);
        }
        ck_assert_uint_gt(refused, 20);
    }
}

UNIT_MAIN("failures", a_mistake_has_the_direct_message_and_spares_its_batch,
          a_bad_assign_or_cosine_spares_its_batch, wrong_options_and_objects_are_refused,
          a_batch_waits_for_a_silent_device_once, any_allocation_may_fail)
