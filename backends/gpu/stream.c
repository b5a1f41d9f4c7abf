/* Hands out a device's streams, allocates their memory and waits for their work. */
#include "backends/gpu/state.h"

#include "runtime/base/support.h"
#include "runtime/os/platform.h"

#include <sched.h>
#include <time.h>

/* Between polls, a wait first spins, then yields, then sleeps. Each sleep is a fixed fraction of
 * the time waited so far, which bounds the relative delay that it adds to a call. */
enum { SPIN_NS = 100000, YIELD_NS = 2000000, SLEEP_DIVISOR = 32, LONGEST_SLEEP_NS = 2000000 };

/* A thread that is waiting for a stream. */
typedef struct trivet_gpu_waiter {
    pthread_cond_t woken;
    trivet_gpu_stream *stream;
    struct trivet_gpu_waiter *next;
} waiter;

static trivet_status check_health(const trivet_gpu *gpu, trivet_error *error) {
    if (!atomic_load_explicit(&gpu->has_failed, memory_order_acquire)) return TRIVET_OK;
    const bool timed_out = gpu->failure.status == TRIVET_ERROR_TIMEOUT;
    return TRIVET_FAIL(error, timed_out ? TRIVET_ERROR_TIMEOUT : TRIVET_ERROR_DEVICE, "%s",
                       gpu->failure.message);
}

static trivet_status time_out(uint64_t patience_ns, trivet_error *error) {
    return TRIVET_FAIL(error, TRIVET_ERROR_TIMEOUT, "the device made no progress for %.0f ms",
                       (double)patience_ns / 1e6);
}

static uint64_t wait_limit(const trivet_gpu *gpu, uint64_t patience_ns) {
    return atomic_load(&gpu->compiling) ? TRIVET_COMPILE_TIMEOUTS * patience_ns : patience_ns;
}

void trivet_gpu_stream_note_launch(trivet_gpu *gpu, trivet_gpu_stream *stream,
                                   trivet_gpu_kernel *kernel) {
    if (!gpu->candidate.is_host || atomic_exchange(&kernel->was_launched, true) || stream->compiles)
        return;
    stream->compiles = true;
    atomic_fetch_add(&gpu->compiling, 1);
}

void trivet_gpu_fail(trivet_gpu *gpu, const trivet_error *cause) {
    pthread_mutex_lock(&gpu->mutex);
    if (!atomic_load(&gpu->has_failed)) {
        gpu->failure = *cause;
        atomic_store(&gpu->has_failed, true);
        for (waiter *each = gpu->waiters; each; each = each->next)
            pthread_cond_signal(&each->woken);
    }
    pthread_mutex_unlock(&gpu->mutex);
    trivet_pool_suspend_space(gpu->services->pool, gpu->space);
}

static trivet_gpu_stream *pop_free(trivet_gpu *gpu) {
    trivet_gpu_stream *stream = gpu->free_streams;
    if (stream) gpu->free_streams = stream->next_free;
    return stream;
}

static waiter **link_to(trivet_gpu *gpu, const waiter *target) {
    waiter **link = &gpu->waiters;
    while (*link != target) link = &(*link)->next;
    return link;
}

static trivet_status wait_in_queue(trivet_gpu *gpu, waiter *self, trivet_error *error) {
    size_t progress = atomic_load(&gpu->progress);
    uint64_t since = trivet_now_ns();
    while (!self->stream) {
        TRIVET_TRY(check_health(gpu, error));
        const uint64_t now = trivet_now_ns();
        const uint64_t limit_ns = wait_limit(gpu, gpu->timeout_ns);
        if (progress != atomic_load(&gpu->progress)) {
            progress = atomic_load(&gpu->progress);
            since = now;
        }
        if (now - since >= limit_ns) return time_out(limit_ns, error);
        trivet_condition_wait_until(&self->woken, &gpu->mutex, since + limit_ns);
    }
    return TRIVET_OK;
}

trivet_status trivet_gpu_stream_acquire(trivet_gpu *gpu, trivet_gpu_stream **out_stream,
                                        trivet_error *error) {
    TRIVET_TRY(check_health(gpu, error));
    trivet_status status = TRIVET_OK;
    pthread_mutex_lock(&gpu->mutex);
    *out_stream = pop_free(gpu);
    if (!*out_stream) {
        waiter self = {.stream = NULL};
        trivet_condition_init(&self.woken);
        *link_to(gpu, NULL) = &self;
        status = wait_in_queue(gpu, &self, error);
        if (!self.stream) *link_to(gpu, &self) = self.next;
        *out_stream = self.stream;
        pthread_cond_destroy(&self.woken);
    }
    pthread_mutex_unlock(&gpu->mutex);
    return status;
}

trivet_gpu_stream *trivet_gpu_stream_try_acquire(trivet_gpu *gpu) {
    pthread_mutex_lock(&gpu->mutex);
    trivet_gpu_stream *stream = pop_free(gpu);
    pthread_mutex_unlock(&gpu->mutex);
    return stream;
}

void trivet_gpu_stream_release(trivet_gpu *gpu, trivet_gpu_stream *stream) {
    if (stream->is_busy) return;
    trivet_gpu_stream_free_memory(gpu, stream);
    pthread_mutex_lock(&gpu->mutex);
    waiter *first = gpu->waiters;
    if (first) {
        gpu->waiters = first->next;
        first->stream = stream;
        pthread_cond_signal(&first->woken);
    } else {
        stream->next_free = gpu->free_streams;
        gpu->free_streams = stream;
    }
    pthread_mutex_unlock(&gpu->mutex);
}

