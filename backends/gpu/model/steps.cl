/* The steps of a wide model, except the dense ones, each as a launch over rows in scratch. A row in
 * scratch is padded with zeros to a whole quad, because the dense kernel reads quads. */

/* One thread per value. For a dense step, this adds the bias to the result of BLAS. */
TRIVET_KERNEL(model_map, THREADS, trivet_kernel_step) {
    __global const float *numbers = (__global const float *)resident;
    __global float *slots = (__global float *)scratch;
    __global const float *x = p.from_input ? (__global const float *)input : slots + p.x;
    __global float *y = p.to_output ? (__global float *)output : slots + p.y;
    const uint columns = p.to_output ? p.outputs : (p.outputs + 3) / 4 * 4;
    const uint thread = get_group_id(0) * THREADS + get_local_id(0);
    const uint row = thread / columns;
    const uint at = thread - row * columns;
    if (row >= p.rows) return;

    float value = 0.0F;
    if (at < p.outputs)
        value = activate(p.activation, p.alpha,
                         map_value(p, numbers, x + row * p.x_stride,
                                   slots + p.earlier + row * p.earlier_stride, at));
    y[row * p.y_stride + at] = trivet_canonical(value);
}

/* ROW_THREADS threads normalise each row, and apply any activation that does not span it. */
TRIVET_KERNEL(model_normalise, THREADS, trivet_kernel_step) {
    TRIVET_SHARED float exchange[THREADS];
    __global float *slots = (__global float *)scratch;
    const uint row = get_group_id(0) * (THREADS / ROW_THREADS) + get_local_id(0) / ROW_THREADS;
    const uint width = row < p.rows ? p.outputs : 0;
    __global float *y = slots + p.y + row * p.y_stride;
    normalise_row(p, (__global const float *)resident, slots + p.x + row * p.x_stride, y, width,
                  exchange);
    for (uint at = width + row_member(); at < (width + 3) / 4 * 4; at += ROW_THREADS) y[at] = 0.0F;
}

/* ROW_THREADS threads per row. Writes in place or to the output. */
TRIVET_KERNEL(model_softmax, THREADS, trivet_kernel_step) {
    TRIVET_SHARED float exchange[THREADS];
    __global float *slots = (__global float *)scratch;
    __global float *y = p.to_output ? (__global float *)output : slots + p.y;
    const uint row = get_group_id(0) * (THREADS / ROW_THREADS) + get_local_id(0) / ROW_THREADS;
    softmax_row(p.activation, slots + p.x + row * p.x_stride, y + row * p.y_stride,
                row < p.rows ? p.outputs : 0, exchange);
}
