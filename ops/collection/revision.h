/* Changes or removes items that a collection has, all or none. Whatever can fail comes first: new
 * vectors are checked and scaled before the lock is taken, while searches go on. */
#ifndef TRIVET_OPS_COLLECTION_REVISION_H
#define TRIVET_OPS_COLLECTION_REVISION_H

#include "ops/collection/lookup.h"
#include "ops/collection/quantiser.h"
#include "runtime/base/float_mode.h"

typedef struct trivet_revision {
    trivet_collection *collection;
    trivet_float_mode mode;
    trivet_quantiser quantiser;
    trivet_block *memory;
    trivet_scaled_rows staged;
    size_t staged_count, used_count;

    bool writing;
    const trivet_block *store_memory; /* as the write began */
    size_t changed_rows;              /* rows whose vectors were replaced or removed */
    bool changed;                     /* other data that devices copy has changed */
    size_t new_names;                 /* identities that have been prepared */
} trivet_revision;

/* Enters the defined float mode, and makes room to stage `rows`. Close it even after a failure. */
trivet_status trivet_revision_open(trivet_revision *revision, trivet_collection *collection,
                                   size_t rows, trivet_error *error);

/* Makes that room later, for a revision that was opened with none. */
trivet_status trivet_revision_reserve(trivet_revision *revision, size_t rows, trivet_error *error);

/* Checks and scales vectors into the staging area. `noun` names a vector in messages. */
trivet_status trivet_revision_stage(trivet_revision *revision, const trivet_matrix *vectors,
                                    const char *noun, trivet_error *error);

/* Takes the lock, until the revision is closed. */
void trivet_revision_begin_write(trivet_revision *revision);

/* Puts the next staged vectors in the rows from `first` to `end`. */
void trivet_revision_put(trivet_revision *revision, size_t first, size_t end);

void trivet_revision_retag(trivet_revision *revision, trivet_names tags, size_t first, size_t end);

/* Makes the identity that an item will have under a new name, for trivet_revision_rename. Gives
 * NULL if it needs none. If the revision fails, the caller releases it. */
trivet_status trivet_revision_prepare_name(trivet_revision *revision, size_t item, const char *name,
                                           trivet_stored_identity **out_identity,
                                           trivet_error *error);

/* Takes the identity, and sets the pointer to NULL. */
void trivet_revision_rename(trivet_revision *revision, size_t item,
                            trivet_stored_identity **identity);

/* Leaves an item vacant: with no id, and its rows clear. */
void trivet_revision_vacate(trivet_revision *revision, size_t item);

/* Moves an item's position, and so its id and name, to a vacant item. */
void trivet_revision_move_id(trivet_revision *revision, size_t from, size_t to);

/* Cuts the store to these counts, past which all is vacant. Frees memory once most is unused. */
void trivet_revision_truncate(trivet_revision *revision, size_t rows, size_t items);

void trivet_revision_close(trivet_revision *revision);

#endif
