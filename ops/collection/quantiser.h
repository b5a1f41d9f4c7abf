/* Turns a caller's vectors into stored rows, and stored rows into the screen's codes. The caller is
 * in the defined float mode. */
#ifndef TRIVET_OPS_COLLECTION_QUANTISER_H
#define TRIVET_OPS_COLLECTION_QUANTISER_H

#include "ops/collection/collection.h"

typedef struct trivet_quantiser {
    trivet_collection *collection;
    trivet_block *scratch; /* a padded vector for each slot, and enough to find a centre */
    size_t slots;
} trivet_quantiser;

/* Vectors in a store's format: either the store's own arrays, or a staging copy. */
typedef struct trivet_scaled_rows {
    char *rows;
    float *inverse_norms, *factors;
} trivet_scaled_rows;

static inline trivet_scaled_rows trivet_stored_rows(const trivet_store *store) {
    return (trivet_scaled_rows){store->rows, store->inverse_norms, store->factors};
}

/* Needs no lock. Close it after a failure too. */
trivet_status trivet_quantiser_open(trivet_quantiser *quantiser, trivet_collection *collection,
                                    trivet_error *error);
void trivet_quantiser_close(trivet_quantiser *quantiser);

/* Fills `into` from `first_row` on. Refuses a vector that is not finite or is too large. `noun`
 * names a vector in messages. */
trivet_status trivet_quantiser_read(const trivet_quantiser *quantiser, const trivet_matrix *vectors,
                                    const char *noun, trivet_scaled_rows into, size_t first_row,
                                    trivet_error *error);

/* For the functions below, the caller holds the write lock. */

void trivet_quantiser_quantise(const trivet_quantiser *quantiser, size_t first_row, size_t end_row);

/* Call this after a write that added, changed or removed `changed_rows` rows. If the centre no
 * longer suits the rows, it finds a new one, quantises every row again and returns true. */
bool trivet_quantiser_recentre(const trivet_quantiser *quantiser, size_t changed_rows);

#endif
