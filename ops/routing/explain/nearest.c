#include "ops/routing/explain/nearest.h"

#include "ops/routing/explain/explanations.h"
#include "ops/routing/shortlist.h"
#include "runtime/jobs/filter.h"

#include <math.h>

/* A filter's words are its sets, its ranges and its exclusions, so it can be cut after each. */
static trivet_obstacle why_not_eligible(const trivet_routing *routing, size_t task, size_t item) {
    trivet_query_filter filter = trivet_search_query(&routing->job, task)->filter;
    if (trivet_routing_passes(routing, filter, item)) return TRIVET_OBSTACLE_ATTRIBUTE;
    filter.first_word += filter.only_count * TRIVET_SET_WORDS;
    filter.only_count = filter.excluded_count = 0;
    if (trivet_routing_passes(routing, filter, item)) return TRIVET_OBSTACLE_EXCLUDED;
    filter.range_count = 0;
    return trivet_routing_passes(routing, filter, item) ? TRIVET_OBSTACLE_RANGE
                                                        : TRIVET_OBSTACLE_TAGS;
}

static void describe(const trivet_routing *routing, size_t task, const trivet_hit *hit,
                     bool is_eligible, trivet_slot_facts *facts) {
    const trivet_collection *collection = &routing->roster->collection;
    const float least = trivet_routing_least_score(routing, task);
    facts->tie_key = hit->tie_key;
    facts->score = facts->rank_score = hit->score;
    facts->min_score = fmaxf(least > TRIVET_LOWEST_SCORE ? least : -INFINITY,
                             TRIVET_STORED(float, &routing->version->store, MIN_SCORES, hit->item));
    if (is_eligible && routing->policy.model)
        facts->score =
            collection->host->add_term(hit->score, routing->policy.model_weight, hit->model_output);
    if (!is_eligible)
        facts->obstacle = (uint8_t)why_not_eligible(routing, task, hit->item);
    else if (!isfinite(facts->score) || facts->score < facts->min_score)
        facts->obstacle = TRIVET_OBSTACLE_MIN_SCORE;
    else
        facts->obstacle = trivet_bit(routing->loads.busy, hit->item) ? TRIVET_OBSTACLE_CAPACITY
                                                                     : TRIVET_OBSTACLE_OUTRANKED;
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
            trivet_store_position(&routing->version->store, found.hits->item);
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
