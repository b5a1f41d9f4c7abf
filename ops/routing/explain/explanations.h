/* Fills a caller's list of explanations. Each step does its part for the agents that this roster
 * has, and leaves zeros for the others, so that shards can join their lists after each. */
#ifndef TRIVET_OPS_ROUTING_EXPLAIN_EXPLANATIONS_H
#define TRIVET_OPS_ROUTING_EXPLAIN_EXPLANATIONS_H

#include "ops/routing/routing.h"

#include <trivet/explanations.h>

typedef struct trivet_slot_facts {
    uint64_t name_start;
    uint32_t skill;      /* its index plus one, or 0 */
    uint32_t name_bytes; /* with its NUL, or 0 for none */
    float score, min_score;
    float rank_score; /* with `tie_key`, what made it the nearest */
    uint8_t obstacle;
    bool lacks_agent; /* the task is valid, and got none */
    uint64_t tie_key;
} trivet_slot_facts;

/* Zeroed, it is empty. */
struct trivet_explanations {
    size_t slots;
    trivet_identities agents; /* its count stays 0 until the list is whole */
    trivet_slot_facts *facts;
    char *names;
    size_t name_bytes;
};

void trivet_explanations_clear(trivet_explanations *list);

/* Empties a list, and makes room for `slots`. NULL is ignored. */
trivet_status trivet_explanations_reserve(trivet_explanations *list, size_t slots,
                                          trivet_error *error);

/* Once every slot has its agent, finds the skills that matched. It also reports a failure to find a
 * nearest agent. */
trivet_status trivet_explanations_match(const trivet_routing *routing, trivet_error *error);

/* Then copies those skills' names. */
trivet_status trivet_explanations_name(trivet_explanations *list,
                                       const trivet_store_version *version, trivet_error *error);

#endif
