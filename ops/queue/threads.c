/* The queue's threads, which start as they are needed, and how any thread waits on a queue. A sleep
 * and a wake cost as much as a GPU's whole batch, so every wait spins first. */
#include "ops/queue/batch.h"
#include "ops/queue/queue.h"
#include "runtime/base/support.h"
#include "runtime/os/platform.h"

#include <sched.h>

enum { PAUSES_PER_LOOK = 8, YIELD_AFTER_NS = 20000, SLEEP_AFTER_NS = 100000 };

/* Roughly the time of a GPU's shortest call, and the rows that it can do in little more. */
enum { BURST_NS = 40000, BURST_ROWS = 64, BURST_GAP_NS = 4000 };

static void pause_briefly(void) {
    for (int pause = 0; pause < PAUSES_PER_LOOK; pause++) trivet_pause();
}

void trivet_queue_lock(trivet_queue *queue) { trivet_lock_brief_mutex(&queue->mutex); }

void trivet_queue_unlock(trivet_queue *queue) { pthread_mutex_unlock(&queue->mutex); }

bool trivet_signal_spin(trivet_queue *queue, trivet_signal *signal) {
    const unsigned raised = signal->raised;
    signal->spinners++;
    trivet_queue_unlock(queue);
    const uint64_t began_ns = trivet_now_ns();
    for (uint64_t spun_ns = 0; signal->raised == raised && spun_ns < SLEEP_AFTER_NS;
         spun_ns = trivet_now_ns() - began_ns) {
        pause_briefly();
        /* The thread that we wait for may need this very core. */
        if (spun_ns > YIELD_AFTER_NS) sched_yield();
    }
    trivet_queue_lock(queue);
    signal->spinners--;
    return signal->raised != raised;
}

static bool has_work(const trivet_queue *queue) {
    return !TAILQ_EMPTY(&queue->order.ready) && queue->running < queue->options.threads;
}

typedef struct batch_run {
    trivet_queue *queue;
    trivet_batch *batch;
    unsigned forks;
    bool saves, has_pinned;
} batch_run;

/* A save may now wait long for its disk, so another thread takes its place. It also waits for the
 * object's earlier saves, whose older files could otherwise replace its own. */
static void begin_saving(trivet_queue *queue, const trivet_batch *batch) {
    queue->running--;
    queue->saving++;
    trivet_queue_wake_thread(queue);
    while (trivet_batch_follows_a_save(batch)) pthread_cond_wait(&queue->save_ended, &queue->mutex);
}

static void on_pin(void *context) {
    batch_run *run = context;
    trivet_queue *queue = run->queue;
    trivet_queue_lock(queue);
    if (queue->forks == run->forks) {
        run->has_pinned = true;
        trivet_order_pin(&queue->order, run->batch);
        if (run->saves)
            begin_saving(queue, run->batch);
        else
            trivet_queue_wake_thread(queue);
    }
    trivet_queue_unlock(queue);
}

/* Returns false in the child of a fork made by a request, where this thread must stop serving. */
static bool run_batch(trivet_queue *queue) {
    trivet_batch *batch = trivet_order_take(&queue->order);
    const size_t count = batch->count;
    trivet_count_requests(queue->counters, TRIVET_REQUEST_WAITING, TRIVET_REQUEST_RUNNING, count);
    batch_run run = {queue, batch, queue->forks,
                     .saves = trivet_call_saves(&TAILQ_FIRST(&batch->entries)->call)};
    queue->running++;
    trivet_queue_wake_thread(queue);
    trivet_queue_unlock(queue);
    trivet_count_batch(queue->counters, count, trivet_now_ns() - batch->opened_ns);
    const bool is_ours = trivet_batch_run(queue->pool, batch, &queue->forks, on_pin, &run);
    trivet_queue_lock(queue);
    if (!is_ours) return false;
    --*(run.saves && run.has_pinned ? &queue->saving : &queue->running);
    if (run.saves) pthread_cond_broadcast(&queue->save_ended);
    trivet_order_complete(&queue->order, batch, &queue->completed);
    trivet_count_requests(queue->counters, TRIVET_REQUEST_RUNNING, TRIVET_REQUEST_COMPLETED, count);
    trivet_queue_notify(queue);
    return true;
}

/* One spinner is enough to catch the next request. */
static void await_work(trivet_queue *queue) {
    trivet_signal *work = &queue->work;
    if (work->spinners || !trivet_signal_spin(queue, work)) {
        work->sleepers++;
        if (!queue->stopping && !has_work(queue))
            /* NOLINTNEXTLINE(bugprone-spuriously-wake-up-functions,cert-con36-c): serve loops. */
            pthread_cond_wait(&work->condition, &queue->mutex);
        work->sleepers--;
    }
    queue->wake_pending = false;
}

/* Waits briefly while a batch grows, so as not to spend a whole call on the start of a burst. */
static void let_burst_gather(trivet_queue *queue) {
    const uint64_t began_ns = trivet_now_ns();
    for (size_t seen = 0, rows; (rows = trivet_order_open_rows(&queue->order)) > seen;
         seen = rows) {
        const uint64_t now_ns = trivet_now_ns();
        if (rows >= BURST_ROWS || now_ns - began_ns >= BURST_NS) return;
        queue->wake_pending = true;
        trivet_queue_unlock(queue);
        while (trivet_now_ns() - now_ns < BURST_GAP_NS) trivet_pause();
        trivet_queue_lock(queue);
        queue->wake_pending = false;
    }
}

static void *serve(void *argument) {
    trivet_queue *queue = argument;
    trivet_queue_lock(queue);
    queue->wake_pending = false;
    while (!queue->stopping) {
        let_burst_gather(queue);
        if (!has_work(queue))
            await_work(queue);
        else if (!run_batch(queue))
            break;
    }
    trivet_queue_unlock(queue);
    return NULL;
}

trivet_status trivet_queue_start_thread(trivet_queue *queue, trivet_error *error) {
    TRIVET_TRY(
        trivet_thread_start("trivet-queue", serve, queue, &queue->threads[queue->started], error));
    queue->started++;
    queue->wake_pending = true;
    return TRIVET_OK;
}

/* Wakes one thread only. That thread wakes the next, if more batches are ready. */
void trivet_queue_wake_thread(trivet_queue *queue) {
    trivet_signal *work = &queue->work;
    if (queue->wake_pending || !has_work(queue)) return;
    queue->wake_pending = work->spinners || work->sleepers;
    if (work->spinners)
        work->raised++;
    else if (work->sleepers)
        pthread_cond_signal(&work->condition);
    else if (queue->started <
             trivet_min(queue->options.threads + queue->saving, TRIVET_MAX_QUEUE_THREADS))
        (void)trivet_queue_start_thread(queue, NULL); /* on failure, existing threads do the work */
}

void trivet_queue_stop_threads(trivet_queue *queue) {
    trivet_queue_lock(queue);
    queue->stopping = true;
    queue->work.raised++;
    pthread_cond_broadcast(&queue->work.condition);
    const size_t started = queue->started;
    trivet_queue_unlock(queue);
    for (size_t at = 0; at < started; at++) pthread_join(queue->threads[at], NULL);
}
