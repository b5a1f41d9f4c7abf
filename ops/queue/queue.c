/* Creates and destroys a queue, and hands its completions back to the caller. */
#include "ops/queue/queue.h"

#include "ops/queue/packing.h"
#include "runtime/base/sized.h"
#include "runtime/base/support.h"
#include "runtime/dispatch/dispatch.h"
#include "runtime/os/cancel.h"
#include "runtime/os/platform.h"
#include "runtime/os/process_lock.h"

#include <stdlib.h>

TRIVET_DEFINE_INIT(trivet_queue_options, .capacity = 1024, .capacity_bytes = (size_t)1 << 30,
                   .batch_rows = 1024, .threads = 2)

static bool is_finished(const trivet_queue *queue) { return queue->closed && !queue->outstanding; }

static void set_doorbell(trivet_queue *queue) {
    if (queue->watched) trivet_doorbell_set(&queue->doorbell, !TAILQ_EMPTY(&queue->completed));
}

void trivet_queue_notify(trivet_queue *queue) {
    if (queue->completion.spinners) queue->completion.raised++;
    if (queue->completion.sleepers) pthread_cond_broadcast(&queue->completion.condition);
    set_doorbell(queue);
}

/* Fails the requests at this stage that have `*id`, or any id if that is NULL. */
static size_t withdraw(trivet_queue *queue, trivet_request_stage stage, const trivet_id *id,
                       trivet_status status, const char *message) {
    size_t count = 0;
    for (trivet_access *access = TAILQ_FIRST(&queue->order.all.accesses), *next; access;
         access = next) {
        next = TAILQ_NEXT(access, link);
        trivet_batch *batch = access->batch;
        if (batch->stage != stage) continue;
        for (trivet_entry *entry = TAILQ_FIRST(&batch->entries), *later; entry; entry = later) {
            later = TAILQ_NEXT(entry, link);
            if (id && entry->completion.id != *id) continue;
            entry->completion.status = status;
            entry->completion.message = message;
            trivet_order_withdraw(&queue->order, batch, entry, &queue->completed);
            count++;
        }
    }
    trivet_count_requests(queue->counters, stage, TRIVET_REQUEST_COMPLETED, count);
    return count;
}

static void before_fork(void *queue) { trivet_queue_lock(queue); }
static void after_fork_in_parent(void *queue) { trivet_queue_unlock(queue); }

static void init_signal(trivet_signal *signal) {
    signal->spinners = signal->sleepers = 0;
    trivet_condition_init(&signal->condition);
}

static void after_fork_in_child(void *context) {
    trivet_queue *queue = context;
    init_signal(&queue->work);
    init_signal(&queue->completion);
    queue->started = queue->running = queue->saving = 0;
    trivet_condition_init(&queue->save_ended);
    queue->wake_pending = false;
    queue->forks++;
    withdraw(queue, TRIVET_REQUEST_RUNNING, NULL, TRIVET_ERROR_UNAVAILABLE,
             "the request was running in the parent process when it forked");
    withdraw(queue, TRIVET_REQUEST_WAITING, NULL, TRIVET_ERROR_CANCELLED,
             "the request was waiting in the parent process when it forked");
    trivet_doorbell_renew(&queue->doorbell);
    set_doorbell(queue);
    trivet_queue_unlock(queue);
}

static trivet_status read_options(trivet_queue_options *known, const trivet_queue_options *given,
                                  trivet_error *error) {
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_queue_options, known, given, error));
    const struct {
        const char *name;
        size_t value;
    } fields[] = {{"capacity", known->capacity},
                  {"capacity_bytes", known->capacity_bytes},
                  {"batch_rows", known->batch_rows},
                  {"threads", known->threads}};
    for (size_t at = 0; at < TRIVET_COUNT(fields); at++)
        if (!fields[at].value)
            return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "%s is 0, and must be at least 1",
                               fields[at].name);
    if (known->threads > TRIVET_MAX_QUEUE_THREADS)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu threads are past the limit of %d",
                           known->threads, TRIVET_MAX_QUEUE_THREADS);
    /* Clamp to sizes that no memory could hold anyway, so that sums cannot overflow. */
    known->capacity = trivet_min(known->capacity, UINT32_MAX);
    known->capacity_bytes = trivet_min(known->capacity_bytes, TRIVET_TOO_MANY_BYTES / 2);
    return TRIVET_OK;
}

