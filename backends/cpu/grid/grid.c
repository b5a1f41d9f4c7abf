/* Grid pipelines on the CPU. A piece is a run of grids that fits the cache. The grids are copied in
 * their new orientation, recoloured as one array of cells, and marked in place. */
#include "backends/cpu/grid/grid.h"

#include "backends/cpu/operations.h"
#include "runtime/base/support.h"
#include "runtime/os/cancel.h"

enum { PIECE_CELLS = 16 << 10, WORK_PER_THREAD = 1 << 18 };

typedef struct grid_run {
    const trivet_grid_job *job;
    const trivet_cpu_cells *kernels;
    size_t piece_grids;
    uint8_t *slots;
    size_t slot_bytes;
} grid_run;

static void mark_grid(const grid_run *run, size_t at, size_t slot) {
    const trivet_grid_job *job = run->job;
    const trivet_grid view = trivet_grid_orient(job->pipeline, job->grids[at]);
    const bool is_large = view.rows * view.columns > PIECE_CELLS;
    for (size_t marking = 0;
         marking < job->pipeline->markings && !(is_large && trivet_is_cancelled()); marking++)
        run->kernels->mark(job->pipeline->marks[marking], job->cells + job->offsets[at], view.rows,
                           view.columns, run->slots + slot * run->slot_bytes);
}

static void run_piece(void *context, size_t piece, size_t slot) {
    const grid_run *run = context;
    const trivet_grid_job *job = run->job;
    const trivet_grid_pipeline *pipeline = job->pipeline;
    const size_t *offsets = job->offsets;
    const size_t first = job->job.first + piece * run->piece_grids;
    const size_t end = trivet_min(first + run->piece_grids, job->job.first + job->job.count);
    for (size_t at = first; at < end; at++) {
        if (offsets[at] == offsets[at + 1]) continue;
        const trivet_grid view = trivet_grid_orient(pipeline, job->grids[at]);
        trivet_grid_copy(&view, job->cells + offsets[at]);
    }
    if (pipeline->recolours)
        run->kernels->recolour(pipeline->table, job->cells + offsets[first],
                               offsets[end] - offsets[first]);
    for (size_t at = first; pipeline->markings && at < end; at++)
        if (offsets[at] != offsets[at + 1]) mark_grid(run, at, slot);
}

static trivet_status start(void *device, void *replica, const trivet_job *job, void **out_ticket,
                           trivet_error *error) {
    static const trivet_cpu_cells *const builds[TRIVET_SIMD_COUNT] =
        TRIVET_LIST_SIMD(trivet_cpu_cells);
    (void)replica;
    *out_ticket = NULL;
    const trivet_cpu *cpu = device;
    const trivet_services *services = cpu->services;
    const trivet_grid_job *asked = (const trivet_grid_job *)job;
    const size_t cells = asked->offsets[job->first + job->count] - asked->offsets[job->first];
    grid_run run = {.job = asked,
                    .kernels = builds[cpu->simd],
                    .piece_grids = trivet_divide_up(job->count, cells / PIECE_CELLS + 1),
                    .slot_bytes =
                        trivet_round_up(asked->most_cells + TRIVET_MARK_MARGIN_BYTES, 128)};
    const size_t threads = trivet_min(trivet_workers_threads(services->workers),
                                      (size_t)(job->work / WORK_PER_THREAD) + 1);
    trivet_block *scratch = NULL;
    if (asked->pipeline->markings) {
        TRIVET_TRY(trivet_pool_acquire(services->pool, NULL, threads * run.slot_bytes,
                                       TRIVET_USE_SCRATCH, &scratch, error));
        run.slots = scratch->host;
    }
    const trivet_status status = trivet_workers_run_cancellable(
        services->workers, trivet_divide_up(job->count, run.piece_grids), threads, run_piece, &run,
        error);
    trivet_pool_release(services->pool, scratch);
    return status;
}

const trivet_backend_operation trivet_cpu_grid = {.start = start};
