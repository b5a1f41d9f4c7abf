#include "tests/conformance/oracle/encoder.h"

#include <stdlib.h>

enum { BLOCK = 128, HEAD_STEP = 32, KEYS = 16, WIDEST = 8192, PADDING_TOKEN = 1 };

#define LOG2_E 1.4426950408889634

static size_t padded(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

static float rsqrt(float x) { return inverse_root(fmaxf(x, 0x1p-80F)); }

static float inverse(float x) {
    float guess = float_of(0x7EF311C7U - bits_of(x));
    for (int step = 0; step < 3; step++) guess = fmaf(guess, fmaf(-x, guess, 1), guess);
    return guess;
}

static float horner(const float *coefficients, size_t count, float x) {
    float value = coefficients[0];
    for (size_t at = 1; at < count; at++) value = fmaf(value, x, coefficients[at]);
    return value;
}

static float power_of_two(float x) {
    static const float p[] = {0x1.3a02f8p-7F, 0x1.c9fc64p-5F, 0x1.ec0378p-3F, 0x1.62e12cp-1F, 1};
    const float bounded = fmaxf(x, -64);
    const float whole = rintf(bounded);
    const float power = ldexpf(horner(p, COUNT(p), bounded - whole), (int)whole);
    EXPECT(fabs(power / exp2((double)bounded) - 1) <= 3e-6);
    return power;
}

static float gelu(float x) {
    static const float q[] = {-0x1.8dde84p-13F, 0x1.fa5942p-10F, -0x1.1dd7b8p-10F,
                              -0x1.03fac6p-5F,  -0x1.76bd92p-4F, 0x1.d581a8p-1F};
    const float a = fminf(fabsf(x), 5.5F);
    float tail = horner(q, COUNT(q), a);
    for (int step = 0; step < 3; step++) tail *= tail;
    const float value = fmaf(-a, tail, fmaxf(x, 0));
    EXPECT(fabs(value - 0.5 * x * erfc(-x / sqrt(2))) <= 3e-6);
    return value;
}

static float loaded(float weight) { return fabsf(weight) < 0x1p-60F ? 0 : weight; }

static void turn(float *block) {
    static const uint32_t signs[] = {0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344};
    for (size_t at = 0; at < BLOCK; at++)
        if (signs[at / 32] >> at % 32 & 1) block[at] = -block[at];
    for (size_t distance = 1; distance < BLOCK; distance *= 2) {
        for (size_t at = 0; at < BLOCK; at++) {
            if (at & distance) continue;
            const float a = block[at];
            block[at] = a + block[at + distance];
            block[at + distance] = a - block[at + distance];
        }
    }
}

/* How a row's values lie among its padding: in `runs` of equal length, each `stride` long. */
typedef struct row_shape {
    size_t width, runs, stride;
} row_shape;

static row_shape plain(size_t width) { return (row_shape){width, 1, width}; }

static size_t padded_width(row_shape shape) { return padded(shape.runs * shape.stride, BLOCK); }

/* Returns the row's scale. */
static float round_row(trivet_precision precision, const float *values, row_shape shape,
                       bool is_weights, int16_t *out_codes) {
    const size_t count = padded_width(shape);
    const size_t run = shape.width / shape.runs;
    float row[WIDEST];
    memset(row, 0, count * sizeof *row);
    for (size_t at = 0; at < shape.width; at++)
        row[at / run * shape.stride + at % run] = is_weights ? loaded(values[at]) : values[at];
    const bool is_int8 = precision == TRIVET_PRECISION_INT8;
    for (size_t first = 0; is_int8 && first < count; first += BLOCK) turn(row + first);

    float largest = 0;
    for (size_t at = 0; at < count; at++) largest = fmaxf(largest, fabsf(row[at]));
    const int limit = is_int8 ? 127 : 32639;
    const float step = largest * (float)(1.0 / limit);
    float square = step * step;
    if (!is_int8)
        square = fmaxf(square, defined_dot(row, row, count) * (float)(1 / (46290.0 * 46290.0)));
    const float factor = rsqrt(square);
    int64_t squares = 0;
    for (size_t at = 0; at < count; at++) {
        const double code = rint((double)row[at] * factor);
        EXPECT(fabs(code) <= limit);
        out_codes[at] = (int16_t)code;
        squares += (int64_t)(code * code);
    }
    EXPECT(squares <= INT32_MAX);
    return fmaxf(square, 0x1p-80F) * factor;
}

typedef struct dense {
    trivet_precision precision;
    row_shape inputs;
    size_t outputs;
    int16_t *codes;
    float *scales, *bias;
} dense;

static dense dense_of(trivet_precision precision, tiny_pair weights, row_shape inputs,
                      size_t outputs, float factor) {
    const size_t stride = padded_width(inputs);
    const dense layer = {
        precision,          inputs, outputs, NEW(int16_t, outputs * stride), NEW(float, outputs),
        NEW(float, outputs)};
    for (size_t at = 0; at < outputs; at++) {
        const float scale = round_row(precision, weights.weight + at * inputs.width, inputs, true,
                                      layer.codes + at * stride);
        layer.scales[at] = (precision == TRIVET_PRECISION_INT8 ? scale / BLOCK : scale) * factor;
        layer.bias[at] = loaded(weights.bias[at]) * factor;
    }
    return layer;
}

static void apply(const dense *layer, const float *x, float *out_y) {
    const size_t stride = padded_width(layer->inputs);
    int16_t codes[WIDEST];
    const float scale = round_row(layer->precision, x, layer->inputs, false, codes);
    for (size_t output = 0; output < layer->outputs; output++) {
        const int16_t *weights = layer->codes + output * stride;
        int32_t sum = 0;
        for (size_t first = 0; first < stride; first += BLOCK)
            for (size_t at = 0; at < BLOCK; at++) sum += codes[first + at] * weights[first + at];
        out_y[output] = fmaf((float)sum * scale, layer->scales[output], layer->bias[output]);
    }
}

typedef struct layer {
    dense query, key, value, merge, expand, contract;
} layer;

struct defined_encoder {
    const tiny_model *weights;
    bool is_int8;
    size_t width, head_width;
    layer *layers;
    const float *ones;
};

const defined_encoder *defined_encoder_of(const tiny_model *weights, trivet_precision precision) {
    const tiny_options *shape = &weights->options;
    const size_t width = shape->width;
    const size_t head_width = width / shape->heads;
    const row_shape heads = {width, shape->heads, padded(head_width, HEAD_STEP)};
    float *ones = NEW(float, width);
    for (size_t at = 0; at < width; at++) ones[at] = 1;
    defined_encoder *model = NEW(defined_encoder, 1);
    *model = (defined_encoder){weights,    precision == TRIVET_PRECISION_INT8, width,
                               head_width, NEW(layer, shape->layers),          ones};
    for (size_t at = 0; at < shape->layers; at++) {
        const tiny_layer *from = &weights->layers[at];
        model->layers[at] =
            (layer){dense_of(precision, from->query, plain(width), width,
                             (float)(LOG2_E / sqrt((double)head_width))),
                    dense_of(precision, from->key, plain(width), width, 1),
                    dense_of(precision, from->value, plain(width), width, 1),
                    dense_of(precision, from->merge, heads, width, 1),
                    dense_of(precision, from->expand, plain(width), shape->inner_width, 1),
                    dense_of(precision, from->contract, plain(shape->inner_width), width, 1)};
    }
    return model;
}

static void normalise(const defined_encoder *model, tiny_pair norm, float *x) {
    const size_t width = model->width;
    const float share = 1 / (float)width;
    const float mean = defined_dot(x, model->ones, width) * share;
    for (size_t at = 0; at < width; at++) x[at] -= mean;
    const float factor = rsqrt(fmaf(defined_dot(x, x, width), share, model->weights->epsilon));
    for (size_t at = 0; at < width; at++)
        x[at] = fmaf(x[at] * factor, loaded(norm.weight[at]), loaded(norm.bias[at]));
}

static void embed(const defined_encoder *model, uint32_t token, size_t position, float *out_x) {
    const tiny_model *weights = model->weights;
    const size_t width = model->width;
    int16_t codes[WIDEST];
    const float scale = round_row(TRIVET_PRECISION_INT16, weights->words + token * width,
                                  plain(width), true, codes);
    for (size_t at = 0; at < width; at++) {
        const float type = weights->token_type ? weights->token_type[at] : 0;
        out_x[at] =
            fmaf(codes[at], scale, loaded(weights->positions[position * width + at] + type));
    }
    normalise(model, weights->embedded_norm, out_x);
}

/* MPNet has 16 buckets for each direction: one for each distance under 8, then two for each
 * doubling. */
static float distance_bias(const tiny_model *weights, size_t head, size_t query, size_t key) {
    if (!weights->distances) return 0;
    const size_t distance = query > key ? query - key : key - query;
    size_t bucket = distance < 8 ? distance : 8;
    while (bucket >= 8 && bucket < 15 && distance * distance >= (size_t)128 << (bucket - 8))
        bucket++;
    if (key > query) bucket += 16;
    return loaded(weights->distances[bucket * weights->options.heads + head]) * (float)LOG2_E;
}

/* Rounds the values to multiples of a step, and returns that. */
static float coarsen(float *values, size_t count, float least) {
    float largest = least;
    for (size_t at = 0; at < count; at++) largest = fmaxf(largest, fabsf(values[at]));
    const float step = ldexpf(1, ilogbf(largest) - 7);
    for (size_t at = 0; at < count; at++) {
        const double steps = rint((double)values[at] / step);
        EXPECT(fabs(steps) <= 256);
        values[at] = (float)(steps * step);
    }
    return step;
}

/* Of coarse values. It must need no rounding. */
static float exact_dot(const float *a, const float *b, size_t b_stride, size_t count) {
    double sum = 0;
    for (size_t at = 0; at < count; at++) sum += (double)a[at] * b[at * b_stride];
    EXPECT((float)sum == sum && (sum == 0 || isnormal((float)sum)));
    return (float)sum;
}

/* Each has a row for each token. int8's `steps` are those of each head's values. */
typedef struct text_rows {
    size_t count;
    float *x, *queries, *keys, *values, *steps;
} text_rows;

static float score_of(const defined_encoder *model, const text_rows *rows, size_t head,
                      size_t query, size_t key) {
    const size_t columns = model->head_width;
    const float *a = rows->queries + query * model->width + head * columns;
    const float *b = rows->keys + key * model->width + head * columns;
    float score = distance_bias(model->weights, head, query, key);
    if (model->is_int8) return exact_dot(a, b, 1, columns) + score;
    for (size_t at = 0; at < columns; at++) score = fmaf(a[at], b[at], score);
    return score;
}

/* Adds the weighted values of `count` keys from `first` to the result, once that has decayed. */
static void add_values(const defined_encoder *model, const text_rows *rows, size_t head,
                       size_t first, size_t count, float *weights, float decay, float *result) {
    const float *values = rows->values + first * model->width + head * model->head_width;
    if (model->is_int8) {
        const float *steps = rows->steps + first * model->width + head;
        for (size_t key = 0; key < count; key++) weights[key] *= steps[key * model->width];
        coarsen(weights, count, 0);
        for (size_t key = 0; key < count; key++) weights[key] /= steps[key * model->width];
    }
    for (size_t at = 0; at < model->head_width; at++) {
        if (model->is_int8) {
            result[at] =
                fmaf(result[at], decay, exact_dot(weights, values + at, model->width, count));
            continue;
        }
        result[at] *= decay;
        for (size_t key = 0; key < count; key++)
            result[at] = fmaf(weights[key], values[key * model->width + at], result[at]);
    }
}

static void attend(const defined_encoder *model, const text_rows *rows, size_t query, size_t head,
                   float *result) {
    float largest = -0x1p127F;
    float totals[4] = {0};
    memset(result, 0, model->head_width * sizeof *result);
    for (size_t first = 0; first < rows->count; first += KEYS) {
        const size_t count = rows->count - first < KEYS ? rows->count - first : KEYS;
        const float before = largest;
        float weights[KEYS];
        for (size_t key = 0; key < count; key++) {
            weights[key] = score_of(model, rows, head, query, first + key);
            largest = fmaxf(largest, weights[key]);
        }
        const float decay = power_of_two(before - largest);
        for (size_t at = 0; at < COUNT(totals); at++) totals[at] *= decay;
        for (size_t key = 0; key < count; key++) {
            weights[key] = power_of_two(weights[key] - largest);
            totals[model->is_int8 ? key % 4 : 0] += weights[key];
        }
        add_values(model, rows, head, first, count, weights, decay, result);
    }
    const float share = inverse((totals[0] + totals[1]) + (totals[2] + totals[3]));
    for (size_t at = 0; at < model->head_width; at++) result[at] *= share;
}

static void add_and_normalise(const defined_encoder *model, const dense *last, const float *inputs,
                              tiny_pair norm, float *x) {
    float y[WIDEST];
    apply(last, inputs, y);
    for (size_t at = 0; at < last->outputs; at++) x[at] += y[at];
    normalise(model, norm, x);
}

static void run_layer(const defined_encoder *model, size_t index, const text_rows *rows) {
    const layer *rounded = &model->layers[index];
    const tiny_layer *weights = &model->weights->layers[index];
    for (size_t at = 0; at < rows->count * model->width; at += model->width) {
        apply(&rounded->query, rows->x + at, rows->queries + at);
        apply(&rounded->key, rows->x + at, rows->keys + at);
        apply(&rounded->value, rows->x + at, rows->values + at);
        for (size_t head = 0; model->is_int8 && head < model->weights->options.heads; head++) {
            const size_t start = at + head * model->head_width;
            coarsen(rows->queries + start, model->head_width, 0x1p-32F);
            coarsen(rows->keys + start, model->head_width, 0x1p-32F);
            rows->steps[at + head] = coarsen(rows->values + start, model->head_width, 0x1p-32F);
        }
    }
    float row[WIDEST];
    for (size_t token = 0; token < rows->count; token++) {
        float *x = rows->x + token * model->width;
        for (size_t head = 0; head < model->weights->options.heads; head++)
            attend(model, rows, token, head, row + head * model->head_width);
        add_and_normalise(model, &rounded->merge, row, weights->attended_norm, x);
        apply(&rounded->expand, x, row);
        for (size_t at = 0; at < rounded->expand.outputs; at++) row[at] = gelu(row[at]);
        add_and_normalise(model, &rounded->contract, row, weights->finished_norm, x);
    }
}

static void pool(const defined_encoder *model, const text_rows *rows, float *out_vector) {
    const tiny_options *shape = &model->weights->options;
    const bool is_mean = strcmp(shape->pooling, "mean") == 0;
    const size_t count = strcmp(shape->pooling, "cls") == 0 ? 1 : rows->count;
    for (size_t at = 0; at < model->width; at++) {
        float value = rows->x[at];
        for (size_t token = 1; token < count; token++) {
            const float next = rows->x[token * model->width + at];
            value = is_mean ? value + next : fmaxf(value, next);
        }
        out_vector[at] = is_mean ? value * inverse((float)count) : value;
    }
    const float factor =
        shape->keeps_length ? 1 : rsqrt(defined_dot(out_vector, out_vector, model->width));
    for (size_t at = 0; at < model->width; at++) {
        out_vector[at] = canonical(out_vector[at] * factor);
        EXPECT(isfinite(out_vector[at]));
    }
}

void defined_encode(const defined_encoder *model, const uint32_t *tokens, size_t count,
                    float *out_vector) {
    const size_t size = count * model->width;
    float *all = NEW(float, 5 * size);
    const text_rows rows = {count, all, all + size, all + 2 * size, all + 3 * size, all + 4 * size};
    size_t position = model->weights->first_position;
    for (size_t at = 0; at < count; at++) {
        const bool is_padding = model->weights->first_position && tokens[at] == PADDING_TOKEN;
        embed(model, tokens[at], is_padding ? PADDING_TOKEN : position++, all + at * model->width);
    }
    for (size_t at = 0; at < model->weights->options.layers; at++) run_layer(model, at, &rows);
    pool(model, &rows, out_vector);
}
