#include "ops/grid/grid.h"

#include "runtime/base/float_mode.h"
#include "runtime/base/sized.h"
#include "runtime/base/support.h"
#include "runtime/dispatch/dispatch.h"

/* The fixed cost of a grid, in cells. */
enum { GRID_WORK = 64 };

TRIVET_DEFINE_INIT(trivet_grid_options, .report = NULL)

trivet_grid trivet_grid_of(const uint8_t *cells, size_t rows, size_t columns) {
    return (trivet_grid){cells, rows, columns, (ptrdiff_t)columns, 1};
}

trivet_status trivet_grids_check(const trivet_grid *grids, size_t count, trivet_error *error) {
    if (count) TRIVET_REQUIRE(grids, error);
    if (count > PTRDIFF_MAX / TRIVET_MAX_GRID_SIDE / TRIVET_MAX_GRID_SIDE)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu grids are too many to address", count);
    for (size_t at = 0; at < count; at++) {
        const trivet_grid *grid = &grids[at];
        if (grid->rows > TRIVET_MAX_GRID_SIDE || grid->columns > TRIVET_MAX_GRID_SIDE)
            return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT,
                               "grid %zu is %zu x %zu, past the limit of %d a side", at, grid->rows,
                               grid->columns, TRIVET_MAX_GRID_SIDE);
        if (!grid->cells && grid->rows && grid->columns)
            return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "the cells of grid %zu are NULL", at);
    }
    return TRIVET_OK;
}

trivet_grid_job trivet_grid_job_of(const trivet_grid_pipeline *pipeline, const trivet_grid *grids,
                                   size_t count, size_t *offsets, uint8_t *out_cells) {
    trivet_grid_job job = {.job = {.operation = TRIVET_OPERATION_GRID, .count = count},
                           .pipeline = pipeline,
                           .grids = grids,
                           .offsets = offsets};
    job.cells = out_cells;
    offsets[0] = 0;
    for (size_t at = 0; at < count; at++) {
        const size_t cells = grids[at].rows * grids[at].columns;
        offsets[at + 1] = offsets[at] + cells;
        job.most_cells = trivet_max(job.most_cells, cells);
    }
    job.job.work = (double)(offsets[count] + GRID_WORK * count) * (1 + pipeline->markings);
    return job;
}

trivet_status trivet_grid_run(trivet_runtime *runtime, const trivet_grid_pipeline *pipeline,
                              const trivet_grid *grids, size_t count,
                              const trivet_grid_options *options, uint8_t *out_cells,
                              trivet_error *error) {
    TRIVET_REQUIRE(runtime, error);
    TRIVET_REQUIRE(pipeline, error);
    trivet_grid_options known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_grid_options, &known, options, error));
    TRIVET_TRY(trivet_sized_check(known.report, "trivet_report", error));
    TRIVET_TRY(trivet_grids_check(grids, count, error));

    trivet_pool *pool = trivet_runtime_services(runtime)->pool;
    trivet_block *offsets = NULL;
    TRIVET_TRY(trivet_pool_acquire(pool, NULL, (count + 1) * sizeof(size_t), TRIVET_USE_SCRATCH,
                                   &offsets, error));
    const trivet_float_mode mode = trivet_float_mode_enter();
    trivet_grid_job job = trivet_grid_job_of(pipeline, grids, count, offsets->host, out_cells);
    trivet_resident *resident = trivet_runtime_resident(runtime, TRIVET_OPERATION_GRID);
    trivet_trace trace = {0};
    trivet_status status = TRIVET_OK;
    if (job.most_cells)
        status = out_cells ? trivet_dispatch(resident, &job.job, &trace, error)
                           : TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "out_cells is NULL");
    trivet_float_mode_leave(mode);
    trivet_pool_release(pool, offsets);
    trivet_trace_report(&trace, known.report);
    return status;
}
