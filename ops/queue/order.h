/* Gathers requests into batches as they come, and keeps the batches in their order where it
 * matters. So a thread takes and completes a batch in a few steps, however many requests it has,
 * and does not hold the lock while it reads what another core wrote.
 *
 * Each object that is in use has a lane, and a batch has a place in the lane of each object that it
 * uses. A place is clear when it is first, or when it and all before it only read. A batch may run
 * when all its places are clear. */
#ifndef TRIVET_OPS_QUEUE_ORDER_H
#define TRIVET_OPS_QUEUE_ORDER_H

#include "ops/queue/call.h"
#include "runtime/memory/pool.h"
#include "runtime/stats/count.h"

#include <sys/queue.h>

/* A request that was accepted. Its copied inputs and kept results follow it in its block. */
struct trivet_entry {
    trivet_completion completion;   /* first, so that a completion is its entry */
    TAILQ_ENTRY(trivet_entry) link; /* in its batch, or among the completed or the fetched */
    trivet_block *memory;
    size_t bytes;          /* those that count against the capacity */
    trivet_report *report; /* the caller's */
    char *message;         /* the completion's, if it has to be freed */
    bool keeps_results;
    trivet_call call;
};

typedef TAILQ_HEAD(trivet_entries, trivet_entry) trivet_entries;
typedef struct trivet_batch trivet_batch;

typedef struct trivet_place_in_lane {
    TAILQ_ENTRY(trivet_place_in_lane) link;
    struct trivet_lane *lane; /* NULL if the batch has no such place */
    trivet_batch *batch;
    bool changes;
} trivet_place_in_lane;

typedef struct trivet_lane {
    const void *object;
    TAILQ_HEAD(trivet_places, trivet_place_in_lane) places;
    trivet_place_in_lane *first_blocked;
    uint64_t last_change; /* the number of the latest batch that changes the object */
} trivet_lane;

enum { TRIVET_LANE_OF_ALL, TRIVET_LANE_OF_OBJECT, TRIVET_LANE_OF_MODEL, TRIVET_BATCH_LANES };

struct trivet_batch {
    trivet_entries entries; /* never empty */
    size_t count, rows, most_rows;
    trivet_request_stage stage;
    unsigned blocked; /* places that are not clear */
    uint64_t number, opened_ns;
    TAILQ_ENTRY(trivet_batch) among_ready;
    trivet_place_in_lane places[TRIVET_BATCH_LANES];
};

typedef struct trivet_order {
    /* Every batch that has not completed. A function with no object changes this one. */
    trivet_lane all;
    void *lanes;                      /* a tsearch tree of the others */
    TAILQ_HEAD(, trivet_batch) ready; /* those that are waiting, and may run */
    uint64_t batches;                 /* ever opened */
} trivet_order;

void trivet_order_init(trivet_order *order);

/* Adds a request to a waiting batch of at most `most_rows`, if that changes no answer, or else
 * opens one for it, last. False if there is no memory. */
bool trivet_order_add(trivet_order *order, trivet_entry *entry, size_t most_rows);

/* If the oldest batch is running, and just one is ready and has room for more: its rows. Else 0. */
size_t trivet_order_open_rows(const trivet_order *order);

/* Marks the batch that has been ready longest as running. No request joins it after that. */
trivet_batch *trivet_order_take(trivet_order *order);

/* Moves a batch's requests to the end of `completed` and frees it, which may make others ready. */
void trivet_order_complete(trivet_order *order, trivet_batch *batch, trivet_entries *completed);

/* The same for one of its requests. The batch is freed with its last. */
void trivet_order_withdraw(trivet_order *order, trivet_batch *batch, trivet_entry *entry,
                           trivet_entries *completed);

#endif
