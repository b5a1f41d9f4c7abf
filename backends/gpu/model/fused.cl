/* A narrow model as one kernel. A work-group takes ROWS rows through every step, with their slots
 * in shared memory. The model's numbers are copied there too if they fit (SHARED_NUMBERS), and are
 * otherwise read through the cache. The host lists the steps in STEPS.
 *
 * A slot's stride is an odd number of quads, so neighbouring rows lie in different banks. */

#define THREADS (ROWS * ROW_THREADS)
#define MOST_THREAD_ROWS 4

/* Four outputs of `count` rows, which are ROWS / count apart. */
TRIVET_INLINE void multiply_quad(const trivet_kernel_step step, NUMBER_SPACE const float *numbers,
                                 __local float *slots, uint first_row, uint count, uint output) {
    NUMBER_SPACE const float4 *weights =
        (NUMBER_SPACE const float4 *)(numbers + step.weights +
                                      output / TRIVET_PANEL * step.inputs * TRIVET_PANEL +
                                      output % TRIVET_PANEL);
    __local const float *x = slots + step.x + first_row * step.x_stride;
    const uint apart = ROWS / count;
    float4 sums[MOST_THREAD_ROWS];
#pragma unroll
    for (uint row = 0; row < MOST_THREAD_ROWS; row++)
        sums[row] = *(NUMBER_SPACE const float4 *)(numbers + step.bias + output);

#pragma unroll 4
    for (uint input = 0; input < step.inputs / 4 * 4; input += 4) {
        float4 lines[4];
#pragma unroll
        for (uint line = 0; line < 4; line++)
            lines[line] = weights[(input + line) * (TRIVET_PANEL / 4)];
#pragma unroll
        for (uint row = 0; row < MOST_THREAD_ROWS; row++) {
            if (row >= count) continue;
            const float4 four = *(__local const float4 *)(x + row * apart * step.x_stride + input);
            sums[row] = trivet_add_products(sums[row], four.x, lines[0]);
            sums[row] = trivet_add_products(sums[row], four.y, lines[1]);
            sums[row] = trivet_add_products(sums[row], four.z, lines[2]);
            sums[row] = trivet_add_products(sums[row], four.w, lines[3]);
        }
    }

    const uint cheap = step.activation == TRIVET_ACTIVATION_RELU ? step.activation : 0;
#pragma unroll
    for (uint row = 0; row < MOST_THREAD_ROWS; row++) {
        if (row >= count) continue;
        float4 sum = sums[row];
        for (uint input = step.inputs / 4 * 4; input < step.inputs; input++)
            sum = trivet_add_products(sum, x[row * apart * step.x_stride + input],
                                      weights[input * (TRIVET_PANEL / 4)]);
        *(__local float4 *)(slots + step.y + (first_row + row * apart) * step.y_stride + output) =
            make_float4(activate(cheap, 0.0F, sum.x), activate(cheap, 0.0F, sum.y),
                        activate(cheap, 0.0F, sum.z), activate(cheap, 0.0F, sum.w));
    }
}

/* Applies ReLU, but no other activation. A thread takes several rows if that leaves none idle. */
TRIVET_INLINE void multiply(const trivet_kernel_step step, NUMBER_SPACE const float *numbers,
                            __local float *slots) {
    const uint quads = (step.outputs + 3) / 4;
    const uint each = quads / ROW_THREADS;
    const uint count = each >= MOST_THREAD_ROWS ? MOST_THREAD_ROWS : each >= 2 ? 2 : 1;
#pragma unroll 1
    for (uint index = get_local_id(0); index < quads * (ROWS / count); index += THREADS)
        multiply_quad(step, numbers, slots, index / quads, count, index % quads * 4);
}

