/* A queue's state, for the files that make it up. A request is checked and copied in submit.c,
 * joins a batch in order.c, is taken by threads.c, runs in batch.c and is handed back in queue.c.
 *
 * The mutex guards whatever changes, and is never held while a request is copied or runs. */
#ifndef TRIVET_OPS_QUEUE_QUEUE_H
#define TRIVET_OPS_QUEUE_QUEUE_H

#include "ops/queue/doorbell.h"
#include "ops/queue/order.h"
#include "runtime/os/fork.h"

#include <stdalign.h>

/* A condition that a thread can spin on without the mutex, before it sleeps. */
typedef struct trivet_signal {
    alignas(128) atomic_uint raised; /* how often; apart from the rest, which spinning would slow */
    alignas(128) unsigned spinners;
    unsigned sleepers;
    pthread_cond_t condition;
} trivet_signal;

struct trivet_queue {
    trivet_signal work, completion;

    trivet_runtime *runtime;
    trivet_pool *pool;
    trivet_queue_counters *counters;
    trivet_queue_options options;
    trivet_fork_guard fork_guard;
    atomic_size_t usual_bytes; /* of a small request; any value only changes speed */

    alignas(128) pthread_mutex_t mutex;
    trivet_order order;
    trivet_entries completed, fetched;
    size_t outstanding;
    size_t used, used_bytes; /* of the capacities */
    bool closed;

    trivet_doorbell doorbell;
    bool watched; /* until someone asks for the descriptor, it costs no system calls */

    pthread_t threads[TRIVET_MAX_QUEUE_THREADS];
    size_t started;
    bool called; /* a thread was told of work, and has not looked yet */
    bool stopping;
    unsigned forks;
};

void trivet_queue_lock(trivet_queue *queue);
void trivet_queue_unlock(trivet_queue *queue);

/* The rest need the lock. */

/* Lets go of the lock for a moment, or until the signal is raised. Returns whether it was. */
bool trivet_signal_spin(trivet_queue *queue, trivet_signal *signal);

/* Tells those who fetch that there may be completions, or that none will come. */
void trivet_queue_announce(trivet_queue *queue);

trivet_status trivet_queue_start_thread(trivet_queue *queue, trivet_error *error);

/* Sees that a thread will come if a request is ready. */
void trivet_queue_call_thread(trivet_queue *queue);

/* Without the lock, once nothing waits: ends the threads. */
void trivet_queue_stop_threads(trivet_queue *queue);

#endif
