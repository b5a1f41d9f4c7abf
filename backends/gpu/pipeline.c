/* Runs a job's pieces through its streams. The static functions need a non-NULL `error`. */
#include "backends/gpu/state.h"

#include "runtime/base/support.h"
#include "runtime/os/cancel.h"

enum {
    LARGEST_BUDGET = 128 << 20, /* the pool's default cache holds three streams of this size */
    MEMORY_DIVISOR = 16,        /* a piece takes at most 1/16 of the device's memory */
    BUDGET_STEP = 4,
};

static trivet_gpu_piece piece_at(const trivet_gpu_ticket *ticket, size_t index) {
    trivet_gpu_stream *stream = ticket->streams[index % ticket->stream_count];
    return (trivet_gpu_piece){.gpu = ticket->gpu,
                              .replica = ticket->replica,
                              .job = ticket->job,
                              .layout = ticket->layout,
                              .state = ticket->state ? ticket->state->host : NULL,
                              .index = index,
                              .input = stream->input.host ? stream->input.host->host : NULL,
                              .output = stream->output.host ? stream->output.host->host : NULL,
                              .stream = stream};
}

static trivet_status submit_next(trivet_gpu_ticket *ticket, trivet_error *error) {
    const trivet_gpu_piece piece = piece_at(ticket, ticket->submitted++);
    piece.stream->is_busy = true;
    TRIVET_TRY(ticket->steps->submit(&piece, error));
    return trivet_gpu_stream_flush(ticket->gpu, piece.stream, error);
}

static trivet_status collect_next(trivet_gpu_ticket *ticket, uint64_t patience_ns,
                                  trivet_error *error) {
    const trivet_gpu_piece piece = piece_at(ticket, ticket->collected++);
    TRIVET_TRY(trivet_gpu_stream_await(ticket->gpu, piece.stream, patience_ns, error));
    return ticket->steps->collect ? ticket->steps->collect(&piece, error) : TRIVET_OK;
}

/* Whether a failure affects only the job, so that the device stays in use. */
static bool is_harmless(trivet_status status) {
    return status == TRIVET_ERROR_MEMORY || status == TRIVET_ERROR_LIMIT ||
           status == TRIVET_ERROR_UNSUPPORTED || status == TRIVET_ERROR_CANCELLED;
}

/* After a harmless failure, waits for the job's streams so that their memory can be reused. Returns
 * `status`, unless the wait fails. */
static trivet_status drain(trivet_gpu_ticket *ticket, trivet_status status, trivet_error *error) {
    if (!is_harmless(status)) return status;
    trivet_gpu *gpu = ticket->gpu;
    for (size_t i = 0; i < ticket->stream_count; i++) {
        trivet_gpu_stream *stream = ticket->streams[i];
        if (!stream->is_busy) continue;
        if (trivet_gpu_stream_flush(gpu, stream, error) != TRIVET_OK)
            return TRIVET_FAIL(error, TRIVET_ERROR_DEVICE, "%s", error->message);
        TRIVET_TRY(trivet_gpu_stream_await(gpu, stream, gpu->timeout_ns, error));
    }
    return status;
}

static void release_state(trivet_gpu_ticket *ticket) {
    trivet_pool_release(ticket->gpu->services->pool, ticket->state);
    ticket->state = NULL;
}

static trivet_status try_plan(trivet_gpu_ticket *ticket, size_t budget, trivet_error *error) {
    trivet_gpu *gpu = ticket->gpu;
    ticket->plan = (trivet_gpu_plan){0};
    ticket->submitted = 0;
    ticket->steps->plan(gpu, ticket->replica, ticket->job, budget, ticket->layout, &ticket->plan);
    if (!ticket->plan.pieces) return TRIVET_OK;
    if (ticket->plan.state_bytes)
        TRIVET_TRY(trivet_pool_acquire(gpu->services->pool, NULL, ticket->plan.state_bytes,
                                       TRIVET_USE_SCRATCH, &ticket->state, error));
    TRIVET_TRY(trivet_gpu_stream_prepare(ticket, ticket->streams[0], error));
    return submit_next(ticket, error);
}

/* Shrinks the budget until the first piece is submitted, since OpenCL may allocate on first use. */
static trivet_status submit_first(trivet_gpu_ticket *ticket, trivet_error *error) {
    trivet_gpu *gpu = ticket->gpu;
    /* Half the largest block leaves room for the pool's rounding. */
    size_t budget = trivet_min(trivet_min(LARGEST_BUDGET, gpu->setup.limits.allocation_bytes / 2),
                               gpu->candidate.memory_bytes / MEMORY_DIVISOR);
    for (;; budget /= BUDGET_STEP) {
        const trivet_status status = drain(ticket, try_plan(ticket, budget, error), error);
        if (status != TRIVET_ERROR_MEMORY || budget <= TRIVET_GPU_LAST_BUDGET) return status;
        trivet_gpu_stream_free_memory(gpu, ticket->streams[0]);
        release_state(ticket);
    }
}

