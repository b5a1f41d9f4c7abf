/* The given ids and names of a table's rows or a roster's agents, which this file calls items.
 *
 * The store and the devices know an item only by its position, a number that never changes and
 * breaks ties. An item whose id is its position, and which has no name, has no entry here. So an
 * object with plain ids pays nothing. The owner's lock guards the directory. */
#ifndef TRIVET_OPS_IDS_DIRECTORY_H
#define TRIVET_OPS_IDS_DIRECTORY_H

#include "ops/ids/given_id.h"

#include <stdatomic.h>
#include <sys/queue.h>

/* An id and a name, which never change. Lists of results share it, so it may outlive its item. */
typedef struct trivet_stored_identity {
    atomic_size_t references;
    trivet_given_id id;
    const char *name;  /* or NULL */
    uint64_t position; /* for a task, its id's hash */
    LIST_ENTRY(trivet_stored_identity) by_position, by_id, by_name;
    char text[];
} trivet_stored_identity;

/* Copies a checked id and a name, of which an empty one counts as none. NULL if memory runs out. */
trivet_stored_identity *trivet_stored_identity_create(const trivet_given_id *id, const char *name,
                                                      uint64_t position);

/* Both of these ignore NULL. */
trivet_stored_identity *trivet_stored_identity_share(trivet_stored_identity *identity);
void trivet_stored_identity_release(trivet_stored_identity *identity);

/* Whether an item with this id and name needs an entry. */
static inline bool trivet_needs_identity(const trivet_given_id *id, const char *name,
                                         uint64_t position) {
    return id->kind != TRIVET_ID_NUMBER || id->number != position || (name && *name);
}

/* What the items so far have settled. A failed insertion puts it back. */
typedef struct trivet_id_numbering {
    trivet_id next_id;      /* one past the highest plain id */
    uint64_t next_position; /* one past the highest position */
    bool has_given_ids;
    /* Some item's id has been a number other than its position. From then on a position could be
     * taken for another item's id, so it no longer stands in for an id that is text. */
    bool ids_differ;
} trivet_id_numbering;

/* Zeroed, it is empty. */
typedef struct trivet_directory {
    trivet_id_numbering numbering;
    size_t count, name_count, text_count;
    struct trivet_directory_bucket *buckets;
    size_t bucket_count;
} trivet_directory;

void trivet_directory_clear(trivet_directory *directory);

/* Makes room for `more` further entries. */
trivet_status trivet_directory_reserve(trivet_directory *directory, size_t more,
                                       trivet_error *error);

/* Takes the caller's reference. The position and the id are unused, and there is room. */
void trivet_directory_add(trivet_directory *directory, trivet_stored_identity *identity);

/* Removes the position's entry, if it has one. The room stays. */
void trivet_directory_remove(trivet_directory *directory, uint64_t position);

/* Gives room back if most of it is unused. */
void trivet_directory_shrink(trivet_directory *directory);

/* These three return an entry, or NULL. */
const trivet_stored_identity *trivet_directory_with_id(const trivet_directory *directory,
                                                       const trivet_given_id *id);
trivet_stored_identity *trivet_directory_at(const trivet_directory *directory, uint64_t position);
/* Gives each entry with the name in turn. `previous` is NULL at first. */
trivet_stored_identity *trivet_directory_next_named(const trivet_directory *directory,
                                                    const char *name,
                                                    const trivet_stored_identity *previous);

/* Each returns the only position that an item with this id could have, or TRIVET_NO_ID. The store
 * knows whether there is an item there. */
uint64_t trivet_directory_locate(const trivet_directory *directory, const trivet_given_id *id);
uint64_t trivet_directory_locate_plain(const trivet_directory *directory, trivet_id id);

/* The plain id of the item at a position, whose entry is `identity` or NULL. */
trivet_id trivet_plain_id(const trivet_stored_identity *identity, uint64_t position,
                          bool ids_differ);

trivet_id trivet_directory_plain_id(const trivet_directory *directory, uint64_t position);

#endif
