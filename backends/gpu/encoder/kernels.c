/* Compiles an encoder's kernels, with sizes that suit the device. */
#include "backends/gpu/encoder/encoder.h"

#include "runtime/base/support.h"

#include <stdio.h>

extern const char trivet_text_arithmetic_arithmetic_h[], trivet_text_arithmetic_activations_h[],
    trivet_text_arithmetic_encoding_h[], trivet_text_gpu_teams_cl[], trivet_text_cuda_hopper_cuh[],
    trivet_text_gpu_encoder_parameters_h[], trivet_text_gpu_encoder_rows_cl[],
    trivet_text_gpu_encoder_ends_cl[], trivet_text_gpu_encoder_attention_cl[],
    trivet_text_gpu_encoder_dense_cl[], trivet_text_gpu_encoder_cuda_blocks_cu[],
    trivet_text_gpu_encoder_cuda_ring_cu[], trivet_text_gpu_encoder_cuda_project_cu[],
    trivet_text_gpu_encoder_cuda_dense_cu[], trivet_text_gpu_encoder_cuda_dense_norm_cu[],
    trivet_text_gpu_encoder_cuda_attention_cu[], trivet_text_gpu_encoder_cuda_expand_cu[],
    trivet_text_gpu_encoder_cuda_layers_cu[], trivet_text_gpu_encoder_finite_cl[];

enum {
    MOST_THREADS = 256,

    /* Of a thread of dense.cl. */
    MANY_TOKENS = 16,
    FEW_TOKENS = 2,

    DENSE_THREADS = 256,
    TILE_BYTES = TRIVET_CODE_TILE * TRIVET_CODE_TILE,
    MOST_STAGES = 3,
    MOST_NORM_STRIDE = 3 * TRIVET_CODE_TILE, /* of dense_norm.cu */

    /* Of a work-group of attention.cu. Small ones fill the gaps that other kernels leave. */
    ATTEND_WARPS = 6,
    ATTEND_WARP_BYTES = TRIVET_QUERY_TILE * TRIVET_CODE_TILE * sizeof(float),

    LAYERS_THREADS = 512,
    LAYERS_DECLARED_BYTES = 128,

    /* Of shared memory that dense.cu or attention.cu takes beside what its launch asks for.
     * dense_norm.cu takes more, which every Hopper has. */
    DECLARED_BYTES = 2048
};

static size_t widest_input(const trivet_network *network) {
    return trivet_max(trivet_max(network->stride, network->heads_stride), network->inner_stride);
}

/* The shared memory that the kernels of rows.cl and ends.cl declare for each team, at most. */
static size_t team_bytes(const trivet_gpu_encoder *encoder) {
    const trivet_network *network = encoder->network;
    return TRIVET_LANES * sizeof(float) + trivet_max(encoder->planes * widest_input(network) + 16,
                                                     network->stride * sizeof(float));
}

/* The dynamic shared memory of layers.cu: that of a dense task, or of one of attention. */
static size_t layers_bytes(const trivet_gpu_encoder *encoder) {
    const trivet_network *network = encoder->network;
    const size_t token = encoder->planes * widest_input(network) + TRIVET_ROW_PADDING +
                         (TRIVET_TASK_OUTPUTS + 1) * sizeof(int32_t);
    const size_t rows = TRIVET_QUERY_TILE + 2 * TRIVET_TASK_KEYS(network->head_stride);
    return trivet_max(TRIVET_TASK_TOKENS * token + 2 * sizeof(float) * TRIVET_TASK_OUTPUTS,
                      rows * (TRIVET_TASK_HEADS * network->head_stride + 4) * sizeof(float));
}

static size_t stages_of(const trivet_gpu_limits *limits) {
    return trivet_min(MOST_STAGES, limits->dynamic_shared_bytes / TILE_BYTES / 2);
}

/* The ring of ring.cu. In dense_norm.cu, padded rows of floats then take its place. */
static size_t dense_bytes(const trivet_gpu_limits *limits, size_t outputs) {
    const size_t ring = stages_of(limits) * (1 + outputs / TRIVET_CODE_TILE) * TILE_BYTES;
    const size_t rows = TRIVET_CODE_TILE * (outputs * sizeof(float) + TRIVET_ROW_PADDING);
    return limits->has_warp_groups ? trivet_max(ring, rows) : ring;
}

/* attention.cu needs whole heads in each block of columns. Returns 0 if it cannot be used. */
static size_t attend_tiles_of(const trivet_gpu_limits *limits, const trivet_gpu_encoder *encoder) {
    const trivet_network *network = encoder->network;
    const size_t blocks = network->heads_stride / TRIVET_CODE_TILE;
    const bool fits = blocks * ATTEND_WARP_BYTES + DECLARED_BYTES <= limits->dynamic_shared_bytes;
    if (!limits->has_bfloat16 || encoder->planes != 1 || TRIVET_CODE_TILE % network->head_stride ||
        !fits)
        return 0;
    return trivet_max(ATTEND_WARPS / blocks, 1);
}

