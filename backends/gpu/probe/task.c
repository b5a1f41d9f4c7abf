/* Runs, checks and times a probe's task on a GPU. */
#include "backends/gpu/probe/probe.h"

#include "runtime/os/platform.h"

#include <sched.h>
#include <string.h>
#include <time.h>

enum { SPIN_NS = 100000, SLEEP_NS = 20000 };

typedef struct probing {
    trivet_gpu_prober *prober;
    const trivet_gpu_driver *driver;
    const trivet_probe_task *task;
    trivet_probe_matrices layout;
    char *host; /* where copies begin or end */
    uint32_t seed;
} probing;

static void expect_within(trivet_gpu_prober *prober, uint64_t timeouts) {
    /* Drivers for CPUs compile a kernel at its first launch. */
    if (prober->gpu->candidate.is_host) timeouts = TRIVET_COMPILE_TIMEOUTS;
    prober->deadline_ns = trivet_now_ns() + timeouts * prober->gpu->timeout_ns;
}

/* Unlike trivet_gpu_stream_await, this never sleeps on a real GPU, since that would be timed. */
static trivet_status await(const probing *self, size_t stream, trivet_error *error) {
    const uint64_t start_ns = trivet_now_ns();
    for (bool done = false; !self->prober->is_cancelled;) {
        if (self->driver->poll(self->prober->streams[stream], &done, error) != TRIVET_OK)
            return TRIVET_FAIL(error, TRIVET_ERROR_DEVICE, "%s", error->message);
        if (done) return TRIVET_OK;
        if (self->prober->gpu->candidate.is_host)
            nanosleep(&(struct timespec){.tv_nsec = SLEEP_NS}, NULL);
        else if (trivet_now_ns() - start_ns > SPIN_NS)
            sched_yield();
    }
    return TRIVET_FAIL(error, TRIVET_ERROR_TIMEOUT, "the probe was called off");
}

static trivet_status flush(const probing *self, size_t stream, trivet_error *error) {
    return self->driver->flush ? self->driver->flush(self->prober->streams[stream], error)
                               : TRIVET_OK;
}

static trivet_status queue_copy(const probing *self, trivet_copy kind, size_t offset, size_t bytes,
                                trivet_error *error) {
    const trivet_gpu_prober *prober = self->prober;
    void *stream = prober->streams[TRIVET_PROBE_COPY];
    const uintptr_t source = prober->source->handle;
    const uintptr_t target = prober->target->handle;
    if (kind == TRIVET_COPY_ON_DEVICE)
        return self->driver->copy_on_device(stream, target, source, offset, bytes, error);
    char *host = self->host + offset;
    if (kind == TRIVET_COPY_TO_HOST)
        return self->driver->copy_out(stream, &(trivet_gpu_copy){host, source, offset, bytes},
                                      error);
    return self->driver->copy_in(stream, &(trivet_gpu_copy){host, target, offset, bytes}, error);
}

static trivet_status queue_copies(const probing *self, trivet_error *error) {
    const trivet_probe_task *task = self->task;
    const size_t all_bytes = task->bytes * task->copies;
    if (task->host != TRIVET_HOST_GATHERED) {
        for (size_t offset = 0; offset < all_bytes; offset += task->bytes)
            TRIVET_TRY(queue_copy(self, task->copy, offset, task->bytes, error));
        return TRIVET_OK;
    }
    probing gathered = *self;
    gathered.host = self->prober->locked->host;
    for (size_t offset = 0; offset < all_bytes; offset += task->bytes)
        memcpy(gathered.host + offset, self->host + offset, task->bytes);
    return queue_copy(&gathered, task->copy, 0, all_bytes, error);
}

static trivet_status queue_launch(const probing *self, const trivet_gpu_launch *launch,
                                  trivet_error *error) {
    const trivet_gpu_prober *prober = self->prober;
    const uintptr_t arrays[TRIVET_GPU_ARRAYS] = {[TRIVET_GPU_RESIDENT] = prober->matrices->handle,
                                                 [TRIVET_GPU_SCRATCH] = prober->matrices->handle,
                                                 [TRIVET_GPU_OUTPUT] =
                                                     launch->target ? launch->target->handle : 0};
    return self->driver->launch(prober->streams[TRIVET_PROBE_COMPUTE], launch, arrays, error);
}

