/* A caller publishes its run in a shared array, offers a slot for each helper that it wants, and
 * starts on the pieces itself. Idle workers poll the array, and join a run by claiming a slot. When
 * no pieces are left the caller withdraws the unclaimed slots, so it never waits for a worker that
 * is still waking up or is busy elsewhere. No lock is taken unless a thread sleeps or wakes. */
#include "runtime/os/workers.h"

#include "runtime/base/float_mode.h"
#include "runtime/base/support.h"
#include "runtime/os/cancel.h"
#include "runtime/os/cpu_budget.h"
#include "runtime/os/platform.h"

#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    LINE_BYTES = 128, /* some CPUs fetch cache lines in pairs */
    MAX_RUNS = 64,
    MASK_WORDS = TRIVET_MAX_THREADS / 64,
    NO_HELPER = TRIVET_MAX_THREADS,
    /* How long a worker waits before it claims a slot other than the one that it had last. */
    AFFINITY_PAUSES = 48,
    /* Waking a thread costs the waker microseconds, so each wakes a few and those wake the rest. */
    WAKE_FAN_OUT = 4,
    PAUSES_PER_CLOCK_READ = 16,
    YIELD_AFTER_NS = 20000,
    /* Long enough to span what a Python caller does between two batches. Waking all the workers can
     * take as long, on a virtual machine. */
    SLEEP_AFTER_NS = 300000,
    /* The longer spin while a run is active: a thread that slept would be late for the next run. */
    SLEEP_IN_RUN_AFTER_NS = 1000000,
    MOVE_INTERVAL_NS = 10000000,
    START_RETRY_NS = 1000000000
};

/* A run is stored in the shared array, not on the caller's stack, so a late worker can safely try
 * to claim a slot. A worker may read the non-atomic fields only while it holds a slot. */
typedef struct run {
    alignas(LINE_BYTES) atomic_llong pieces_left;
    trivet_work *work;
    void *context;
    size_t pieces;
    const atomic_bool *cancelled; /* the caller's flag, or NULL */
    atomic_size_t mask_words;
    atomic_uint_least64_t unclaimed[MASK_WORDS]; /* bit h is helper h, which works in slot h + 1 */
    alignas(LINE_BYTES) atomic_size_t helpers_done;
    atomic_bool caller_sleeps;
    pthread_cond_t done;
} run;

struct trivet_workers {
    run runs[MAX_RUNS];
    alignas(LINE_BYTES) atomic_uint_least64_t runs_in_use; /* a bit for each */
    atomic_bool stopping;
    atomic_int caller_cpu;                    /* of the latest run */
    alignas(LINE_BYTES) atomic_size_t demand; /* helpers that all the runs asked for */
    atomic_size_t awake;                      /* workers that are running or being woken */
    atomic_size_t threads;                    /* 0 until first needed */

    pthread_mutex_t lock; /* for what follows, and for changes to `awake` */
    pthread_cond_t wake;
    size_t pending_wakes; /* wake-ups that no worker has consumed yet */
    size_t started;
    uint64_t next_start_ns;
    pthread_t handles[TRIVET_MAX_THREADS];
};

typedef struct spin {
    unsigned pauses;
    uint64_t began_ns;
    uint64_t saw_run_ns;
} spin;

/* One step of a busy wait; false once it is time to sleep. */
static bool keep_spinning(trivet_workers *workers, spin *spun) {
    trivet_pause();
    if (++spun->pauses % PAUSES_PER_CLOCK_READ) return true;
    const uint64_t now = trivet_now_ns();
    if (!spun->began_ns) spun->began_ns = spun->saw_run_ns = now;
    if (atomic_load(&workers->runs_in_use)) spun->saw_run_ns = now;
    /* The thread that we wait for may need this very core. */
    if (now - spun->began_ns > YIELD_AFTER_NS) sched_yield();
    return now - spun->saw_run_ns < SLEEP_AFTER_NS && now - spun->began_ns < SLEEP_IN_RUN_AFTER_NS;
}

static void do_pieces(run *shared, size_t slot) {
    trivet_work *const work = shared->work;
    void *const context = shared->context;
    const size_t pieces = shared->pieces;
    long long left;
    /* Load first, to save each thread a final write to the contended counter. */
    while (atomic_load(&shared->pieces_left) > 0 &&
           (left = atomic_fetch_sub(&shared->pieces_left, 1)) > 0)
        work(context, pieces - (size_t)left, slot);
}

