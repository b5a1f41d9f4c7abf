/* Keeps requests in their order where it matters. Each object that is in use has a lane, and a
 * request has a place in the lane of each object that it uses. A place is clear when it is first,
 * or when it and all before it only read. A request may run when all its places are clear. */
#ifndef TRIVET_OPS_QUEUE_ORDER_H
#define TRIVET_OPS_QUEUE_ORDER_H

#include "ops/queue/call.h"
#include "runtime/pool.h"
#include "runtime/stats/count.h"

#include <sys/queue.h>

typedef TAILQ_HEAD(trivet_entries, trivet_entry) trivet_entries;

typedef struct trivet_place_in_lane {
    TAILQ_ENTRY(trivet_place_in_lane) link;
    struct trivet_lane *lane; /* NULL if the request has no such place */
    trivet_entry *entry;
    bool changes, clear;
} trivet_place_in_lane;

typedef struct trivet_lane {
    const void *object;
    TAILQ_HEAD(, trivet_place_in_lane) places;
    trivet_place_in_lane *first_blocked;
} trivet_lane;

enum { TRIVET_LANE_OF_ALL, TRIVET_LANE_OF_OBJECT, TRIVET_LANE_OF_MODEL, TRIVET_ENTRY_LANES };

/* A request that was accepted. Its copied inputs and kept results follow it in its block. */
struct trivet_entry {
    trivet_completion completion; /* first, so that a completion is its entry */
    /* Among those that are ready, in a batch, completed or fetched. */
    TAILQ_ENTRY(trivet_entry) link;
    trivet_request_stage stage;
    unsigned blocked; /* places that are not clear */
    trivet_place_in_lane places[TRIVET_ENTRY_LANES];
    uint64_t submitted_ns;
    trivet_block *memory;
    size_t bytes;          /* those that count against the capacity */
    trivet_report *report; /* the caller's */
    char *message;         /* the completion's, if it has to be freed */
    bool keeps_results;
    trivet_call call;
};

typedef struct trivet_order {
    /* Every request that has not completed. A function with no object changes this one. */
    trivet_lane all;
    void *lanes;          /* a tsearch tree of the others */
    trivet_entries ready; /* those that are waiting, and may run */
} trivet_order;

void trivet_order_init(trivet_order *order);

/* Puts a waiting request last. False if there is no memory. */
bool trivet_order_add(trivet_order *order, trivet_entry *entry);

/* Takes a request out, which may make others ready. */
void trivet_order_remove(trivet_order *order, trivet_entry *entry);

/* Moves the request that has been ready longest to `batch`, with those that can run as one with it,
 * and marks them as running. Returns how many. */
size_t trivet_order_take(trivet_order *order, size_t most_rows, trivet_entries *batch);

#endif
