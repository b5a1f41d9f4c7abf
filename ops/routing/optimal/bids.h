/* Turns the lists of a call's tasks into a market's bids. */
#ifndef TRIVET_OPS_ROUTING_OPTIMAL_BIDS_H
#define TRIVET_OPS_ROUTING_OPTIMAL_BIDS_H

#include "ops/routing/optimal/market.h"
#include "ops/routing/windows.h"

typedef enum trivet_task_role {
    TRIVET_TASK_BIDS,
    TRIVET_TASK_IS_ANSWERED, /* as a replay, or as bad input */
    TRIVET_TASK_REPEATS      /* the id of an earlier task that bids */
} trivet_task_role;

typedef struct trivet_bidding_task {
    trivet_task_role role;
    trivet_best best;
    float least_score; /* that the margin allows */
    size_t depth;      /* of its latest list */
    float *similarities,
        *model_outputs; /* by bid, to score a pick again; the second with a model */
} trivet_bidding_task;

/* The market's bidders are the tasks. One that does not bid has an empty list. */
typedef struct trivet_bidding {
    trivet_market market; /* first, so that its `deepen` finds the rest */
    trivet_windows *windows;
    trivet_bidding_task *tasks;
    trivet_id *list_hashes; /* by task, of those whole lists that others may borrow */
    trivet_id_index list_index;
    uint32_t demands[32]; /* for deeper lists, by the leading zeros of their depth */
    size_t usual_depth;   /* the greatest that many tasks have needed */
    /* By seller. */
    trivet_standing *agents; /* as the call began */
    uint64_t *positions;
    size_t agent_room, position_room;
    trivet_id_index index;
    bool is_agreed; /* the failure came from a step, so every shard has it */
} trivet_bidding;

/* Lists every task, and answers those that are replays or bad input. `bidding` is zeroed but for
 * its windows. Close it even after a failure. */
trivet_status trivet_bidding_open(trivet_bidding *bidding, trivet_error *error);
void trivet_bidding_close(trivet_bidding *bidding);

/* Scores a bid for an agent that has taken `taken` of the call's tasks. Returns whether that
 * reaches the least scores, and the margin's. The hit's tie key is the agent's position. */
bool trivet_bid_score(const trivet_bidding *bidding, size_t task, uint32_t bid, size_t taken,
                      trivet_hit *out_hit);

#endif