static size_t first_unclaimed(run *shared) {
    for (size_t word = 0; word < atomic_load(&shared->mask_words); word++) {
        const uint64_t open = atomic_load(&shared->unclaimed[word]);
        if (open) return word * 64 + (size_t)__builtin_ctzll(open);
    }
    return NO_HELPER;
}

static bool find_open_run(trivet_workers *workers, run **out_run) {
    for (uint64_t in_use = atomic_load(&workers->runs_in_use); in_use; in_use &= in_use - 1) {
        run *shared = &workers->runs[__builtin_ctzll(in_use)];
        *out_run = shared;
        if (first_unclaimed(shared) != NO_HELPER && atomic_load(&shared->pieces_left) > 0)
            return true;
    }
    return false;
}

static bool claim_slot(run *shared, size_t helper) {
    if (helper == NO_HELPER) return false;
    atomic_uint_least64_t *word = &shared->unclaimed[helper / 64];
    const uint64_t bit = UINT64_C(1) << helper % 64;
    return atomic_load(word) & bit && atomic_fetch_and(word, ~bit) & bit;
}

/* A worker prefers the slot that it had in the last run, whose data is still in its cache. */
static bool join(run *shared, size_t *helper) {
    if (claim_slot(shared, *helper)) return true;
    for (int pause = 0; pause < AFFINITY_PAUSES; pause++) trivet_pause();
    if (claim_slot(shared, *helper)) return true;
    for (size_t open; (open = first_unclaimed(shared)) != NO_HELPER;) {
        if (!claim_slot(shared, open)) continue;
        *helper = open;
        return true;
    }
    return false;
}

static void help(trivet_workers *workers, run *shared, size_t helper) {
    trivet_cancel_follow(shared->cancelled);
    do_pieces(shared, helper + 1);
    trivet_cancel_follow(NULL);
    atomic_fetch_add(&shared->helpers_done, 1);
    if (!atomic_load(&shared->caller_sleeps)) return;
    pthread_mutex_lock(&workers->lock);
    pthread_cond_signal(&shared->done);
    pthread_mutex_unlock(&workers->lock);
}

static void sleep_until_woken(trivet_workers *workers) {
    pthread_mutex_lock(&workers->lock);
    /* Either a new run's caller sees this decrement, or the search below sees the new run. */
    atomic_fetch_sub(&workers->awake, 1);
    if (find_open_run(workers, &(run *){NULL})) {
        atomic_fetch_add(&workers->awake, 1);
    } else {
        while (!workers->pending_wakes && !atomic_load(&workers->stopping))
            pthread_cond_wait(&workers->wake, &workers->lock);
        if (workers->pending_wakes) workers->pending_wakes--;
    }
    pthread_mutex_unlock(&workers->lock);
}

/* The scheduler often wakes a thread on its waker's CPU, and takes milliseconds to migrate it. */
static void avoid_caller(trivet_workers *workers, uint64_t *next_move_ns) {
    const int cpu = trivet_current_cpu();
    if (cpu < 0 || cpu != atomic_load_explicit(&workers->caller_cpu, memory_order_relaxed)) return;
    const uint64_t now = trivet_now_ns();
    if (now < *next_move_ns) return;
    *next_move_ns = now + MOVE_INTERVAL_NS;
    trivet_leave_cpu(cpu);
}

static void wake_workers(trivet_workers *workers);

static void *serve(void *argument) {
    trivet_workers *workers = argument;
    (void)trivet_float_mode_enter();
    size_t helper = NO_HELPER;
    for (uint64_t next_move_ns = 0; !atomic_load(&workers->stopping);) {
        avoid_caller(workers, &next_move_ns);
        wake_workers(workers);
        for (spin spun = {0}; keep_spinning(workers, &spun) && !atomic_load(&workers->stopping);)
            for (run *shared; find_open_run(workers, &shared) && join(shared, &helper);
                 spun = (spin){0})
                help(workers, shared, helper);
        sleep_until_woken(workers);
    }
    return NULL;
}

