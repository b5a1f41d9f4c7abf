/* The holds of one assignment. They are its own until it commits them, so it searches and chooses
 * with no lock. */
#ifndef TRIVET_OPS_ROUTING_PICKS_H
#define TRIVET_OPS_ROUTING_PICKS_H

#include "ops/roster/roster.h"
#include "runtime/jobs/search_types.h"

struct trivet_routing;

typedef struct trivet_pick {
    trivet_stored_hold hold; /* with no `task` */
    uint32_t task, item;
    uint32_t held; /* by its agent before it */
} trivet_pick;

/* A zeroed one is safe to close. */
typedef struct trivet_picks {
    trivet_block *memory; /* NULL if no hold is kept, and no task has an id */
    /* First the holds that its tasks had as the call began, and then those that it has taken. */
    trivet_pick *items;
    size_t earlier_count, count;
    uint32_t *first_tasks; /* by task: the first with the same id */
    uint32_t *places;      /* by such a first task: the place, from 1, of the id's hold */
    /* Each task's id and name for its hold. NULL if the tasks have only plain ids. */
    trivet_stored_identity **identities;
    double began_at;
    trivet_hold_token first_token; /* each task has the next, unless the commit must move them */
} trivet_picks;

/* If the call assigns, makes room for a pick for each task. */
trivet_status trivet_picks_open(struct trivet_routing *routing, trivet_error *error);

/* Next, with the read lock: copies the holds that the tasks have. */
void trivet_picks_find_holds(struct trivet_routing *routing);

/* For a call that has the turn, and whose commit must not fail: makes room on the roster. */
trivet_status trivet_picks_reserve(struct trivet_routing *routing, trivet_error *error);

/* In an assignment, the hold that a task has already; or NULL. */
const trivet_stored_hold *trivet_routing_hold(const struct trivet_routing *routing, size_t task);

/* Returns the token to give the caller. */
trivet_hold_token trivet_picks_take(struct trivet_routing *routing, size_t task,
                                    const trivet_hit *hit, bool better_busy);

/* If the call keeps holds, puts all of them on the roster. If another call has meanwhile taken away
 * the grounds for one, it puts none there, and sets the routing's `has_conflict`. */
trivet_status trivet_picks_commit(struct trivet_routing *routing, trivet_error *error);

void trivet_picks_close(struct trivet_routing *routing);

#endif
