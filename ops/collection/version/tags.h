/* A version's tags. Each tile lists the tags that its rows have, and an index leads from each tag
 * to its tiles. So memory follows the tags that rows have, however many are distinct. */
#ifndef TRIVET_OPS_COLLECTION_VERSION_TAGS_H
#define TRIVET_OPS_COLLECTION_VERSION_TAGS_H

#include "ops/collection/version/version.h"

/* A key of TRIVET_INDEX_OF_TAGGED is a tag's number, and then this many bits of tile. */
enum { TRIVET_TILE_BITS = 25 };
_Static_assert(TRIVET_MAX_ROWS / TRIVET_TILE_ROWS >> TRIVET_TILE_BITS == 0, "tiles must fit");

/* A tag takes a slot in the store's SLOTTED_TAGS if one is free, so that a search by it sends no
 * set to a device. The first tags to come are mostly the common ones, whose sets are large. */
enum { TRIVET_NO_TAG_SLOT = TRIVET_TILE_ROWS };

/* It never changes. */
typedef struct trivet_tag {
    trivet_shared shared;
    uint64_t number, hash;
    _Atomic uint64_t *taken_slots; /* its collection's */
    uint32_t slot;
    char name[];
} trivet_tag;

typedef struct trivet_tile_tag {
    uint64_t number;
    const trivet_tag *tag; /* a reference */
    uint64_t rows;
    uint64_t indexed_rows; /* as the index has them, which differs only during a write */
} trivet_tile_tag;

typedef struct trivet_tile_tags {
    trivet_shared shared;
    size_t count, room;
    trivet_tile_tag items[]; /* by number */
} trivet_tile_tags;

static inline uint64_t trivet_tagged_key(const trivet_tag *tag, size_t tile) {
    return tag->number << TRIVET_TILE_BITS | tile;
}

static inline size_t trivet_tile_of_key(uint64_t key) {
    return key & ((UINT64_C(1) << TRIVET_TILE_BITS) - 1);
}

uint64_t trivet_name_hash(const char *name);

/* NULL if no row has it. */
const trivet_tag *trivet_tag_find(const trivet_store_version *version, const char *name);

/* Shows the tag's tiles in order: each pair has a trivet_tagged_key, and a bit for each row. */
bool trivet_tag_visit(const trivet_store_version *version, const trivet_tag *tag,
                      trivet_tree_visitor *visit, void *context);

/* Gives each of a row's tags in turn, and then NULL. `*cursor` starts at 0. */
const trivet_tag *trivet_next_tag(const trivet_store *store, size_t row, size_t *cursor);

#endif
