#include "runtime/jobs/store.h"

#include "runtime/base/support.h"

_Static_assert(sizeof(trivet_tile_bounds) == (size_t)20 * TRIVET_TILE_ROWS, "as in the table");

void trivet_store_shape_lay_out(trivet_store_shape *shape) {
    shape->stride = trivet_round_up(shape->dimension, 4);
    for (trivet_store_array array = 0; array < TRIVET_ARRAY_COUNT; array++) {
        const struct trivet_array_form form = trivet_array_forms[array];
        const size_t columns = trivet_column_count(shape, array);
        if (!columns || (form.traits & TRIVET_OF_ROSTERS && !shape->grouped)) continue;
        const bool is_vectors = array == TRIVET_ARRAY_VECTORS;
        size_t bytes = form.bytes * (form.traits & TRIVET_BY_ELEMENT ? shape->stride : 1);
        if (is_vectors && shape->storage == TRIVET_FLOAT32) bytes *= 2;
        shape->entry_bytes[array] = (uint32_t)bytes;
        shape->offsets[array] = (uint32_t)shape->page_bytes[form.page];
        shape->page_bytes[form.page] +=
            is_vectors ? TRIVET_PAGE_VECTORS * bytes + TRIVET_STEP_ELEMENTS * sizeof(float)
                       : columns * TRIVET_TILE_ROWS * bytes;
    }
    shape->row_bytes = shape->entry_bytes[TRIVET_ARRAY_VECTORS];
}
