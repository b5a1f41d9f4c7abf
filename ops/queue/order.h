/* Groups requests into batches as they arrive, and orders the batches that depend on each other. A
 * thread therefore takes and completes a batch in constant time, and does not hold the lock while
 * it reads requests that another core wrote.
 *
 * Each object in use has a dependency chain: the batches' accesses to it, oldest first. An access
 * is granted when it is first in its chain, or when it and all earlier ones only read. A batch may
 * run once all its accesses are granted.
 *
 * A read of a table or roster leaves its chain once it has pinned its version, since no later write
 * can change its answer. The chain still counts it, for a function that may destroy the object. */
#ifndef TRIVET_OPS_QUEUE_ORDER_H
#define TRIVET_OPS_QUEUE_ORDER_H

#include "ops/queue/call.h"
#include "runtime/memory/pool.h"
#include "runtime/stats/count.h"

#include <stdatomic.h>
#include <sys/queue.h>

/* A request that was accepted. Its copied inputs and kept results follow it in its block. */
struct trivet_entry {
    trivet_completion completion;   /* first, so that a completion is its entry */
    TAILQ_ENTRY(trivet_entry) link; /* in its batch, or among the completed or the fetched */
    trivet_block *memory;
    size_t bytes;          /* counted against capacity_bytes */
    trivet_report *report; /* the caller's */
    char *message;         /* the completion's, if it has to be freed */
    bool keeps_results;
    bool is_unwanted; /* it was cancelled after it had begun */
    trivet_call call;
};

typedef TAILQ_HEAD(trivet_entries, trivet_entry) trivet_entries;
typedef struct trivet_batch trivet_batch;

typedef struct trivet_access {
    TAILQ_ENTRY(trivet_access) link;
    struct trivet_chain *chain; /* NULL if the batch makes no such access */
    trivet_batch *batch;
    bool changes, is_exclusive; /* as in trivet_verb */
    bool has_pinned;
} trivet_access;

typedef struct trivet_chain {
    const void *object;
    TAILQ_HEAD(trivet_accesses, trivet_access) accesses;
    trivet_access *first_blocked;
    size_t pinned_reads;  /* that have left it, and are still running */
    uint64_t last_change; /* the number of the latest batch that changes the object */
} trivet_chain;

enum { TRIVET_CHAIN_ALL, TRIVET_CHAIN_OBJECT, TRIVET_CHAIN_MODEL, TRIVET_BATCH_CHAINS };

struct trivet_batch {
    trivet_entries entries; /* never empty */
    size_t count, rows, most_rows;
    atomic_size_t unwanted; /* of its requests. Its thread reads this without the lock */
    trivet_request_stage stage;
    unsigned blocked; /* accesses that are not granted yet */
    uint64_t number, opened_ns;
    TAILQ_ENTRY(trivet_batch) among_ready;
    trivet_access accesses[TRIVET_BATCH_CHAINS];
};

typedef struct trivet_order {
    /* Every unfinished batch. A function with no object is a change here, and so a barrier. */
    trivet_chain all;
    void *chains;                     /* a tsearch tree of the objects' chains */
    TAILQ_HEAD(, trivet_batch) ready; /* those that are waiting, and may run */
    uint64_t batches;                 /* ever opened */
} trivet_order;

void trivet_order_init(trivet_order *order);

/* Adds a request to a waiting batch of at most `most_rows` if that changes no answer, or else to a
 * new batch at the end. Returns false if there is no memory. */
bool trivet_order_add(trivet_order *order, trivet_entry *entry, size_t most_rows);

/* The rows of the only ready batch, if it has room and the oldest batch is running; otherwise 0. */
size_t trivet_order_open_rows(const trivet_order *order);

/* Marks the batch that has been ready longest as running. No request joins it after that. */
trivet_batch *trivet_order_take(trivet_order *order);

/* Whether a batch only reads its object, and so may call trivet_order_pin. */
static inline bool trivet_batch_may_pin(const trivet_batch *batch) {
    const trivet_access *access = &batch->accesses[TRIVET_CHAIN_OBJECT];
    return access->chain && !access->changes;
}

/* Takes a running batch out of its object's chain, which may make others ready. */
void trivet_order_pin(trivet_order *order, trivet_batch *batch);

/* Whether an earlier save of a batch's object is unfinished. */
bool trivet_batch_follows_a_save(const trivet_batch *batch);

/* Moves a batch's requests to the end of `completed` and frees it, which may make others ready. */
void trivet_order_complete(trivet_order *order, trivet_batch *batch, trivet_entries *completed);

/* Moves one request to the end of `completed`. The batch is freed with its last request. */
void trivet_order_withdraw(trivet_order *order, trivet_batch *batch, trivet_entry *entry,
                           trivet_entries *completed);

#endif
