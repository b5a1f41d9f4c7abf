/* What a table and a roster share: the store, its memory, and its indexes of ids and tags. */
#ifndef TRIVET_OPS_COLLECTION_COLLECTION_H
#define TRIVET_OPS_COLLECTION_COLLECTION_H

#include "ops/collection/names.h"
#include "ops/collection/origin.h"
#include "ops/ids/identities.h"
#include "runtime/dispatch/dispatch.h"
#include "runtime/jobs/host.h"

#include <trivet/snapshot.h>

typedef struct trivet_collection {
    trivet_store store;
    const trivet_services *services;
    const trivet_host_arithmetic *host;
    trivet_resident *resident; /* its lock guards everything here, and the owner's state */
    bool grouped;              /* an item may have many rows */

    size_t row_room, item_room;
    size_t least_room; /* the rows that the caller expects; shrinking keeps room for them */
    size_t vacant_rows, vacant_items;
    size_t centred_rows;   /* the row count when the centre was computed */
    size_t unchecked_rows; /* rows changed since the centre was last checked */
    trivet_id_index index; /* of the items' positions */
    trivet_directory directory;
    trivet_name_set tags, attributes;
    size_t tagged_rows[TRIVET_MAX_TAGS];
    trivet_snapshot *kept_parts; /* see trivet_parts_keep_unread; it never changes */
    trivet_origin origin;
} trivet_collection;

typedef struct trivet_collection_shape {
    size_t dimension, attribute_count;
    trivet_metric metric;
    trivet_type storage;
    bool grouped;
    trivet_encoder *encoder; /* with `texts_only`, as in a table's options */
    bool texts_only;
} trivet_collection_shape;

/* `collection` is zeroed. After a failure it must still be closed. */
trivet_status trivet_collection_open(trivet_collection *collection, trivet_runtime *runtime,
                                     trivet_collection_shape shape, trivet_error *error);
/* The same without a resident, for a collection that one thread uses and never dispatches. */
trivet_status trivet_collection_init(trivet_collection *collection, const trivet_services *services,
                                     trivet_collection_shape shape, trivet_error *error);
/* If the collection has a resident, call this only from that resident's trivet_release. */
void trivet_collection_close(trivet_collection *collection);

/* The call behind trivet_table_set_encoder. */
trivet_status trivet_collection_set_encoder(trivet_collection *collection, trivet_encoder *encoder,
                                            trivet_error *error);

/* Makes room for this many rows and items in total. The caller holds the write lock. */
trivet_status trivet_collection_reserve(trivet_collection *collection, size_t rows, size_t items,
                                        trivet_error *error);

/* Shrinks a store that is at most half full, if memory allows. The caller holds the write lock. */
void trivet_collection_shrink(trivet_collection *collection);

/* Gives an item of a roster the rows from `first`, where the item before ends, to `end`. */
void trivet_collection_group(trivet_collection *collection, size_t item, size_t first, size_t end);

/* `memory` is the store's block when the write began. A device may have mapped that block, so if
 * the store has moved, even a failed write makes the replicas stale. */
static inline void trivet_collection_end_write(trivet_collection *collection,
                                               const trivet_block *memory, bool changed) {
    trivet_resident_end_write(collection->resident, changed || memory != collection->store.memory);
}

static inline size_t trivet_tiles_of(size_t rows) {
    return (rows + TRIVET_TILE_ROWS - 1) / TRIVET_TILE_ROWS;
}

/* The item at this position, or TRIVET_NOWHERE. The caller holds the lock. */
static inline size_t trivet_collection_item_at(const trivet_collection *collection,
                                               uint64_t position) {
    return trivet_id_index_find(&collection->index, collection->store.positions, position);
}

bool trivet_collection_has_tag(trivet_collection *collection, const char *tag);

#endif