/* More streams only add speed, so the job goes on without those that it cannot get. */
static trivet_status add_streams(trivet_gpu_ticket *ticket, trivet_error *error) {
    while (ticket->stream_count < trivet_min(ticket->plan.pieces, TRIVET_GPU_JOB_STREAMS)) {
        trivet_gpu_stream *stream = trivet_gpu_stream_try_acquire(ticket->gpu);
        if (!stream) break;
        const trivet_status status = trivet_gpu_stream_prepare(ticket, stream, error);
        if (status != TRIVET_OK) {
            trivet_gpu_stream_release(ticket->gpu, stream);
            return status == TRIVET_ERROR_MEMORY ? TRIVET_OK : status;
        }
        ticket->streams[ticket->stream_count++] = stream;
    }
    return TRIVET_OK;
}

static trivet_status finish_pieces(trivet_gpu_ticket *ticket, uint64_t patience_ns,
                                   trivet_error *error) {
    TRIVET_TRY(add_streams(ticket, error));
    while (ticket->collected < ticket->plan.pieces) {
        if (ticket->collected) TRIVET_TRY(trivet_check_cancelled(error));
        if (ticket->collected && ticket->steps->stops &&
            ticket->steps->stops(ticket->replica, ticket->job))
            ticket->plan.pieces = ticket->submitted;
        if (ticket->collected == ticket->plan.pieces) break;
        const bool can_submit = ticket->submitted < ticket->plan.pieces &&
                                ticket->submitted - ticket->collected < ticket->stream_count;
        TRIVET_TRY(can_submit ? submit_next(ticket, error)
                              : collect_next(ticket, patience_ns, error));
    }
    return TRIVET_OK;
}

/* The ticket is stored in the first stream, so that stream is released last. */
static void release_ticket(trivet_gpu_ticket *ticket) {
    trivet_gpu *gpu = ticket->gpu;
    release_state(ticket);
    for (size_t i = ticket->stream_count; i-- > 0;)
        trivet_gpu_stream_release(gpu, ticket->streams[i]);
}

static trivet_status report(trivet_gpu *gpu, trivet_status status, const trivet_error *cause,
                            trivet_error *error) {
    if (!is_harmless(status)) trivet_gpu_fail(gpu, cause);
    return TRIVET_FAIL(error, status, "%s", cause->message);
}

trivet_status trivet_gpu_start(trivet_gpu *gpu, const trivet_gpu_steps *steps, void *replica,
                               const trivet_job *job, void **out_ticket, trivet_error *error) {
    trivet_error cause;
    trivet_gpu_stream *stream = NULL;
    *out_ticket = NULL;
    trivet_status status = trivet_gpu_stream_acquire(gpu, &stream, &cause);
    if (status != TRIVET_OK) return report(gpu, status, &cause, error);

    stream->ticket = (trivet_gpu_ticket){.gpu = gpu,
                                         .steps = steps,
                                         .replica = replica,
                                         .job = job,
                                         .streams = {stream},
                                         .stream_count = 1};
    status = submit_first(&stream->ticket, &cause);
    if (status == TRIVET_OK) {
        *out_ticket = &stream->ticket;
        return TRIVET_OK;
    }
    status = report(gpu, status, &cause, error);
    release_ticket(&stream->ticket);
    return status;
}

trivet_status trivet_gpu_wait(void *ticket, uint64_t patience_ns, trivet_error *error) {
    trivet_gpu_ticket *self = ticket;
    trivet_error cause;
    const trivet_status status = drain(self, finish_pieces(self, patience_ns, &cause), &cause);
    if (status != TRIVET_OK) return report(self->gpu, status, &cause, error);
    release_ticket(self);
    return TRIVET_OK;
}

void trivet_gpu_abandon(void *ticket) {
    static const trivet_error cause = {TRIVET_ERROR_DEVICE, "a job on the device was abandoned"};
    trivet_gpu_ticket *self = ticket;
    for (size_t i = 0; i < self->stream_count; i++)
        if (self->streams[i]->is_busy) trivet_gpu_fail(self->gpu, &cause);
    release_ticket(self);
}

trivet_status trivet_gpu_run_to_end(trivet_gpu *gpu, const trivet_gpu_steps *steps, void *context,
                                    const trivet_job *job, trivet_error *error) {
    void *ticket = NULL;
    TRIVET_TRY(trivet_gpu_start(gpu, steps, context, job, &ticket, error));
    const trivet_status status = trivet_gpu_wait(ticket, gpu->timeout_ns, error);
    if (status != TRIVET_OK) trivet_gpu_abandon(ticket);
    return status;
}
