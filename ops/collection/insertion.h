/* Adds items to a collection, all or none. Items are written past its counts, where no reader
 * looks, and the counts change last. The caller holds the write lock, in the defined float mode. */
#ifndef TRIVET_OPS_COLLECTION_INSERTION_H
#define TRIVET_OPS_COLLECTION_INSERTION_H

#include "ops/collection/quantiser.h"

typedef struct trivet_insertion {
    trivet_collection *collection;
    trivet_quantiser quantiser;
    size_t next_row, next_item;
} trivet_insertion;

/* Reserves room for the rows and items. After a failure, do not call trivet_insertion_end. */
trivet_status trivet_insertion_begin(trivet_insertion *insertion, trivet_collection *collection,
                                     size_t rows, size_t items, trivet_error *error);

trivet_status trivet_insertion_add_item(trivet_insertion *insertion, trivet_id id,
                                        trivet_names tags, size_t rows, trivet_error *error);

/* Writes vectors, starting at the next item's first row. `noun` names a vector in messages. */
trivet_status trivet_insertion_write_rows(trivet_insertion *insertion, const trivet_matrix *vectors,
                                          const char *noun, trivet_error *error);

/* Makes the items searchable or, without `keep`, leaves the collection as it was. */
void trivet_insertion_end(trivet_insertion *insertion, bool keep);

#endif
