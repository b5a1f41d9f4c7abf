/* Gives tasks their agents as a loop over the tasks would, but with searches that each serve many.
 *
 * A window of tasks is searched under the holds at its start, which gives each task a list of
 * agents. Holds only lower scores, so an agent that missed a list still ranks after the list's last
 * entry as it was then. A pick that ranks no later than that entry is therefore the loop's pick. At
 * the first task that has no such pick, a new window begins.
 *
 * A margin, and telling of a better agent that was busy, need the task's best agent whatever its
 * load. That comes in the same way from lists that have busy agents too. If those have enough free
 * agents, they serve for the picks as well, and the window needs no second search.
 *
 * calls.c runs this on one roster, and ops/shards/route.c on the merged lists of several shards. */
#ifndef TRIVET_OPS_ROUTING_WINDOWS_H
#define TRIVET_OPS_ROUTING_WINDOWS_H

#include "ops/routing/routing.h"

typedef struct trivet_windows trivet_windows;

/* What decides an agent's score and whether it can take a task, under the holds as they stand. */
typedef struct trivet_standing {
    float attribute_term, min_score;
    size_t held, capacity;
    uint64_t position;
} trivet_standing;

/* Describes the agent of a listed hit. */
typedef trivet_standing trivet_standing_of(const trivet_windows *windows, size_t item);

/* In place of a list's length: the task has a hold already. */
#define TRIVET_REPLAY (SIZE_MAX - 1)

/* Where the lists come from, and where the answers go. A view here is one of the first two. */
typedef struct trivet_window_steps {
    /* Lists the best `depth` agents for `*count` tasks from `first`, and sets `spare`. It may lower
     * the count, to bound its memory. */
    trivet_status (*list)(trivet_windows *windows, trivet_view view, size_t first, size_t *count,
                          trivet_error *error);
    /* Copies a task's list, and returns its length, TRIVET_BAD_QUERY or TRIVET_REPLAY. `standing`
     * knows its items until the next copy. */
    size_t (*copy)(trivet_windows *windows, trivet_view view, size_t task, trivet_hit *out_hits);
    trivet_standing_of *standing;
    /* Answers a task through trivet_windows_choose. False if it needs a new window. */
    bool (*answer)(trivet_windows *windows, size_t task);
    /* Answers a task with a pick that was made elsewhere, and whose tie key is its agent's
     * position; or with none, for NULL. */
    void (*give)(trivet_windows *windows, size_t task, const trivet_hit *pick);
    /* Makes a failure of one process that of all. NULL if there is only one. */
    trivet_status (*agree)(trivet_windows *windows, trivet_status status, trivet_error *error);
} trivet_window_steps;

/* A task's best agent, busy or not. */
typedef struct trivet_best {
    bool exists, is_busy;
    float score;
    size_t room; /* units of its capacity that are free */
} trivet_best;

/* The first member of its user's state. */
struct trivet_windows {
    trivet_routing routing;
    const trivet_window_steps *steps;
    uint64_t agent_count;
    /* The lists are the model's candidates: ranked without its term, and held to no least score.
     * Otherwise they are ranked by the final score. */
    bool lists_candidates;

    size_t needed;     /* how many agents a task chooses among */
    size_t depth;      /* the length of the current window's lists */
    size_t used_slack; /* the most entries past `needed` that a task of this window has used */
    trivet_view view;  /* whose lists this window's answers come from */
    trivet_hit *spare; /* scratch for twice `depth` hits */

    /* Of the task that is being answered. */
    trivet_best best;
    bool better_busy;
    bool waits; /* it has no pick because of that busy agent */
};

/* Sets `needed`. Call it before any of the rest. */
void trivet_windows_open(trivet_windows *windows);

/* Answers the tasks from `first` to `end`, in order. */
trivet_status trivet_windows_run(trivet_windows *windows, size_t first, size_t end,
                                 trivet_error *error);

/* Makes a window's lists, at its `depth`, and sets its view. It may lower the count. */
trivet_status trivet_windows_list(trivet_windows *windows, size_t first, size_t *count,
                                  trivet_error *error);

/* Sets `best`, which exists only if the call needs it. False if that takes a new window. */
bool trivet_windows_find_best(trivet_windows *windows, size_t task);

/* Where copies of lists go, apart from the scratch that choosing uses. */
static inline trivet_hit *trivet_windows_copies(const trivet_windows *windows) {
    return windows->spare + windows->depth;
}

/* Rescores a hit for an agent that stands so, whatever its capacity, and returns whether it reaches
 * its least scores. */
bool trivet_windows_accepts(const trivet_windows *windows, size_t task,
                            const trivet_standing *agent, trivet_hit *hit);

/* Leaves a task's agents at the start of its list, with their final scores, and returns how many.
 * Sets `better_busy` and `waits`. Returns TRIVET_NOWHERE if holds may have moved an agent that is
 * not listed among them. */
size_t trivet_windows_choose(trivet_windows *windows, size_t task, trivet_hit *hits, size_t count);

/* Adds the model's term to candidates, and leaves the best `k` that reach their least scores.
 * `spare` has room for `count` hits. */
size_t trivet_windows_rank(const trivet_windows *windows, trivet_standing_of *standing, size_t task,
                           trivet_hit *hits, size_t count, size_t k, trivet_hit *spare);

/* For hits whose item is an item of this roster. */
trivet_standing_of trivet_own_standing;

#endif
