/* A shard's best agents for a window of tasks, with all that another shard needs to score them
 * again under later holds. */
#ifndef TRIVET_OPS_SHARDS_OFFERS_H
#define TRIVET_OPS_SHARDS_OFFERS_H

#include "ops/routing/windows.h"
#include "ops/shards/lists.h"

typedef struct trivet_agent_offer {
    trivet_offer rank;
    uint64_t position;
    float attribute_term, similarity, model_output, min_score;
    uint32_t held, capacity;
} trivet_agent_offer;

/* Lists this shard's agents for `count` tasks from `first`, at the window's depth. A task that
 * already has a hold is offered only the agent of that hold, or none if it rules that out. */
trivet_status trivet_offers_make(trivet_offer_lists *lists, trivet_windows *windows,
                                 trivet_view view, size_t first, size_t count, trivet_error *error);

static inline trivet_agent_offer *trivet_agent_offers(const trivet_offer_list *list) {
    return (void *)list->offers;
}

#endif
