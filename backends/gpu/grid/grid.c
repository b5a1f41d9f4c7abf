/* Grid pipelines on a GPU. A piece is one transfer in, one launch and one transfer out. */
#include "backends/gpu/grid/parameters.h"
#include "backends/gpu/operations.h"
#include "runtime/base/support.h"
#include "runtime/jobs/grid_job.h"

#include <string.h>

extern const char trivet_text_gpu_grid_parameters_h[], trivet_text_gpu_grid_grid_cl[];

enum {
    MOST_THREADS = 128,
    PIECE_BYTES = 4 << 20,
    WORD_BYTES = 4,
    ENTRY_BYTES = sizeof(trivet_grid_entry),
    GRID_BYTES = ENTRY_BYTES + WORD_BYTES - 1, /* besides its cells */
    BATCH_BYTES = 128 << 10,                   /* what one thread copies at a time */
    COPY_THREADS = 8
};

_Static_assert(TRIVET_GRID_TABLE_BYTES == TRIVET_GRID_COLOURS &&
                   TRIVET_GRID_RULE_BYTES == TRIVET_GRID_COLOURS + 2 * TRIVET_MAX_GRID_STEPS,
               "the kernel has room for a pipeline");

static trivet_status create_replica(void *device, const void *host_copy, void **out_replica,
                                    trivet_error *error) {
    static const char *const texts[] = {trivet_text_gpu_grid_parameters_h,
                                        trivet_text_gpu_grid_grid_cl, NULL};
    static const char *const names[] = {"run_grids", NULL};
    (void)host_copy;
    const trivet_gpu_kernel_set set = {
        .name = "grid", .texts = texts, .kernel_names = names, .threads = MOST_THREADS};
    return trivet_gpu_create_kernels(device, set, out_replica, error);
}

/* Returns an upper bound on the input bytes of the job's grids before `end`. */
static size_t bytes_before(const trivet_grid_job *job, size_t end) {
    const size_t first = job->job.first;
    return job->offsets[end] - job->offsets[first] + (end - first) * GRID_BYTES;
}

