/* The parts of a roster's snapshot that have its skills, blend and head. docs/saving.md describes
 * them. */
#ifndef TRIVET_OPS_ROSTER_SKILLS_SAVED_SKILLS_H
#define TRIVET_OPS_ROSTER_SKILLS_SAVED_SKILLS_H

#include "ops/collection/saving/snapshot.h"
#include "ops/roster/skills/head.h"

/* The caller is in the defined float mode. */
void trivet_skills_add_parts(const trivet_roster *roster, const trivet_store_version *version,
                             trivet_part_writer *writer);

/* Gives the agents their skills, and inserts them in a new roster. That takes the saved blend and
 * head, unless it has a blend of its own. */
void trivet_skills_restore(trivet_roster *roster, trivet_saved_items *items, trivet_agent *agents,
                           trivet_part_reader *reader);

#endif
