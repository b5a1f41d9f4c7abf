#include "ops/routing/explain/nearest.h"

#include "ops/routing/explain/explanations.h"
#include "ops/routing/shortlist.h"

#include <math.h>

/* A filter's words are its tags, its ranges and its exclusions, so it can be cut after each. */
static trivet_obstacle why_not_eligible(const trivet_routing *routing, size_t task, size_t item) {
    const size_t row = routing->roster->collection.store.item_rows[item];
    trivet_query_filter filter = trivet_search_query(&routing->job, task)->filter;
    if (trivet_routing_passes(routing, filter, row)) return TRIVET_OBSTACLE_ATTRIBUTE;
    filter.excluded_count = 0;
    if (trivet_routing_passes(routing, filter, row)) return TRIVET_OBSTACLE_EXCLUDED;
    filter.range_count = 0;
    return trivet_routing_passes(routing, filter, row) ? TRIVET_OBSTACLE_RANGE
                                                       : TRIVET_OBSTACLE_TAGS;
}

static void describe(const trivet_routing *routing, size_t task, const trivet_hit *hit,
                     bool is_eligible, trivet_slot_facts *facts) {
    const trivet_collection *collection = &routing->roster->collection;
    const trivet_agent_state *agent = &routing->roster->agents[hit->item];
    const float least = trivet_routing_least_score(routing, task);
    facts->tie_key = hit->tie_key;
    facts->score = facts->rank_score = hit->score;
    facts->min_score = fmaxf(least > TRIVET_LOWEST_SCORE ? least : -INFINITY,
                             collection->store.min_scores[hit->item]);
    if (is_eligible && routing->policy.model)
        facts->score =
            collection->host->add_term(hit->score, routing->policy.model_weight, hit->model_output);
    if (!is_eligible)
        facts->obstacle = (uint8_t)why_not_eligible(routing, task, hit->item);
    else if (!isfinite(facts->score) || facts->score < facts->min_score)
        facts->obstacle = TRIVET_OBSTACLE_MIN_SCORE;
    else
        facts->obstacle =
            agent->held >= agent->capacity ? TRIVET_OBSTACLE_CAPACITY : TRIVET_OBSTACLE_OUTRANKED;
}

/* Returns whether to stop looking. */
static bool look_in(trivet_routing *routing, trivet_view view, size_t task) {
    trivet_explanations *list = routing->results.explanations;
    const size_t slot = task * routing->k;
    trivet_shortlist found = {0};
    trivet_error error;
    const trivet_status status = trivet_shortlist_make(&found, routing, view, task, 1, 1, &error);
    const bool has_agent = status == TRIVET_OK && *found.hit_counts == 1;
    if (status != TRIVET_OK) routing->explaining = error;
    if (has_agent) {
        list->agents.positions[slot] =
            routing->roster->collection.store.positions[found.hits->item];
        describe(routing, task, found.hits, view == TRIVET_VIEW_ELIGIBLE, &list->facts[slot]);
    }
    trivet_shortlist_close(&found, routing);
    return has_agent || status != TRIVET_OK;
}

void trivet_find_nearest(trivet_routing *routing, size_t task) {
    const trivet_explanations *list = routing->results.explanations;
    if (!list || !list->facts[task * routing->k].lacks_agent ||
        routing->explaining.status != TRIVET_OK)
        return;
    if (!look_in(routing, TRIVET_VIEW_ELIGIBLE, task) && routing->policy.similarity_weight != 0)
        look_in(routing, TRIVET_VIEW_SKILLED, task);
}
