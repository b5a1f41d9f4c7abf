/* One step of a model on some rows, as the host describes it to a kernel. C, CUDA and OpenCL all
 * compile this and lay it out alike. Offsets and strides are in floats. */
#ifndef TRIVET_BACKENDS_GPU_MODEL_PARAMETERS_H
#define TRIVET_BACKENDS_GPU_MODEL_PARAMETERS_H

#ifndef TRIVET_DEVICE
#include <stdint.h>
#endif

typedef struct trivet_kernel_step {
    uint64_t weights, scale, bias; /* in the model's numbers */
    uint32_t kind, activation;
    uint32_t rows, inputs, outputs;
    uint32_t x, earlier, y; /* in scratch; a slice's `x` is its first value */
    uint32_t x_stride, earlier_stride, y_stride;
    uint32_t from_input, to_output; /* whether `x` is the piece's input, and `y` its output */
    float alpha, low, high;
    float epsilon, least_magnitude, inverse_width;
} trivet_kernel_step;

#ifdef TRIVET_DEVICE
/* Adds one input's products to four outputs of a dense step. */
TRIVET_INLINE float4 trivet_add_products(float4 sums, float x, float4 weights) {
    return make_float4(trivet_fma(x, weights.x, sums.x), trivet_fma(x, weights.y, sums.y),
                       trivet_fma(x, weights.z, sums.z), trivet_fma(x, weights.w, sums.w));
}
#endif

#endif
