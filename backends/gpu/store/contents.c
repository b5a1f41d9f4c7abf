#include "backends/gpu/store/contents.h"

#include "runtime/jobs/host.h"

size_t trivet_segment_arrays(const trivet_store_shape *shape, bool has_vectors,
                             const trivet_segment_layout *layout,
                             trivet_device_array out_arrays[TRIVET_MOST_DEVICE_ARRAYS]) {
    const size_t rows = (size_t)layout->tiles * TRIVET_TILE_ROWS;
    size_t count = 0;
    for (trivet_store_array array = 0; array < TRIVET_ARRAY_COUNT; array++) {
        const uint64_t *offset =
            trivet_offset_of((trivet_segment_layout *)layout, shape, has_vectors, array);
        const size_t bytes = shape->entry_bytes[array];
        for (size_t column = 0; offset && column < trivet_column_count(shape, array); column++)
            out_arrays[count++] =
                (trivet_device_array){array, column, bytes, *offset + column * rows * bytes};
    }
    return count;
}

uint64_t *trivet_offset_of(trivet_segment_layout *layout, const trivet_store_shape *shape,
                           bool has_vectors, trivet_store_array array) {
    if (!shape->entry_bytes[array] && array != TRIVET_ARRAY_VECTORS) return NULL;
    switch (array) {
    case TRIVET_ARRAY_VECTORS:
        return has_vectors ? &layout->rows : NULL;
    case TRIVET_ARRAY_INVERSE_NORMS:
        return &layout->inverse_norms;
    case TRIVET_ARRAY_FACTORS:
        return shape->storage == TRIVET_FLOAT16 ? &layout->factors : NULL;
    case TRIVET_ARRAY_POSITIONS:
        return &layout->ids;
    case TRIVET_ARRAY_SLOTTED_TAGS:
        return &layout->slotted_tags;
    case TRIVET_ARRAY_FIRST_ROWS:
        return &layout->first_rows;
    case TRIVET_ARRAY_END_ROWS:
        return &layout->end_rows;
    case TRIVET_ARRAY_MIN_SCORES:
        return &layout->min_scores;
    case TRIVET_ARRAY_EXACT_ATTRIBUTES:
        return &layout->attributes;
    default:
        return NULL;
    }
}

const trivet_tile_bounds *trivet_codes_for(const trivet_gpu *gpu, const trivet_gpu_store *replica,
                                           const trivet_store *store, size_t tile, uint64_t rows,
                                           char *scratch) {
    const trivet_tile *own = trivet_store_tile(store, tile);
    if (own->centre == replica->centre) return trivet_tile_bounds_of(own);
    const trivet_services *services = trivet_gpu_services(gpu);
    const trivet_host_arithmetic *host = services->host->arithmetic(services);
    float *vector =
        (void *)(scratch + trivet_round_up(store->shape->page_bytes[TRIVET_PAGE_OF_CODES], 64));
    for (; rows; rows &= rows - 1)
        host->quantise(store, tile * TRIVET_TILE_ROWS + (size_t)__builtin_ctzll(rows),
                       replica->centre, vector, (void *)scratch);
    return (const void *)scratch;
}
