/* The parts that snapshots of tables and rosters share: ids, names, vectors, tags and attributes.
 */
#ifndef TRIVET_OPS_COLLECTION_SAVING_SNAPSHOT_H
#define TRIVET_OPS_COLLECTION_SAVING_SNAPSHOT_H

#include "ops/collection/collection.h"
#include "ops/collection/saving/feed.h"
#include "ops/collection/saving/saved_ids.h"
#include "ops/collection/saving/saved_tags.h"

/* Adds those parts but the vectors. */
void trivet_collection_add_parts(const trivet_collection *collection,
                                 const trivet_store_version *version, trivet_part_writer *writer);

/* Reads an item's vectors for saving. */
typedef struct trivet_vector_reader {
    size_t (*count)(const trivet_store *store, size_t item);
    /* Writes them from the `first` on, in the store's type. */
    void (*copy)(const trivet_store *store, size_t item, size_t first, size_t count,
                 char *out_vectors);
} trivet_vector_reader;

/* Adds the part "vectors", of `count` rows, which is streamed from the version. */
void trivet_add_vectors_part(const trivet_store_version *version, size_t count,
                             const trivet_vector_reader *reader, trivet_part_writer *writer);

/* The same parts, in the form that an insert takes. They point into the snapshot. */
typedef struct trivet_saved_items {
    size_t count;
    const uint64_t *positions; /* also the ids, unless there are given ones */
    trivet_saved_ids given;
    trivet_names names;         /* none, or one for each item */
    trivet_vector_feed vectors; /* of the type that they were stored in */
    trivet_saved_tags tags;
} trivet_saved_items;

/* Call trivet_saved_items_free on the result, even after a failure. */
trivet_saved_items trivet_saved_items_get(trivet_part_reader *reader);
void trivet_saved_items_free(trivet_saved_items *items);

/* Gives the names of the saved attributes, followed by those of `wanted` that are not among them.
 * One too many are kept, for the limit to refuse. */
trivet_names trivet_join_attributes(trivet_names saved, trivet_names wanted,
                                    const char *out_names[TRIVET_MAX_ATTRIBUTES + 1]);

/* Ends a restore, once the items are in and all the owner's parts are read. No other thread has the
 * collection yet. `texts_only` is as in a table's options. */
void trivet_collection_end_restore(trivet_collection *collection, const trivet_saved_items *items,
                                   bool texts_only, trivet_part_reader *reader);

#endif
