#include "ops/encoder/network.h"

#include "ops/encoder/weights.h"
#include "runtime/base/float_bits.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/support.h"

#include <stdlib.h>
#include <xxhash.h>

/* All of a network's arrays are in one block. */
typedef struct owned_network {
    trivet_network network;
    trivet_pool *pool;
    trivet_block *block;
} owned_network;

static size_t head_stride_of(const trivet_network_shape *shape) {
    return trivet_round_up(shape->width / shape->heads, TRIVET_HEAD_STEP);
}

static trivet_status check_size(const char *name, size_t size, size_t most, trivet_error *error) {
    if (!size) return TRIVET_FAIL(error, TRIVET_ERROR_FORMAT, "%s is 0", name);
    if (size <= most) return TRIVET_OK;
    return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%s is %zu, past the limit of %zu", name, size,
                       most);
}

trivet_status trivet_network_check(const trivet_network_shape *shape, trivet_error *error) {
    TRIVET_TRY(
        check_size("the vocabulary's size", shape->vocabulary, TRIVET_MAX_VOCABULARY, error));
    TRIVET_TRY(
        check_size("the most tokens of a text", shape->most_tokens, TRIVET_MAX_TEXT_TOKENS, error));
    TRIVET_TRY(
        check_size("the number of positions", shape->positions, 2 * TRIVET_MAX_TEXT_TOKENS, error));
    TRIVET_TRY(check_size("the number of layers", shape->layers, TRIVET_MAX_LAYERS, error));
    TRIVET_TRY(check_size("the hidden size", shape->width, TRIVET_MAX_NETWORK_WIDTH, error));
    TRIVET_TRY(
        check_size("the intermediate size", shape->inner_width, TRIVET_MAX_INNER_WIDTH, error));
    TRIVET_TRY(check_size("the number of heads", shape->heads,
                          TRIVET_MAX_NETWORK_WIDTH / TRIVET_HEAD_STEP, error));
    if (shape->width % shape->heads)
        return TRIVET_FAIL(error, TRIVET_ERROR_FORMAT,
                           "the hidden size %zu cannot be divided among %zu heads", shape->width,
                           shape->heads);
    TRIVET_TRY(
        check_size("a head's size", shape->width / shape->heads, TRIVET_MAX_HEAD_WIDTH, error));
    TRIVET_TRY(check_size("the size of all the heads, each rounded up to a multiple of 32,",
                          shape->heads * head_stride_of(shape), TRIVET_MAX_NETWORK_WIDTH, error));
    if (shape->epsilon >= 0 && shape->epsilon <= 1) return TRIVET_OK;
    return TRIVET_FAIL(error, TRIVET_ERROR_FORMAT,
                       "the layer normalisation's epsilon is %g, and must be from 0 to 1",
                       (double)shape->epsilon);
}

/* Gives out the places of arrays in a block. With no block, it only counts their bytes. */
typedef struct placer {
    char *block;
    size_t bytes;
} placer;

static void *place(placer *self, size_t count, size_t size) {
    const size_t offset = trivet_place(&self->bytes, count * size);
    return self->block ? self->block + offset : NULL;
}

static trivet_norm place_norm(placer *self, size_t stride) {
    float *scale = place(self, stride, sizeof(float));
    return (trivet_norm){scale, place(self, stride, sizeof(float))};
}

static trivet_dense place_dense(placer *self, size_t inputs, size_t outputs,
                                trivet_code_form form) {
    trivet_dense dense = {.inputs = inputs, .outputs = outputs, .form = form};
    dense.scales = place(self, outputs, sizeof(float));
    dense.bias = place(self, outputs, sizeof(float));
    dense.codes = place(self, inputs * outputs, trivet_code_bytes(form));
    return dense;
}

