/* Every step but the dense one, and the activations. The defined functions are scalar; a loop over
 * the lanes of one vector is what the compiler turns into vector code. */
#include "backends/arithmetic/activations.h"
#include "backends/cpu/model/predict.h"
#include "backends/cpu/simd.h"

/* Sets the step's range of `y` to an expression in `row`, `at` and the old `value`. */
#define FOR_EACH_OUTPUT(rows, expression)                                                \
    for (size_t row = 0; row < (rows).count; row++)                                      \
        for (size_t first = (rows).first_output; first < (rows).end_output;              \
             first += TRIVET_WIDTH) {                                                    \
            float *const values = (rows).y + row * (rows).y_stride;                      \
            float results[TRIVET_WIDTH];                                                 \
            _Pragma("GCC unroll 1") for (size_t lane = 0; lane < TRIVET_WIDTH; lane++) { \
                const size_t at = first + lane;                                          \
                __attribute__((unused)) const float value = values[at];                  \
                results[lane] = (expression);                                            \
            }                                                                            \
            trivet_store_floats(values + first, trivet_load(results));                   \
        }

/* The vector of a row from `first`, with `absent` in the lanes past its width. */
TRIVET_INLINE trivet_floats load_within(const float *row, size_t first, size_t width,
                                        float absent) {
    return trivet_select(trivet_lane_numbers() < (int32_t)(width - first), trivet_load(row + first),
                         trivet_splat(absent));
}

/* Lane i gets what lane i ^ distance held. */
TRIVET_INLINE trivet_floats exchange(trivet_floats values, int distance) {
    trivet_floats result;
    TRIVET_UNROLL for (int lane = 0; lane < TRIVET_WIDTH; lane++) {
        result[lane] = values[lane ^ distance];
    }
    return result;
}

/* If the row holds NaN this may be anything, since all its results will be NaN. */
TRIVET_INLINE float largest_of(const float *row, size_t width, bool by_magnitude) {
    const float least = by_magnitude ? 0.0F : -INFINITY;
    trivet_floats most = trivet_splat(least);
    for (size_t first = 0; first < width; first += TRIVET_WIDTH) {
        const trivet_floats values = load_within(row, first, width, least);
        most = trivet_at_least_floats(most, by_magnitude ? trivet_at_least_floats(values, -values)
                                                         : values);
    }
    TRIVET_UNROLL for (int distance = TRIVET_WIDTH / 2; distance; distance /= 2) {
        most = trivet_at_least_floats(most, exchange(most, distance));
    }
    return most[0];
}

typedef enum terms { VALUES, MAGNITUDES, SQUARES } terms;

/* The defined sum over a row: 32 interleaved lanes, then folded in halves. */
TRIVET_INLINE float sum_of(const float *row, size_t width, terms of) {
    trivet_floats sums[TRIVET_LANE_VECTORS] = {0};
    for (size_t base = 0; base < width; base += TRIVET_LANES) {
        TRIVET_UNROLL for (size_t v = 0; v < TRIVET_LANE_VECTORS; v++) {
            const size_t first = base + v * TRIVET_WIDTH;
            if (first >= width) continue;
            trivet_floats values = load_within(row, first, width, 0.0F);
            if (of == MAGNITUDES) values = trivet_select(values < 0.0F, -values, values);
            sums[v] = of == SQUARES ? trivet_fma_floats(values, values, sums[v]) : sums[v] + values;
        }
    }
    TRIVET_UNROLL for (size_t half = TRIVET_LANE_VECTORS / 2; half; half /= 2) {
        TRIVET_UNROLL for (size_t v = 0; v < half; v++) sums[v] += sums[v + half];
    }
    TRIVET_UNROLL for (int distance = TRIVET_WIDTH / 2; distance; distance /= 2) {
        sums[0] += exchange(sums[0], distance);
    }
    return sums[0][0];
}

/* Steps that span a row process TRIVET_WIDTH rows at each stage. The rows' long dependency chains
 * then overlap, and their divisions or logarithms fill one vector. */
TRIVET_INLINE trivet_cpu_rows group_at(const trivet_cpu_rows *rows, size_t first) {
    trivet_cpu_rows group = *rows;
    group.count = trivet_min(rows->count - first, TRIVET_WIDTH);
    group.first_output = 0;
    group.x += first * rows->x_stride;
    group.y += first * rows->y_stride;
    return group;
}

TRIVET_INLINE void sum_rows(trivet_cpu_rows group, terms of, float *out_sums) {
    for (size_t row = 0; row < group.count; row++)
        out_sums[row] = sum_of(group.y + row * group.y_stride, group.end_output, of);
}

