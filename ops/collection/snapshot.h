/* The parts that snapshots of tables and rosters share: ids, vectors and tags. */
#ifndef TRIVET_OPS_COLLECTION_SNAPSHOT_H
#define TRIVET_OPS_COLLECTION_SNAPSHOT_H

#include "ops/collection/collection.h"
#include "ops/snapshot/parts.h"

/* Adds those parts, without vacant items or the rows whose bits are set in `skipped`, which may be
 * NULL. The caller holds the read lock. */
void trivet_collection_add_parts(const trivet_collection *collection, const uint64_t *skipped,
                                 trivet_part_writer *writer);

/* The same parts, in the form that an insert takes. They point into the snapshot. */
typedef struct trivet_saved_items {
    size_t count;
    const trivet_id *ids;
    trivet_matrix vectors; /* of the type that they were stored in */
    trivet_names *tags;    /* for each item */
    const char **tag_lists;
} trivet_saved_items;

/* Call trivet_saved_items_free on the result, even after a failure. */
trivet_saved_items trivet_saved_items_get(trivet_part_reader *reader);
void trivet_saved_items_free(trivet_saved_items *items);

#endif
