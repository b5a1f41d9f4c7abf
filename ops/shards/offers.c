#include "ops/shards/offers.h"

#include "ops/routing/replays.h"
#include "ops/routing/shortlist.h"

static void offer_hits(const trivet_windows *windows, const trivet_hit *hits, size_t count,
                       trivet_offer_list *list) {
    const trivet_routing *routing = &windows->routing;
    list->count = (uint32_t)count;
    for (size_t at = 0; at < count; at++) {
        const trivet_standing agent = trivet_own_standing(windows, hits[at].item);
        trivet_agent_offer *offer = &trivet_agent_offers(list)[at];
        offer->rank.tie_key = hits[at].tie_key;
        offer->rank.score = hits[at].score;
        offer->position = agent.position;
        offer->attribute_term = agent.attribute_term;
        offer->similarity = hits[at].similarity;
        offer->model_output = routing->policy.model ? hits[at].model_output : 0;
        offer->min_score = agent.min_score;
        offer->held = (uint32_t)agent.held;
        offer->capacity = (uint32_t)trivet_min(agent.capacity, UINT32_MAX);
    }
}

static bool offer_hold(const trivet_routing *routing, size_t task, trivet_offer_list *list) {
    const trivet_stored_hold *hold = trivet_routing_hold(routing, task);
    if (!hold) return false;
    list->prevails = 1;
    list->count = !trivet_routing_rules_out(routing, task, hold);
    trivet_agent_offers(list)->position = hold->agent;
    trivet_agent_offers(list)->rank.score = hold->score;
    return true;
}

trivet_status trivet_offers_make(trivet_offer_lists *lists, trivet_windows *windows,
                                 trivet_view view, size_t first, size_t count,
                                 trivet_error *error) {
    trivet_routing *routing = &windows->routing;
    const trivet_collection *collection = &routing->roster->collection;
    TRIVET_TRY(trivet_offer_lists_open(lists, collection->services->pool, count, windows->depth,
                                       sizeof(trivet_agent_offer), error));
    const bool models_all = routing->policy.model && !windows->lists_candidates;
    const size_t depth = models_all ? routing->version->store.item_count : windows->depth;
    trivet_shortlist own = {0};
    trivet_status status = TRIVET_OK;
    for (size_t done = 0; status == TRIVET_OK && done < count; done += own.count) {
        status =
            trivet_shortlist_make(&own, routing, view, first + done, count - done, depth, error);
        for (size_t at = 0; status == TRIVET_OK && at < own.count; at++) {
            const size_t task = own.first + at;
            trivet_offer_list *list = trivet_offer_list_at(lists, done + at);
            trivet_hit *hits = own.hits + at * own.depth;
            size_t found = own.hit_counts[at];
            if (offer_hold(routing, task, list)) continue;
            if (found == TRIVET_BAD_QUERY) {
                list->outcomes = 1U << TRIVET_OUTCOME_BAD_INPUT;
                continue;
            }
            if (models_all)
                found = trivet_windows_rank(windows, trivet_own_standing, task, hits, found,
                                            windows->depth, own.spare);
            offer_hits(windows, hits, found, list);
        }
    }
    trivet_shortlist_close(&own, routing);
    return status;
}
