/* Weights that take the integer sums, the scales and attention to their limits. */
#include "tests/conformance/support/encoder.h"

static void fill(float *values, size_t count, float value) {
    for (size_t at = 0; at < count; at++) values[at] = value;
}

/* Sets every dense layer's weights and every normalisation's scale to what `draw` gives. */
static tiny_model *weights_from(float (*draw)(void)) {
    tiny_model *weights = weights_of(usual_shape);
    const size_t width = usual_shape.width;
    const size_t inner = width * usual_shape.inner_width;
    for (tiny_layer *layer = weights->layers; layer < weights->layers + 2; layer++) {
        const struct {
            float *values;
            size_t count;
        } arrays[] = {{layer->query.weight, width * width}, {layer->key.weight, width * width},
                      {layer->value.weight, width * width}, {layer->merge.weight, width * width},
                      {layer->expand.weight, inner},        {layer->contract.weight, inner},
                      {layer->attended_norm.weight, width}, {layer->finished_norm.weight, width}};
        for (size_t array = 0; array < COUNT(arrays); array++)
            for (size_t at = 0; at < arrays[array].count; at++) arrays[array].values[at] = draw();
    }
    return weights;
}

static float draw_largest(void) { return one_in(2) ? 1024 : -1024; }
static float draw_sparse(void) { return one_in(40) ? 20 * gaussian() : 0; }
static float draw_tiny(void) { return ldexpf(gaussian(), -(int)below(150)); }

CASE(the_largest_weights, large) { encode_both_ways(weights_from(draw_largest)); }

/* A row's largest code is then at its limit, and some rows are zero. */
CASE(sparse_weights, large) { encode_both_ways(weights_from(draw_sparse)); }

CASE(weights_down_to_denormals, large) { encode_both_ways(weights_from(draw_tiny)); }

/* Every token is the same, and parallel or opposite to each row of the values' weights. */
CASE(sums_at_the_edge_of_32_bits, large) {
    tiny_model *weights = weights_of(usual_shape);
    const size_t width = usual_shape.width;
    fill(weights->embedded_norm.weight, width, 0);
    for (size_t at = 0; at < width * width; at++) {
        const float value = weights->embedded_norm.bias[at % width];
        weights->layers[0].value.weight[at] = at / width % 2 ? value : -value;
    }
    encode_both_ways(weights);
}

/* int8's scores near 2^23 products of steps, with small products among the large: a tensor core
 * that dropped any low bit would show. A query's bias of 15 becomes about 245 steps. */
CASE(scores_at_the_edge_of_24_bits, large) {
    tiny_model *weights = weights_of((tiny_options){.layers = 1, .width = 128, .heads = 1});
    for (size_t at = 0; at < 128; at++) {
        if (at % 16 == 5) continue;
        weights->layers[0].query.bias[at] = 15;
        weights->layers[0].key.bias[at] = weights->layers[0].value.bias[at] = 248;
    }
    encode_both_ways(weights);
}

CASE(tokens_with_no_variance_give_zeros, large) {
    tiny_model *weights = weights_of(usual_shape);
    const size_t width = usual_shape.width;
    fill(weights->words, weights->vocabulary * width, 0);
    fill(weights->positions, (weights->first_position + usual_shape.most_tokens) * width, 0);
    fill(weights->embedded_norm.bias, width, 0);
    fill(weights->layers[1].finished_norm.weight, width, 0);
    fill(weights->layers[1].finished_norm.bias, width, -0.0F);
    encode_both_ways(weights);
}
