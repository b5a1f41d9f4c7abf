#include "ops/grid/grid.h"
#include "ops/known_answers.h"

/* The largest grid takes a work-group several rounds. No grid is a whole number of words. */
enum { ROWS = 37, COLUMNS = 31, CELLS = ROWS * COLUMNS + 1 + 7 + 5 * 3 };

static trivet_status ask(trivet_tester *tester, trivet_answers *out_answers, trivet_error *error) {
    static const char *const pipelines[] = {
        "rot90,recolour:3=200:250=4", "fliplr,gt:215,neighbours,recolour:9:0,neighbours,flipud"};
    _Static_assert(TRIVET_COUNT(pipelines) * CELLS <= TRIVET_ANSWER_ROOM(bytes), "room for cells");
    uint64_t seed = 0;
    uint8_t cells[ROWS * COLUMNS];
    for (size_t at = 0; at < sizeof cells; at++) cells[at] = (uint8_t)trivet_draw_bits(&seed);
    const trivet_grid grids[] = {trivet_grid_of(cells, 1, 1), trivet_grid_of(cells, ROWS, COLUMNS),
                                 trivet_grid_of(cells, 7, 1), trivet_grid_of(cells, 3, 5)};
    for (size_t at = 0; at < TRIVET_COUNT(pipelines); at++) {
        trivet_grid_pipeline *pipeline = NULL;
        TRIVET_TRY(trivet_grid_pipeline_parse(pipelines[at], &pipeline, error));
        size_t offsets[TRIVET_COUNT(grids) + 1];
        trivet_grid_job job = trivet_grid_job_of(pipeline, grids, TRIVET_COUNT(grids), offsets,
                                                 out_answers->bytes + at * CELLS);
        const trivet_status status = tester->run(tester, &job.job, error);
        trivet_grid_pipeline_destroy(pipeline);
        TRIVET_TRY(status);
    }
    return TRIVET_OK;
}

const trivet_operation_descriptor trivet_grid_operation = {
    .name = "grid", .job_bytes = sizeof(trivet_grid_job), .ask = ask};
