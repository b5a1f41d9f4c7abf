/* The holds that one assignment takes. */
#ifndef TRIVET_OPS_ROUTING_PICKS_H
#define TRIVET_OPS_ROUTING_PICKS_H

#include "ops/routing/routing.h"

/* A zeroed one is safe to close. */
typedef struct trivet_picks {
    trivet_block *memory;
    uint32_t *items; /* the agent of each pick that has a unit for this call, but no hold */
    size_t count;
    size_t earlier_holds; /* the roster's, as the call began */
    double now;
    trivet_hold_token earlier_next_token;
    trivet_hold_token first_token; /* each task has the next */
    /* Each task's id and name for its hold, made beforehand so that taking one cannot fail. NULL if
     * the tasks have only plain ids. */
    trivet_stored_identity **identities;
} trivet_picks;

/* If the call assigns, ends the holds that are due, and makes room for a pick for each task. */
trivet_status trivet_picks_open(trivet_picks *picks, const trivet_routing *routing,
                                trivet_error *error);

/* Returns the token to give the caller. */
trivet_hold_token trivet_picks_take(trivet_picks *picks, const trivet_routing *routing, size_t task,
                                    const trivet_hit *hit, bool better_busy);

/* Releases the holds, unless the call succeeded and keeps them. */
void trivet_picks_close(trivet_picks *picks, const trivet_routing *routing, trivet_status status);

#endif
