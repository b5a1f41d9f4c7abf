/* Which requests wait for a read that has pinned its version. The linker sends each notice of a pin
 * through here, so that a test can hold the read just after it. */
#include "runtime/base/pin_notice.h"
#include "runtime/os/cancel.h"
#include "tests/queue/rig.h"

#include <sched.h>
#include <sys/stat.h>

void real_notice(void) __asm__("__real_trivet_give_pin_notice");
void hold_after_notice(void) __asm__("__wrap_trivet_give_pin_notice");

static atomic_bool holds_next, holds_until_cancelled;
static sem_t pinned, let_go;

void hold_after_notice(void) {
    /* This comes first, since the notice lets later reads begin. */
    const bool holds = atomic_exchange(&holds_next, false);
    real_notice();
    if (!holds) return;
    sem_post(&pinned);
    sem_wait(&let_go);
    while (holds_until_cancelled && !trivet_is_cancelled()) sched_yield();
}

static void hold_next_read(void) {
    sem_init(&pinned, 0, 0);
    sem_init(&let_go, 0, 0);
    holds_next = true;
}

static trivet_status submit(trivet_id id, trivet_function_kind kind, const void *object,
                            trivet_queue_function *function, void *argument) {
    trivet_request request = *with_id(id);
    request.function_kind = kind;
    return trivet_queue_call(queue, &request, object, function, argument, &error);
}

static const trivet_completion *expect(trivet_id id) {
    const trivet_completion *done = fetch_one();
    ck_assert_uint_eq(done->id, id);
    ck_assert_msg(done->status == TRIVET_OK, "%s", done->message);
    return done;
}

/* Of the rows with the ids 0, 1 and so on, removes the first that is left. */
static trivet_status remove_a_row(void *table, trivet_error *cause) {
    const trivet_id id = ROWS - trivet_table_row_count(table);
    return trivet_table_remove(table, &id, 1, NULL, cause);
}

/* The count of its results is that of the rows that it saw. */
static trivet_status count_rows(trivet_table *table, trivet_id id, const trivet_filter *filter) {
    float vector[DIMENSION];
    fill(vector, DIMENSION);
    const trivet_matrix query = trivet_matrix_of(vector, 1, DIMENSION);
    DECLARE(trivet_search_options, options);
    options.filters = filter;
    options.filter_count = filter != NULL;
    return trivet_queue_search(queue, with_id(id), table, &query, ROWS, &options, NULL, &error);
}

START_TEST(a_write_and_what_follows_pass_a_running_search) {
    rig_open(NULL);
    trivet_table *table = make_table(TRIVET_METRIC_COSINE);
    for (size_t searches = 1, rows = ROWS; searches <= 2; searches++, rows--) {
        gate held;
        gate_shut(&held, table);
        hold_next_read();
        for (size_t at = 0; at < searches; at++) ASSERT_OK(count_rows(table, 0, NULL));
        ASSERT_OK(submit(1, TRIVET_FUNCTION_WRITES, table, remove_a_row, table));
        ASSERT_OK(count_rows(table, 2, NULL));
        gate_open(&held);
        expect(GATE_ID);
        expect(1);
        ck_assert_uint_eq(expect(2)->counts[0], rows - 1);
        sem_post(&let_go);
        for (size_t at = 0; at < searches; at++) {
            const trivet_completion *done = expect(0);
            ck_assert_uint_eq(done->batch_size, searches);
            ck_assert_uint_eq(done->counts[0], rows);
        }
    }
    trivet_table_destroy(table);
    rig_close();
}

static trivet_status score(trivet_roster *roster, trivet_id id, trivet_model *model) {
    static const char *const attributes[] = {"load", "cost"};
    float vector[DIMENSION];
    fill(vector, DIMENSION);
    DECLARE(trivet_tasks, tasks);
    tasks.count = 1;
    tasks.vectors = trivet_matrix_of(vector, 1, DIMENSION);
    DECLARE(trivet_policy, policy);
    const trivet_names names = {attributes, ATTRIBUTES};
    if (model) {
        tasks.features = trivet_matrix_of(vector, 1, FEATURES);
        policy.model = model;
        policy.model_attributes = &names;
    }
    return trivet_queue_score(queue, with_id(id), roster, &tasks, &policy, AGENTS, NULL, NULL,
                              &error);
}

