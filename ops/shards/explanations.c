#include "ops/shards/explanations.h"

#include "ops/shards/identities.h"
#include "ops/shards/lists.h"

typedef struct nearest_offer {
    trivet_offer rank;
    uint64_t position;
    trivet_slot_facts facts;
} nearest_offer;

static trivet_status merge_nearest(const trivet_exchange *exchange, const trivet_routing *routing,
                                   const trivet_offer_lists *lists, trivet_error *error) {
    const trivet_explanations *all = routing->results.explanations;
    for (size_t task = 0, slot = 0; task < lists->count; task++, slot += routing->k) {
        const trivet_slot_facts *facts = &all->facts[slot];
        if (!facts->obstacle) continue;
        trivet_offer_list *list = trivet_offer_list_at(lists, task);
        list->count = 1;
        list->prevails = facts->obstacle >= TRIVET_OBSTACLE_MIN_SCORE; /* it is eligible */
        nearest_offer *offer = (void *)list->offers;
        offer->rank.tie_key = facts->tie_key;
        offer->rank.score = facts->rank_score;
        offer->position = all->agents.positions[slot];
        memcpy(&offer->facts, facts, sizeof *facts);
    }
    TRIVET_TRY(
        exchange->merge(exchange->context, lists->bytes, lists->count, lists->list_bytes, error));
    for (size_t task = 0, slot = 0; task < lists->count; task++, slot += routing->k) {
        const trivet_offer_list *list = trivet_offer_list_at(lists, task);
        const nearest_offer *offer = (const void *)list->offers;
        if (!list->count) continue;
        all->agents.positions[slot] = offer->position;
        all->facts[slot] = offer->facts;
    }
    return TRIVET_OK;
}

trivet_status trivet_shards_explain(const trivet_exchange *exchange, const trivet_routing *routing,
                                    uint64_t votes, trivet_error *error) {
    const trivet_collection *collection = &routing->roster->collection;
    trivet_explanations *all = routing->results.explanations;
    trivet_offer_lists lists = {0};
    trivet_status status = trivet_shards_agree(
        exchange,
        trivet_offer_lists_open(&lists, collection->services->pool, routing->tasks.count, 1,
                                sizeof(nearest_offer), error),
        error);
    if (status == TRIVET_OK) status = merge_nearest(exchange, routing, &lists, error);
    trivet_offer_lists_close(&lists, collection->services->pool);
    TRIVET_TRY(status);
    TRIVET_TRY(trivet_shards_agree(exchange, trivet_explanations_match(routing, error), error));
    TRIVET_TRY(
        exchange->join(exchange->context, all->facts, all->slots * sizeof *all->facts, error));
    TRIVET_TRY(trivet_shards_agree(exchange, trivet_explanations_name(all, routing->version, error),
                                   error));
    TRIVET_TRY(exchange->join(exchange->context, all->names, all->name_bytes, error));
    return trivet_shards_identify(exchange, routing->version,
                                  &(trivet_results){.identities = &all->agents}, true, all->slots,
                                  votes, error);
}