TRIVET_INLINE void run_step(const trivet_kernel_step step, NUMBER_SPACE const float *numbers,
                            __local float *slots, __local float *exchange) {
    const uint row = get_local_id(0) / ROW_THREADS;
    __local const float *x = slots + step.x + row * step.x_stride;
    __local const float *earlier = slots + step.earlier + row * step.earlier_stride;
    __local float *y = slots + step.y + row * step.y_stride;
    const bool dense = step.kind == TRIVET_STEP_DENSE;
    if (dense) {
        multiply(step, numbers, slots);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (step.activation == TRIVET_ACTIVATION_NONE || step.activation == TRIVET_ACTIVATION_RELU)
            return;
    }
    if (normalises(step.kind)) {
        normalise_row(step, numbers, x, y, step.outputs, exchange);
    } else {
#pragma unroll 2
        for (uint at = row_member(); at < step.outputs; at += ROW_THREADS)
            y[at] = activate(step.activation, step.alpha,
                             dense ? y[at] : map_value(step, numbers, x, earlier, at));
    }
    if (spans_row(step.activation)) softmax_row(step.activation, y, y, step.outputs, exchange);
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* STEPS declares each step, and then calls this on it. */
#define RUN(step) run_step(step, numbers, slots, exchange)

#define INPUT_LOADS ((INPUT_WIDTH + ROW_THREADS - 1) / ROW_THREADS)
#define EARLY_LOADS (INPUT_LOADS < 16 ? INPUT_LOADS : 16)

/* Rows past the last are zeros. */
TRIVET_INLINE float load_input(__global const float *inputs, uint rows, uint at) {
    return at < rows * INPUT_WIDTH ? inputs[at] : 0.0F;
}

TRIVET_INLINE void store_input(__local float *slots, uint at, float value) {
    if (at < ROWS * INPUT_WIDTH) slots[at / INPUT_WIDTH * INPUT_STRIDE + at % INPUT_WIDTH] = value;
}

/* Of the parameters, only the rows are used. */
TRIVET_KERNEL(model_fused, THREADS, trivet_kernel_step) {
    TRIVET_SHARED float4 quads[SLOT_FLOATS / 4];
    TRIVET_SHARED float exchange[THREADS];
    __local float *slots = (__local float *)quads;
    const uint thread = get_local_id(0);
    const uint first = get_group_id(0) * ROWS;
    const uint rows = p.rows - first < ROWS ? p.rows - first : ROWS;

    /* The input may lie across the bus, so its loads start first, and are used last. */
    __global const float *inputs = (__global const float *)input + first * INPUT_WIDTH;
    float early[EARLY_LOADS];
#pragma unroll
    for (uint turn = 0; turn < EARLY_LOADS; turn++)
        early[turn] = load_input(inputs, rows, turn * THREADS + thread);
#if SHARED_NUMBERS
    TRIVET_SHARED float4 number_quads[SHARED_NUMBERS / 4];
#pragma unroll 16
    for (uint first_quad = 0; first_quad < SHARED_NUMBERS / 4; first_quad += THREADS) {
        const uint at = first_quad + thread;
        if (at < SHARED_NUMBERS / 4) number_quads[at] = ((__global const float4 *)resident)[at];
    }
    __local const float *numbers = (__local const float *)number_quads;
#else
    __global const float *numbers = (__global const float *)resident;
#endif
#pragma unroll
    for (uint turn = 0; turn < EARLY_LOADS; turn++)
        store_input(slots, turn * THREADS + thread, early[turn]);
#pragma unroll 16
    for (uint turn = EARLY_LOADS; turn < INPUT_LOADS; turn++)
        store_input(slots, turn * THREADS + thread,
                    load_input(inputs, rows, turn * THREADS + thread));
    barrier(CLK_LOCAL_MEM_FENCE);

    STEPS

    __global float *outputs = (__global float *)output + first * OUTPUT_WIDTH;
    for (uint at = thread; at < rows * OUTPUT_WIDTH; at += THREADS)
        outputs[at] = trivet_canonical(
            slots[OUTPUT_START + at / OUTPUT_WIDTH * OUTPUT_STRIDE + at % OUTPUT_WIDTH]);
}
