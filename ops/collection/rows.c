#include "ops/collection/rows.h"

#include "runtime/base/matrix.h"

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
    if (store->shape->storage == TRIVET_FLOAT16) {
        const trivet_matrix halves = trivet_stored_matrix(
            trivet_store_row(store, row), store->shape->storage, 1, store->shape->dimension);
        trivet_matrix_read(&halves, 0, 1, store->shape->dimension, out_vector);
        return;
    }
    /* The factor is a power of two, so this is exact, and inserting gives the same stored row. */
    const float inverse = 1 / TRIVET_STORED(float, store, FACTORS, row);
    const float *stored = trivet_store_row(store, row);
    for (size_t at = 0; at < store->shape->dimension; at++) out_vector[at] = stored[at] * inverse;
}

void trivet_rows_copy(const trivet_store *store, size_t first, size_t count, char *out_vectors) {
    const size_t bytes = trivet_vector_bytes(store->shape);
    for (size_t row = first; row < first + count; row++, out_vectors += bytes) {
        if (store->shape->storage == TRIVET_FLOAT16)
            memcpy(out_vectors, trivet_store_row(store, row), bytes);
        else
            trivet_rows_read(store, row, (float *)(void *)out_vectors);
    }
}