TRIVET_INLINE void find_largest(trivet_cpu_rows group, float *out_largest) {
    for (size_t row = 0; row < group.count; row++)
        out_largest[row] = largest_of(group.y + row * group.y_stride, group.end_output, false);
}

/* Padding may exceed the largest value, so the argument is forced to be at most 0. */
TRIVET_INLINE float exp_below(float value, float largest) {
    return trivet_exp(-trivet_absolute(value - largest));
}

TRIVET_INLINE void softmax_of_width(const trivet_cpu_rows *rows, size_t width) {
    for (size_t first_row = 0; first_row < rows->count; first_row += TRIVET_WIDTH) {
        trivet_cpu_rows group = group_at(rows, first_row);
        group.end_output = width;
        float largest[TRIVET_WIDTH] = {0};
        float sums[TRIVET_WIDTH] = {0};
        find_largest(group, largest);
        FOR_EACH_OUTPUT(group, exp_below(value, largest[row]))
        sum_rows(group, VALUES, sums);
        for (size_t row = 0; row < TRIVET_WIDTH; row++) sums[row] = trivet_divide(1.0F, sums[row]);
        FOR_EACH_OUTPUT(group, value * sums[row])
    }
}

/* Most rows fit one vector. The modulo proves that to the compiler, which drops the inner loops. */
static void softmax(const trivet_cpu_rows *rows) {
    const size_t width = rows->end_output;
    if (width <= TRIVET_WIDTH)
        softmax_of_width(rows, (width - 1) % TRIVET_WIDTH + 1);
    else
        softmax_of_width(rows, width);
}

/* The exponentials are summed as they come, since `y` must keep its values. */
TRIVET_INLINE float sum_of_exponentials(const float *row, size_t width, float largest) {
    float sums[TRIVET_LANES] = {0};
    for (size_t first = 0; first < width; first += TRIVET_WIDTH) {
        float values[TRIVET_WIDTH];
        float *const lanes = sums + first % TRIVET_LANES;
        for (size_t lane = 0; lane < TRIVET_WIDTH; lane++)
            values[lane] = exp_below(row[first + lane], largest);
        trivet_store_floats(lanes, trivet_load(lanes) + load_within(values, 0, width - first, 0));
    }
    return sum_of(sums, TRIVET_LANES, VALUES);
}

static void log_softmax(const trivet_cpu_rows *rows) {
    for (size_t first_row = 0; first_row < rows->count; first_row += TRIVET_WIDTH) {
        const trivet_cpu_rows group = group_at(rows, first_row);
        float largest[TRIVET_WIDTH] = {0};
        float sums[TRIVET_WIDTH] = {0};
        find_largest(group, largest);
        for (size_t row = 0; row < group.count; row++)
            sums[row] =
                sum_of_exponentials(group.y + row * group.y_stride, group.end_output, largest[row]);
        for (size_t row = 0; row < TRIVET_WIDTH; row++) sums[row] = trivet_ln(sums[row]);
        FOR_EACH_OUTPUT(group, (value - largest[row]) - sums[row])
    }
}

/* What multiplies a scaled row, given the sum of its squares or, for the last two, magnitudes. */
TRIVET_INLINE float normalising_factor(const trivet_program_step *step, float largest, float power,
                                       float sum) {
    switch (step->kind) {
    case TRIVET_STEP_NORMALISE:
    case TRIVET_STEP_RMS_NORMALISE:
        return trivet_inverse_deviation(sum, step->inverse_width, step->epsilon, power);
    case TRIVET_STEP_L2_NORMALISE:
        return trivet_inverse_of_norm(trivet_l2_norm(sum), step->epsilon, step->low, power);
    case TRIVET_STEP_L1_NORMALISE:
        return trivet_inverse_of_norm(sum, step->epsilon, step->low, power);
    default:
        return trivet_inverse_of_norm(trivet_max_norm(largest, power, sum), step->epsilon,
                                      step->low, power);
    }
}

