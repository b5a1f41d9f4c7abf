/* Operations on a value or a row, for both the fused kernel and the step-by-step kernels.
 *
 * ROW_THREADS adjacent threads share a row, which is in the address space ROW_SPACE. The model's
 * numbers are in NUMBER_SPACE. Member m alone writes values m, m + ROW_THREADS and so on.
 * ROW_THREADS divides the 32 lanes of the defined sum, so each member keeps whole lanes. Every
 * thread of a work-group must call the functions that take `exchange` together. */

TRIVET_INLINE bool spans_row(uint activation) {
    return activation == TRIVET_ACTIVATION_SOFTMAX || activation == TRIVET_ACTIVATION_LOG_SOFTMAX;
}

TRIVET_INLINE bool normalises(uint kind) {
    return kind == TRIVET_STEP_NORMALISE ||
           (kind >= TRIVET_STEP_RMS_NORMALISE && kind <= TRIVET_STEP_MAX_NORMALISE);
}

/* Activations that span the row return x unchanged; softmax_row applies those. */
TRIVET_INLINE float activate(uint activation, float alpha, float x) {
    switch (activation) {
    case TRIVET_ACTIVATION_RELU:
        return trivet_relu(x);
    case TRIVET_ACTIVATION_LEAKY_RELU:
        return trivet_leaky_relu(x, alpha);
    case TRIVET_ACTIVATION_ELU:
        return trivet_elu(x, alpha);
    case TRIVET_ACTIVATION_GELU:
        return trivet_gelu(x);
    case TRIVET_ACTIVATION_GELU_TANH:
        return trivet_gelu_tanh(x);
    case TRIVET_ACTIVATION_SILU:
        return trivet_silu(x);
    case TRIVET_ACTIVATION_SIGMOID:
        return trivet_sigmoid(x);
    case TRIVET_ACTIVATION_TANH:
        return trivet_tanh(x);
    case TRIVET_ACTIVATION_SOFTPLUS:
        return trivet_softplus(x, alpha);
    case TRIVET_ACTIVATION_SELU:
        return trivet_selu(x);
    default:
        return x;
    }
}

/* Value `at` of a step that works value by value, before its activation. */
TRIVET_INLINE float map_value(const trivet_kernel_step step, NUMBER_SPACE const float *numbers,
                              ROW_SPACE const float *x, ROW_SPACE const float *earlier, uint at) {
    switch (step.kind) {
    case TRIVET_STEP_SCALE_SHIFT:
        return trivet_fma(x[at], numbers[step.scale + at], numbers[step.bias + at]);
    case TRIVET_STEP_MASK:
        return trivet_mask(x[at], numbers[step.scale + at], numbers[step.bias + at]);
    case TRIVET_STEP_DENSE:
        return x[at] + numbers[step.bias + at];
    case TRIVET_STEP_CLIP:
        return trivet_clip(x[at], step.low, step.high);
    case TRIVET_STEP_ZERO_NAN:
        return trivet_zero_nan(x[at]);
    case TRIVET_STEP_REPLACE_INFINITY:
        return trivet_replace_infinity(x[at], step.low, step.high);
    case TRIVET_STEP_ADD:
        return x[at] + earlier[at];
    case TRIVET_STEP_MULTIPLY:
        return x[at] * earlier[at];
    case TRIVET_STEP_MAXIMUM:
        return trivet_larger(x[at], earlier[at]);
    case TRIVET_STEP_MINIMUM:
        return trivet_smaller(x[at], earlier[at]);
    case TRIVET_STEP_RECALL:
        return earlier[at];
    case TRIVET_STEP_CONCATENATE: {
        const uint before = step.outputs - step.inputs;
        return at < before ? earlier[at] : x[at - before];
    }
    default:
        return x[at];
    }
}

TRIVET_INLINE uint row_member(void) { return get_local_id(0) % ROW_THREADS; }

/* Folds `count` values in halves, to their sum or their largest. */
TRIVET_INLINE float fold(float *values, uint count, bool largest) {
#pragma unroll
    for (uint distance = TRIVET_LANES / 2; distance; distance /= 2)
#pragma unroll
        for (uint at = 0; at < TRIVET_LANES / 2; at++)
            if (at < distance && distance < count)
                values[at] = largest ? trivet_at_least(values[at], values[at + distance])
                                     : values[at] + values[at + distance];
    return values[0];
}

/* `exchange` has a float for each thread of the group. */
TRIVET_INLINE float row_fold(float value, bool largest, __local float *exchange) {
    const uint thread = get_local_id(0);
    float values[ROW_THREADS];
    barrier(CLK_LOCAL_MEM_FENCE);
    exchange[thread] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (uint member = 0; member < ROW_THREADS; member++)
        values[member] = exchange[thread / ROW_THREADS * ROW_THREADS + member];
    return fold(values, ROW_THREADS, largest);
}