START_TEST(assigns_pass_a_running_score_which_does_not_see_their_holds) {
    enum { UNITS = AGENTS * CAPACITY };
    rig_open(NULL);
    trivet_roster *roster = make_roster();
    hold_next_read();
    ASSERT_OK(score(roster, UNITS, NULL));
    for (trivet_id id = 0; id < UNITS; id++) ASSERT_OK(submit_assign(roster, id));
    for (trivet_id id = 0; id < UNITS; id++) expect(id);
    ck_assert_uint_eq(units_held(roster), UNITS);
    sem_post(&let_go);
    ck_assert_uint_eq(expect(UNITS)->counts[0], AGENTS);
    trivet_roster_destroy(roster);
    rig_close();
}

/* The free thread takes batches in order, so it has passed over the function once it has run a
 * later request. That of a barrier can run nothing, and the function's completion must then come
 * second. */
START_TEST(destroying_new_weights_and_barriers_wait_for_the_end) {
    rig_open(NULL);
    trivet_roster *roster = make_roster();
    trivet_model *model = make_model();
    const struct {
        const void *object;
        trivet_function_kind kind;
    } cases[] = {{roster, TRIVET_FUNCTION_EXCLUSIVE},
                 {model, TRIVET_FUNCTION_WRITES},
                 {NULL, TRIVET_FUNCTION_WRITES}};
    for (size_t at = 0; at < TRIVET_COUNT(cases); at++) {
        atomic_size_t calls = 0;
        atomic_size_t others = 0;
        hold_next_read();
        ASSERT_OK(score(roster, 0, model));
        sem_wait(&pinned);
        ASSERT_OK(submit(1, cases[at].kind, cases[at].object, count_call, &calls));
        if (cases[at].object) {
            ASSERT_OK(submit(2, TRIVET_FUNCTION_EXCLUSIVE, &others, count_call, &others));
            expect(2);
        }
        ck_assert_uint_eq(calls, 0);
        sem_post(&let_go);
        expect(0);
        expect(1);
    }
    trivet_roster_destroy(roster);
    trivet_model_destroy(model);
    rig_close();
}

/* Each place of the faulty request halves the batch in another way. */
START_TEST(a_batch_that_is_run_again_in_parts_sees_no_later_write) {
    enum { SEARCHES = 8 };
    rig_open(NULL);
    trivet_table *table = make_table(TRIVET_METRIC_COSINE);
    DECLARE(trivet_filter, wrong);
    wrong.max_distance = 1;
    for (trivet_id faulty = 0; faulty < SEARCHES; faulty++) {
        gate held;
        gate_shut(&held, table);
        for (trivet_id id = 0; id < SEARCHES; id++)
            ASSERT_OK(count_rows(table, id, id == faulty ? &wrong : NULL));
        ASSERT_OK(submit(SEARCHES, TRIVET_FUNCTION_WRITES, table, remove_a_row, table));
        gate_open(&held);
        const trivet_completion *done[MOST_REQUESTS];
        fetch_all(done);
        for (trivet_id id = 0; id < SEARCHES; id++) {
            ck_assert_int_eq(done[id]->status, id == faulty ? TRIVET_ERROR_ARGUMENT : TRIVET_OK);
            if (id != faulty) ck_assert_uint_eq(done[id]->counts[0], ROWS - faulty);
        }
    }
    trivet_table_destroy(table);
    rig_close();
}

START_TEST(a_running_batch_ends_once_all_of_it_is_cancelled) {
    rig_open(NULL);
    trivet_table *table = make_table(TRIVET_METRIC_COSINE);
    for (size_t cancelled = 1; cancelled <= 2; cancelled++) {
        gate held;
        gate_shut(&held, table);
        hold_next_read();
        holds_until_cancelled = cancelled == 2;
        for (trivet_id id = 0; id < 2; id++) ASSERT_OK(count_rows(table, id, NULL));
        gate_open(&held);
        sem_wait(&pinned);
        for (trivet_id turn = 0; turn < 2; turn++)
            ck_assert_uint_eq(trivet_queue_cancel(queue, turn % cancelled), 0);
        sem_post(&let_go);
        const trivet_completion *done[MOST_REQUESTS];
        fetch_all(done);
        for (trivet_id id = 0; id < 2; id++)
            ck_assert_int_eq(done[id]->status, cancelled == 2 ? TRIVET_ERROR_CANCELLED : TRIVET_OK);
    }
    trivet_table_destroy(table);
    rig_close();
}

