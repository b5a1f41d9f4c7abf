/* What a table and a roster share: a series of versions, of which calls read the latest. */
#ifndef TRIVET_OPS_COLLECTION_COLLECTION_H
#define TRIVET_OPS_COLLECTION_COLLECTION_H

#include "ops/collection/names.h"
#include "ops/collection/origin.h"
#include "ops/collection/version/version.h"
#include "runtime/dispatch/dispatch.h"
#include "runtime/jobs/host.h"

#include <trivet/snapshot.h>

/* For an owner that keeps arrays by row apart from the versions. Both run with the lock, as a write
 * ends. */
typedef struct trivet_seating {
    /* Makes room for this many tiles, and may free the rest. Nothing fails after it. */
    bool (*resize)(void *owner, size_t tiles);
    /* The latest version has other agents, or other capacities, in this tile. */
    void (*update)(void *owner, size_t tile);
} trivet_seating;

typedef struct trivet_tile_numbers {
    uint32_t *items;
    size_t count, room;
} trivet_tile_numbers;

typedef struct trivet_collection {
    /* These are fixed before another thread has it. */
    trivet_store_shape shape;
    const trivet_services *services;
    const trivet_host_arithmetic *host;
    trivet_resident *resident; /* it has the latest version, the lock and the writers' turn */
    trivet_name_set attributes;
    const trivet_seating *seating; /* or NULL; the owner begins with its collection */
    trivet_snapshot *kept_parts;   /* see trivet_parts_keep_unread */
    trivet_store_version empty;

    trivet_origin origin;
    trivet_slabs slabs[TRIVET_PAGE_OF_VECTORS + 1];
    _Atomic uint64_t last_stamp, last_tag, taken_tag_slots;
    atomic_bool has_freed_much; /* of the heap, since that was last trimmed */
    atomic_size_t eras[2];      /* they alternate */

    /* For the writer that has the turn. The first two are for writing in place. */
    trivet_journal journal;
    trivet_tile_numbers touched;
    size_t most_labels;           /* identities and tags, since the heap was last trimmed */
    trivet_id_numbering reserved; /* a long write may be using the numbers under these */
} trivet_collection;

typedef struct trivet_collection_options {
    size_t dimension;
    trivet_names attributes;
    trivet_metric metric;
    trivet_type storage;
    bool grouped;
    trivet_encoder *encoder; /* with `texts_only`, as in a table's options */
    bool texts_only;
} trivet_collection_options;

/* `collection` is zeroed. After a failure it must still be closed. */
trivet_status trivet_collection_open(trivet_collection *collection, trivet_runtime *runtime,
                                     trivet_collection_options options, trivet_error *error);
/* The same without a resident, for a caller that keeps its own versions, starting from `empty`. */
trivet_status trivet_collection_init(trivet_collection *collection, const trivet_services *services,
                                     trivet_collection_options options, trivet_error *error);
/* If the collection has a resident, call this only when that resident frees its owner. */
void trivet_collection_close(trivet_collection *collection);

/* The call behind trivet_table_set_encoder. */
trivet_status trivet_collection_set_encoder(trivet_collection *collection, trivet_encoder *encoder,
                                            trivet_error *error);

/* Freeing this many ids, tags or holds may leave enough in the heap to be worth returning. */
enum { TRIVET_MANY_SMALL_BLOCKS = 1 << 16 };

/* With no lock, at the end of a call that may have set `has_freed_much`. */
void trivet_collection_trim_heap(trivet_collection *collection);

/* Returns the latest version, for the caller to release. */
static inline const trivet_store_version *
trivet_collection_pin(const trivet_collection *collection) {
    return trivet_resident_pin_version(collection->resident);
}

/* The same with no reference, for a caller that has the lock or the turn, or the only thread. */
static inline trivet_store_version *trivet_collection_latest(const trivet_collection *collection) {
    return trivet_resident_latest_version(collection->resident);
}

/* "row" or "agent", and "table" or "roster", for messages. */
static inline const char *trivet_item_noun(const trivet_store_shape *shape) {
    return shape->grouped ? "agent" : "row";
}

static inline const char *trivet_collection_noun(const trivet_store_shape *shape) {
    return shape->grouped ? "roster" : "table";
}

#endif