static bool has_dense_norm(const trivet_gpu_limits *limits, const trivet_gpu_encoder *encoder) {
    return limits->has_warp_groups && encoder->planes == 1 &&
           encoder->network->stride <= MOST_NORM_STRIDE;
}

static bool expand_rounds(const trivet_gpu_limits *limits, const trivet_gpu_encoder *encoder) {
    return limits->has_tensor_cores && encoder->planes == 1;
}

static bool has_layers_kernel(const trivet_gpu_limits *limits, const trivet_gpu_encoder *encoder) {
    return layers_bytes(encoder) + LAYERS_DECLARED_BYTES <= limits->dynamic_shared_bytes;
}

static trivet_status create_module(trivet_gpu *gpu, trivet_gpu_encoder *encoder, size_t threads,
                                   trivet_error *error) {
    const trivet_gpu_limits *limits = trivet_gpu_limits_of(gpu);
    const trivet_network *network = encoder->network;
    const struct {
        const char *name;
        size_t value;
    } constants[] = {
        {"THREADS", threads},
        {"PLANES", encoder->planes},
        {"STRIDE", network->stride},
        {"HEAD_STRIDE", network->head_stride},
        {"HEADS_STRIDE", network->heads_stride},
        {"INNER_STRIDE", network->inner_stride},
        {"SQUADS", encoder->squads},
        {"ATTEND_TILES", encoder->attend_tiles},
        {"MANY_TOKENS", MANY_TOKENS},
        {"FEW_TOKENS", FEW_TOKENS},
        {"DENSE_THREADS", DENSE_THREADS},
        {"LAYERS_THREADS", LAYERS_THREADS},
        {"STAGES", stages_of(limits)},
        {"EXPAND_ROUNDS", expand_rounds(limits, encoder)},
        {"TRIVET_POOLING_MEAN", TRIVET_POOLING_MEAN},
        {"TRIVET_POOLING_FIRST", TRIVET_POOLING_FIRST},
        {"TRIVET_POOLING_MAX", TRIVET_POOLING_MAX},
    };
    char defines[TRIVET_COUNT(constants) * 64];
    char *end = defines;
    for (size_t at = 0; at < TRIVET_COUNT(constants); at++)
        end += snprintf(end, 64, "#define %s %zu\n", constants[at].name, constants[at].value);
    const bool is_cuda = limits->has_tensor_cores;
    const char *const texts[] = {
        trivet_text_arithmetic_arithmetic_h,
        trivet_text_arithmetic_activations_h,
        trivet_text_gpu_encoder_finite_cl,
        trivet_text_arithmetic_encoding_h,
        trivet_text_gpu_teams_cl,
        trivet_text_gpu_encoder_parameters_h,
        trivet_text_gpu_encoder_rows_cl,
        trivet_text_gpu_encoder_ends_cl,
        trivet_text_gpu_encoder_attention_cl,
        is_cuda ? trivet_text_cuda_hopper_cuh : trivet_text_gpu_encoder_dense_cl,
        is_cuda ? trivet_text_gpu_encoder_cuda_blocks_cu : "",
        is_cuda ? trivet_text_gpu_encoder_cuda_ring_cu : "",
        is_cuda ? trivet_text_gpu_encoder_cuda_dense_cu : trivet_text_gpu_encoder_dense_cl,
        has_dense_norm(limits, encoder) ? trivet_text_gpu_encoder_cuda_dense_norm_cu : "",
        encoder->attend_tiles ? trivet_text_gpu_encoder_cuda_project_cu : "",
        encoder->attend_tiles ? trivet_text_gpu_encoder_cuda_attention_cu : "",
        expand_rounds(limits, encoder) ? trivet_text_gpu_encoder_cuda_expand_cu : "",
        has_layers_kernel(limits, encoder) ? trivet_text_gpu_encoder_cuda_layers_cu : "",
        NULL};
    trivet_gpu_module_destroy(encoder->module);
    return trivet_gpu_module_create(gpu, "encoder", defines, texts, &encoder->module, error);
}

