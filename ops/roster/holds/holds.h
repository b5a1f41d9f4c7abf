/* Which task holds which agent, and until when. */
#ifndef TRIVET_OPS_ROSTER_HOLDS_HOLDS_H
#define TRIVET_OPS_ROSTER_HOLDS_HOLDS_H

#include "ops/ids/id_index.h"
#include "ops/ids/stored_identity.h"

#include <trivet/holds.h>

/* An assignment's result, kept so that a repeated task gets the same answer. */
typedef struct trivet_stored_hold {
    uint64_t agent; /* its position */
    /* The hold's own reference. NULL if the task has no name, and no id but its hash. */
    trivet_stored_identity *task;
    uint64_t filter; /* a fingerprint of the task's filter, or 0 if that is not known */
    trivet_hold_token token;
    double taken_at, lease, expires_at; /* the last two are infinity if it has no lease */
    uint32_t turn;                      /* its index in `expiring`, if it is there */
    uint32_t earlier, later; /* the places, from 1, of its neighbours among its agent's holds */
    bool has_only_hash; /* it was saved without its task's id, so any id with that hash matches */
    bool better_busy;
    float score;
    float terms[TRIVET_TERM_ATTRIBUTES + TRIVET_MAX_ATTRIBUTES];
} trivet_stored_hold;

typedef struct trivet_agent_holds {
    uint32_t count;
    uint32_t latest; /* the place, from 1, of the last to be added */
} trivet_agent_holds;

/* Zeroed, it is empty. Places are dense, and new holds go last. */
typedef struct trivet_holds {
    size_t count, room;
    trivet_id *hashes; /* of the tasks' ids; TRIVET_NO_ID for a task without one */
    trivet_stored_hold *items;
    trivet_id_index index; /* of the hashes, which may repeat */
    /* The places of the holds that have leases: a binary heap, with the first to expire on top. */
    uint32_t *expiring;
    size_t expiring_count;
    /* The agents that have holds. */
    size_t agent_count, agent_room;
    uint64_t highest_agent; /* no position above it has ever had one */
    uint64_t *positions;
    trivet_agent_holds *of_agents;
    trivet_id_index agent_index;
} trivet_holds;

void trivet_holds_clear(trivet_holds *holds);

/* Makes room for `more` further holds, in a roster of this many agents. */
trivet_status trivet_holds_reserve(trivet_holds *holds, size_t more, size_t agents,
                                   trivet_error *error);

/* Gives room back, if most of a large amount is unused. */
void trivet_holds_shrink(trivet_holds *holds);

trivet_agent_holds trivet_holds_on(const trivet_holds *holds, uint64_t agent);

static inline trivet_id trivet_task_hash(const trivet_given_id *task) {
    return trivet_id_is_set(task) ? trivet_id_hash(task) : TRIVET_NO_ID;
}

/* Makes a hold's `task`, which may be NULL. */
trivet_status trivet_task_identity(const trivet_given_id *task, const char *name,
                                   trivet_stored_identity **out_identity, trivet_error *error);

/* The place of the task's hold, or TRIVET_NOWHERE. */
size_t trivet_holds_find(const trivet_holds *holds, const trivet_given_id *task);

/* The same for a plain id, which also stands in for an id with that hash. */
size_t trivet_holds_find_plain(const trivet_holds *holds, trivet_id task);

/* Adds a hold for a task that has none, and takes over its `task`. The caller has reserved room. */
void trivet_holds_add(trivet_holds *holds, trivet_id hash, const trivet_stored_hold *hold);

void trivet_holds_set_expiry(trivet_holds *holds, size_t place, double expires_at);

/* The id of a hold's task. */
trivet_given_id trivet_hold_task(const trivet_stored_hold *hold, trivet_id hash);

/* Removes a hold. The last hold moves to its place. */
void trivet_holds_remove(trivet_holds *holds, size_t place);

#endif
