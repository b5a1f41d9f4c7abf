/* Adds, changes, moves and removes a version's items. */
#ifndef TRIVET_OPS_COLLECTION_WRITE_ITEMS_H
#define TRIVET_OPS_COLLECTION_WRITE_ITEMS_H

#include "ops/collection/write/write.h"

/* An item's id and name, as a caller gives them. */
typedef struct trivet_new_identity {
    trivet_id plain;
    const trivet_given_id *given; /* or NULL; with TRIVET_ID_NONE, the id is the position */
    uint64_t position;            /* with `given`; TRIVET_NO_ID for the next */
    const char *name;             /* or NULL */
} trivet_new_identity;

/* Makes an item of appended rows, with no tags, and refuses an id that is in use. The caller sets
 * its vectors and attributes, and the rest of an agent's fields. */
trivet_status trivet_write_add_item(trivet_write *write, size_t item, size_t rows,
                                    const trivet_new_identity *identity, trivet_error *error);

/* Call this for an item that is changed in any way but a move. */
static inline void trivet_write_stamp_item(trivet_write *write, size_t item) {
    TRIVET_SET_STORED(uint64_t, write, ITEM_STAMPS, item, write->stamp);
}

void trivet_write_rename(trivet_write *write, size_t item, const char *name);

/* Sets an attribute in each of an item's rows. NaN unsets it. */
void trivet_write_attribute(trivet_write *write, size_t item, size_t attribute, double value);

/* Says whether an agent's one row only stands in for its having no vectors. */
void trivet_write_vectorless(trivet_write *write, size_t item, bool is_vectorless);

/* As trivet_item_find, for a removal, which passes over an unknown id. A draft remembers that id,
 * in case another write adds it first. */
size_t trivet_write_find_to_remove(trivet_write *write, trivet_id_list ids, size_t index);

/* The last item takes its place, which changes no answer, since ties are broken by position. If
 * that is an agent with more or fewer rows, these are left vacant instead. */
void trivet_write_remove_item(trivet_write *write, size_t item);

/* Moves an agent to the end, with this many rows, for the caller to give vectors. */
trivet_status trivet_write_regroup(trivet_write *write, size_t *item, size_t rows,
                                   trivet_error *error);

/* Moves an agent to an earlier row. The rows between are vacant. */
void trivet_write_move_item(trivet_write *write, size_t item, size_t to);

/* Adds an item of another version, whose id is not in use here. */
trivet_status trivet_write_copy_item(trivet_write *write, const trivet_store_version *from,
                                     size_t item, trivet_error *error);

/* Whether the id, or one that looks like it, is in use. */
bool trivet_id_is_taken(const trivet_store_version *version, const trivet_given_id *id);

#endif
