/* Edits one version. Each part that another version shares is copied before it changes.
 *
 * Once memory has run out, edits do nothing, and what was half done must not be read back. So a
 * caller asks trivet_write_status after each item. */
#ifndef TRIVET_OPS_COLLECTION_WRITE_WRITE_H
#define TRIVET_OPS_COLLECTION_WRITE_WRITE_H

#include "ops/collection/lookup.h"
#include "runtime/base/support.h"
#include "runtime/os/cancel.h"

typedef struct trivet_write {
    trivet_collection *collection;
    trivet_store_version *version;
    trivet_journal *journal;
    uint64_t stamp;
    /* A round is some edits, and then trivet_write_settle and trivet_write_quantise. */
    uint64_t round;
    trivet_tile_numbers *touched; /* in this round */
    size_t changed_rows;          /* whose vectors were added, replaced or removed, in this round */
    size_t uncoded_rows;          /* that it will quantise */
    size_t earlier_rows;          /* the store's, as it began */
    trivet_block *scratch;        /* see trivet_write_scratch */
    size_t slots;
    trivet_tree missed; /* on a draft, the hashes of the ids that it had no item to remove for */
    /* The last tag that was looked up by each of some addresses. */
    struct trivet_known_tag {
        const char *name;
        const struct trivet_tag *tag;
    } known_tags[8];
} trivet_write;

/* The caller is in the defined float mode until it closes the write, which it does after a failure
 * too. `touched` is scratch. */
trivet_status trivet_write_open(trivet_write *write, trivet_collection *collection,
                                trivet_store_version *version, trivet_journal *journal,
                                trivet_tile_numbers *touched, trivet_error *error);
void trivet_write_close(trivet_write *write);

static inline trivet_status trivet_write_status(const trivet_write *write, trivet_error *error) {
    return write->journal->has_failed ? trivet_out_of_memory(error) : TRIVET_OK;
}

/* The same, for the `index`th turn of a loop. Every so often it also checks for cancelling. */
static inline trivet_status trivet_write_progress(const trivet_write *write, size_t index,
                                                  trivet_error *error) {
    TRIVET_TRY(trivet_write_status(write, error));
    return index % 64 == 63 ? trivet_check_cancelled(error) : TRIVET_OK;
}

/* A padded vector for each of the write's slots, and at least three in a row. */
static inline float *trivet_write_scratch(const trivet_write *write, size_t slot) {
    return (float *)write->scratch->host +
           slot * trivet_round_up(write->collection->shape.dimension, TRIVET_STEP_ELEMENTS);
}

/* Returns a tile whose own fields may be changed, or NULL. `traits` say which stamps to set. */
trivet_tile *trivet_write_tile(trivet_write *write, size_t tile, unsigned traits);

/* Makes a page of such a tile the version's own, and leaves its data as it is. */
bool trivet_write_page(trivet_write *write, trivet_tile *tile, size_t page);

/* Returns a row's entry for the caller to overwrite, or NULL. It is not for references. */
void *trivet_write_entry(trivet_write *write, trivet_store_array array, size_t column, size_t row);

/* Sets a row's value in an array of one column, as TRIVET_STORED reads it. */
#define TRIVET_SET_STORED(type, write, array, row, value)                       \
    do {                                                                        \
        void *entry_ = trivet_write_entry(write, TRIVET_ARRAY_##array, 0, row); \
        if (entry_) *(type *)entry_ = (value);                                  \
    } while (0)

/* Puts an object, which may be NULL, in IDENTITIES or SKILLS. The version retains it. */
void trivet_write_object(trivet_write *write, trivet_store_array array, size_t row,
                         const void *object);

/* Adds rows at the end. The caller gives each a vector and an item. */
trivet_status trivet_write_append(trivet_write *write, size_t rows, trivet_error *error);

/* Frees the tiles past the last row. */
void trivet_write_drop_tiles(trivet_write *write);

#endif
