/* Putting a version's rows on a device, whole or by patches. The caller has the replica to itself.
 */
#ifndef TRIVET_BACKENDS_GPU_STORE_CONTENTS_H
#define TRIVET_BACKENDS_GPU_STORE_CONTENTS_H

#include "backends/gpu/store/store.h"

/* One of the store's arrays that a segment has as it is. Codes and their bounds are not such. */
typedef struct trivet_device_array {
    trivet_store_array array;
    size_t column;
    size_t entry_bytes;
    uint64_t offset;
} trivet_device_array;

enum { TRIVET_MOST_DEVICE_ARRAYS = TRIVET_ARRAY_COUNT + TRIVET_MAX_ATTRIBUTES };

/* The layout's field for an array, or NULL if a segment lacks it. */
uint64_t *trivet_offset_of(trivet_segment_layout *layout, const trivet_store_shape *shape,
                           bool has_vectors, trivet_store_array array);

/* Lists a segment's arrays, with the attributes last. */
size_t trivet_segment_arrays(const trivet_store_shape *shape, bool has_vectors,
                             const trivet_segment_layout *layout,
                             trivet_device_array out_arrays[TRIVET_MOST_DEVICE_ARRAYS]);

/* Replaces all the segments. After a failure the replica has no centre, and so no room. */
trivet_status trivet_gpu_store_upload(trivet_gpu *gpu, trivet_gpu_store *replica,
                                      const trivet_store *store, trivet_interval rows,
                                      trivet_error *error);
void trivet_gpu_store_drop(trivet_gpu *gpu, trivet_gpu_store *replica);

/* Sends what differs, and waits for it. The segments must have room for the store. `job` is for the
 * statistics. After a failure, a later patch sends all of that again. */
trivet_status trivet_gpu_store_patch(trivet_gpu *gpu, trivet_gpu_store *replica,
                                     const trivet_store *store, const trivet_job *job,
                                     bool sends_attributes, trivet_error *error);

/* Counts the tiles that hold rows. The first tile counts even if none of its rows belongs to the
 * segment yet, since the segment screens that whole tile. */
static inline size_t trivet_segment_used_tiles(const trivet_segment *segment,
                                               const trivet_store *store) {
    const size_t end_row = trivet_min(segment->end_row, store->row_count);
    return end_row > segment->layout.origin ? trivet_tiles_of(end_row - segment->layout.origin) : 0;
}

/* Scratch for trivet_codes_for: a page of codes, and a padded vector. */
static inline size_t trivet_recoding_bytes(const trivet_store_shape *shape) {
    return trivet_round_up(shape->page_bytes[TRIVET_PAGE_OF_CODES], 64) +
           trivet_round_up(shape->dimension, TRIVET_STEP_ELEMENTS) * sizeof(float);
}

/* Gives a tile's bounds and codes for the replica's centre. The host changes its centre a tile at a
 * time, so where it has another, this quantises the chosen `rows` into `scratch`. */
const trivet_tile_bounds *trivet_codes_for(const trivet_gpu *gpu, const trivet_gpu_store *replica,
                                           const trivet_store *store, size_t tile, uint64_t rows,
                                           char *scratch);

/* Gathers 16 of a row's codes from the host's layout. */
static inline void trivet_read_chunk(const trivet_tile_bounds *tile, size_t stride, size_t row,
                                     size_t chunk, uint32_t out_words[4]) {
    const uint32_t *from =
        (const uint32_t *)(const void *)trivet_codes_after(tile) + row % TRIVET_TILE_ROWS;
    for (size_t at = 0, word = 4 * chunk; at < 4; at++, word++)
        out_words[at] = word < stride / 4 ? from[word * TRIVET_TILE_ROWS] : 0;
}

#endif
