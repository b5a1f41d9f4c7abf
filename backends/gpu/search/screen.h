/* The interface to a backend's screen: its kernels, and how to launch them.
 *
 * A screen's texts are compiled after common.cl. They define the kernels and code_word_at, which
 * gives the position at which the screen expects each word of each query's codes. */
#ifndef TRIVET_BACKENDS_GPU_SEARCH_SCREEN_H
#define TRIVET_BACKENDS_GPU_SEARCH_SCREEN_H

#include "backends/gpu/gpu.h"
#include "backends/gpu/search/parameters.h"

enum { TRIVET_SCREEN_KERNELS = 3 };

/* Scratch has room for queries up to a multiple of this. */
enum { TRIVET_SCREEN_QUERY_UNIT = 64 };

typedef struct trivet_screen_kernel {
    const char *name; /* NULL for none */
    size_t threads, shared_bytes;
} trivet_screen_kernel;

/* A screen, sized for one device and dimension. */
typedef struct trivet_screen_shape {
    size_t run_rows; /* see trivet_segment_layout; it divides a tile */
    /* per query: a row's chunks, padded as the screen needs; at least a stride */
    size_t code_chunks;
    trivet_screen_kernel kernels[TRIVET_SCREEN_KERNELS];
    size_t select_threads; /* per query, if queries are too few to fill the device */
    char defines[256];     /* for the screen's texts; independent of the dimension */
} trivet_screen_shape;

typedef struct trivet_gpu_screen {
    const char *texts[3]; /* unused ones are empty strings */
    /* `threads` is the size of the other search kernels' work-groups. */
    void (*shape)(const trivet_gpu_limits *limits, size_t chunks, size_t threads,
                  trivet_screen_shape *out_shape);
    /* Returns the index of the kernel to run. Sets its work-group counts, padded_count, and the
     * parameters that are for a screen's own use. */
    size_t (*arrange)(const trivet_gpu_limits *limits, const trivet_screen_shape *shape,
                      trivet_search_parameters *parameters, size_t out_groups[2]);
} trivet_gpu_screen;

extern const trivet_gpu_screen trivet_cuda_screen, trivet_opencl_screen;

#endif