static bool start_worker(trivet_workers *workers) {
    const uint64_t now = trivet_now_ns();
    if (now < workers->next_start_ns || atomic_load(&workers->stopping)) return false;
    const bool started =
        trivet_thread_start("trivet-worker", serve, workers, &workers->handles[workers->started],
                            NULL) == TRIVET_OK;
    if (started)
        workers->started++;
    else
        workers->next_start_ns = now + START_RETRY_NS;
    return started;
}

static bool needs_workers(trivet_workers *workers) {
    return atomic_load(&workers->awake) <
           trivet_min(atomic_load(&workers->demand), atomic_load(&workers->threads) - 1);
}

static void wake_workers(trivet_workers *workers) {
    if (!needs_workers(workers)) return;
    size_t woken = 0;
    pthread_mutex_lock(&workers->lock);
    const size_t started_before = workers->started;
    for (int added = 0; added < WAKE_FAN_OUT && needs_workers(workers); added++) {
        if (atomic_load(&workers->awake) < workers->started)
            woken++;
        else if (!start_worker(workers))
            break;
        atomic_fetch_add(&workers->awake, 1);
    }
    workers->pending_wakes += woken;
    const bool started_some = workers->started > started_before;
    pthread_mutex_unlock(&workers->lock);
    while (woken--) pthread_cond_signal(&workers->wake);
    /* A new worker may be queued on this CPU, and has to run once to move to another. */
    if (started_some) sched_yield();
}

/* NULL once there are as many runs as workers: their callers already fill the cores. */
static run *claim_run(trivet_workers *workers, size_t worker_count) {
    uint64_t in_use = atomic_load(&workers->runs_in_use);
    while (~in_use) {
        const size_t place = (size_t)__builtin_ctzll(~in_use);
        if (place >= worker_count) break;
        if (atomic_compare_exchange_weak(&workers->runs_in_use, &in_use,
                                         in_use | UINT64_C(1) << place))
            return &workers->runs[place];
    }
    return NULL;
}

static void offer_slots(run *shared, size_t helpers) {
    atomic_store_explicit(&shared->mask_words, trivet_divide_up(helpers, 64), memory_order_relaxed);
    for (size_t first = 0; first < helpers; first += 64)
        atomic_store(&shared->unclaimed[first / 64],
                     UINT64_MAX >> (64 - trivet_min(helpers - first, 64)));
}

/* Returns how many slots were still unclaimed. */
static size_t withdraw_slots(run *shared) {
    size_t open = 0;
    for (size_t word = 0; word < atomic_load(&shared->mask_words); word++)
        open += (size_t)__builtin_popcountll(atomic_exchange(&shared->unclaimed[word], 0));
    return open;
}

/* Called with the lock. Only the caller can run its check, and so tell the helpers to stop. */
static void sleep_until_helped(trivet_workers *workers, run *shared, size_t joined) {
    if (!trivet_may_be_cancelled()) {
        /* NOLINTNEXTLINE(bugprone-spuriously-wake-up-functions,cert-con36-c): its caller loops. */
        pthread_cond_wait(&shared->done, &workers->lock);
        return;
    }
    pthread_mutex_unlock(&workers->lock);
    (void)trivet_is_cancelled();
    pthread_mutex_lock(&workers->lock);
    if (atomic_load(&shared->helpers_done) != joined)
        trivet_condition_wait_until(&shared->done, &workers->lock,
                                    trivet_now_ns() + TRIVET_CANCEL_INTERVAL_NS);
}

static void wait_for_helpers(trivet_workers *workers, run *shared, size_t joined) {
    spin spun = {0};
    do {
        if (atomic_load(&shared->helpers_done) == joined) return;
    } while (keep_spinning(workers, &spun));
    pthread_mutex_lock(&workers->lock);
    atomic_store(&shared->caller_sleeps, true);
    while (atomic_load(&shared->helpers_done) != joined)
        sleep_until_helped(workers, shared, joined);
    atomic_store(&shared->caller_sleeps, false);
    pthread_mutex_unlock(&workers->lock);
}

