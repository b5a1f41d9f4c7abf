/* Inserts, upserts and updates a roster's agents. */
#ifndef TRIVET_OPS_ROSTER_CHANGES_H
#define TRIVET_OPS_ROSTER_CHANGES_H

#include "ops/collection/saving/feed.h"
#include "ops/roster/skills/head.h"

/* trivet_roster_insert, for a new roster that then has this head unless that is NULL. If `vectors`
 * is not NULL, it has those of all the agents in turn, and theirs give only the shapes. */
trivet_status trivet_roster_fill(trivet_roster *roster, const trivet_agent *agents, size_t count,
                                 const trivet_head *head, trivet_vector_feed *vectors,
                                 trivet_error *error);

/* About how many rows this many of the roster's agents have. */
size_t trivet_roster_guess_rows(const trivet_roster *roster, size_t agents);

#endif
