/* Divides a job among the threads, in the first of three ways that keeps them all busy:
 * 1. Each thread takes batches of its own through the whole network, and never waits.
 * 2. The threads share a batch, and take chunks of its tokens. They meet at each attention.
 * 3. The threads divide the outputs of each dense layer, so each loads only its own weights. */
#include "backends/cpu/encoder/batch.h"
#include "backends/cpu/operations.h"

enum {
    CHUNK_TOKENS = TRIVET_STRIP_ROWS,
    LEAST_CHUNK_TOKENS = 24, /* with fewer, a thread mostly waits for the weights */
    STEP_TOKENS = 2 * CHUNK_TOKENS,
    /* A thread's own batch has room for a whole text more, so long texts are shared. */
    LONGEST_OWN_TEXT = 512,
    MOST_SHARED_TOKENS = 4096,
    THREAD_WORK = 1 << 20 /* multiply-adds that pay for calling on another thread */
};

typedef struct encoding {
    trivet_cpu_batch_plan plan;
    size_t batches;
    char *scratch; /* one batch's for each thread that takes its own */
    size_t scratch_bytes;
} encoding;

static const trivet_cpu_products *products_of(const trivet_cpu *cpu) {
#if defined(__x86_64__)
    if (cpu->screen == &trivet_screen_amx) return &trivet_products_amx;
    if (cpu->screen == &trivet_screen_vnni) return &trivet_products_vnni;
    if (cpu->simd != TRIVET_SIMD_PORTABLE) return &trivet_products_avx2;
#else
    if (cpu->screen == &trivet_screen_neon) return &trivet_products_neon;
#endif
    return &trivet_products_portable;
}

static const trivet_cpu_tokens *const token_kernels[] = TRIVET_LIST_SIMD(trivet_cpu_tokens);

trivet_row_coder trivet_cpu_coder(const trivet_services *services) {
    /* The runtime has made the same choice already, so this cannot fail. */
    trivet_cpu cpu = {0};
    (void)trivet_cpu_choose_kernels(services, &cpu, NULL);
    return (trivet_row_coder){token_kernels[cpu.simd]->round, products_of(&cpu)->int16_form};
}

/* A batch has the texts that start in its equal share of the tokens. */
static size_t first_text_of(const trivet_encode_job *job, size_t batch, size_t batches) {
    const size_t count = job->job.count;
    return trivet_text_from(job, job->job.first + count / batches * batch +
                                     trivet_min(batch, count % batches));
}

static size_t largest_batch(const trivet_encode_job *job, size_t batches) {
    size_t largest = 0;
    for (size_t batch = 0, first = job->job.first; batch < batches; batch++) {
        const size_t end = job->starts[first_text_of(job, batch + 1, batches)];
        largest = trivet_max(largest, end - first);
        first = end;
    }
    return largest;
}

static void run_batch(void *context, size_t batch, size_t slot) {
    const encoding *self = context;
    const size_t first = first_text_of(self->plan.job, batch, self->batches);
    const size_t end = first_text_of(self->plan.job, batch + 1, self->batches);
    if (first < end)
        trivet_cpu_batch_run(&self->plan, first, end, self->scratch + slot * self->scratch_bytes);
}

/* Returns how many threads take batches of their own. */
static size_t divide(encoding *self) {
    trivet_cpu_batch_plan *plan = &self->plan;
    const trivet_encode_job *job = plan->job;
    const size_t count = job->job.count;
    const size_t worth = (size_t)(job->job.work / THREAD_WORK);
    const size_t threads = trivet_max(trivet_min(trivet_workers_threads(plan->workers), worth), 1);
    const bool is_few = job->kernels == TRIVET_KERNELS_FASTEST
                            ? count < threads * LEAST_CHUNK_TOKENS
                            : job->kernels == TRIVET_KERNELS_FOR_FEW;
    plan->chunk_tokens = is_few ? STEP_TOKENS : CHUNK_TOKENS;
    plan->chunk_threads = plan->step_threads = 1;

    self->batches = threads * trivet_divide_up(count, threads * CHUNK_TOKENS);
    plan->most_tokens = largest_batch(job, self->batches);
    /* The last batch to end keeps the other threads waiting for at most an eighth of the time. */
    const size_t excess = plan->most_tokens - count / self->batches;
    if (!is_few && 8 * excess * threads <= count &&
        plan->most_tokens <= CHUNK_TOKENS + LONGEST_OWN_TEXT)
        return threads;

    self->batches =
        trivet_divide_up(count, trivet_min(4 * threads * CHUNK_TOKENS, MOST_SHARED_TOKENS));
    plan->most_tokens = largest_batch(job, self->batches);
    if (is_few)
        plan->step_threads = trivet_min(threads, TRIVET_MAX_SHARES);
    else
        plan->chunk_threads = threads;
    return 1;
}

static trivet_status start(void *device, void *replica, const trivet_job *job, void **out_ticket,
                           trivet_error *error) {
    static const trivet_cpu_attention *const attention[] = TRIVET_LIST_SIMD(trivet_cpu_attention);
    (void)replica;
    const trivet_cpu *cpu = device;
    encoding self = {.plan = {.job = (const trivet_encode_job *)job,
                              .network = job->host_copy,
                              .tokens = token_kernels[cpu->simd],
                              .attention = attention[cpu->simd],
                              .products = products_of(cpu),
                              .workers = cpu->services->workers}};
    *out_ticket = NULL;
    const size_t threads = divide(&self);
    self.scratch_bytes = trivet_cpu_batch_scratch_bytes(&self.plan);
    trivet_block *scratch = NULL;
    TRIVET_TRY(trivet_pool_acquire(cpu->services->pool, NULL, threads * self.scratch_bytes,
                                   TRIVET_USE_SCRATCH, &scratch, error));
    self.scratch = scratch->host;
    const trivet_status status = trivet_workers_run_cancellable(self.plan.workers, self.batches,
                                                                threads, run_batch, &self, error);
    trivet_pool_release(cpu->services->pool, scratch);
    return status;
}

const trivet_backend_operation trivet_cpu_encode = {.start = start};