/* If the row holds NaN this may be anything, since all its results will be NaN. */
TRIVET_INLINE float row_largest(ROW_SPACE const float *row, uint width, bool by_magnitude,
                                __local float *exchange) {
    float most = -INFINITY;
#pragma unroll 4
    for (uint at = row_member(); at < width; at += ROW_THREADS)
        most = trivet_at_least(most, by_magnitude ? trivet_absolute(row[at]) : row[at]);
    return row_fold(most, true, exchange);
}

enum { SUM_OF_VALUES, SUM_OF_MAGNITUDES, SUM_OF_SQUARES, SUM_OF_EXPONENTIALS };

/* The defined sum over (x * power - pivot) - mean. */
TRIVET_INLINE float row_sum(ROW_SPACE const float *row, uint width, uint terms, float power,
                            float pivot, float mean, __local float *exchange) {
    float lanes[TRIVET_LANES / ROW_THREADS];
#pragma unroll
    for (uint lane = 0; lane < TRIVET_LANES / ROW_THREADS; lane++) lanes[lane] = 0.0F;
#pragma unroll 2
    for (uint first = row_member(); first < width; first += TRIVET_LANES)
#pragma unroll
        for (uint lane = 0; lane < TRIVET_LANES / ROW_THREADS; lane++) {
            if (lane * ROW_THREADS >= width || first + lane * ROW_THREADS >= width) continue;
            const float value = (row[first + lane * ROW_THREADS] * power - pivot) - mean;
            if (terms == SUM_OF_SQUARES)
                lanes[lane] = trivet_fma(value, value, lanes[lane]);
            else if (terms == SUM_OF_MAGNITUDES)
                lanes[lane] += trivet_absolute(value);
            else
                lanes[lane] += terms == SUM_OF_EXPONENTIALS ? trivet_exp(value) : value;
        }
    return row_fold(fold(lanes, TRIVET_LANES / ROW_THREADS, false), false, exchange);
}

/* What multiplies a scaled row, given the sums of its magnitudes and of its squares. */
TRIVET_INLINE float normalising_factor(const trivet_kernel_step step, float largest, float power,
                                       float magnitudes, float squares) {
    if (step.kind == TRIVET_STEP_NORMALISE || step.kind == TRIVET_STEP_RMS_NORMALISE)
        return trivet_inverse_deviation(squares, step.inverse_width, step.epsilon, power);
    float norm = magnitudes;
    if (step.kind == TRIVET_STEP_L2_NORMALISE) norm = trivet_l2_norm(squares);
    if (step.kind == TRIVET_STEP_MAX_NORMALISE) norm = trivet_max_norm(largest, power, magnitudes);
    return trivet_inverse_of_norm(norm, step.epsilon, step.low, power);
}

/* Threads with no row pass a width of 0. Every kind takes both sums, so that no barrier depends on
 * the kind. */
TRIVET_INLINE void normalise_row(const trivet_kernel_step step, NUMBER_SPACE const float *numbers,
                                 ROW_SPACE const float *x, ROW_SPACE float *y, uint width,
                                 __local float *exchange) {
    const bool centres = step.kind == TRIVET_STEP_NORMALISE;
    const float largest = row_largest(x, width, true, exchange);
    const float power = trivet_normalising_scale(largest, step.least_magnitude);
    const float pivot = width && centres ? x[0] * power : 0.0F;
    const float sum = row_sum(x, width, centres ? SUM_OF_VALUES : SUM_OF_MAGNITUDES, power, pivot,
                              0.0F, exchange);
    const float mean = centres ? sum * step.inverse_width : 0.0F;
    const float squares = row_sum(x, width, SUM_OF_SQUARES, power, pivot, mean, exchange);
    const float factor = normalising_factor(step, largest, power, sum, squares);
    for (uint at = row_member(); at < width; at += ROW_THREADS) {
        const float value = trivet_fma(((x[at] * power - pivot) - mean) * factor,
                                       numbers[step.scale + at], numbers[step.bias + at]);
        y[at] = activate(step.activation, step.alpha, value);
    }
}

/* Softmax or log-softmax. `y` may be `x`. */
TRIVET_INLINE void softmax_row(uint activation, ROW_SPACE const float *x, ROW_SPACE float *y,
                               uint width, __local float *exchange) {
    const float largest = row_largest(x, width, false, exchange);
    const float sum = row_sum(x, width, SUM_OF_EXPONENTIALS, 1.0F, largest, 0.0F, exchange);
    const bool logarithm = activation == TRIVET_ACTIVATION_LOG_SOFTMAX;
    const float whole = logarithm ? trivet_ln(sum) : trivet_divide(1.0F, sum);
#pragma unroll 4
    for (uint at = row_member(); at < width; at += ROW_THREADS) {
        const float shifted = x[at] - largest;
        y[at] = trivet_canonical(logarithm ? shifted - whole : trivet_exp(shifted) * whole);
    }
}
