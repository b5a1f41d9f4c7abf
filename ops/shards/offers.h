/* A shard's best agents for a window of tasks, with all that another shard needs to score them
 * again under later holds. */
#ifndef TRIVET_OPS_SHARDS_OFFERS_H
#define TRIVET_OPS_SHARDS_OFFERS_H

#include "ops/routing/routing.h"
#include "ops/shards/lists.h"

typedef struct trivet_agent_offer {
    trivet_offer rank;
    trivet_id id;
    float attribute_term, similarity, model_output, min_score;
    uint32_t held, capacity;
} trivet_agent_offer;

typedef struct trivet_offer_request {
    size_t first, count, depth;
    /* The lists are of candidates for the model, ranked without its term and held to no least
     * score. Otherwise they are ranked by the final score, which reaches every least. */
    bool of_candidates;
    bool replays; /* a task that has a hold is offered that */
} trivet_offer_request;

trivet_status trivet_offers_make(trivet_offer_lists *lists, trivet_routing *routing,
                                 const trivet_offer_request *request, trivet_error *error);

static inline trivet_agent_offer *trivet_agent_offers(const trivet_offer_list *list) {
    return (void *)list->offers;
}

#endif
