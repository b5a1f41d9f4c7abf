/* Adds items to a collection, all or none. Items are written past its counts, where no reader
 * looks, and the counts change last. The caller holds the write lock, in the defined float mode. */
#ifndef TRIVET_OPS_COLLECTION_INSERTION_H
#define TRIVET_OPS_COLLECTION_INSERTION_H

#include "ops/collection/lookup.h"
#include "ops/collection/quantiser.h"

typedef struct trivet_insertion {
    trivet_collection *collection;
    trivet_quantiser quantiser;
    size_t next_row, next_item;
    trivet_id_numbering numbering; /* as the insertion began */
} trivet_insertion;

/* An item's id and name, as a caller gives them. */
typedef struct trivet_new_identity {
    trivet_id plain;
    const trivet_given_id *given; /* or NULL; with TRIVET_ID_NONE, the id is the position */
    uint64_t position;            /* with `given`; TRIVET_NO_ID for the next */
    const char *name;             /* or NULL */
} trivet_new_identity;

/* Reserves room for the rows and items. After a failure, do not call trivet_insertion_end. */
trivet_status trivet_insertion_begin(trivet_insertion *insertion, trivet_collection *collection,
                                     size_t rows, size_t items, trivet_error *error);

/* Adds an item to the store alone, and refuses a position that is in use. */
trivet_status trivet_insertion_add_item(trivet_insertion *insertion, uint64_t position,
                                        trivet_names tags, size_t rows, trivet_error *error);

/* Adds any item, and refuses an id that is in use. */
trivet_status trivet_insertion_add(trivet_insertion *insertion, const trivet_new_identity *identity,
                                   trivet_names tags, size_t rows, trivet_error *error);

/* Writes vectors, starting at the next item's first row. `noun` names a vector in messages. */
trivet_status trivet_insertion_write_rows(trivet_insertion *insertion, const trivet_matrix *vectors,
                                          const char *noun, trivet_error *error);

/* Makes the items searchable or, without `keep`, leaves the collection as it was. */
void trivet_insertion_end(trivet_insertion *insertion, bool keep);

/* The same, for items with no vectors yet. A revision must give them some before the lock ends. */
void trivet_insertion_end_blank(trivet_insertion *insertion, bool keep);

#endif