static trivet_status find_tensor_kernels(const trivet_gpu_limits *limits,
                                         trivet_gpu_encoder *encoder, trivet_error *error) {
    const bool has_pairs = 2 * (dense_bytes(limits, TRIVET_CODE_TILE) + DECLARED_BYTES) <=
                           limits->dynamic_shared_bytes;
    const size_t at_once = (has_pairs ? 2 : 1) * limits->compute_units;
    const struct {
        const char *name;
        size_t outputs;
        trivet_dense_kernel *found;
        bool exists;
    } kernels[] = {{"encode_dense", TRIVET_CODE_TILE, &encoder->dense, true},
                   {"encode_project", TRIVET_CODE_TILE, &encoder->project, encoder->attend_tiles},
                   {"encode_expand", TRIVET_CODE_TILE, &encoder->expand, true},
                   {"encode_dense_norm", encoder->network->stride, &encoder->dense_norm,
                    has_dense_norm(limits, encoder)}};
    for (size_t at = 0; at < TRIVET_COUNT(kernels); at++) {
        if (!kernels[at].exists) continue;
        *kernels[at].found =
            (trivet_dense_kernel){NULL, TRIVET_CODE_TILE, kernels[at].outputs,
                                  kernels[at].found == &encoder->dense_norm ? 0 : at_once};
        TRIVET_TRY(trivet_gpu_module_kernel(encoder->module, kernels[at].name, DENSE_THREADS,
                                            dense_bytes(limits, kernels[at].outputs),
                                            &kernels[at].found->kernel, error));
    }
    if (!encoder->attend_tiles) encoder->project = encoder->dense;
    if (!has_layers_kernel(limits, encoder)) return TRIVET_OK;
    return trivet_gpu_module_kernel(encoder->module, "encode_layers", LAYERS_THREADS,
                                    layers_bytes(encoder), &encoder->layers, error);
}

static trivet_status find_plain_kernels(trivet_gpu_encoder *encoder, size_t threads,
                                        trivet_error *error) {
    encoder->dense = (trivet_dense_kernel){NULL, encoder->teams * MANY_TOKENS, TRIVET_CODE_TILE, 0};
    encoder->dense_few = (trivet_dense_kernel){NULL, encoder->teams * FEW_TOKENS, TRIVET_LANES, 0};
    TRIVET_TRY(trivet_gpu_module_kernel(encoder->module, "encode_dense", threads, 0,
                                        &encoder->dense.kernel, error));
    encoder->project = encoder->expand = encoder->dense;
    return trivet_gpu_module_kernel(encoder->module, "encode_dense_few", threads, 0,
                                    &encoder->dense_few.kernel, error);
}

static trivet_status compile(trivet_gpu *gpu, void *replica, size_t threads, trivet_error *error) {
    const trivet_gpu_limits *limits = trivet_gpu_limits_of(gpu);
    trivet_gpu_encoder *encoder = replica;
    encoder->teams = threads / TRIVET_LANES;
    if (encoder->teams * team_bytes(encoder) > limits->shared_bytes)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT,
                           "the encoder needs %zu bytes of shared memory, and the device has %zu",
                           team_bytes(encoder), limits->shared_bytes);
    TRIVET_TRY(create_module(gpu, encoder, threads, error));
    const size_t attend_warps =
        encoder->attend_tiles * (encoder->network->heads_stride / TRIVET_CODE_TILE);
    TRIVET_TRY(trivet_gpu_module_kernel(encoder->module, "encode_attend",
                                        trivet_max(attend_warps, 1) * TRIVET_LANES,
                                        attend_warps * ATTEND_WARP_BYTES, &encoder->attend, error));
    const struct {
        const char *name;
        trivet_gpu_kernel **found;
        bool exists;
    } kernels[] = {{"encode_embed", &encoder->embed, true},
                   {"encode_norm", &encoder->norm, true},
                   {"encode_round_heads", &encoder->round_heads, !encoder->attend_tiles},
                   {"encode_round_inner", &encoder->round_inner, !expand_rounds(limits, encoder)},
                   {"encode_pool", &encoder->pool, true}};
    for (size_t at = 0; at < TRIVET_COUNT(kernels); at++)
        if (kernels[at].exists)
            TRIVET_TRY(trivet_gpu_module_kernel(encoder->module, kernels[at].name, threads, 0,
                                                kernels[at].found, error));
    return limits->has_tensor_cores ? find_tensor_kernels(limits, encoder, error)
                                    : find_plain_kernels(encoder, threads, error);
}

trivet_status trivet_gpu_encoder_compile(trivet_gpu *gpu, const trivet_network *network,
                                         trivet_gpu_encoder *encoder, trivet_error *error) {
    encoder->network = network;
    encoder->planes = network->shape.precision == TRIVET_PRECISION_INT8 ? 1 : 2;
    encoder->squads = network->head_stride == TRIVET_HEAD_STEP ? 4 : 2;
    encoder->attend_tiles = attend_tiles_of(trivet_gpu_limits_of(gpu), encoder);
    return trivet_gpu_compile_for_teams(gpu, MOST_THREADS, compile, encoder, error);
}
