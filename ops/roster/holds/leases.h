/* A roster's time, and the taking and ending of its holds. The caller is in the defined float mode
 * and, unless a comment says otherwise, holds the lock exclusively. */
#ifndef TRIVET_OPS_ROSTER_HOLDS_LEASES_H
#define TRIVET_OPS_ROSTER_HOLDS_LEASES_H

#include "ops/roster/roster.h"

/* Refuses a length that is not over 0. It needs no lock. */
trivet_status trivet_lease_check(double lease, trivet_error *error);

/* Refuses a hold that came from outside, and whose token or times cannot be. */
trivet_status trivet_hold_check(const trivet_stored_hold *hold, trivet_error *error);

/* Ends the holds that are due, and returns the time. */
double trivet_roster_expire(trivet_roster *roster);

/* Ends the holds that are due, and takes the lock only if there are any. It needs no float mode. */
void trivet_roster_end_due(trivet_roster *roster);

/* Gives back the memory of holds that have ended. The second also releases the lock. */
void trivet_roster_shrink_holds(trivet_roster *roster);
void trivet_roster_end_exclusive(trivet_roster *roster);

/* Takes the read lock, once the holds that are due have ended. It needs no float mode. */
void trivet_roster_begin_read(trivet_roster *roster);

/* Makes room for `more` further holds, of which `leased` may expire. */
trivet_status trivet_roster_reserve_holds(trivet_roster *roster, size_t more, size_t leased,
                                          trivet_error *error);

/* Returns the first of `count` tokens in a row that no hold has had. The first only looks, and
 * needs only the read lock. */
trivet_hold_token trivet_roster_next_token(const trivet_roster *roster, double now);
trivet_hold_token trivet_roster_issue_tokens(trivet_roster *roster, size_t count, double now);

/* Adds a hold on the agent `item`, as trivet_holds_add does. */
void trivet_roster_add_hold(trivet_roster *roster, size_t item, trivet_id hash,
                            const trivet_stored_hold *hold);

/* Removes a hold, and frees its unit if its agent is still there. */
void trivet_roster_end_hold(trivet_roster *roster, size_t place);

/* Makes a hold expire `lease` after `now`. */
void trivet_roster_extend_hold(trivet_roster *roster, size_t place, double now, double lease);

#endif
