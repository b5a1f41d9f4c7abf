/* Copies a network to a device, with its codes rearranged as parameters.h describes. */
#include "backends/gpu/encoder/encoder.h"

#include "runtime/base/support.h"

#include <stdlib.h>

static size_t code_bytes(const trivet_gpu_encoder *encoder, const trivet_dense *dense) {
    return encoder->planes * dense->inputs * dense->outputs;
}

/* Sets the parameters that describe the network, and returns the bytes that it takes. */
static size_t describe(const trivet_network *network, trivet_gpu_encoder *encoder) {
    const trivet_network_shape *shape = &network->shape;
    const size_t row_bytes = network->stride * sizeof(float);
    const size_t origin = network->distance_bias ? network->distance_origin : 0;
    trivet_layers_parameters *all = &encoder->parameters;
    trivet_encoder_parameters *p = &all->shared;
    *all = (trivet_layers_parameters){.shared = {.width = (uint32_t)shape->width,
                                                 .heads = (uint32_t)shape->heads,
                                                 .distance_origin = (uint32_t)origin,
                                                 .pooling = shape->pooling,
                                                 .normalises = shape->normalises,
                                                 .epsilon = shape->epsilon,
                                                 .inverse_width = network->inverse_width},
                                      .layers = (uint32_t)shape->layers};
    size_t end = 0;
    p->words = trivet_place(&end, shape->vocabulary * network->stride * sizeof(int16_t));
    p->word_scales = trivet_place(&end, shape->vocabulary * sizeof(float));
    p->positions = trivet_place(&end, shape->positions * row_bytes);
    p->distance_bias = trivet_place(&end, shape->heads * 2 * origin * sizeof(float));
    p->norms = trivet_place(&end, (2 * shape->layers + 1) * 2 * row_bytes);
    for (size_t step = 0; step < TRIVET_DENSE_STEPS; step++) {
        const trivet_dense *dense = trivet_dense_at(network->layers, step);
        const size_t bytes = 2 * dense->outputs * sizeof(float) + code_bytes(encoder, dense);
        all->dense[step] = (trivet_dense_step){trivet_place(&end, bytes), (uint32_t)dense->inputs,
                                               (uint32_t)dense->outputs};
    }
    all->layer_bytes = end - all->dense[0].weights;
    return all->dense[0].weights + shape->layers * all->layer_bytes;
}

static trivet_status upload_tables(trivet_gpu *gpu, const trivet_network *network,
                                   const trivet_gpu_encoder *encoder, trivet_error *error) {
    enum { TABLES = 4 };
    const trivet_network_shape *shape = &network->shape;
    const trivet_encoder_parameters *p = &encoder->parameters.shared;
    const size_t row_bytes = network->stride * sizeof(float);
    trivet_gpu_span spans[TABLES + 2 * (2 * TRIVET_MAX_LAYERS + 1)] = {
        {p->words, network->words, shape->vocabulary * network->stride * sizeof(int16_t)},
        {p->word_scales, network->word_scales, shape->vocabulary * sizeof(float)},
        {p->positions, network->positions, shape->positions * row_bytes},
        {p->distance_bias, network->distance_bias,
         shape->heads * 2 * p->distance_origin * sizeof(float)}};
    size_t count = TABLES;
    for (size_t at = 0; at <= 2 * shape->layers; at++) {
        const trivet_norm *norm = !at      ? &network->embedded
                                  : at % 2 ? &network->layers[at / 2].attended
                                           : &network->layers[at / 2 - 1].finished;
        const size_t offset = p->norms + 2 * at * row_bytes;
        spans[count++] = (trivet_gpu_span){offset, norm->scale, row_bytes};
        spans[count++] = (trivet_gpu_span){offset + row_bytes, norm->bias, row_bytes};
    }
    return trivet_gpu_upload(gpu, encoder->weights, spans, count, error);
}

typedef struct arrangement {
    const trivet_dense *dense;
    uint32_t planes;
    uint8_t (*vectors)[16];
} arrangement;

static void arrange_tile(void *context, size_t tile, size_t slot) {
    (void)slot;
    const arrangement *self = context;
    const trivet_dense dense = *self->dense;
    const uint32_t chunks = (uint32_t)dense.inputs / 16;
    const uint32_t first = (uint32_t)tile * TRIVET_CODE_TILE;
    for (uint32_t row = first; row < first + TRIVET_CODE_TILE; row++) {
        const uint32_t start = trivet_row_vector(row, self->planes * chunks / TRIVET_BLOCK_CHUNKS);
        for (uint32_t chunk = 0; chunk < chunks; chunk++) {
            const uint32_t column =
                chunk / TRIVET_BLOCK_CHUNKS * TRIVET_CODE_TILE + chunk % TRIVET_BLOCK_CHUNKS * 4;
            uint8_t *high = self->vectors[start + trivet_chunk_vector(chunk)];
            uint8_t *low =
                self->vectors[start + trivet_chunk_vector((self->planes - 1) * chunks + chunk)];
            /* With one plane, the low byte replaces the high one. */
            for (uint32_t at = 0; at < 16; at++) {
                const unsigned code = (unsigned)trivet_dense_code(
                    &dense, trivet_output_of_row(row), column + at % 4 * TRIVET_LANES + at / 4);
                high[at] = (uint8_t)((code + 128) >> 8);
                low[at] = (uint8_t)code;
            }
        }
    }
}

static trivet_status upload_dense(trivet_gpu *gpu, const trivet_gpu_encoder *encoder,
                                  const trivet_dense *dense, size_t offset, trivet_error *error) {
    arrangement codes = {dense, (uint32_t)encoder->planes, malloc(code_bytes(encoder, dense))};
    if (!codes.vectors) return trivet_out_of_memory(error);
    const size_t tiles = dense->outputs / TRIVET_CODE_TILE;
    trivet_workers_run(trivet_gpu_services(gpu)->workers, tiles, tiles, arrange_tile, &codes);
    const size_t bytes = dense->outputs * sizeof(float);
    const trivet_gpu_span spans[] = {
        {offset, dense->scales, bytes},
        {offset + bytes, dense->bias, bytes},
        {offset + 2 * bytes, codes.vectors, code_bytes(encoder, dense)}};
    const trivet_status status =
        trivet_gpu_upload(gpu, encoder->weights, spans, TRIVET_COUNT(spans), error);
    free(codes.vectors);
    return status;
}

trivet_status trivet_gpu_encoder_upload(trivet_gpu *gpu, const trivet_network *network,
                                        trivet_gpu_encoder *encoder, trivet_error *error) {
    const trivet_layers_parameters *all = &encoder->parameters;
    const size_t bytes = describe(network, encoder);
    const size_t most_bytes = trivet_gpu_limits_of(gpu)->allocation_bytes;
    if (bytes > most_bytes)
        return TRIVET_FAIL(error, TRIVET_ERROR_MEMORY,
                           "the encoder takes %zu bytes, and the device allocates at most %zu",
                           bytes, most_bytes);
    if (!encoder->weights) TRIVET_TRY(trivet_gpu_allocate(gpu, bytes, &encoder->weights, error));
    TRIVET_TRY(upload_tables(gpu, network, encoder, error));
    for (size_t layer = 0; layer < network->shape.layers; layer++)
        for (size_t step = 0; step < TRIVET_DENSE_STEPS; step++)
            TRIVET_TRY(upload_dense(gpu, encoder, trivet_dense_at(&network->layers[layer], step),
                                    all->dense[step].weights + layer * all->layer_bytes, error));
    return TRIVET_OK;
}
