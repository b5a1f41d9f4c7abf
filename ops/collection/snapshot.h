/* The parts that snapshots of tables and rosters share: ids, names, vectors and tags. */
#ifndef TRIVET_OPS_COLLECTION_SNAPSHOT_H
#define TRIVET_OPS_COLLECTION_SNAPSHOT_H

#include "ops/collection/collection.h"
#include "ops/collection/saved_ids.h"

/* Adds those parts but the vectors, without vacant items. The caller holds the read lock. */
void trivet_collection_add_parts(const trivet_collection *collection, trivet_part_writer *writer);

/* Adds the part for `count` vectors in the store's type, and returns it for the caller to fill, or
 * NULL after a failure. */
char *trivet_add_vectors_part(const trivet_store *store, size_t count, trivet_part_writer *writer);

/* The same parts, in the form that an insert takes. They point into the snapshot. */
typedef struct trivet_saved_items {
    size_t count;
    const uint64_t *positions; /* also the ids, unless there are given ones */
    trivet_saved_ids given;
    trivet_names names;    /* none, or one for each item */
    trivet_matrix vectors; /* of the type that they were stored in */
    trivet_names *tags;    /* for each item */
    const char **tag_lists;
} trivet_saved_items;

/* Call trivet_saved_items_free on the result, even after a failure. */
trivet_saved_items trivet_saved_items_get(trivet_part_reader *reader);
void trivet_saved_items_free(trivet_saved_items *items);

/* Ends a restore, once the items are in and all the owner's parts are read. No other thread has the
 * collection yet. `texts_only` is as in a table's options. */
void trivet_collection_end_restore(trivet_collection *collection, const trivet_saved_items *items,
                                   bool texts_only, trivet_part_reader *reader);

#endif
