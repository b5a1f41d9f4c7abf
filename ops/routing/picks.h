/* The holds that one assignment takes, and how many of its tasks to search for at once. */
#ifndef TRIVET_OPS_ROUTING_PICKS_H
#define TRIVET_OPS_ROUTING_PICKS_H

#include "ops/routing/routing.h"

/* Zeroed, it can be closed. */
typedef struct trivet_picks {
    trivet_block *memory;
    uint32_t *items; /* every agent that this call has taken a unit of */
    size_t count;
} trivet_picks;

/* Makes room for a pick for each task. The caller holds the roster's lock alone. */
trivet_status trivet_picks_open(trivet_picks *picks, const trivet_routing *routing, bool keep_holds,
                                trivet_error *error);

void trivet_picks_take(trivet_picks *picks, const trivet_routing *routing, size_t task,
                       const trivet_hit *hit);

/* Gives the units back, unless they are to be kept. */
void trivet_picks_close(trivet_picks *picks, const trivet_routing *routing, bool keep);

/* The margin is how many more agents a shortlist has than its task needs. */
typedef struct trivet_window {
    size_t tasks, margin;
} trivet_window;

trivet_window trivet_window_first(void);

/* Follows a window that lasted for so many tasks, of which one needed so much of its margin. */
trivet_window trivet_window_next(size_t tasks_done, size_t used_margin);

#endif