void trivet_workers_run(trivet_workers *workers, size_t pieces, size_t slots, trivet_work *work,
                        void *context) {
    const size_t useful = trivet_min(pieces, slots);
    const size_t worker_count = useful > 1 ? trivet_workers_threads(workers) - 1 : 0;
    run *shared = worker_count ? claim_run(workers, worker_count) : NULL;
    if (!shared) {
        for (size_t piece = 0; piece < pieces; piece++) work(context, piece, 0);
        return;
    }
    const size_t helpers = trivet_min(useful - 1, worker_count);
    shared->work = work;
    shared->context = context;
    shared->pieces = pieces;
    atomic_bool cancelled;
    shared->cancelled = trivet_cancel_share(&cancelled);
    atomic_store_explicit(&shared->helpers_done, 0, memory_order_relaxed);
    atomic_store_explicit(&shared->pieces_left, (long long)pieces, memory_order_relaxed);
    atomic_store_explicit(&workers->caller_cpu, trivet_current_cpu(), memory_order_relaxed);
    offer_slots(shared, helpers);
    atomic_fetch_add(&workers->demand, helpers);
    wake_workers(workers);

    do_pieces(shared, 0);

    wait_for_helpers(workers, shared, helpers - withdraw_slots(shared));
    trivet_cancel_unshare(&cancelled);
    atomic_fetch_sub(&workers->demand, helpers);
    atomic_fetch_and(&workers->runs_in_use, ~(UINT64_C(1) << (shared - workers->runs)));
}

typedef struct cancellable_work {
    trivet_work *work;
    void *context;
} cancellable_work;

static void work_unless_cancelled(void *context, size_t piece, size_t slot) {
    const cancellable_work *given = context;
    if (!trivet_is_cancelled()) given->work(given->context, piece, slot);
}

trivet_status trivet_workers_run_cancellable(trivet_workers *workers, size_t pieces, size_t slots,
                                             trivet_work *work, void *context,
                                             trivet_error *error) {
    if (trivet_may_be_cancelled())
        trivet_workers_run(workers, pieces, slots, work_unless_cancelled,
                           &(cancellable_work){work, context});
    else
        trivet_workers_run(workers, pieces, slots, work, context);
    return trivet_check_cancelled(error);
}

size_t trivet_workers_threads(trivet_workers *workers) {
    size_t threads = atomic_load(&workers->threads);
    if (threads) return threads;
    const size_t budget = trivet_min(trivet_cpu_budget(), TRIVET_MAX_THREADS);
    return atomic_compare_exchange_strong(&workers->threads, &threads, budget) ? budget : threads;
}

static void reset(trivet_workers *workers, size_t threads) {
    memset(workers, 0, sizeof *workers);
    atomic_init(&workers->threads, threads);
    workers->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    workers->wake = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    for (size_t i = 0; i < MAX_RUNS; i++) trivet_condition_init(&workers->runs[i].done);
}

trivet_status trivet_workers_create(size_t threads, trivet_workers **out_workers,
                                    trivet_error *error) {
    if (threads > TRIVET_MAX_THREADS)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "threads: %zu is past the limit of %d",
                           threads, TRIVET_MAX_THREADS);
    trivet_workers *workers = aligned_alloc(alignof(trivet_workers), sizeof *workers);
    if (!workers) return trivet_out_of_memory(error);
    reset(workers, threads);
    *out_workers = workers;
    return TRIVET_OK;
}

void trivet_workers_destroy(trivet_workers *workers) {
    if (!workers) return;
    pthread_mutex_lock(&workers->lock);
    atomic_store(&workers->stopping, true);
    pthread_cond_broadcast(&workers->wake);
    pthread_mutex_unlock(&workers->lock);
    for (size_t i = 0; i < workers->started; i++) pthread_join(workers->handles[i], NULL);
    for (size_t i = 0; i < MAX_RUNS; i++) pthread_cond_destroy(&workers->runs[i].done);
    pthread_cond_destroy(&workers->wake);
    pthread_mutex_destroy(&workers->lock);
    free(workers);
}

void trivet_workers_before_fork(trivet_workers *workers) { pthread_mutex_lock(&workers->lock); }

void trivet_workers_after_fork_in_parent(trivet_workers *workers) {
    pthread_mutex_unlock(&workers->lock);
}

/* The workers and the other callers do not exist here, and neither do their runs. */
void trivet_workers_after_fork_in_child(trivet_workers *workers) {
    pthread_mutex_unlock(&workers->lock);
    reset(workers, atomic_load(&workers->threads));
}