TRIVET_INLINE void normalise_as(const trivet_cpu_rows *rows, trivet_step_kind kind) {
    trivet_program_step step = *rows->step;
    step.kind = kind;
    const float *scale = rows->numbers + step.scale;
    const float *bias = rows->numbers + step.bias;
    const bool centres = kind == TRIVET_STEP_NORMALISE;
    const bool squares = kind != TRIVET_STEP_L1_NORMALISE && kind != TRIVET_STEP_MAX_NORMALISE;
    for (size_t first_row = 0; first_row < rows->count; first_row += TRIVET_WIDTH) {
        const trivet_cpu_rows group = group_at(rows, first_row);
        float largest[TRIVET_WIDTH] = {0};
        float powers[TRIVET_WIDTH] = {0};
        float pivots[TRIVET_WIDTH] = {0};
        float sums[TRIVET_WIDTH] = {0};
        for (size_t row = 0; row < group.count; row++) {
            const float *x = group.x + row * group.x_stride;
            largest[row] = largest_of(x, step.inputs, true);
            powers[row] = trivet_normalising_scale(largest[row], step.least_magnitude);
            if (centres) pivots[row] = x[0] * powers[row];
        }
        FOR_EACH_OUTPUT(group, group.x[row * group.x_stride + at] * powers[row] - pivots[row])
        if (centres) {
            sum_rows(group, VALUES, sums);
            FOR_EACH_OUTPUT(group, value - sums[row] * step.inverse_width)
        }
        sum_rows(group, squares ? SQUARES : MAGNITUDES, sums);
        for (size_t row = 0; row < TRIVET_WIDTH; row++)
            sums[row] = normalising_factor(&step, largest[row], powers[row], sums[row]);
        FOR_EACH_OUTPUT(group, trivet_fma(value * sums[row], scale[at], bias[at]))
    }
}

/* Copies values of the source's input, and then values of `x`, to fill each row. */
static void copy_rows(const trivet_cpu_rows *rows, size_t from_earlier) {
    const trivet_program_step *step = rows->step;
    for (size_t row = 0; row < rows->count; row++) {
        float *y = rows->y + row * rows->y_stride;
        trivet_store_floats(y + (step->outputs - 1) / TRIVET_WIDTH * TRIVET_WIDTH, trivet_splat(0));
        if (from_earlier)
            memcpy(y, rows->earlier + row * rows->earlier_stride, from_earlier * sizeof *y);
        memcpy(y + from_earlier, rows->x + row * rows->x_stride + step->first,
               (step->outputs - from_earlier) * sizeof *y);
    }
}

static void copy_input(const trivet_cpu_rows *rows) { copy_rows(rows, 0); }

static void recall(const trivet_cpu_rows *rows) { copy_rows(rows, rows->step->outputs); }

static void concatenate(const trivet_cpu_rows *rows) {
    copy_rows(rows, rows->step->outputs - rows->step->inputs);
}

/* Each kind gets its own copy of the loops, with no choices left in them. */
#define DEFINE_NORMALISATION(name, kind) \
    static void name(const trivet_cpu_rows *rows) { normalise_as(rows, kind); }

DEFINE_NORMALISATION(normalise, TRIVET_STEP_NORMALISE)
DEFINE_NORMALISATION(rms_normalise, TRIVET_STEP_RMS_NORMALISE)
DEFINE_NORMALISATION(l2_normalise, TRIVET_STEP_L2_NORMALISE)
DEFINE_NORMALISATION(l1_normalise, TRIVET_STEP_L1_NORMALISE)
DEFINE_NORMALISATION(max_normalise, TRIVET_STEP_MAX_NORMALISE)

/* A step that works value by value. Its expression may use these, and `step`. */
#define X rows.x[row * rows.x_stride + at]
#define EARLIER rows.earlier[row * rows.earlier_stride + at]
#define SCALE rows.numbers[step.scale + at]
#define BIAS rows.numbers[step.bias + at]
#define DEFINE_MAP(name, expression)                                         \
    static void name(const trivet_cpu_rows *given) {                         \
        const trivet_cpu_rows rows = *given;                                 \
        __attribute__((unused)) const trivet_program_step step = *rows.step; \
        FOR_EACH_OUTPUT(rows, expression)                                    \
    }

DEFINE_MAP(scale_shift, trivet_fma(X, SCALE, BIAS))
DEFINE_MAP(mask, trivet_mask(X, SCALE, BIAS))
DEFINE_MAP(clip, trivet_clip(X, step.low, step.high))
DEFINE_MAP(zero_nan, trivet_zero_nan(X))
DEFINE_MAP(replace_infinity, trivet_replace_infinity(X, step.low, step.high))
DEFINE_MAP(add, (X + EARLIER))
DEFINE_MAP(multiply, (X * EARLIER))
DEFINE_MAP(maximum, trivet_larger(X, EARLIER))
DEFINE_MAP(minimum, trivet_smaller(X, EARLIER))