static trivet_status queue_mark(const probing *self, trivet_error *error) {
    const trivet_gpu_launch launch = {.kernel = self->prober->mark,
                                      .groups = {1, 1},
                                      .parameters = &self->seed,
                                      .parameter_bytes = sizeof self->seed,
                                      .target = self->prober->target};
    return queue_launch(self, &launch, error);
}

static trivet_status queue_own_product(const probing *self, trivet_error *error) {
    const trivet_probe_matrices *layout = &self->layout;
    const uint32_t order = (uint32_t)layout->order;
    const trivet_kernel_step step = {.weights = layout->b,
                                     .bias = layout->a,
                                     .rows = order,
                                     .inputs = order,
                                     .outputs = order,
                                     .x = (uint32_t)layout->a,
                                     .y = (uint32_t)layout->c,
                                     .x_stride = order,
                                     .y_stride = order};
    const trivet_gpu_launch launch =
        trivet_gpu_model_dense_launch(self->prober->gpu, &self->prober->model, &step);
    return queue_launch(self, &launch, error);
}

static trivet_status queue_blas_product(const probing *self, trivet_error *error) {
    const trivet_probe_matrices *layout = &self->layout;
    const size_t order = layout->order;
    const trivet_gpu_product product = {.rows = order,
                                        .outputs = order,
                                        .inputs = order,
                                        .a = layout->a * sizeof(float),
                                        .a_stride = order,
                                        .b = layout->b * sizeof(float),
                                        .b_stride = order,
                                        .c = layout->c * sizeof(float),
                                        .c_stride = order,
                                        .resident = self->prober->matrices};
    return self->driver->multiply(self->prober->streams[TRIVET_PROBE_COMPUTE], &product,
                                  product.resident->handle, error);
}

static trivet_status queue_kernel(const probing *self, trivet_error *error) {
    if (!self->task->order) return queue_mark(self, error);
    return (self->task->use_blas ? queue_blas_product : queue_own_product)(self, error);
}

static trivet_status perform(const probing *self, trivet_error *error) {
    const bool copies = self->task->bytes;
    const bool computes = self->task->order || !copies;
    if (computes) {
        TRIVET_TRY(queue_kernel(self, error));
        TRIVET_TRY(flush(self, TRIVET_PROBE_COMPUTE, error));
    }
    if (copies) {
        TRIVET_TRY(queue_copies(self, error));
        TRIVET_TRY(flush(self, TRIVET_PROBE_COPY, error));
        TRIVET_TRY(await(self, TRIVET_PROBE_COPY, error));
    }
    return computes ? await(self, TRIVET_PROBE_COMPUTE, error) : TRIVET_OK;
}

/* Makes an untimed copy for a check, and waits for it. */
static trivet_status move(const probing *self, trivet_copy kind, trivet_gpu_copy copy,
                          trivet_error *error) {
    void *stream = self->prober->streams[TRIVET_PROBE_COPY];
    expect_within(self->prober, 1);
    TRIVET_TRY((kind == TRIVET_COPY_TO_HOST ? self->driver->copy_out
                                            : self->driver->copy_in)(stream, &copy, error));
    TRIVET_TRY(flush(self, TRIVET_PROBE_COPY, error));
    TRIVET_TRY(await(self, TRIVET_PROBE_COPY, error));
    self->prober->deadline_ns = 0;
    return TRIVET_OK;
}

static trivet_status move_matrix(const probing *self, trivet_copy kind, size_t first,
                                 trivet_error *error) {
    const trivet_gpu_copy copy = {self->prober->host_matrices + first,
                                  self->prober->matrices->handle, first * sizeof(float),
                                  self->layout.order * self->layout.order * sizeof(float)};
    return move(self, kind, copy, error);
}

