/* Gives tasks their agents as a loop over the tasks would, but with searches that each serve many.
 *
 * A window of tasks is searched under the holds at its start, which gives each task a list of
 * agents. Holds only lower scores, so an agent that missed a list still ranks after the list's last
 * entry as it was then. A pick that ranks no later than that entry is therefore the loop's pick. At
 * the first task that has no such pick, a new window begins.
 *
 * calls.c runs this on one roster, and ops/shards/route.c on the merged lists of several shards. */
#ifndef TRIVET_OPS_ROUTING_WINDOWS_H
#define TRIVET_OPS_ROUTING_WINDOWS_H

#include "ops/routing/picks.h"

typedef struct trivet_windows trivet_windows;

/* What decides an agent's score and whether it can take a task, under the holds as they stand. */
typedef struct trivet_standing {
    float attribute_term, min_score;
    size_t held, capacity;
} trivet_standing;

/* Describes the agent of a listed hit. */
typedef trivet_standing trivet_standing_of(const trivet_windows *windows, size_t item);

/* Where the lists come from, and where the answers go. */
typedef struct trivet_window_steps {
    /* Lists the best `depth` agents for `*count` tasks from `first`, and sets `spare`. It may lower
     * the count, to bound its memory. */
    trivet_status (*list)(trivet_windows *windows, size_t first, size_t *count,
                          trivet_error *error);
    /* Answers a task through trivet_windows_choose. False if it needs a new window. */
    bool (*answer)(trivet_windows *windows, size_t task);
    trivet_standing_of *standing;
} trivet_window_steps;

/* The first member of its user's state. */
struct trivet_windows {
    trivet_routing routing;
    const trivet_window_steps *steps;
    uint64_t agent_count;
    /* The lists are the model's candidates: ranked without its term, and held to no least score.
     * Otherwise they are ranked by the final score. */
    bool lists_candidates;
    trivet_picks picks;

    size_t needed;      /* how many agents a task chooses among */
    size_t depth;       /* the length of the current window's lists */
    size_t used_margin; /* the most entries past `needed` that a task of this window has used */
    trivet_hit *spare;  /* scratch for `depth` hits */
};

/* Answers every task, in order. */
trivet_status trivet_windows_run(trivet_windows *windows, trivet_error *error);

/* Leaves a task's agents at the start of its list, with their final scores, and returns how many.
 * Returns TRIVET_NOWHERE if holds may have moved an agent that is not listed among them. */
size_t trivet_windows_choose(trivet_windows *windows, size_t task, trivet_hit *hits, size_t count);

/* Adds the model's term to candidates, and leaves the best `k` that reach their least scores.
 * `spare` has room for `count` hits. */
size_t trivet_windows_rank(const trivet_windows *windows, trivet_standing_of *standing, size_t task,
                           trivet_hit *hits, size_t count, size_t k, trivet_hit *spare);

/* For hits whose item is an item of this roster. */
trivet_standing_of trivet_own_standing;

#endif
