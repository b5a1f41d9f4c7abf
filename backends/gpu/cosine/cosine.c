/* Cosines on a GPU. A piece is a block of rows of `a` and, for all pairs, a block of `b`. */
#include "backends/arithmetic/arithmetic.h"
#include "backends/gpu/cosine/parameters.h"
#include "backends/gpu/operations.h"
#include "runtime/base/support.h"

#include <string.h>

extern const char trivet_text_arithmetic_arithmetic_h[], trivet_text_gpu_cosine_parameters_h[],
    trivet_text_gpu_teams_cl[], trivet_text_gpu_cosine_cosine_cl[];

enum {
    MOST_THREADS = 64,
    PIECE_BYTES = 24 << 20,
    MOST_BLOCK_ROWS = 1 << 20,
    COPY_ROWS = 16,
    COPY_THREADS = 8
};

enum { PAIRS, SCALE_VECTORS, ALL_PAIRS };

static trivet_status create_replica(void *device, const void *host_copy, void **out_replica,
                                    trivet_error *error) {
    static const char *const texts[] = {
        trivet_text_arithmetic_arithmetic_h, trivet_text_gpu_cosine_parameters_h,
        trivet_text_gpu_teams_cl, trivet_text_gpu_cosine_cosine_cl, NULL};
    static const char *const names[] = {
        [PAIRS] = "pairs", [SCALE_VECTORS] = "scale_vectors", [ALL_PAIRS] = "all_pairs", NULL};
    (void)host_copy;
    const trivet_gpu_kernel_set set = {
        .name = "cosine", .texts = texts, .kernel_names = names, .threads = MOST_THREADS};
    return trivet_gpu_create_kernels(device, set, out_replica, error);
}

typedef struct layout {
    size_t a_rows, b_rows; /* in a block */
    size_t b_blocks;
} layout;

static trivet_cosine_parameters lay_out(const trivet_cosine_job *job, size_t a_rows, size_t b_rows,
                                        trivet_gpu_plan *plan) {
    const size_t row_bytes = job->a.columns * sizeof(float);
    trivet_cosine_parameters p = {.dimension = (uint32_t)job->a.columns,
                                  .a_count = (uint32_t)a_rows,
                                  .b_count = (uint32_t)b_rows};
    *plan = (trivet_gpu_plan){.input_bytes = a_rows * row_bytes,
                              .output_bytes = a_rows * sizeof(float)};
    p.b = trivet_place(&plan->input_bytes, b_rows * row_bytes);
    if (!job->all_pairs) return p;
    p.a_columns = (uint32_t)trivet_round_up(a_rows, TRIVET_COSINE_TILE);
    p.columns = p.a_columns + (uint32_t)trivet_round_up(b_rows, TRIVET_COSINE_TILE);
    plan->scratch_bytes = p.columns * row_bytes;
    p.inverse_norms = trivet_place(&plan->scratch_bytes, p.columns * sizeof(float));
    plan->output_bytes *= b_rows;
    return p;
}

static void plan(const trivet_gpu *gpu, const void *replica, const trivet_job *job,
                 size_t budget_bytes, void *out_layout, trivet_gpu_plan *out_plan) {
    (void)gpu, (void)replica;
    const trivet_cosine_job *asked = (const trivet_cosine_job *)job;
    layout *at = out_layout;
    at->a_rows = trivet_min(job->count, MOST_BLOCK_ROWS);
    at->b_rows = asked->all_pairs ? trivet_min(asked->b.rows, MOST_BLOCK_ROWS) : at->a_rows;
    /* Square blocks send the fewest vectors for their scores. */
    for (;;) {
        lay_out(asked, at->a_rows, at->b_rows, out_plan);
        const size_t longest = trivet_max(at->a_rows, at->b_rows);
        if (longest == 1 ||
            out_plan->input_bytes + out_plan->scratch_bytes + out_plan->output_bytes <=
                trivet_min(budget_bytes, PIECE_BYTES))
            break;
        at->a_rows = trivet_min(at->a_rows, trivet_divide_up(longest, 2));
        at->b_rows = trivet_min(at->b_rows, trivet_divide_up(longest, 2));
    }
    at->b_blocks =
        asked->all_pairs ? trivet_divide_up(asked->b.rows, trivet_max(at->b_rows, 1)) : 1;
    out_plan->pieces = trivet_divide_up(job->count, trivet_max(at->a_rows, 1)) * at->b_blocks;
}

