/* The GPU layer: the interface that operations use to run on either CUDA or OpenCL.
 *
 * An operation cuts its job into pieces. Each piece has a stream to itself, with page-locked input
 * and output and device scratch. A job uses several streams in turn, so that one piece is staged
 * and copied while another computes.
 *
 * Every kernel takes the same arguments (see TRIVET_KERNEL): the replica's memory, the piece's
 * input, scratch and output, and a struct of its own with the offsets of the arrays inside those.
 */
#ifndef TRIVET_BACKENDS_GPU_GPU_H
#define TRIVET_BACKENDS_GPU_GPU_H

#include "runtime/backend.h"

/* What a GPU backend's `open` returns as its device. */
typedef struct trivet_gpu trivet_gpu;
typedef struct trivet_gpu_module trivet_gpu_module;
typedef struct trivet_gpu_kernel trivet_gpu_kernel;
typedef struct trivet_gpu_stream trivet_gpu_stream;

typedef struct trivet_gpu_limits {
    size_t compute_units;
    size_t group_threads;        /* in one work-group; a kernel's own limit may be lower */
    size_t shared_bytes;         /* that a kernel may declare */
    size_t dynamic_shared_bytes; /* that a launch may ask for; 0 in OpenCL */
    size_t allocation_bytes;     /* in one block */
    bool shares_memory;          /* kernels read host memory as fast as device memory */
    bool has_tensor_cores;       /* kernels are CUDA's, and may be C++ */
    bool has_bfloat16;           /* in its tensor cores */
    bool has_warp_groups;        /* kernels are built with Hopper's own instructions */
} trivet_gpu_limits;

const trivet_gpu_limits *trivet_gpu_limits_of(const trivet_gpu *gpu);
const trivet_services *trivet_gpu_services(const trivet_gpu *gpu);

/* Returns the backend's own kernels for the search screen; see search/screen.h. */
const struct trivet_gpu_screen *trivet_gpu_screen_of(const trivet_gpu *gpu);

/* Compiles the backend's dialect, `defines` (lines of #define) and `texts` (up to a NULL), in that
 * order, unless the kernel cache has the result. `name` is for messages. */
trivet_status trivet_gpu_module_create(trivet_gpu *gpu, const char *name, const char *defines,
                                       const char *const *texts, trivet_gpu_module **out_module,
                                       trivet_error *error);
/* NULL is ignored. */
void trivet_gpu_module_destroy(trivet_gpu_module *module);

/* Finds a kernel, which lives as long as its module. Any thread may launch it. Fails with
 * TRIVET_ERROR_LIMIT if it cannot run work-groups of `threads`; the caller may then try fewer. */
trivet_status trivet_gpu_module_kernel(trivet_gpu_module *module, const char *name, size_t threads,
                                       size_t dynamic_shared_bytes, trivet_gpu_kernel **out_kernel,
                                       trivet_error *error);

typedef trivet_status trivet_team_compiler(trivet_gpu *gpu, void *replica, size_t threads,
                                           trivet_error *error);

/* Calls `compile` for work-groups of `threads`. While the device cannot run that many, it tries
 * again with half as many, down to one team. */
trivet_status trivet_gpu_compile_for_teams(trivet_gpu *gpu, size_t threads,
                                           trivet_team_compiler *compile, void *replica,
                                           trivet_error *error);

/* The replica of an operation that keeps no data on the device. */
enum { TRIVET_GPU_SET_KERNELS = 3 };
typedef struct trivet_gpu_kernel_set {
    /* The caller sets these. Both lists end with NULL. */
    const char *name, *const *texts, *const *kernel_names;
    size_t threads; /* of a work-group, and THREADS in the texts; lowered to suit the device */

    trivet_gpu_module *module;
    trivet_gpu_kernel *kernels[TRIVET_GPU_SET_KERNELS]; /* in the order of their names */
} trivet_gpu_kernel_set;

/* Compiles a copy of `set` into a new replica. */
trivet_status trivet_gpu_create_kernels(trivet_gpu *gpu, trivet_gpu_kernel_set set,
                                        void **out_replica, trivet_error *error);
void trivet_gpu_destroy_kernels(void *device, void *replica);

/* Returns how many more bytes replicas may allocate while leaving `scratch_bytes` free. Memory that
 * other processes use is not counted. */
size_t trivet_gpu_room(trivet_gpu *gpu, size_t scratch_bytes);

/* Allocates device memory for a replica. */
trivet_status trivet_gpu_allocate(trivet_gpu *gpu, size_t bytes, trivet_block **out_block,
                                  trivet_error *error);
/* NULL is ignored. */
void trivet_gpu_release(trivet_gpu *gpu, trivet_block *block);

typedef struct trivet_gpu_span {
    size_t offset;
    const void *host; /* NULL for zeros */
    size_t bytes;
} trivet_gpu_span;

/* Copies spans into a block through page-locked memory, and waits. The spans must be in order of
 * offset. The gaps between them may be overwritten. */
