/* Reads a store's vectors back. */
#ifndef TRIVET_OPS_COLLECTION_ROWS_H
#define TRIVET_OPS_COLLECTION_ROWS_H

#include "ops/collection/collection.h"

/* Writes a row as it was given or, in float16, as it was rounded. Needs the defined float mode. */
void trivet_rows_read(const trivet_store *store, size_t row, float *out_vector);

/* The bytes of a vector in the store's type, with no padding. */
static inline size_t trivet_vector_bytes(const trivet_store_shape *shape) {
    return shape->dimension * (shape->storage == TRIVET_FLOAT16 ? sizeof(uint16_t) : sizeof(float));
}

/* As trivet_rows_read, for `count` rows, which stay in the store's type. */
void trivet_rows_copy(const trivet_store *store, size_t first, size_t count, char *out_vectors);

/* Describes such vectors. */
trivet_matrix trivet_stored_matrix(const void *data, trivet_type storage, size_t rows,
                                   size_t columns);

#endif