typedef struct block {
    const trivet_gpu_piece *piece;
    size_t a_first, a_rows, b_first, b_rows;
} block;

static block block_of(const trivet_gpu_piece *piece) {
    const trivet_cosine_job *job = (const trivet_cosine_job *)piece->job;
    const layout *at = piece->layout;
    const size_t done = piece->index / at->b_blocks * at->a_rows;
    block rows = {.piece = piece,
                  .a_first = job->job.first + done,
                  .a_rows = trivet_min(at->a_rows, job->job.count - done)};
    rows.b_first = job->all_pairs ? piece->index % at->b_blocks * at->b_rows : rows.a_first;
    rows.b_rows = job->all_pairs ? trivet_min(at->b_rows, job->b.rows - rows.b_first) : rows.a_rows;
    return rows;
}

static trivet_status submit(const trivet_gpu_piece *piece, trivet_error *error) {
    const trivet_cosine_job *job = (const trivet_cosine_job *)piece->job;
    const trivet_gpu_kernel_set *built = piece->replica;
    const size_t teams = built->threads / TRIVET_LANES;
    const block rows = block_of(piece);
    trivet_gpu_plan sizes;
    const trivet_cosine_parameters p = lay_out(job, rows.a_rows, rows.b_rows, &sizes);
    TRIVET_TRY(trivet_gpu_send_rows(piece, 0, &job->a, rows.a_first, rows.a_rows, error));
    TRIVET_TRY(trivet_gpu_send_rows(piece, p.b, &job->b, rows.b_first, rows.b_rows, error));
    trivet_gpu_launch launch = {.kernel = built->kernels[PAIRS],
                                .groups = {trivet_divide_up(rows.a_rows, teams)},
                                .parameters = &p,
                                .parameter_bytes = sizeof p};
    if (job->all_pairs) {
        launch.kernel = built->kernels[SCALE_VECTORS];
        launch.groups[0] = p.columns / teams;
        TRIVET_TRY(trivet_gpu_run(piece, &launch, error));
        launch.kernel = built->kernels[ALL_PAIRS];
        launch.groups[0] = (p.columns - p.a_columns) / TRIVET_COSINE_TILE;
        launch.groups[1] = p.a_columns / TRIVET_COSINE_TILE;
    }
    TRIVET_TRY(trivet_gpu_run(piece, &launch, error));
    return trivet_gpu_fetch(piece, sizes.output_bytes, error);
}

static void copy_rows(void *context, size_t batch, size_t slot) {
    (void)slot;
    const block *rows = context;
    const trivet_cosine_job *job = (const trivet_cosine_job *)rows->piece->job;
    for (size_t row = batch * COPY_ROWS; row < trivet_min((batch + 1) * COPY_ROWS, rows->a_rows);
         row++)
        memcpy(job->scores + (rows->a_first + row) * job->b.rows + rows->b_first,
               (const float *)rows->piece->output + row * rows->b_rows,
               rows->b_rows * sizeof(float));
}

static trivet_status collect(const trivet_gpu_piece *piece, trivet_error *error) {
    (void)error;
    const trivet_cosine_job *job = (const trivet_cosine_job *)piece->job;
    block rows = block_of(piece);
    const size_t row_scores = job->all_pairs ? job->b.rows : 1;
    if (((const layout *)piece->layout)->b_blocks == 1)
        trivet_gpu_copy_out(piece, job->scores + rows.a_first * row_scores, 0,
                            rows.a_rows * row_scores * sizeof(float));
    else
        trivet_workers_run(trivet_gpu_services(piece->gpu)->workers,
                           trivet_divide_up(rows.a_rows, COPY_ROWS), COPY_THREADS, copy_rows,
                           &rows);
    return TRIVET_OK;
}

static trivet_status start(void *device, void *replica, const trivet_job *job, void **out_ticket,
                           trivet_error *error) {
    static const trivet_gpu_steps steps = {.plan = plan, .submit = submit, .collect = collect};
    return trivet_gpu_start(device, &steps, replica, job, out_ticket, error);
}

const trivet_backend_operation trivet_gpu_cosine = {.create_replica = create_replica,
                                                    .destroy_replica = trivet_gpu_destroy_kernels,
                                                    .start = start};
