#include "ops/collection/rows.h"

#include "ops/collection/tags.h"
#include "runtime/base/matrix.h"
#include "runtime/base/support.h"

#include <string.h>

enum { WORD_CODES = 4 };

/* A row's first word of codes. Its words are TRIVET_TILE_ROWS words apart. */
static int8_t *codes_of(const trivet_store *store, size_t row) {
    const size_t in_tile = row % TRIVET_TILE_ROWS;
    return store->codes + (row - in_tile) * store->stride + in_tile * WORD_CODES;
}

static void copy_bounds(const trivet_tile_bounds *from, size_t from_at, trivet_tile_bounds *to,
                        size_t to_at) {
    to->scale[to_at] = from->scale[from_at];
    to->residual[to_at] = from->residual[from_at];
    to->norm[to_at] = from->norm[from_at];
    to->along[to_at] = from->along[from_at];
    to->code_sum[to_at] = from->code_sum[from_at];
}

trivet_matrix trivet_stored_matrix(const void *data, trivet_type storage, size_t rows,
                                   size_t columns) {
    trivet_matrix vectors = trivet_matrix_of(data, rows, columns);
    if (storage == TRIVET_FLOAT16) {
        vectors.type = TRIVET_FLOAT16;
        vectors.row_stride /= 2;
        vectors.column_stride /= 2;
    }
    return vectors;
}

void trivet_rows_read(const trivet_store *store, size_t row, float *out_vector) {
    if (store->storage == TRIVET_FLOAT16) {
        const trivet_matrix halves =
            trivet_stored_matrix(trivet_store_row(store, row), store->storage, 1, store->dimension);
        trivet_matrix_read(&halves, 0, 1, store->dimension, out_vector);
        return;
    }
    /* The factor is a power of two, so this is exact, and inserting gives the same stored row. */
    const float inverse = 1 / store->factors[row];
    const float *stored = trivet_store_row(store, row);
    for (size_t at = 0; at < store->dimension; at++) out_vector[at] = stored[at] * inverse;
}

void trivet_rows_copy(const trivet_store *store, size_t first, size_t count, char *out_vectors) {
    const size_t bytes = trivet_vector_bytes(store);
    for (size_t row = first; row < first + count; row++, out_vectors += bytes) {
        if (store->storage == TRIVET_FLOAT16)
            memcpy(out_vectors, trivet_store_row(store, row), bytes);
        else
            trivet_rows_read(store, row, (float *)(void *)out_vectors);
    }
}

static void clear_attributes(trivet_store *store, size_t first, size_t end) {
    for (size_t at = 0; at < store->attribute_count; at++) {
        memset(store->attributes[at] + first, 0, (end - first) * sizeof(float));
        memset(store->exact_attributes[at] + first, 0, (end - first) * sizeof(double));
    }
}

void trivet_rows_clear(trivet_collection *collection, size_t first, size_t end) {
    static const trivet_tile_bounds none;
    trivet_store *store = &collection->store;
    const size_t bytes = (end - first) * sizeof(float);
    memset(trivet_store_row(store, first), 0, (end - first) * store->row_bytes);
    memset(store->factors + first, 0, bytes);
    memset(store->inverse_norms + first, 0, bytes);
    clear_attributes(store, first, end);
    for (size_t row = first; row < end; row++) {
        for (size_t at = 0; at < store->stride; at += WORD_CODES)
            memset(codes_of(store, row) + at * TRIVET_TILE_ROWS, 0, WORD_CODES);
        copy_bounds(&none, 0, &store->bounds[row / TRIVET_TILE_ROWS], row % TRIVET_TILE_ROWS);
    }
    trivet_tags_clear(collection, first, end);
    trivet_stamp_rows(&store->stamps, first, end);
}

void trivet_rows_move(trivet_collection *collection, size_t from, size_t to) {
    trivet_store *store = &collection->store;
    memcpy(trivet_store_row(store, to), trivet_store_row(store, from), store->row_bytes);
    store->inverse_norms[to] = store->inverse_norms[from];
    store->factors[to] = store->factors[from];
    trivet_store_copy_attributes(store, from, to);
    for (size_t at = 0; at < store->stride; at += WORD_CODES)
        memcpy(codes_of(store, to) + at * TRIVET_TILE_ROWS,
               codes_of(store, from) + at * TRIVET_TILE_ROWS, WORD_CODES);
    copy_bounds(&store->bounds[from / TRIVET_TILE_ROWS], from % TRIVET_TILE_ROWS,
                &store->bounds[to / TRIVET_TILE_ROWS], to % TRIVET_TILE_ROWS);
    trivet_tags_copy(collection, from, to, to + 1);
    trivet_stamp_rows(&store->stamps, to, to + 1);
    trivet_rows_clear(collection, from, from + 1);
}

void trivet_rows_pad(trivet_collection *collection, size_t end_row, size_t end_item) {
    trivet_store *store = &collection->store;
    const size_t rows = trivet_round_up(end_row, TRIVET_TILE_ROWS) - end_row;
    memset(trivet_store_row(store, end_row), 0,
           rows * store->row_bytes + TRIVET_STEP_ELEMENTS * sizeof(float));
    memset(store->factors + end_row, 0, rows * sizeof(float));
    memset(store->inverse_norms + end_row, 0, rows * sizeof(float));
    memset(store->positions + end_item, 0,
           (trivet_round_up(end_item, TRIVET_TILE_ROWS) - end_item) * sizeof(trivet_id));
    if (collection->grouped) memset(store->row_items + end_row, 0, rows * sizeof(uint32_t));
    if (trivet_tiles_of(end_row) <= trivet_tiles_of(store->row_count)) return;
    const size_t tile = trivet_tiles_of(end_row) - 1;
    const size_t row = tile * TRIVET_TILE_ROWS;
    memset(store->codes + row * store->stride, 0, TRIVET_TILE_ROWS * store->stride);
    memset(&store->bounds[tile], 0, sizeof *store->bounds);
    clear_attributes(store, row, row + TRIVET_TILE_ROWS);
}
