/* The parts of a roster's snapshot that have its holds. docs/saving.md describes them. */
#ifndef TRIVET_OPS_ROSTER_SAVED_HOLDS_H
#define TRIVET_OPS_ROSTER_SAVED_HOLDS_H

#include "ops/roster/roster.h"
#include "ops/snapshot/parts.h"

/* Takes the lock, and returns the version that goes with those holds, for the caller to release. */
const trivet_store_version *trivet_holds_add_parts(trivet_roster *roster,
                                                   trivet_part_writer *writer);

/* For a roster that has its agents, and that no other thread has yet. `attribute_count` is how many
 * attributes were saved. */
void trivet_holds_restore(trivet_roster *roster, size_t attribute_count,
                          trivet_part_reader *reader);

#endif