static void place_arrays(trivet_network *network, trivet_code_form form, placer *at) {
    const trivet_network_shape *shape = &network->shape;
    const size_t stride = network->stride;
    for (trivet_layer *layer = network->layers; layer < network->layers + shape->layers; layer++) {
        layer->project = place_dense(at, stride, 3 * network->heads_stride, form);
        layer->merge = place_dense(at, network->heads_stride, stride, form);
        layer->attended = place_norm(at, stride);
        layer->expand = place_dense(at, stride, network->inner_stride, form);
        layer->contract = place_dense(at, network->inner_stride, stride, form);
        layer->finished = place_norm(at, stride);
    }
    network->embedded = place_norm(at, stride);
    network->positions = place(at, shape->positions * stride, sizeof(float));
    /* The last head's padding runs on, as the others' do. */
    if (shape->has_distance_bias)
        network->distance_bias =
            place(at, (2 * shape->heads + 1) * network->distance_origin, sizeof(float));
    network->word_scales = place(at, shape->vocabulary, sizeof(float));
    network->words = place(at, shape->vocabulary * stride, sizeof(int16_t));
    network->bytes = at->bytes;
}

static uint64_t hash_shape(const trivet_network_shape *shape) {
    const uint64_t fields[] = {shape->precision,
                               shape->vocabulary,
                               shape->positions,
                               shape->most_tokens,
                               shape->layers,
                               shape->width,
                               shape->heads,
                               shape->inner_width,
                               trivet_bits(shape->epsilon),
                               shape->has_distance_bias,
                               shape->pooling,
                               shape->normalises};
    return XXH3_64bits(fields, sizeof fields);
}

static trivet_status build(owned_network *self, const trivet_services *services,
                           const trivet_network_shape *shape, const trivet_weights_source *source,
                           trivet_error *error) {
    trivet_network *network = &self->network;
    network->shape = *shape;
    network->stride = trivet_round_up(shape->width, TRIVET_NETWORK_BLOCK);
    network->inner_stride = trivet_round_up(shape->inner_width, TRIVET_NETWORK_BLOCK);
    network->head_stride = head_stride_of(shape);
    network->heads_stride =
        trivet_round_up(shape->heads * network->head_stride, TRIVET_NETWORK_BLOCK);
    network->inverse_width = 1.0F / (float)shape->width;
    network->distance_origin =
        trivet_round_up(shape->most_tokens, TRIVET_NETWORK_BLOCK) + TRIVET_NETWORK_BLOCK;
    network->fingerprint = hash_shape(shape);

    const trivet_code_form form = shape->precision == TRIVET_PRECISION_INT8
                                      ? TRIVET_CODES_BYTES
                                      : services->host->coder(services).int16_form;
    place_arrays(network, form, &(placer){0});
    self->pool = services->pool;
    TRIVET_TRY(trivet_pool_acquire(self->pool, NULL, network->bytes, TRIVET_USE_RESIDENT,
                                   &self->block, error));
    place_arrays(network, form, &(placer){self->block->host, 0});
    return trivet_network_fill(network, services, source, error);
}

trivet_status trivet_network_create(const trivet_services *services,
                                    const trivet_network_shape *shape,
                                    const trivet_weights_source *source,
                                    trivet_network **out_network, trivet_error *error) {
    *out_network = NULL;
    TRIVET_TRY(trivet_network_check(shape, error));
    owned_network *self = calloc(1, sizeof *self);
    if (!self) return trivet_out_of_memory(error);
    const trivet_float_mode mode = trivet_float_mode_enter();
    const trivet_status status = build(self, services, shape, source, error);
    trivet_float_mode_leave(mode);
    if (status == TRIVET_OK)
        *out_network = &self->network;
    else
        trivet_network_destroy(&self->network);
    return status;
}

void trivet_network_destroy(trivet_network *network) {
    if (!network) return;
    owned_network *self = (owned_network *)network;
    trivet_pool_release(self->pool, self->block);
    free(self);
}

trivet_encode_job trivet_encode_job_of(const trivet_network *network, const trivet_token *tokens,
                                       const size_t *starts, size_t texts, float *vectors) {
    double pairs = 0;
    for (size_t text = 0; text < texts; text++) {
        const double length = (double)(starts[text + 1] - starts[text]);
        pairs += length * length;
    }
    const size_t count = starts[texts] - starts[0];
    const size_t dense = network->stride * (4 * network->heads_stride + 2 * network->inner_stride);
    const double layer = (double)count * (double)dense + 2 * pairs * (double)network->heads_stride;
    return (trivet_encode_job){.job = {.operation = TRIVET_OPERATION_ENCODE,
                                       .host_copy = network,
                                       .first = starts[0],
                                       .count = count,
                                       .work = layer * (double)network->shape.layers},
                               .tokens = tokens,
                               .starts = starts,
                               .texts = texts,
                               .vectors = vectors};
}