trivet_status trivet_queue_create(trivet_runtime *runtime, const trivet_queue_options *options,
                                  trivet_queue **out_queue, trivet_error *error) {
    TRIVET_REQUIRE(out_queue, error);
    *out_queue = NULL;
    TRIVET_REQUIRE(runtime, error);
    trivet_queue_options known;
    TRIVET_TRY(read_options(&known, options, error));
    trivet_queue *queue = aligned_alloc(alignof(trivet_queue), sizeof *queue);
    if (!queue) return trivet_out_of_memory(error);
    *queue = (trivet_queue){.runtime = runtime,
                            .pool = trivet_runtime_services(runtime)->pool,
                            .counters = trivet_runtime_queue_counters(runtime),
                            .options = known,
                            .fork_guard = {.before = before_fork,
                                           .in_parent = after_fork_in_parent,
                                           .in_child = after_fork_in_child,
                                           .context = queue},
                            .mutex = PTHREAD_MUTEX_INITIALIZER};
    const trivet_status status = trivet_doorbell_open(&queue->doorbell, error);
    if (status != TRIVET_OK) {
        free(queue);
        return status;
    }
    init_signal(&queue->work);
    init_signal(&queue->completion);
    trivet_condition_init(&queue->save_ended);
    trivet_order_init(&queue->order);
    TAILQ_INIT(&queue->completed);
    TAILQ_INIT(&queue->fetched);
    trivet_count_capacity(queue->counters, (ptrdiff_t)known.capacity);
    trivet_process_lock();
    trivet_fork_add_guard(&queue->fork_guard);
    trivet_process_unlock();
    *out_queue = queue;
    return TRIVET_OK;
}

static void free_entry(trivet_pool *pool, trivet_entry *entry) {
    free(entry->message);
    trivet_pool_release(pool, entry->memory);
}

void trivet_queue_destroy(trivet_queue *queue) {
    if (!queue) return;
    trivet_queue_close(queue, true);
    trivet_queue_stop_threads(queue);
    trivet_process_lock();
    trivet_fork_remove_guard(&queue->fork_guard);
    trivet_process_unlock();
    TAILQ_CONCAT(&queue->fetched, &queue->completed, link);
    for (trivet_entry *entry = TAILQ_FIRST(&queue->fetched), *next; entry; entry = next) {
        next = TAILQ_NEXT(entry, link);
        free_entry(queue->pool, entry);
    }
    trivet_count_requests(queue->counters, TRIVET_REQUEST_COMPLETED, TRIVET_REQUEST_OUTSIDE,
                          queue->used);
    trivet_count_capacity(queue->counters, -(ptrdiff_t)queue->options.capacity);
    trivet_doorbell_close(&queue->doorbell);
    pthread_cond_destroy(&queue->work.condition);
    pthread_cond_destroy(&queue->completion.condition);
    pthread_cond_destroy(&queue->save_ended);
    pthread_mutex_destroy(&queue->mutex);
    free(queue);
}

int trivet_queue_descriptor(trivet_queue *queue) {
    if (!queue) return -1;
    trivet_queue_lock(queue);
    queue->watched = true;
    set_doorbell(queue);
    const int descriptor = queue->doorbell.reader;
    trivet_queue_unlock(queue);
    return descriptor;
}

/* Returns false if this thread's call was cancelled meanwhile. */
static bool sleep_until(trivet_queue *queue, uint64_t deadline_ns) {
    trivet_signal *signal = &queue->completion;
    const bool polls = trivet_may_be_cancelled();
    if (polls) deadline_ns = trivet_min(deadline_ns, trivet_now_ns() + TRIVET_CANCEL_INTERVAL_NS);
    signal->sleepers++;
    trivet_condition_wait_until(&signal->condition, &queue->mutex, deadline_ns);
    signal->sleepers--;
    if (!polls) return true;
    trivet_queue_unlock(queue);
    const bool is_cancelled = trivet_is_cancelled();
    trivet_queue_lock(queue);
    return !is_cancelled;
}

/* The same. */
static bool await_completion(trivet_queue *queue, int timeout_ms) {
    const uint64_t deadline_ns =
        timeout_ms < 0 ? INT64_MAX : trivet_now_ns() + (uint64_t)timeout_ms * 1000000;
    if (queue->outstanding) trivet_signal_spin(queue, &queue->completion);
    while (TAILQ_EMPTY(&queue->completed) && !is_finished(queue) && trivet_now_ns() < deadline_ns)
        if (!sleep_until(queue, deadline_ns)) return false;
    return true;
}