static void map(const trivet_cpu_rows *rows) {
    static trivet_cpu_step *const kinds[] = {
        [TRIVET_STEP_ACTIVATION] = copy_input,
        [TRIVET_STEP_SCALE_SHIFT] = scale_shift,
        [TRIVET_STEP_NORMALISE] = normalise,
        [TRIVET_STEP_ADD] = add,
        [TRIVET_STEP_SLICE] = copy_input,
        [TRIVET_STEP_CLIP] = clip,
        [TRIVET_STEP_ZERO_NAN] = zero_nan,
        [TRIVET_STEP_REPLACE_INFINITY] = replace_infinity,
        [TRIVET_STEP_RMS_NORMALISE] = rms_normalise,
        [TRIVET_STEP_L2_NORMALISE] = l2_normalise,
        [TRIVET_STEP_L1_NORMALISE] = l1_normalise,
        [TRIVET_STEP_MAX_NORMALISE] = max_normalise,
        [TRIVET_STEP_MASK] = mask,
        [TRIVET_STEP_RECALL] = recall,
        [TRIVET_STEP_CONCATENATE] = concatenate,
        [TRIVET_STEP_MULTIPLY] = multiply,
        [TRIVET_STEP_MAXIMUM] = maximum,
        [TRIVET_STEP_MINIMUM] = minimum,
    };
    kinds[rows->step->kind](rows);
}

/* An activation works in place, on `value`. */
DEFINE_MAP(relu, trivet_relu(value))
DEFINE_MAP(leaky_relu, trivet_leaky_relu(value, step.alpha))
DEFINE_MAP(elu, trivet_elu(value, step.alpha))
DEFINE_MAP(gelu, trivet_gelu(value))
DEFINE_MAP(gelu_tanh, trivet_gelu_tanh(value))
DEFINE_MAP(silu, trivet_silu(value))
DEFINE_MAP(sigmoid, trivet_sigmoid(value))
DEFINE_MAP(hyperbolic_tangent, trivet_tanh(value))
DEFINE_MAP(softplus, trivet_softplus(value, step.alpha))
DEFINE_MAP(selu, trivet_selu(value))

static void activate(const trivet_cpu_rows *rows) {
    static trivet_cpu_step *const activations[] = {
        [TRIVET_ACTIVATION_RELU] = relu,
        [TRIVET_ACTIVATION_LEAKY_RELU] = leaky_relu,
        [TRIVET_ACTIVATION_ELU] = elu,
        [TRIVET_ACTIVATION_GELU] = gelu,
        [TRIVET_ACTIVATION_GELU_TANH] = gelu_tanh,
        [TRIVET_ACTIVATION_SILU] = silu,
        [TRIVET_ACTIVATION_SIGMOID] = sigmoid,
        [TRIVET_ACTIVATION_TANH] = hyperbolic_tangent,
        [TRIVET_ACTIVATION_SOFTMAX] = softmax,
        [TRIVET_ACTIVATION_LOG_SOFTMAX] = log_softmax,
        [TRIVET_ACTIVATION_SOFTPLUS] = softplus,
        [TRIVET_ACTIVATION_SELU] = selu,
    };
    if (rows->step->activation != TRIVET_ACTIVATION_NONE) activations[rows->step->activation](rows);
}

/* Stores the first `count` lanes, or all if there are fewer. */
TRIVET_INLINE void store_within(float *to, trivet_floats values, size_t count) {
    if (count >= TRIVET_WIDTH) {
        trivet_store_floats(to, values);
        return;
    }
#if defined(TRIVET_BUILD_AVX512)
    _mm512_mask_storeu_ps(to, (__mmask16)((1U << count) - 1), values);
#else
    TRIVET_UNROLL for (size_t lane = 0; lane < TRIVET_WIDTH; lane++) {
        if (lane < count) to[lane] = values[lane];
    }
#endif
}

static void deliver(const trivet_cpu_rows *given, float *out_outputs) {
    const trivet_cpu_rows rows = *given;
    const size_t width = rows.step->outputs;
    for (size_t row = 0; row < rows.count; row++)
        for (size_t first = 0; first < width; first += TRIVET_WIDTH) {
            const float *from = rows.y + row * rows.y_stride + first;
            float values[TRIVET_WIDTH];
            for (size_t lane = 0; lane < TRIVET_WIDTH; lane++)
                values[lane] = trivet_canonical(from[lane]);
            store_within(out_outputs + row * width + first, trivet_load(values), width - first);
        }
}

const trivet_cpu_rowwise TRIVET_SIMD(trivet_cpu_rowwise) = {
    .map = map, .activate = activate, .deliver = deliver};