static trivet_status put_inputs(const probing *self, size_t bytes, trivet_error *error) {
    trivet_gpu_prober *prober = self->prober;
    trivet_workers *workers = prober->gpu->services->workers;
    const trivet_probe_matrices *layout = &self->layout;
    if (layout->order) {
        trivet_probe_fill_matrices(layout, prober->host_matrices);
        TRIVET_TRY(move_matrix(self, TRIVET_COPY_TO_DEVICE, layout->a, error));
        TRIVET_TRY(move_matrix(self, TRIVET_COPY_TO_DEVICE, layout->b, error));
        TRIVET_TRY(move_matrix(self, TRIVET_COPY_TO_DEVICE, layout->c, error));
    }
    if (!bytes) return TRIVET_OK;
    trivet_probe_fill(workers, self->host, bytes, (uint8_t)self->seed);
    if (self->task->copy == TRIVET_COPY_TO_DEVICE) return TRIVET_OK;
    TRIVET_TRY(move(self, TRIVET_COPY_TO_DEVICE,
                    (trivet_gpu_copy){self->host, prober->source->handle, 0, bytes}, error));
    trivet_probe_fill(workers, self->host, bytes, (uint8_t)~self->seed);
    return TRIVET_OK;
}

static trivet_status check_copies(const probing *self, size_t bytes, bool *out_is_right,
                                  trivet_error *error) {
    trivet_workers *workers = self->prober->gpu->services->workers;
    if (self->task->copy == TRIVET_COPY_TO_DEVICE)
        trivet_probe_fill(workers, self->host, bytes, (uint8_t)~self->seed);
    if (self->task->copy != TRIVET_COPY_TO_HOST)
        TRIVET_TRY(move(self, TRIVET_COPY_TO_HOST,
                        (trivet_gpu_copy){self->host, self->prober->target->handle, 0, bytes},
                        error));
    *out_is_right = trivet_probe_holds(workers, self->host, bytes, (uint8_t)self->seed);
    return TRIVET_OK;
}

static trivet_status check_mark(const probing *self, bool *out_is_right, trivet_error *error) {
    uint32_t *word = self->prober->locked->host;
    *word = ~self->seed;
    TRIVET_TRY(move(self, TRIVET_COPY_TO_HOST,
                    (trivet_gpu_copy){word, self->prober->target->handle, 0, sizeof *word}, error));
    *out_is_right = *word == self->seed;
    return TRIVET_OK;
}

static trivet_status check(const probing *self, bool *out_is_right, trivet_error *error) {
    const size_t bytes = self->task->bytes * self->task->copies;
    TRIVET_TRY(put_inputs(self, bytes, error));
    /* cuBLAS loads its kernels as they are first needed. */
    expect_within(self->prober, self->task->use_blas ? TRIVET_COMPILE_TIMEOUTS : 1);
    TRIVET_TRY(perform(self, error));
    self->prober->deadline_ns = 0;
    if (!bytes && !self->task->order) return check_mark(self, out_is_right, error);
    *out_is_right = true;
    if (bytes) TRIVET_TRY(check_copies(self, bytes, out_is_right, error));
    if (!self->task->order) return TRIVET_OK;
    TRIVET_TRY(move_matrix(self, TRIVET_COPY_TO_HOST, self->layout.c, error));
    *out_is_right &= trivet_probe_product_is_right(&self->layout, self->prober->host_matrices);
    return TRIVET_OK;
}

trivet_status trivet_gpu_probe_run(trivet_gpu_prober *prober, const trivet_probe_job *job,
                                   trivet_error *error) {
    const trivet_probe_task *task = &job->task;
    const bool is_locked = task->host == TRIVET_HOST_PAGE_LOCKED;
    const probing self = {.prober = prober,
                          .driver = prober->gpu->setup.driver,
                          .task = task,
                          .layout = trivet_probe_matrices_of(&prober->options, task),
                          .host = is_locked ? prober->locked->host : prober->pageable,
                          .seed = job->seed};
    if (task->use_blas) {
        expect_within(prober, TRIVET_COMPILE_TIMEOUTS);
        if (!trivet_gpu_load_blas(prober->gpu))
            return TRIVET_FAIL(error, TRIVET_ERROR_UNSUPPORTED, "there is no cuBLAS for it");
        prober->deadline_ns = 0;
    }
    if (job->is_right) return check(&self, job->is_right, error);
    for (size_t repeat = 0; repeat < job->repeats; repeat++) {
        expect_within(prober, 1);
        const uint64_t start_ns = trivet_now_ns();
        TRIVET_TRY(perform(&self, error));
        job->seconds[repeat] = (double)(trivet_now_ns() - start_ns) * 1e-9;
    }
    return TRIVET_OK;
}
