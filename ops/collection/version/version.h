/* One whole state of a table or roster: its store, and its indexes of ids, names and tags. A call
 * that holds a reference to one may read it with no lock. */
#ifndef TRIVET_OPS_COLLECTION_VERSION_VERSION_H
#define TRIVET_OPS_COLLECTION_VERSION_VERSION_H

#include "ops/collection/version/tree.h"
#include "ops/ids/identities.h"
#include "runtime/jobs/store.h"

/* What the items so far have settled. */
typedef struct trivet_id_numbering {
    trivet_id next_id;      /* one past the highest plain id */
    uint64_t next_position; /* one past the highest position */
    bool has_given_ids;
    /* Some item's id has been a number other than its position. From then on a position could be
     * taken for another item's id, so it no longer stands in for an id that is text. */
    bool ids_differ;
} trivet_id_numbering;

/* The values that are pointers hold no references: the tiles of the same version do. */
typedef enum trivet_index {
    TRIVET_INDEX_OF_POSITIONS, /* to items */
    TRIVET_INDEX_OF_IDS,       /* from their hashes to identities */
    TRIVET_INDEX_OF_NAMES,     /* likewise */
    TRIVET_INDEX_OF_TAGS,      /* from their names' hashes to tags */
    TRIVET_INDEX_OF_TAGGED,    /* from a tag and a tile to the rows there that have the tag */
    TRIVET_INDEX_COUNT
} trivet_index;

typedef struct trivet_store_version {
    trivet_store store;  /* first, so that a job's host copy is its version */
    trivet_slabs *slabs; /* the collection's, by kind of page */
    atomic_size_t
        *era;          /* the collection's count of the versions between the same two long writes */
    size_t tile_count; /* during a write, this may go past the last row */
    trivet_tree indexes[TRIVET_INDEX_COUNT];

    /* An item whose id is its position, and which has no name, has no identity. */
    trivet_id_numbering numbering;
    size_t identity_count, name_count, text_count;
    size_t tag_count;
    uint32_t tiles_of_slots[TRIVET_TILE_ROWS]; /* how many have the tag in each of SLOTTED_TAGS */
    bool has_min_scores;
    uint64_t removals; /* if two versions have the same count, no position has changed hands */

    /* Upkeep, which later writes go on with. */
    size_t centred_rows;   /* the row count when the centre was last checked closely */
    size_t unchecked_rows; /* rows changed since it was last checked at all */
    size_t stale_tiles;    /* only the first this many may have an earlier centre */
    size_t vacant_rows;
    size_t gap_first, gap_end; /* vacant rows that compaction is moving to the end; or both 0 */
} trivet_store_version;

/* Returns a version with the same contents, which shares all its parts; or NULL. */
trivet_store_version *trivet_version_copy(const trivet_store_version *version);

/* The object in a row's entry of IDENTITIES or SKILLS, or NULL. */
static inline void *trivet_store_object(const trivet_store *store, trivet_store_array array,
                                        size_t row) {
    const trivet_tile *tile = trivet_tile_of_row(store, row);
    if (!tile->data[trivet_array_forms[array].page]) return NULL;
    return *(void **)trivet_tile_entry(store->shape, tile, array, 0, row);
}

/* The first item from `row` on, or the row count. `row` is not inside an item. */
static inline size_t trivet_store_next_item(const trivet_store *store, size_t row) {
    while (row < store->row_count && trivet_store_position(store, row) == TRIVET_NO_ID) row++;
    return row;
}

#define TRIVET_EACH_ITEM(item, store)                                                 \
    for (size_t item = trivet_store_next_item(store, 0); (item) < (store)->row_count; \
         (item) = trivet_store_next_item(store, trivet_store_item_end(store, item)))

/* Takes the number of a tile that is in either store. Returns false to stop. */
typedef bool trivet_tile_visitor(void *context, size_t tile);

/* Shows the tiles that two versions do not share. Returns false if it was stopped. */
bool trivet_versions_compare(const trivet_store *a, const trivet_store *b,
                             trivet_tile_visitor *visit, void *context);

/* Whether the row holds the same item in both, with no change between. It may be past an end. */
bool trivet_versions_agree(const trivet_store *a, const trivet_store *b, size_t row);

#endif
