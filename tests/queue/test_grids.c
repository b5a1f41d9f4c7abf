/* Grids through the queue get the cells of their direct calls. */
#include "tests/queue/rig.h"

enum { REQUESTS = 60, MOST_GRIDS = 3, SIDE = 12, CELLS = MOST_GRIDS * SIDE * SIDE };

typedef struct trial {
    uint8_t given[CELLS], direct[CELLS], queued[CELLS];
    trivet_grid shapes[MOST_GRIDS];
    size_t count;
} trial;

static trial trials[REQUESTS];
static const trivet_completion *done[MOST_REQUESTS];

static trivet_grid_pipeline *parsed(const char *steps) {
    trivet_grid_pipeline *pipeline = NULL;
    ASSERT_OK(trivet_grid_pipeline_parse(steps, &pipeline, NULL));
    return pipeline;
}

/* Afterwards, all that the queue was not lent is gone. */
static void submit(size_t id, const char *steps, bool borrows, bool keeps) {
    trial *one = &trials[id];
    trivet_grid grids[MOST_GRIDS];
    one->count = 1 + draw(MOST_GRIDS);
    for (size_t at = 0; at < CELLS; at++) one->given[at] = (uint8_t)draw(10);
    for (size_t at = 0; at < one->count; at++)
        one->shapes[at] = grids[at] =
            (trivet_grid){one->given + at * SIDE * SIDE, 1 + draw(SIDE), 1 + draw(SIDE), 1, SIDE};
    trivet_grid_pipeline *pipeline = parsed(steps);
    trivet_request request = *with_id(id);
    request.borrow_inputs = borrows;
    ASSERT_OK(trivet_grid_run(runtime, pipeline, grids, one->count, NULL, one->direct, NULL));
    ASSERT_OK(trivet_queue_grid_run(queue, &request, pipeline, grids, one->count, NULL,
                                    keeps ? NULL : one->queued, NULL));
    trivet_grid_pipeline_destroy(pipeline);
    if (!borrows) memset(one->given, 0xFF, CELLS);
}

static void assert_kept(const trial *one, const trivet_completion *completion, bool transposed) {
    const uint8_t *due = one->direct;
    for (size_t at = 0; at < one->count; at++) {
        const trivet_grid *got = &completion->grids[at];
        ck_assert_uint_eq(transposed ? got->columns : got->rows, one->shapes[at].rows);
        ck_assert_uint_eq(transposed ? got->rows : got->columns, one->shapes[at].columns);
        ck_assert_mem_eq(got->cells, due, got->rows * got->columns);
        due += got->rows * got->columns;
    }
}

START_TEST(requests_whose_steps_come_to_the_same_are_joined) {
    const char *const steps[] = {"gt:6,neighbours", "rot90,flipud", "transpose"};
    gate held;
    rig_open(NULL);
    gate_shut(&held, NULL);
    for (size_t id = 0; id < REQUESTS; id++) submit(id, steps[id % 3], id / 3 % 2, id / 6 % 2);
    gate_open(&held);
    fetch_all(done);
    for (size_t id = 0; id < REQUESTS; id++) {
        ASSERT_OK(done[id]->status);
        ck_assert_uint_eq(done[id]->batch_size, (id % 3 ? 2 : 1) * REQUESTS / 3);
        ck_assert_uint_eq(done[id]->rows, trials[id].count);
        ck_assert_ptr_null(done[id]->values);
        if (id / 6 % 2) {
            assert_kept(&trials[id], done[id], id % 3);
        } else {
            ck_assert_ptr_null(done[id]->grids);
            ck_assert_mem_eq(trials[id].queued, trials[id].direct, CELLS);
        }
    }
    rig_close();
}

START_TEST(empty_and_large_requests_run_alone) {
    static const uint8_t cell = 7;
    const trivet_grid grids[] = {{0}, {&cell, 100, 100, 0, 0}};
    trivet_grid_pipeline *pipeline = parsed("gt:6");
    gate held;
    rig_open(NULL);
    gate_shut(&held, NULL);
    for (size_t id = 0; id < 6; id++)
        ASSERT_OK(
            trivet_queue_grid_run(queue, with_id(id), pipeline, grids, id % 3, NULL, NULL, NULL));
    gate_open(&held);
    fetch_all(done);
    for (size_t id = 0; id < 6; id++) {
        ASSERT_OK(done[id]->status);
        ck_assert_uint_eq(done[id]->batch_size, 1);
        ck_assert_str_eq(done[id]->device, id % 3 == 2 ? "cpu" : "");
    }
    ck_assert_uint_eq(done[5]->grids[1].cells[100 * 100 - 1], 1);
    trivet_grid_pipeline_destroy(pipeline);
    rig_close();
}

START_TEST(what_cannot_be_copied_is_refused) {
    static const uint8_t cell = 7;
    const trivet_grid grids[] = {{&cell, 100, 100, 0, 0}, {NULL, 1, 1, 1, 1}};
    trivet_grid_pipeline *pipeline = parsed("rot90");
    DECLARE(trivet_queue_options, options);
    options.capacity_bytes = 15000;
    rig_open(&options);
    ck_assert_int_eq(trivet_queue_grid_run(queue, NULL, pipeline, grids, 1, NULL, NULL, &error),
                     TRIVET_ERROR_LIMIT);
    ck_assert_int_eq(trivet_queue_grid_run(queue, NULL, pipeline, grids, 2, NULL, NULL, &error),
                     TRIVET_ERROR_ARGUMENT);
    ck_assert_ptr_nonnull(strstr(error.message, "grid 1"));
    ck_assert_int_eq(trivet_queue_grid_run(queue, NULL, NULL, grids, 1, NULL, NULL, &error),
                     TRIVET_ERROR_ARGUMENT);
    ck_assert_uint_eq(trivet_queue_outstanding(queue), 0);
    trivet_grid_pipeline_destroy(pipeline);
    rig_close();
}

UNIT_MAIN("grids", requests_whose_steps_come_to_the_same_are_joined,
          empty_and_large_requests_run_alone, what_cannot_be_copied_is_refused)
