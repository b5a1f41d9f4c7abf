/* Chooses the sizes and launch shapes of the kernels in screen.cu and screen_hopper.cu. */
#include "backends/gpu/search/screen.h"
#include "runtime/base/support.h"
#include "runtime/jobs/store.h"

#include <stdio.h>

extern const char trivet_text_cuda_screen_cu[], trivet_text_cuda_hopper_cuh[],
    trivet_text_cuda_screen_hopper_cu[];

enum { NARROW, WIDE, HOPPER };

enum {
    RUN_ROWS = 2, /* so that each quarter of a warp loads one whole line */
    SELECT_THREADS = 512,

    NARROW_QUERIES = 16,
    NARROW_THREADS = 128,
    NARROW_STRIDES = 6, /* in flight, at 16 registers each */

    WIDE_QUERIES = TRIVET_SCREEN_QUERY_UNIT,
    WIDE_THREADS = 256, /* its registers then fill a multiprocessor */
    MOST_QUERY_WARPS = 4,

    HOPPER_THREADS = 384,
    HOPPER_QUERIES = 128,
    HOPPER_ROWS = 128,
    STAGE_CHUNKS = 2 * TRIVET_STRIDE_CHUNKS,
    RING_STAGES = 4,
    RING_BYTES = RING_STAGES * HOPPER_ROWS * STAGE_CHUNKS * TRIVET_CHUNK_CODES
};

static size_t warp_query_bytes(const trivet_screen_shape *sized) {
    return WIDE_QUERIES * sized->code_chunks * TRIVET_CHUNK_CODES;
}

static void shape(const trivet_gpu_limits *limits, size_t chunks, size_t threads,
                  trivet_screen_shape *out_shape) {
    (void)threads;
    const size_t staged_chunks = trivet_round_up(trivet_max(chunks, 1), STAGE_CHUNKS);
    const size_t hopper_bytes =
        2 * (size_t)RING_BYTES + HOPPER_QUERIES * staged_chunks * TRIVET_CHUNK_CODES;
    const bool suits_hopper =
        limits->has_warp_groups && hopper_bytes <= limits->dynamic_shared_bytes;
    *out_shape = (trivet_screen_shape){
        .run_rows = RUN_ROWS,
        .code_chunks = suits_hopper ? staged_chunks
                                    : trivet_round_up(trivet_max(chunks, 1), TRIVET_STRIDE_CHUNKS),
        .kernels = {[NARROW] = {"screen_narrow", NARROW_THREADS, 0},
                    [WIDE] = {"screen_wide", WIDE_THREADS, 0},
                    [HOPPER] = {suits_hopper ? "screen_hopper" : NULL, HOPPER_THREADS,
                                hopper_bytes}},
        .select_threads = SELECT_THREADS,
    };
    /* With room for fewer than two warps' queries, a work-group would be left waiting for rows. */
    for (size_t warps = 2; warps <= MOST_QUERY_WARPS; warps *= 2)
        if (warps * warp_query_bytes(out_shape) <= limits->dynamic_shared_bytes)
            out_shape->kernels[WIDE].shared_bytes = warps * warp_query_bytes(out_shape);
    (void)snprintf(out_shape->defines, sizeof out_shape->defines,
                   "#define HOPPER_THREADS %d\n"
                   "#define NARROW_THREADS %d\n#define NARROW_STRIDES %d\n"
                   "#define WIDE_THREADS %d\n#define WIDE_QUERIES %d\n"
                   "#define HOPPER_QUERIES %d\n#define STAGE_CHUNKS %d\n#define RING_STAGES %d\n",
                   HOPPER_THREADS, NARROW_THREADS, NARROW_STRIDES, WIDE_THREADS, WIDE_QUERIES,
                   HOPPER_QUERIES, STAGE_CHUNKS, RING_STAGES);
}

/* Returns the number of work-groups that cover the queries. */
static size_t arrange_warps(const trivet_screen_shape *sized,
                            trivet_search_parameters *parameters) {
    const size_t query_warps = parameters->padded_count / WIDE_QUERIES;
    const size_t staged = sized->kernels[WIDE].shared_bytes / warp_query_bytes(sized);
    size_t warps = staged ? staged : MOST_QUERY_WARPS;
    /* Halve the work-group's queries where a quarter of the warps would otherwise have none. */
    while (warps > 1 && 4 * query_warps <= 3 * trivet_round_up(query_warps, warps)) warps /= 2;
    parameters->query_warps = (uint32_t)warps;
    parameters->stages_queries = staged > 0;
    return trivet_divide_up(query_warps, warps);
}

static size_t arrange(const trivet_gpu_limits *limits, const trivet_screen_shape *sized,
                      trivet_search_parameters *parameters, size_t out_groups[2]) {
    if (parameters->count <= NARROW_QUERIES) {
        parameters->padded_count = NARROW_QUERIES;
        out_groups[0] =
            trivet_divide_up((size_t)parameters->tiles * TRIVET_TILE_ROWS, NARROW_THREADS);
        out_groups[1] = 1;
        return NARROW;
    }
    const bool fills_hopper = parameters->count > HOPPER_QUERIES / 2 && parameters->weight != 0;
    const size_t kernel = sized->kernels[HOPPER].name && fills_hopper ? HOPPER : WIDE;
    parameters->padded_count = (uint32_t)trivet_round_up(parameters->count, WIDE_QUERIES);
    out_groups[1] = kernel == HOPPER ? trivet_divide_up(parameters->count, HOPPER_QUERIES)
                                     : arrange_warps(sized, parameters);
    out_groups[0] =
        trivet_max(1, trivet_min(parameters->tiles, limits->compute_units / out_groups[1]));
    return kernel;
}

const trivet_gpu_screen trivet_cuda_screen = {.texts = {trivet_text_cuda_screen_cu,
                                                        trivet_text_cuda_hopper_cuh,
                                                        trivet_text_cuda_screen_hopper_cu},
                                              .shape = shape,
                                              .arrange = arrange};
