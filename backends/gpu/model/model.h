/* A model's replica on a GPU. A narrow model is one kernel, compiled for its shape. Any other runs
 * step by step, on kernels that all models share. */
#ifndef TRIVET_BACKENDS_GPU_MODEL_MODEL_H
#define TRIVET_BACKENDS_GPU_MODEL_MODEL_H

#include "backends/gpu/gpu.h"
#include "backends/gpu/model/parameters.h"
#include "runtime/jobs/program.h"

enum { TRIVET_DENSE_TILES = 3 };

/* A kernel with the module that it lives in, and the rows x outputs that one group does. */
typedef struct trivet_model_kernel {
    trivet_gpu_module *module;
    trivet_gpu_kernel *kernel;
    size_t rows, outputs;
} trivet_model_kernel;

typedef struct trivet_gpu_model {
    trivet_block *numbers;
    bool use_blas;
    trivet_model_kernel fused; /* if it has a kernel, the others have none */
    trivet_model_kernel map;
    trivet_gpu_kernel *normalise, *softmax; /* in the module of `map` */
    size_t group_rows;                      /* rows per work-group of those two kernels */
    trivet_model_kernel dense[TRIVET_DENSE_TILES];
} trivet_gpu_model;

/* Compiles `defines`, the arithmetic, `text` and `second_text` (which may be NULL), and finds the
 * kernel `name`. Fails with TRIVET_ERROR_LIMIT if a work-group cannot have that many threads. After
 * a failure there is no module. */
trivet_status trivet_model_kernel_build(trivet_gpu *gpu, const char *name, size_t threads,
                                        const char *defines, const char *text,
                                        const char *second_text, trivet_model_kernel *kernel,
                                        trivet_error *error);

/* Describes a step for a kernel. Each slot holds `rows` rows, each `padding` floats longer than on
 * the host. */
trivet_kernel_step trivet_kernel_step_of(const trivet_program *program, size_t index, size_t rows,
                                         size_t padding);

/* Builds nothing, and succeeds, if the model is too large to fuse on this device. */
trivet_status trivet_gpu_model_build_fused(trivet_gpu *gpu, const trivet_program *program,
                                           trivet_gpu_model *model, trivet_error *error);

trivet_status trivet_gpu_model_build_steps(trivet_gpu *gpu, const trivet_program *program,
                                           trivet_gpu_model *model, trivet_error *error);

/* Build only the dense kernels, and describe one step's launch, which points to `step`. */
trivet_status trivet_gpu_model_build_dense(trivet_gpu *gpu, trivet_gpu_model *model,
                                           trivet_error *error);
trivet_gpu_launch trivet_gpu_model_dense_launch(const trivet_gpu *gpu,
                                                const trivet_gpu_model *model,
                                                const trivet_kernel_step *step);

/* Launches the kernels that compute the piece's output from `rows` rows of its input. */
trivet_status trivet_gpu_model_run(const trivet_gpu_piece *piece, size_t rows, trivet_error *error);

#endif
