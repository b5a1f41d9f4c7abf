/* One call that scores or assigns tasks: its checked arguments, and its search job. */
#ifndef TRIVET_OPS_ROUTING_ROUTING_H
#define TRIVET_OPS_ROUTING_ROUTING_H

#include "ops/collection/texts.h"
#include "ops/routing/picks.h"
#include "ops/search/queries.h"

/* Which agents a search ranks. Each view has more than the one before. */
typedef enum trivet_view {
    TRIVET_VIEW_FREE,      /* those that could take the task now */
    TRIVET_VIEW_WITH_BUSY, /* and those that could but for their capacity */
    /* These two are for one task at a time. */
    TRIVET_VIEW_ELIGIBLE, /* whatever their scores */
    TRIVET_VIEW_SKILLED   /* all that have skills, by similarity alone */
} trivet_view;

typedef struct trivet_routing {
    /* The caller sets these, and zeroes the rest. */
    trivet_roster *roster;
    size_t k;
    bool assigns;
    bool include_busy;             /* if it scores */
    trivet_assign_options options; /* if it assigns */
    bool tells_of_busy;            /* some caller wants `better_busy` */
    bool is_collective;            /* other processes take part, so it cannot start again */

    trivet_tasks tasks;
    trivet_inputs inputs; /* the tasks' vectors and texts, or none at similarity_weight 0 */
    trivet_policy policy;
    trivet_results results;
    trivet_trace trace;

    /* The policy, by attribute. */
    float weights[TRIVET_MAX_ATTRIBUTES];
    double defaults[TRIVET_MAX_ATTRIBUTES]; /* NaN for none */
    size_t model_attributes[TRIVET_MAX_ATTRIBUTES];
    size_t model_attribute_count, feature_count;

    size_t conflicts;  /* so far */
    bool has_turn;     /* no other call can change the agents, or take a hold */
    bool has_conflict; /* the commit found a pick that no longer stands */

    /* From trivet_routing_open. */
    const trivet_store_version *version;
    trivet_loads loads; /* as they were with that version, and with the call's own picks */
    trivet_picks picks;
    trivet_search_job job;
    trivet_query_list list;
    trivet_block *memory;
    float *attribute_terms;   /* by row; TRIVET_NEVER for one that the policy rules out */
    bool has_attribute_terms; /* some of those may not be 0 */
    float *terms;        /* room for the same terms, less the penalty, and without busy agents */
    float *least_scores; /* by entry of the list, where they apply only after the model; or NULL */
    trivet_error explaining; /* the first failure to explain, which ends the call only later */
} trivet_routing;

/* What became of one task, beside its agents. */
typedef struct trivet_ruling {
    trivet_outcome outcome;
    trivet_hold_token token;
    bool is_replay, better_busy;
} trivet_ruling;

/* In checks.c. Checks the arguments. It needs no lock, and leaves nothing to close. */
trivet_status trivet_routing_check(trivet_routing *routing, const trivet_tasks *tasks,
                                   const trivet_policy *policy, const trivet_results *results,
                                   trivet_error *error);

/* Next, still with no lock: makes the tasks' vectors, and writes the results' verdicts. */
trivet_status trivet_routing_encode(trivet_routing *routing, trivet_encoded *encoded,
                                    trivet_error *error);

static inline bool trivet_routing_keeps_holds(const trivet_routing *routing) {
    return routing->assigns && routing->options.keep_holds;
}

/* Calls `work` with the model locked, and again after each conflict. Counts the call, and closes
 * the routing. */
trivet_status trivet_routing_run(trivet_routing *routing,
                                 trivet_status (*work)(void *context, trivet_error *error),
                                 void *context, trivet_error *error);

/* For `work`: takes the roster's present state, and makes the search job, all but its delivery. */
trivet_status trivet_routing_open(trivet_routing *routing, trivet_error *error);

/* Searches for `depth` agents for each of these tasks, under the holds as they stand. */
trivet_status trivet_routing_search(trivet_routing *routing, trivet_view view, size_t first,
                                    size_t count, size_t depth, trivet_error *error);

/* The view that the call's answers come from. */
static inline trivet_view trivet_routing_view(const trivet_routing *routing) {
    return routing->include_busy ? TRIVET_VIEW_WITH_BUSY : TRIVET_VIEW_FREE;
}

/* An agent's attribute, or the policy's default for it. */
float trivet_routing_attribute(const trivet_routing *routing, size_t item, size_t attribute);

/* A task without an id gets TRIVET_ID_NONE, with the number that seeds its ties. */
static inline trivet_given_id trivet_routing_task_id(const trivet_routing *routing, size_t task) {
    const trivet_tasks *tasks = &routing->tasks;
    if (tasks->given_ids) return tasks->given_ids[task];
    return (trivet_given_id){.kind = tasks->ids ? TRIVET_ID_NUMBER : TRIVET_ID_NONE,
                             .number = tasks->ids ? tasks->ids[task] : task};
}

/* The task's min_score or the policy's, whichever is larger. */
float trivet_routing_least_score(const trivet_routing *routing, size_t task);

/* Writes each term's share of a hit's score. */
void trivet_routing_terms(const trivet_routing *routing, const trivet_hit *hit, float *out_terms);

/* Whether one row passes a filter that was compiled for this call. */
bool trivet_routing_passes(const trivet_routing *routing, trivet_query_filter filter, size_t row);

/* The same for the filter's lists of ids alone: those that are excluded, and the only ones. */
bool trivet_routing_passes_lists(const trivet_routing *routing, trivet_query_filter filter,
                                 size_t row);

/* Why no agent of this roster can take a task that is valid. */
trivet_outcome trivet_routing_why_none(const trivet_routing *routing, size_t task);

/* Writes all of a task's results but the terms. If `by_position`, the hits have positions for tie
 * keys, and their items are not read. */
void trivet_routing_write(const trivet_routing *routing, size_t task, const trivet_hit *hits,
                          size_t count, bool by_position, trivet_ruling ruling);

#endif