/* Returns the first grid that begins at or after `bytes`, or the job's end. */
static size_t grid_from(const trivet_grid_job *job, size_t bytes) {
    size_t low = job->job.first;
    for (size_t high = low + job->job.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (bytes_before(job, middle) < bytes)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The job's bytes are cut into equal spans, and a piece has the grids that begin in one span. No
 * grid is longer than a span, so no piece is empty. */
static void plan(const trivet_gpu *gpu, const void *replica, const trivet_job *job,
                 size_t budget_bytes, void *out_layout, trivet_gpu_plan *out_plan) {
    (void)gpu, (void)replica;
    const trivet_grid_job *asked = (const trivet_grid_job *)job;
    const size_t end = job->first + job->count;
    const size_t largest = asked->most_cells + GRID_BYTES;
    const size_t span = trivet_max(trivet_min(budget_bytes / 4, PIECE_BYTES), largest);
    const size_t bytes = trivet_min(span + largest, bytes_before(asked, end));
    *(size_t *)out_layout = span;
    *out_plan = (trivet_gpu_plan){.pieces = bytes_before(asked, end - 1) / span + 1,
                                  .input_bytes = TRIVET_GRID_RULE_BYTES + bytes,
                                  .scratch_bytes = asked->pipeline->markings ? 2 * bytes : bytes,
                                  .output_bytes = bytes};
}

typedef struct grid_range {
    const trivet_gpu_piece *piece;
    const trivet_grid_job *job;
    size_t first, end;
    size_t cells; /* the offset of the cells in the input */
    size_t batch_grids;
} grid_range;

/* Three spare bytes per grid let each begin on a word, without a sum over the earlier grids. */
static size_t offset_of(const grid_range *grids, size_t at) {
    const size_t *offsets = grids->job->offsets;
    const size_t spaced =
        offsets[at] - offsets[grids->first] + (at - grids->first) * (WORD_BYTES - 1);
    return spaced / WORD_BYTES * WORD_BYTES;
}

static grid_range range_of(const trivet_gpu_piece *piece) {
    const trivet_grid_job *job = (const trivet_grid_job *)piece->job;
    const size_t span = *(const size_t *)piece->layout;
    grid_range grids = {.piece = piece,
                        .job = job,
                        .first = grid_from(job, piece->index * span),
                        .end = grid_from(job, (piece->index + 1) * span)};
    const size_t count = grids.end - grids.first;
    grids.cells = TRIVET_GRID_RULE_BYTES + count * ENTRY_BYTES;
    grids.batch_grids = trivet_divide_up(count, offset_of(&grids, grids.end) / BATCH_BYTES + 1);
    return grids;
}

static void run_batches(grid_range *grids, trivet_work *work) {
    trivet_workers_run(trivet_gpu_services(grids->piece->gpu)->workers,
                       trivet_divide_up(grids->end - grids->first, grids->batch_grids),
                       COPY_THREADS, work, grids);
}

static void stage_batch(void *context, size_t batch, size_t slot) {
    (void)slot;
    const grid_range *grids = context;
    uint8_t *input = grids->piece->input;
    trivet_grid_entry *entries = (void *)(input + TRIVET_GRID_RULE_BYTES);
    const size_t first = grids->first + batch * grids->batch_grids;
    for (size_t at = first; at < trivet_min(first + grids->batch_grids, grids->end); at++) {
        const trivet_grid *grid = &grids->job->grids[at];
        const size_t offset = offset_of(grids, at);
        entries[at - grids->first] =
            (trivet_grid_entry){(uint32_t)offset, (uint32_t)(grid->rows << 16 | grid->columns)};
        trivet_grid_copy(grid, input + grids->cells + offset);
    }
}

static trivet_status submit(const trivet_gpu_piece *piece, trivet_error *error) {
    grid_range grids = range_of(piece);
    const trivet_gpu_kernel_set *set = piece->replica;
    const trivet_grid_pipeline *pipeline = grids.job->pipeline;
    memcpy(piece->input, pipeline->table, sizeof pipeline->table);
    memcpy((char *)piece->input + sizeof pipeline->table, pipeline->marks, sizeof pipeline->marks);
    run_batches(&grids, stage_batch);
    const trivet_grid_parameters p = {.cells = (uint32_t)grids.cells,
                                      .cell_bytes = (uint32_t)offset_of(&grids, grids.end),
                                      .markings = pipeline->markings,
                                      .flips_rows = pipeline->flips_rows,
                                      .flips_columns = pipeline->flips_columns,
                                      .transposes = pipeline->transposes};
    const trivet_gpu_launch launch = {.kernel = set->kernels[0],
                                      .groups = {grids.end - grids.first},
                                      .parameters = &p,
                                      .parameter_bytes = sizeof p};
    TRIVET_TRY(trivet_gpu_send(piece, 0, grids.cells + p.cell_bytes, error));
    TRIVET_TRY(trivet_gpu_run(piece, &launch, error));
    return trivet_gpu_fetch(piece, p.cell_bytes, error);
}

static void collect_batch(void *context, size_t batch, size_t slot) {
    (void)slot;
    const grid_range *grids = context;
    const size_t *offsets = grids->job->offsets;
    const size_t first = grids->first + batch * grids->batch_grids;
    for (size_t at = first; at < trivet_min(first + grids->batch_grids, grids->end); at++)
        memcpy(grids->job->cells + offsets[at],
               (const char *)grids->piece->output + offset_of(grids, at),
               offsets[at + 1] - offsets[at]);
}

static trivet_status collect(const trivet_gpu_piece *piece, trivet_error *error) {
    (void)error;
    grid_range grids = range_of(piece);
    run_batches(&grids, collect_batch);
    return TRIVET_OK;
}

static trivet_status start(void *device, void *replica, const trivet_job *job, void **out_ticket,
                           trivet_error *error) {
    static const trivet_gpu_steps steps = {.plan = plan, .submit = submit, .collect = collect};
    return trivet_gpu_start(device, &steps, replica, job, out_ticket, error);
}

const trivet_backend_operation trivet_gpu_grid = {.create_replica = create_replica,
                                                  .destroy_replica = trivet_gpu_destroy_kernels,
                                                  .start = start};
