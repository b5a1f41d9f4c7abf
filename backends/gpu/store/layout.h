/* How a store lies in device memory. Both the host and the kernels compile this file. */
#ifndef TRIVET_BACKENDS_GPU_STORE_LAYOUT_H
#define TRIVET_BACKENDS_GPU_STORE_LAYOUT_H

#ifndef TRIVET_DEVICE
#include <stdint.h>
#endif

/* Where a segment's arrays are in its block, in bytes. They are as in trivet_store, but for the
 * codes: a GPU wants 16 of a row's together, as a chunk. A run of rows, as long as the screen
 * likes, has its first chunks, then its second, and so on. */
typedef struct trivet_segment_layout {
    uint64_t codes, bounds, rows, inverse_norms, centre, ids;
    uint64_t factors;              /* of float16 rows only */
    uint64_t tag_bits, attributes; /* one column after another */
    uint64_t row_items, item_rows, min_scores;
    uint32_t origin;     /* the store's number for row 0 */
    uint32_t first_item; /* the store's number for item 0 */
    uint32_t tiles;
    uint32_t has_items;      /* a roster's arrays are there */
    uint32_t rows_are_input; /* kernels that score get the host's own as their input */
    uint32_t padding;
} trivet_segment_layout;

/* The sections of trivet_tile_bounds, in floats. */
enum {
    TRIVET_BOUNDS_SCALE = 0,
    TRIVET_BOUNDS_RESIDUAL = 64,
    TRIVET_BOUNDS_NORM = 128,
    TRIVET_BOUNDS_ALONG = 192,
    TRIVET_BOUNDS_FLOATS = 320
};

/* Up to four words, to be put in a segment. */
typedef struct trivet_patch_cell {
    uint64_t place; /* their offset, plus one less than their number */
    uint32_t words[4];
} trivet_patch_cell;

typedef struct trivet_patch_parameters {
    uint64_t cells;
} trivet_patch_parameters;

#define TRIVET_CHUNK_CODES 16
/* Screens read so many chunks at a time. They may run on into the next run, where the query is
 * zero. */
#define TRIVET_STRIDE_CHUNKS 4

#endif
