#include "ops/shards/offers.h"

#include "ops/routing/shortlist.h"

static void offer_hits(const trivet_routing *routing, const trivet_hit *hits, size_t count,
                       trivet_offer_list *list) {
    const trivet_roster *roster = routing->roster;
    const trivet_store *store = &roster->collection.store;
    list->count = (uint32_t)count;
    for (size_t at = 0; at < count; at++) {
        const size_t item = hits[at].item;
        trivet_agent_offer *offer = &trivet_agent_offers(list)[at];
        offer->rank.tie_key = hits[at].tie_key;
        offer->rank.score = hits[at].score;
        offer->id = store->ids[item];
        offer->attribute_term = routing->attribute_terms[store->item_rows[item]];
        offer->similarity = hits[at].similarity;
        offer->model_output = routing->policy.model ? hits[at].model_output : 0;
        offer->min_score = store->min_scores[item];
        offer->held = (uint32_t)roster->agents[item].held;
        offer->capacity = (uint32_t)trivet_min(roster->agents[item].capacity, UINT32_MAX);
    }
}

static bool offer_hold(const trivet_routing *routing, size_t task, trivet_offer_list *list) {
    const trivet_holds *holds = &routing->roster->holds;
    const size_t place =
        routing->tasks.ids ? trivet_holds_find(holds, routing->tasks.ids[task]) : TRIVET_NOWHERE;
    if (place == TRIVET_NOWHERE) return false;
    list->count = list->is_replay = 1;
    trivet_agent_offers(list)->id = holds->picks[place].agent;
    trivet_agent_offers(list)->rank.score = holds->picks[place].score;
    return true;
}

trivet_status trivet_offers_make(trivet_offer_lists *lists, trivet_routing *routing,
                                 const trivet_offer_request *request, trivet_error *error) {
    const trivet_collection *collection = &routing->roster->collection;
    TRIVET_TRY(trivet_offer_lists_open(lists, collection->services->pool, request->count,
                                       request->depth, sizeof(trivet_agent_offer), error));
    const bool models_all = routing->policy.model && !request->of_candidates;
    const size_t depth = models_all ? collection->store.item_count : request->depth;
    routing->k = request->depth;
    trivet_shortlist own = {0};
    trivet_status status = TRIVET_OK;
    for (size_t done = 0; status == TRIVET_OK && done < request->count; done += own.count) {
        status = trivet_shortlist_make(&own, routing, request->first + done, request->count - done,
                                       depth, error);
        for (size_t at = 0; status == TRIVET_OK && at < own.count; at++) {
            const size_t task = own.first + at;
            trivet_offer_list *list = trivet_offer_list_at(lists, done + at);
            trivet_hit *hits = own.hits + at * own.depth;
            size_t count = own.hit_counts[at];
            if (request->replays && offer_hold(routing, task, list)) continue;
            if (count == TRIVET_BAD_QUERY) {
                list->outcomes = 1U << TRIVET_OUTCOME_BAD_INPUT;
                continue;
            }
            if (models_all) count = trivet_shortlist_rank(&own, routing, task, hits, count);
            offer_hits(routing, hits, count, list);
        }
    }
    trivet_shortlist_close(&own, routing);
    return status;
}
