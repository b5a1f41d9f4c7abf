/* A queue's state, for the files that make it up. A request is checked and copied in submit.c,
 * joins a batch in order.c, is taken by threads.c, runs in batch.c and is handed back in queue.c.
 *
 * The mutex guards whatever changes, and is never held while a request is copied or runs. */
#ifndef TRIVET_OPS_QUEUE_QUEUE_H
#define TRIVET_OPS_QUEUE_QUEUE_H

#include "ops/queue/doorbell.h"
#include "ops/queue/order.h"
#include "runtime/os/fork.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>

/* A condition that a thread can spin on without the mutex, before it sleeps. */
typedef struct trivet_signal {
    alignas(128) atomic_uint raised; /* a count, on its own cache line because threads spin on it */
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
    atomic_size_t usual_bytes; /* a guess at the next request's size; affects only speed */

    alignas(128) pthread_mutex_t mutex;
    trivet_order order;
    trivet_entries completed, fetched;
    size_t outstanding;
    size_t used, used_bytes; /* counted against capacity and capacity_bytes */
    bool closed;

    trivet_doorbell doorbell;
    bool watched; /* the descriptor was asked for; until then the doorbell is not set */

    pthread_t threads[TRIVET_MAX_QUEUE_THREADS];
    size_t started;
    size_t running; /* batches that count against options.threads */
    size_t saving;  /* saves that have pinned their versions, and do not count */
    pthread_cond_t save_ended;
    bool wake_pending; /* a thread was woken, and has not yet looked for work */
    bool stopping;
    unsigned forks;
};

void trivet_queue_lock(trivet_queue *queue);
void trivet_queue_unlock(trivet_queue *queue);

/* For the functions below, the caller holds the lock. */

/* Unlocks, spins briefly or until the signal is raised, and relocks. True if it was raised. */
bool trivet_signal_spin(trivet_queue *queue, trivet_signal *signal);

/* Wakes threads that wait to fetch: there may be completions, or none will ever come. */
void trivet_queue_notify(trivet_queue *queue);

trivet_status trivet_queue_start_thread(trivet_queue *queue, trivet_error *error);

/* If a batch may start, wakes or starts a thread for it, unless one is already waking. */
void trivet_queue_wake_thread(trivet_queue *queue);

/* Stops and joins the threads. Call this without the lock, once no request is waiting. */
void trivet_queue_stop_threads(trivet_queue *queue);

#endif