trivet_status trivet_gpu_upload(trivet_gpu *gpu, trivet_block *block, const trivet_gpu_span *spans,
                                size_t count, trivet_error *error);

typedef struct trivet_gpu_plan {
    size_t pieces;
    /* The most that any piece needs. */
    size_t input_bytes, scratch_bytes, output_bytes;
    /* Host memory that the operation keeps from piece to piece, as the piece's `state`. */
    size_t state_bytes;
    /* Kernels access the array once, in order, so it may stay in host memory at any size. Such an
     * input is one call of trivet_gpu_send_rows at offset 0, and is only float-aligned. */
    bool sequential_input, sequential_output;
} trivet_gpu_plan;

enum { TRIVET_GPU_LAYOUT_BYTES = 512 };

typedef struct trivet_gpu_piece {
    trivet_gpu *gpu;
    void *replica;
    const trivet_job *job;
    const void *layout; /* as `plan` left it */
    void *state;
    size_t index;
    void *input;        /* page-locked, for `submit` to fill */
    const void *output; /* page-locked, for `collect` to read */
    trivet_gpu_stream *stream;
} trivet_gpu_piece;

/* A budget this small is the last to be tried, so its plan should omit whatever only adds speed. */
enum { TRIVET_GPU_LAST_BUDGET = 16 << 10 };

typedef struct trivet_gpu_steps {
    /* Cuts the job so that a piece needs about `budget_bytes` of device memory at most. It is
     * called again with less if the device has no room. It may keep TRIVET_GPU_LAYOUT_BYTES in
     * `out_layout`. */
    void (*plan)(const trivet_gpu *gpu, const void *replica, const trivet_job *job,
                 size_t budget_bytes, void *out_layout, trivet_gpu_plan *out_plan);
    /* Fills the input, sends it, launches kernels, and fetches the output, all without waiting. */
    trivet_status (*submit)(const trivet_gpu_piece *piece, trivet_error *error);
    /* Hands a finished piece's output to the caller. Pieces are collected in order. */
    trivet_status (*collect)(const trivet_gpu_piece *piece, trivet_error *error);
    /* Optional. Asked between pieces: true ends the job with those that have been submitted. */
    bool (*stops)(void *replica, const trivet_job *job);
} trivet_gpu_steps;

/* Implements an operation's `start`: takes a stream, plans the job and submits its first piece. */
trivet_status trivet_gpu_start(trivet_gpu *gpu, const trivet_gpu_steps *steps, void *replica,
                               const trivet_job *job, void **out_ticket, trivet_error *error);

/* Starts a job and waits for its end. `context` is passed to the steps as their replica. */
trivet_status trivet_gpu_run_to_end(trivet_gpu *gpu, const trivet_gpu_steps *steps, void *context,
                                    const trivet_job *job, trivet_error *error);

/* Makes bytes of the piece's input readable by its kernels. Small inputs are not copied: kernels
 * read them across the bus, so they should read them once. */
trivet_status trivet_gpu_send(const trivet_gpu_piece *piece, size_t offset, size_t bytes,
                              trivet_error *error);

/* Sends `count` rows to `offset` in the piece's input, as float32 with no gaps. Rows in a pool
 * buffer are sent directly. Others are staged, on several threads if there are many. */
trivet_status trivet_gpu_send_rows(const trivet_gpu_piece *piece, size_t offset,
                                   const trivet_matrix *matrix, size_t first, size_t count,
                                   trivet_error *error);

typedef struct trivet_gpu_launch {
    trivet_gpu_kernel *kernel;
    size_t groups[2];             /* the second at most 65,535; 0 counts as 1 */
    const trivet_block *resident; /* may be NULL */
    const void *parameters;
    size_t parameter_bytes;     /* at most 1,000, which every OpenCL device accepts */
    const trivet_block *target; /* a replica's block, to replace the piece's output; or NULL */
} trivet_gpu_launch;

trivet_status trivet_gpu_run(const trivet_gpu_piece *piece, const trivet_gpu_launch *launch,
                             trivet_error *error);

/* Makes the first `bytes` of the output available to `collect`. Small outputs are written across
 * the bus, so kernels must never read the output. */
trivet_status trivet_gpu_fetch(const trivet_gpu_piece *piece, size_t bytes, trivet_error *error);

/* For `collect`: copies from the piece's output, on several threads if there is much. */
void trivet_gpu_copy_out(const trivet_gpu_piece *piece, void *target, size_t offset, size_t bytes);

/* scratch[c] = scratch[a] * resident[b] transposed, in row-major float32; a, b and c are offsets
 * in bytes, and the strides are in floats. */
typedef struct trivet_gpu_product {
    size_t rows, outputs, inputs;
    size_t a, a_stride, b, b_stride, c, c_stride;
    const trivet_block *resident;
} trivet_gpu_product;

/* Loads the vendor's BLAS, if there is one; call it while creating a replica. */
bool trivet_gpu_load_blas(trivet_gpu *gpu);
trivet_status trivet_gpu_multiply(const trivet_gpu_piece *piece, const trivet_gpu_product *product,
                                  trivet_error *error);

#endif