static trivet_status acquire_on_device(trivet_gpu *gpu, size_t bytes, trivet_block **out_block,
                                       trivet_error *error) {
    if (!bytes) return TRIVET_OK;
    return trivet_pool_acquire(gpu->services->pool, gpu->space, bytes, TRIVET_USE_SCRATCH,
                               out_block, error);
}

static trivet_status prepare_port(trivet_gpu *gpu, size_t bytes, size_t mapped_bytes,
                                  trivet_gpu_port *port, trivet_error *error) {
    if (!bytes) return TRIVET_OK;
    if (bytes > mapped_bytes) TRIVET_TRY(acquire_on_device(gpu, bytes, &port->device, error));
    TRIVET_TRY(trivet_pool_acquire_locked(gpu->services->pool, gpu->space, bytes, &port->host,
                                          &port->host_handle, error));
    port->handle = port->device ? port->device->handle : port->host_handle;
    return TRIVET_OK;
}

static trivet_status prepare(const trivet_gpu_ticket *ticket, trivet_gpu_stream *stream,
                             trivet_error *error) {
    trivet_gpu *gpu = ticket->gpu;
    const trivet_gpu_setup *setup = &gpu->setup;
    const trivet_gpu_plan *plan = &ticket->plan;
    if (!stream->handle)
        TRIVET_TRY(setup->driver->create_stream(setup->context, &stream->handle, error));
    TRIVET_TRY(acquire_on_device(gpu, plan->scratch_bytes, &stream->scratch, error));
    stream->reads_in_place = plan->sequential_input && setup->is_coherent;
    /* With several pieces, input is copied. Kernels reading across the bus would compete for it and
     * all end late, whereas copies run one after another. */
    const bool maps_input = !ticket->job || (stream->reads_in_place && plan->pieces == 1);
    TRIVET_TRY(prepare_port(gpu, plan->input_bytes,
                            maps_input ? SIZE_MAX : setup->mapped_input_bytes, &stream->input,
                            error));
    const bool maps_output = plan->sequential_output && setup->is_coherent;
    return prepare_port(gpu, plan->output_bytes,
                        maps_output ? SIZE_MAX : setup->mapped_output_bytes, &stream->output,
                        error);
}

trivet_status trivet_gpu_stream_prepare(const trivet_gpu_ticket *ticket, trivet_gpu_stream *stream,
                                        trivet_error *error) {
    const trivet_status status = prepare(ticket, stream, error);
    if (status != TRIVET_OK) trivet_gpu_stream_free_memory(ticket->gpu, stream);
    return status;
}

void trivet_gpu_stream_free_memory(trivet_gpu *gpu, trivet_gpu_stream *stream) {
    trivet_block *const blocks[] = {stream->output.host, stream->output.device, stream->input.host,
                                    stream->input.device, stream->scratch};
    for (size_t i = 0; i < TRIVET_COUNT(blocks); i++)
        trivet_pool_release(gpu->services->pool, blocks[i]);
    stream->input = stream->output = (trivet_gpu_port){0};
    stream->scratch = NULL;
}

trivet_status trivet_gpu_stream_flush(trivet_gpu *gpu, trivet_gpu_stream *stream,
                                      trivet_error *error) {
    const trivet_gpu_driver *driver = gpu->setup.driver;
    return driver->flush ? driver->flush(stream->handle, error) : TRIVET_OK;
}

static void back_off(const trivet_gpu *gpu, uint64_t waited_ns) {
    /* A device that is the CPU needs the core that a spin would take. */
    const bool may_spin = !gpu->candidate.is_host;
    if (may_spin && waited_ns < SPIN_NS) {
        trivet_pause();
    } else if (may_spin && waited_ns < YIELD_NS) {
        sched_yield();
    } else {
        const size_t sleep_ns = trivet_min(waited_ns / SLEEP_DIVISOR, LONGEST_SLEEP_NS);
        nanosleep(&(struct timespec){.tv_nsec = (long)sleep_ns}, NULL);
    }
}

trivet_status trivet_gpu_stream_await(trivet_gpu *gpu, trivet_gpu_stream *stream,
                                      uint64_t patience_ns, trivet_error *error) {
    const uint64_t start = trivet_now_ns();
    for (uint64_t limit_ns = 0;;) {
        limit_ns = trivet_max(limit_ns, wait_limit(gpu, patience_ns));
        /* Read before the poll, so that a pause of this process is not blamed on the device. */
        const uint64_t waited_ns = trivet_now_ns() - start;
        bool done = false;
        if (gpu->setup.driver->poll(stream->handle, &done, error) != TRIVET_OK)
            return TRIVET_FAIL(error, TRIVET_ERROR_DEVICE, "%s", error->message);
        if (done) break;
        TRIVET_TRY(check_health(gpu, error));
        if (waited_ns >= limit_ns) return time_out(limit_ns, error);
        back_off(gpu, waited_ns);
    }
    stream->is_busy = false;
    atomic_fetch_add_explicit(&gpu->progress, 1, memory_order_relaxed);
    if (stream->compiles) atomic_fetch_sub(&gpu->compiling, 1);
    stream->compiles = false;
    return TRIVET_OK;
}
