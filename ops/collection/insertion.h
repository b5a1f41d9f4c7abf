/* Adds items to a collection, all or none. They are written past its counts, where no reader looks,
 * and the counts move only at the end. The caller is writing, in the defined float mode. */
#ifndef TRIVET_OPS_COLLECTION_INSERTION_H
#define TRIVET_OPS_COLLECTION_INSERTION_H

#include "ops/collection/quantiser.h"

typedef struct trivet_insertion {
    trivet_collection *collection;
    trivet_quantiser quantiser;
    size_t next_row, next_item;
} trivet_insertion;

/* Makes room. After a failure there is nothing to end. */
trivet_status trivet_insertion_begin(trivet_insertion *insertion, trivet_collection *collection,
                                     size_t rows, size_t items, trivet_error *error);

/* Adds the next item. */
trivet_status trivet_insertion_add_item(trivet_insertion *insertion, trivet_id id,
                                        trivet_names tags, size_t rows, trivet_error *error);

/* Writes rows from the next item's first on. Messages call one a `noun`. */
trivet_status trivet_insertion_write_rows(trivet_insertion *insertion, const trivet_matrix *vectors,
                                          const char *noun, trivet_error *error);

/* Makes the items searchable or, without `keep`, leaves the collection as it was. */
void trivet_insertion_end(trivet_insertion *insertion, bool keep);

#endif
