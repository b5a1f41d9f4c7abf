/* Models on the CPU. predict.c cuts a job into blocks of rows and walks the steps; the kernels
 * below do one step on one block. */
#ifndef TRIVET_BACKENDS_CPU_MODEL_PREDICT_H
#define TRIVET_BACKENDS_CPU_MODEL_PREDICT_H

#include "backends/cpu/cpu.h"
#include "runtime/jobs/program.h"

enum {
    /* The dense kernels are fastest on a multiple of this many rows, and of this many outputs. */
    TRIVET_DENSE_ROWS = 12,
    TRIVET_DENSE_OUTPUTS = 64
};

/* A step's view of a block. Strides are in floats. Rows are padded to whole panels, except the `x`
 * of a dense step; kernels may read and write the padding, and no result depends on it. */
typedef struct trivet_cpu_rows {
    const trivet_program_step *step;
    const float *numbers;
    size_t count;
    const float *x;
    size_t x_stride;
    const float *earlier; /* the input of the step's source */
    size_t earlier_stride;
    float *y;
    size_t y_stride;
    size_t first_output, end_output; /* the range to do, from a whole panel */
} trivet_cpu_rows;

typedef void trivet_cpu_step(const trivet_cpu_rows *rows);

typedef struct trivet_cpu_dense {
    /* A dense step, with its activation if that is ReLU. */
    trivet_cpu_step *multiply;
} trivet_cpu_dense;

typedef struct trivet_cpu_rowwise {
    /* A step of any other kind, without its activation, on whole rows. */
    trivet_cpu_step *map;
    /* The activation, in place in `y`. One that spans the row takes whole rows. */
    trivet_cpu_step *activate;
    /* Copies `y` out with no gaps, applying trivet_canonical. */
    void (*deliver)(const trivet_cpu_rows *rows, float *out_outputs);
} trivet_cpu_rowwise;

TRIVET_DECLARE_SIMD(trivet_cpu_dense, trivet_cpu_dense);
TRIVET_DECLARE_SIMD(trivet_cpu_rowwise, trivet_cpu_rowwise);

#endif
