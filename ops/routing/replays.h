/* Decides what a task gets if it already holds an agent.
 *
 * A retry gets the same pick, even if the agent has since changed. But a task that comes back with
 * another filter is asking a new question, and an agent that the filter rules out is no answer. */
#ifndef TRIVET_OPS_ROUTING_REPLAYS_H
#define TRIVET_OPS_ROUTING_REPLAYS_H

#include "ops/routing/routing.h"

/* A hash of the task's tags, ranges and least score, in any order. It is never 0. Saved holds have
 * it, so it must not change. */
uint64_t trivet_routing_fingerprint(const trivet_routing *routing, size_t task);

/* Whether the task's filter names any tag, even one that no agent has. */
bool trivet_routing_filters_tags(const trivet_routing *routing, size_t task);

/* What the task gets, if its hold stands. */
static inline trivet_ruling trivet_replay_ruling(const trivet_routing *routing,
                                                 const trivet_stored_hold *hold) {
    return (trivet_ruling){.token = routing->options.keep_holds ? hold->token : TRIVET_NO_TOKEN,
                           .is_replay = true,
                           .better_busy = hold->better_busy};
}

/* Whether the task gets TRIVET_OUTCOME_ALREADY_HELD, in place of its hold's pick. */
bool trivet_routing_rules_out(const trivet_routing *routing, size_t task,
                              const trivet_stored_hold *hold);

#endif
