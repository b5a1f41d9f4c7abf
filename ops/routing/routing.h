/* One call that scores or assigns tasks: its checked arguments, and the search that stands under
 * it. */
#ifndef TRIVET_OPS_ROUTING_ROUTING_H
#define TRIVET_OPS_ROUTING_ROUTING_H

#include "ops/roster/roster.h"
#include "ops/search/queries.h"

typedef struct trivet_routing {
    trivet_roster *roster;
    trivet_tasks tasks;
    trivet_policy policy;
    trivet_results results;
    size_t k;
    bool include_busy;
    trivet_report report;

    /* The policy, by attribute. */
    float weights[TRIVET_MAX_ATTRIBUTES];
    float defaults[TRIVET_MAX_ATTRIBUTES]; /* NaN for none */
    size_t model_attributes[TRIVET_MAX_ATTRIBUTES];
    size_t model_attribute_count, feature_count;

    /* From trivet_routing_open. */
    trivet_search_job job;
    trivet_query_list list;
    trivet_block *memory;
    float *attribute_terms; /* by row; TRIVET_NEVER for one that the policy rules out */
    float *terms;           /* room for those, less the penalty, and without busy agents */
    float *least_scores; /* by entry of the list, where they apply only after the model; or NULL */
} trivet_routing;

/* Checks the arguments. It needs no lock, and leaves nothing to close. */
trivet_status trivet_routing_check(trivet_routing *routing, trivet_roster *roster,
                                   const trivet_tasks *tasks, const trivet_policy *policy, size_t k,
                                   const trivet_results *results, trivet_error *error);

/* Makes the job, all but its delivery. The caller holds the lock. Close it after a failure too. */
trivet_status trivet_routing_open(trivet_routing *routing, trivet_error *error);
void trivet_routing_close(trivet_routing *routing);

/* Searches for `depth` agents for each of these tasks, under the holds as they stand. */
trivet_status trivet_routing_search(trivet_routing *routing, size_t first, size_t count,
                                    size_t depth, trivet_error *error);

/* An agent's attribute, or the policy's default for it. */
float trivet_routing_attribute(const trivet_routing *routing, size_t item, size_t attribute);

/* The score without the model, under the holds as they stand. */
float trivet_routing_score(const trivet_routing *routing, const trivet_hit *hit);

/* The larger of the task's and the policy's. */
float trivet_routing_least_score(const trivet_routing *routing, size_t task);

/* Whether a final score reaches the task's, the policy's and the agent's least. */
bool trivet_routing_accepts(const trivet_routing *routing, size_t task, size_t item, float score);

/* Writes each term's share of a hit's score. */
void trivet_routing_explain(const trivet_routing *routing, const trivet_hit *hit, float *out_terms);

/* Writes all of a task's results. `count` may be TRIVET_BAD_QUERY. */
void trivet_routing_answer(const trivet_routing *routing, size_t task, const trivet_hit *hits,
                           size_t count);

#endif
