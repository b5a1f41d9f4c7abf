/* Which task holds which agent. */
#ifndef TRIVET_OPS_ROSTER_HOLDS_H
#define TRIVET_OPS_ROSTER_HOLDS_H

#include "ops/collection/id_index.h"
#include "runtime/jobs/search_types.h"

#include <trivet/roster.h>

/* An assignment's result, kept so that a repeated task gets the same answer. */
typedef struct trivet_hold {
    trivet_id agent;
    float score;
    float terms[TRIVET_TERM_ATTRIBUTES + TRIVET_MAX_ATTRIBUTES];
} trivet_hold;

/* Zeroed, it is empty. Positions are dense, and new holds go last. */
typedef struct trivet_holds {
    size_t count, room;
    trivet_id *tasks;
    trivet_hold *picks;
    trivet_id_index index;
} trivet_holds;

void trivet_holds_clear(trivet_holds *holds);

/* Makes room for `more` further holds. */
trivet_status trivet_holds_reserve(trivet_holds *holds, size_t more, trivet_error *error);

/* The task's position, or TRIVET_NOWHERE. */
static inline size_t trivet_holds_find(const trivet_holds *holds, trivet_id task) {
    return trivet_id_index_find(&holds->index, holds->tasks, task);
}

/* Adds a hold for a task that has none. The caller has reserved room, and fills in the result. */
trivet_hold *trivet_holds_add(trivet_holds *holds, trivet_id task);

/* Removes a hold. The last hold moves to its position. */
void trivet_holds_remove(trivet_holds *holds, size_t position);

#endif
