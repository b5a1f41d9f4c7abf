/* An encoder's replica on a GPU. Its kernels are compiled for the network's padded widths. */
#ifndef TRIVET_BACKENDS_GPU_ENCODER_ENCODER_H
#define TRIVET_BACKENDS_GPU_ENCODER_ENCODER_H

#include "backends/gpu/encoder/parameters.h"
#include "backends/gpu/gpu.h"
#include "runtime/jobs/network.h"

/* A dense kernel, and the tokens x outputs that one work-group does. */
typedef struct trivet_dense_kernel {
    trivet_gpu_kernel *kernel;
    size_t tokens, outputs;
    /* How many work-groups the device runs at once, if each can take several tiles of tokens. */
    size_t groups_at_once;
} trivet_dense_kernel;

typedef struct trivet_gpu_encoder {
    const trivet_network *network; /* only while its kernels are compiled */
    size_t planes;                 /* of codes */

    trivet_gpu_module *module;
    size_t teams;        /* of a work-group that takes a token to a team */
    size_t squads;       /* of one of attention.cl */
    size_t attend_tiles; /* of one of attention.cu, or 0 if that is not used */
    trivet_gpu_kernel *embed, *norm, *attend, *pool;
    /* Each is NULL if the step before it rounds its own results. */
    trivet_gpu_kernel *round_heads, *round_inner;
    trivet_dense_kernel dense, project, expand;
    trivet_dense_kernel dense_norm; /* optional */
    /* For few tokens. OpenCL has the first, and CUDA the second if shared memory allows. */
    trivet_dense_kernel dense_few;
    trivet_gpu_kernel *layers;

    trivet_block *weights;
    trivet_layers_parameters parameters; /* those that describe the network */
} trivet_gpu_encoder;

static inline const trivet_dense *trivet_dense_at(const trivet_layer *layer, size_t step) {
    return (const trivet_dense *[]){&layer->project, &layer->merge, &layer->expand,
                                    &layer->contract}[step];
}

/* After a failure the module may remain, for the caller to destroy. */
trivet_status trivet_gpu_encoder_compile(trivet_gpu *gpu, const trivet_network *network,
                                         trivet_gpu_encoder *encoder, trivet_error *error);

/* Allocates `weights`, fills them, and sets `parameters`. */
trivet_status trivet_gpu_encoder_upload(trivet_gpu *gpu, const trivet_network *network,
                                        trivet_gpu_encoder *encoder, trivet_error *error);

/* Sets the offsets of scratch for a piece of so many tokens and tables. Returns its size. */
size_t trivet_gpu_encoder_place(const trivet_gpu_encoder *encoder, const trivet_network *network,
                                trivet_encoder_parameters *parameters);

/* Launches the kernels that compute the piece's output from its input. */
trivet_status trivet_gpu_encoder_run(const trivet_gpu_piece *piece,
                                     const trivet_encoder_parameters *parameters,
                                     trivet_error *error);

#endif
