/* How a store lies in device memory. Both the host and the kernels compile this file. */
#ifndef TRIVET_BACKENDS_GPU_STORE_LAYOUT_H
#define TRIVET_BACKENDS_GPU_STORE_LAYOUT_H

#ifndef TRIVET_DEVICE
#include <stdint.h>
#endif

/* The byte offsets of a segment's arrays in its block. The arrays are as in trivet_store, except
 * the codes, which lie as [run of rows][chunk][row][16 codes] so that one 16-byte load reads one
 * row. The screen chooses the number of rows in a run. */
typedef struct trivet_segment_layout {
    uint64_t codes, bounds, rows, inverse_norms, centre, ids, slotted_tags;
    uint64_t factors;    /* of float16 rows only */
    uint64_t attributes; /* one column of float64 after another */
    uint64_t first_rows, end_rows, min_scores;
    uint32_t origin; /* the store's number for row 0 */
    uint32_t tiles;
    uint32_t has_items; /* the roster's arrays are present */
    uint32_t padding;
} trivet_segment_layout;

/* The offsets of the arrays in trivet_tile_bounds, in floats. */
enum {
    TRIVET_BOUNDS_SCALE = 0,
    TRIVET_BOUNDS_RESIDUAL = 64,
    TRIVET_BOUNDS_NORM = 128,
    TRIVET_BOUNDS_ALONG = 192,
    TRIVET_BOUNDS_FLOATS = 320
};

/* Up to four words to write into a segment. */
typedef struct trivet_patch_cell {
    uint64_t place; /* the byte offset, with (number of words - 1) in its low two bits */
    uint32_t words[4];
} trivet_patch_cell;

typedef struct trivet_patch_parameters {
    uint64_t cells;
} trivet_patch_parameters;

#define TRIVET_CHUNK_CODES 16
/* Screens read this many chunks at a time. They may read into the next run of rows, which is
 * harmless because the query's codes are zero there. */
#define TRIVET_STRIDE_CHUNKS 4

#endif
