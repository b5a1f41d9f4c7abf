/* Chooses the sizes and launch shapes of the kernels in screen.cl. */
#include "backends/gpu/search/screen.h"
#include "runtime/base/support.h"
#include "runtime/jobs/store.h"

#include <stdio.h>

extern const char trivet_text_opencl_screen_cl[];

enum { NARROW, WIDE };
enum { NARROW_QUERIES = 8, MOST_NARROW_PASSES = 2, WIDE_QUERIES = TRIVET_SCREEN_QUERY_UNIT };

static void shape(const trivet_gpu_limits *limits, size_t chunks, size_t threads,
                  trivet_screen_shape *out_shape) {
    (void)limits;
    *out_shape = (trivet_screen_shape){
        .run_rows = TRIVET_TILE_ROWS,
        .code_chunks = trivet_round_up(trivet_max(chunks, 1), TRIVET_STRIDE_CHUNKS),
        .kernels = {[NARROW] = {"screen_narrow", threads, 0}, [WIDE] = {"screen_wide", threads, 0}},
        .select_threads = threads,
    };
    (void)snprintf(out_shape->defines, sizeof out_shape->defines,
                   "#define NARROW_QUERIES %d\n#define WIDE_QUERIES %d\n", NARROW_QUERIES,
                   WIDE_QUERIES);
}

static size_t arrange(const trivet_gpu_limits *limits, const trivet_screen_shape *sized,
                      trivet_search_parameters *parameters, size_t out_groups[2]) {
    (void)limits;
    const bool is_narrow = parameters->count <= NARROW_QUERIES * MOST_NARROW_PASSES;
    const size_t kernel = is_narrow ? NARROW : WIDE;
    const size_t queries = is_narrow ? NARROW_QUERIES : WIDE_QUERIES;
    out_groups[0] = trivet_divide_up((size_t)parameters->tiles * TRIVET_TILE_ROWS,
                                     sized->kernels[kernel].threads);
    out_groups[1] = trivet_divide_up(parameters->count, queries);
    parameters->padded_count = (uint32_t)(out_groups[1] * queries);
    return kernel;
}

const trivet_gpu_screen trivet_opencl_screen = {
    .texts = {trivet_text_opencl_screen_cl, "", ""}, .shape = shape, .arrange = arrange};