typedef struct saving {
    trivet_table *table;
    char path[8];
} saving;

static trivet_status save(void *argument, trivet_error *cause) {
    const saving *own = argument;
    return trivet_table_save(own->table, own->path, cause);
}

/* There are more saves than the queue has threads, and nobody reads their pipes yet. */
START_TEST(nothing_waits_for_a_save_s_disk) {
    enum { SAVES = 3, WRITE = SAVES, SEARCH };
    rig_open(NULL);
    trivet_table *table = make_table(TRIVET_METRIC_COSINE);
    saving saves[SAVES];
    for (trivet_id id = 0; id < SAVES; id++) {
        saves[id] = (saving){table, {(char)('a' + id)}};
        ck_assert_int_eq(mkfifo(saves[id].path, S_IRWXU), 0);
        ASSERT_OK(submit(id, TRIVET_FUNCTION_SAVES, table, save, &saves[id]));
        ASSERT_OK(submit(WRITE, TRIVET_FUNCTION_WRITES, table, remove_a_row, table));
    }
    ASSERT_OK(count_rows(table, SEARCH, NULL));
    for (trivet_id id = 0; id < SAVES; id++) expect(WRITE);
    ck_assert_uint_eq(expect(SEARCH)->counts[0], ROWS - SAVES);
    for (trivet_id id = 0; id < SAVES; id++) {
        trivet_table *loaded = NULL;
        ASSERT_OK(trivet_table_load(runtime, saves[id].path, NULL, &loaded, &error));
        ck_assert_uint_eq(trivet_table_row_count(loaded), ROWS - id);
        trivet_table_destroy(loaded);
        expect(id);
    }
    trivet_table_destroy(table);
    rig_close();
}

START_TEST(the_last_save_to_a_path_is_the_one_that_stays) {
    rig_open(NULL);
    trivet_table *table = make_table(TRIVET_METRIC_COSINE);
    saving both = {table, "same"};
    hold_next_read();
    ASSERT_OK(submit(0, TRIVET_FUNCTION_SAVES, table, save, &both));
    sem_wait(&pinned);
    ASSERT_OK(submit(1, TRIVET_FUNCTION_WRITES, table, remove_a_row, table));
    ASSERT_OK(submit(2, TRIVET_FUNCTION_SAVES, table, save, &both));
    ASSERT_OK(submit(3, TRIVET_FUNCTION_WRITES, table, remove_a_row, table));
    expect(1);
    expect(3);
    sem_post(&let_go);
    expect(0);
    expect(2);
    trivet_table *loaded = NULL;
    ASSERT_OK(trivet_table_load(runtime, both.path, NULL, &loaded, &error));
    ck_assert_uint_eq(trivet_table_row_count(loaded), ROWS - 1);
    trivet_table_destroy(loaded);
    trivet_table_destroy(table);
    rig_close();
}

START_TEST(an_unknown_kind_is_refused) {
    rig_open(NULL);
    ck_assert_int_eq(submit(0, (trivet_function_kind)4, NULL, count_call, NULL),
                     TRIVET_ERROR_ARGUMENT);
    ck_assert_ptr_nonnull(strstr(error.message, "function_kind is 4"));
    rig_close();
}

UNIT_MAIN("pinned reads", a_write_and_what_follows_pass_a_running_search,
          assigns_pass_a_running_score_which_does_not_see_their_holds,
          destroying_new_weights_and_barriers_wait_for_the_end,
          a_batch_that_is_run_again_in_parts_sees_no_later_write,
          a_running_batch_ends_once_all_of_it_is_cancelled, nothing_waits_for_a_save_s_disk,
          the_last_save_to_a_path_is_the_one_that_stays, an_unknown_kind_is_refused)