static const trivet_completion *show_results(trivet_entry *entry) {
    trivet_completion *done = &entry->completion;
    const trivet_call *call = &entry->call;
    const bool succeeded = done->status == TRIVET_OK;
    done->rows = succeeded || !call->verb->changes ? call->rows : 0;
    done->columns = call->columns;
    if (succeeded) {
        done->replayed = call->assigning.replayed;
        done->tokens = call->assigning.tokens;
        done->better_busy = call->assigning.better_busy;
        done->accepted = call->accepted;
    }
    if (succeeded && entry->keeps_results) {
        done->values = call->results.scores;
        done->ids = call->results.ids;
        done->counts = call->results.counts;
        done->outcomes = call->results.outcomes;
        done->terms = call->results.terms;
        done->verdicts = call->results.verdicts;
        if (call->verb->own && call->verb->own->show) call->verb->own->show(call, done);
    }
    return done;
}

size_t trivet_queue_fetch(trivet_queue *queue, const trivet_completion **out_completions,
                          size_t most, int timeout_ms) {
    if (!queue || !out_completions || !most) return 0;
    trivet_queue_lock(queue);
    if (timeout_ms && TAILQ_EMPTY(&queue->completed) && !await_completion(queue, timeout_ms))
        most = 0;
    size_t count = 0;
    for (trivet_entry *entry; count < most && (entry = TAILQ_FIRST(&queue->completed));) {
        TAILQ_REMOVE(&queue->completed, entry, link);
        TAILQ_INSERT_TAIL(&queue->fetched, entry, link);
        out_completions[count++] = show_results(entry);
    }
    queue->outstanding -= count;
    set_doorbell(queue);
    if (is_finished(queue)) trivet_queue_notify(queue);
    trivet_queue_unlock(queue);
    return count;
}

/* Prefetches the block for writing. It is in the cache of the thread that ran the request, and this
 * thread's next submission would otherwise stall on it. */
static void claim_for_reuse(const trivet_entry *entry) {
    enum { MOST_BYTES = 4096 };
    const size_t bytes = trivet_min(entry->memory->bytes, MOST_BYTES);
    for (size_t at = 0; at < bytes; at += TRIVET_LINE_BYTES)
        trivet_prefetch_to_write((const char *)entry + at);
}

void trivet_queue_recycle(trivet_queue *queue, const trivet_completion *const *completions,
                          size_t count) {
    if (!queue || !completions || !count) return;
    trivet_pool *pool = queue->pool;
    trivet_queue_lock(queue);
    for (size_t at = 0; at < count; at++) {
        trivet_entry *entry = (trivet_entry *)completions[at];
        TAILQ_REMOVE(&queue->fetched, entry, link);
        queue->used_bytes -= entry->bytes;
    }
    queue->used -= count;
    trivet_count_requests(queue->counters, TRIVET_REQUEST_COMPLETED, TRIVET_REQUEST_OUTSIDE, count);
    trivet_queue_unlock(queue);
    for (size_t at = 0; at < count; at++) {
        claim_for_reuse((trivet_entry *)completions[at]);
        free_entry(pool, (trivet_entry *)completions[at]);
    }
}

/* A running batch ends early once none of its requests is wanted. */
static void mark_unwanted(trivet_queue *queue, trivet_id id) {
    const trivet_access *access;
    TAILQ_FOREACH (access, &queue->order.all.accesses, link) {
        if (access->batch->stage != TRIVET_REQUEST_RUNNING) continue;
        trivet_entry *entry;
        TAILQ_FOREACH (entry, &access->batch->entries, link) {
            if (entry->completion.id != id || entry->is_unwanted) continue;
            entry->is_unwanted = true;
            access->batch->unwanted++;
        }
    }
}

size_t trivet_queue_cancel(trivet_queue *queue, trivet_id id) {
    if (!queue || id == TRIVET_NO_ID) return 0;
    trivet_queue_lock(queue);
    mark_unwanted(queue, id);
    const size_t count = withdraw(queue, TRIVET_REQUEST_WAITING, &id, TRIVET_ERROR_CANCELLED,
                                  "the request was cancelled before it ran");
    if (count) {
        trivet_queue_wake_thread(queue);
        trivet_queue_notify(queue);
    }
    trivet_queue_unlock(queue);
    return count;
}

void trivet_queue_close(trivet_queue *queue, bool cancel_waiting) {
    if (!queue) return;
    trivet_queue_lock(queue);
    queue->closed = true;
    if (cancel_waiting)
        withdraw(queue, TRIVET_REQUEST_WAITING, NULL, TRIVET_ERROR_CANCELLED,
                 "the queue was closed before the request ran");
    trivet_queue_notify(queue);
    trivet_queue_unlock(queue);
}

size_t trivet_queue_outstanding(trivet_queue *queue) {
    if (!queue) return 0;
    trivet_queue_lock(queue);
    const size_t outstanding = queue->outstanding;
    trivet_queue_unlock(queue);
    return outstanding;
}
