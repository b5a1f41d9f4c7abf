/* The part of a GPU search that each backend brings: its screen's kernels and how to launch them.
 *
 * Its texts come after search_common.cl. They define its kernels and code_word_at, which says where
 * the screen wants each word of each query's codes. */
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
    size_t run_rows;    /* see trivet_segment_layout; it divides a tile */
    size_t code_chunks; /* of a query: at least one stride, and at most one more than a row needs */
    trivet_screen_kernel kernels[TRIVET_SCREEN_KERNELS];
    size_t select_threads; /* for a query, where there are too few to fill the device */
    char defines[256];     /* for its own text, whatever the dimension */
} trivet_screen_shape;

typedef struct trivet_gpu_screen {
    const char *texts[3]; /* empty where it needs fewer */
    /* `threads` is the size of the other search kernels' work-groups. */
    void (*shape)(const trivet_gpu_limits *limits, size_t chunks, size_t threads,
                  trivet_screen_shape *out_shape);
    /* Returns the kernel to run, and sets its groups and the parameters' padded_count and
     * what is there for its own use. */
    size_t (*arrange)(const trivet_gpu_limits *limits, const trivet_screen_shape *shape,
                      trivet_search_parameters *parameters, size_t out_groups[2]);
} trivet_gpu_screen;

extern const trivet_gpu_screen trivet_cuda_screen, trivet_opencl_screen;

#endif
