/* Turns a caller's vectors into stored rows, and stored rows into the screen's codes. */
#ifndef TRIVET_OPS_COLLECTION_WRITE_VECTORS_H
#define TRIVET_OPS_COLLECTION_WRITE_VECTORS_H

#include "ops/collection/write/write.h"

typedef struct trivet_new_vectors {
    trivet_matrix matrix;
    /* The row for each, of which the last wins if they repeat; it is overwritten. If NULL, they go
     * to the rows from `first_row`. */
    uint32_t *rows;
    size_t first_row;
    const char *noun;   /* for messages, which count the vectors ... */
    size_t first_index; /* ... from this */
    size_t *zero_count; /* if not NULL, is raised by those that are zero under the cosine */
} trivet_new_vectors;

/* Refuses a vector that is not finite or is too large. With `rows`, call it once in a write. */
trivet_status trivet_write_vectors(trivet_write *write, const trivet_new_vectors *vectors,
                                   trivet_error *error);

/* Has a tile quantised again, with the store's centre. */
void trivet_write_recentre_tile(trivet_write *write, size_t tile);

/* Does all that is left of a round and can fail. */
trivet_status trivet_write_settle(trivet_write *write, trivet_error *error);

/* Writes the codes of the round's rows, which the journal cannot take back, and starts the next
 * round. It stops early if the call is cancelled, which leaves the version unfit for use. */
void trivet_write_quantise(trivet_write *write);

#endif
