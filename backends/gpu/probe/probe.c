/* A probe on a GPU. A copy of pageable memory blocks in the driver until the device answers, so
 * each job runs on its own thread, which the caller can stop waiting for. That thread touches only
 * the replica. */
#include "backends/gpu/probe/probe.h"

#include "backends/gpu/operations.h"
#include "runtime/os/platform.h"

#include <stdlib.h>
#include <string.h>

extern const char trivet_text_gpu_probe_probe_cl[];

typedef struct probe_replica {
    trivet_gpu_prober prober;
    pthread_t thread;
    bool has_thread;
    pthread_mutex_t mutex;
    pthread_cond_t ended;

    bool has_ended; /* under the mutex; until it is set, the thread owns what follows */
    trivet_probe_job job;
    bool is_right;
    trivet_status status;
    trivet_error error;
} probe_replica;

static void destroy_replica(void *device, void *handle) {
    trivet_gpu *gpu = device;
    probe_replica *replica = handle;
    trivet_gpu_prober *prober = &replica->prober;
    if (replica->has_thread) pthread_join(replica->thread, NULL);
    for (size_t at = 0; at < TRIVET_PROBE_STREAMS; at++)
        if (prober->streams[at]) gpu->setup.driver->destroy_stream(prober->streams[at]);
    trivet_block *const blocks[] = {prober->source, prober->target, prober->matrices,
                                    prober->locked};
    for (size_t at = 0; at < TRIVET_COUNT(blocks); at++) trivet_gpu_release(gpu, blocks[at]);
    for (size_t at = 0; at < TRIVET_DENSE_TILES; at++)
        trivet_gpu_module_destroy(prober->model.dense[at].module);
    trivet_gpu_module_destroy(prober->module);
    free(prober->pageable);
    free(prober->host_matrices);
    free(replica->job.seconds);
    pthread_cond_destroy(&replica->ended);
    pthread_mutex_destroy(&replica->mutex);
    free(replica);
}

static trivet_status allocate_memory(trivet_gpu_prober *prober, trivet_error *error) {
    trivet_gpu *gpu = prober->gpu;
    const size_t bytes = trivet_max(prober->options.bytes, sizeof(uint32_t));
    const size_t matrix_bytes = trivet_probe_matrix_floats(&prober->options) * sizeof(float);
    if (trivet_max(bytes, matrix_bytes) > gpu->setup.limits.allocation_bytes)
        return TRIVET_FAIL(error, TRIVET_ERROR_MEMORY, "its largest block has %zu bytes",
                           gpu->setup.limits.allocation_bytes);
    TRIVET_TRY(trivet_gpu_allocate(gpu, bytes, &prober->source, error));
    TRIVET_TRY(trivet_gpu_allocate(gpu, bytes, &prober->target, error));
    TRIVET_TRY(trivet_gpu_allocate(gpu, matrix_bytes, &prober->matrices, error));
    uintptr_t handle = 0;
    TRIVET_TRY(trivet_pool_acquire_locked(gpu->services->pool, gpu->space, bytes, &prober->locked,
                                          &handle, error));
    /* Not from the pool, whose memory may have been locked for an earlier use. */
    prober->pageable =
        aligned_alloc(TRIVET_BUFFER_ALIGNMENT, trivet_round_up(bytes, TRIVET_BUFFER_ALIGNMENT));
    if (prober->pageable) memset(prober->pageable, 0, bytes);
    prober->host_matrices = calloc(matrix_bytes + 1, 1);
    return prober->pageable && prober->host_matrices ? TRIVET_OK : trivet_out_of_memory(error);
}

static trivet_status set_up(trivet_gpu_prober *prober, trivet_error *error) {
    trivet_gpu *gpu = prober->gpu;
    TRIVET_TRY(allocate_memory(prober, error));
    for (size_t at = 0; at < TRIVET_PROBE_STREAMS; at++)
        TRIVET_TRY(
            gpu->setup.driver->create_stream(gpu->setup.context, &prober->streams[at], error));
    const char *const texts[] = {trivet_text_gpu_probe_probe_cl, NULL};
    TRIVET_TRY(trivet_gpu_module_create(gpu, "probe", NULL, texts, &prober->module, error));
    TRIVET_TRY(trivet_gpu_module_kernel(prober->module, "mark", 1, 0, &prober->mark, error));
    return prober->options.order ? trivet_gpu_model_build_dense(gpu, &prober->model, error)
                                 : TRIVET_OK;
}

static trivet_status create_replica(void *device, const void *host_copy, void **out_replica,
                                    trivet_error *error) {
    probe_replica *replica = calloc(1, sizeof *replica);
    if (!replica) return trivet_out_of_memory(error);
    replica->prober.gpu = device;
    replica->prober.options = *(const trivet_probe_options *)host_copy;
    replica->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    trivet_condition_init(&replica->ended);
    const trivet_status status = set_up(&replica->prober, error);
    if (status == TRIVET_OK)
        *out_replica = replica;
    else
        destroy_replica(device, replica);
    return status;
}

static void *run_job(void *argument) {
    probe_replica *replica = argument;
    const trivet_gpu_setup *setup = &replica->prober.gpu->setup;
    /* A pageable copy waits at each stage, and sleeping there makes it up to 50% slower. */
    if (setup->driver->spin_when_blocked) setup->driver->spin_when_blocked(setup->context, true);
    replica->status = trivet_gpu_probe_run(&replica->prober, &replica->job, &replica->error);
    if (setup->driver->spin_when_blocked) setup->driver->spin_when_blocked(setup->context, false);
    pthread_mutex_lock(&replica->mutex);
    replica->has_ended = true;
    pthread_cond_signal(&replica->ended);
    pthread_mutex_unlock(&replica->mutex);
    return NULL;
}

static trivet_status await_thread(probe_replica *replica, trivet_error *error) {
    trivet_gpu_prober *prober = &replica->prober;
    pthread_mutex_lock(&replica->mutex);
    while (!replica->has_ended && !prober->is_cancelled) {
        const uint64_t now_ns = trivet_now_ns();
        const uint64_t deadline_ns = prober->deadline_ns;
        if (deadline_ns && now_ns >= deadline_ns)
            prober->is_cancelled = true;
        else
            trivet_condition_wait_until(&replica->ended, &replica->mutex,
                                        deadline_ns ? deadline_ns
                                                    : now_ns + prober->gpu->timeout_ns);
    }
    pthread_mutex_unlock(&replica->mutex);
    if (prober->is_cancelled)
        return TRIVET_FAIL(error, TRIVET_ERROR_TIMEOUT, "the device did not answer a probe");
    pthread_join(replica->thread, NULL);
    replica->has_thread = false;
    *error = replica->error;
    return replica->status;
}

static trivet_status run_on_thread(probe_replica *replica, const trivet_probe_job *job,
                                   trivet_error *error) {
    if (replica->has_thread)
        return TRIVET_FAIL(error, TRIVET_ERROR_DEVICE, "an earlier probe has not ended");
    free(replica->job.seconds);
    replica->job = *job;
    replica->job.is_right = job->is_right ? &replica->is_right : NULL;
    replica->job.seconds = job->repeats ? calloc(job->repeats, sizeof(double)) : NULL;
    if (job->repeats && !replica->job.seconds) return trivet_out_of_memory(error);
    replica->has_ended = false;
    replica->prober.deadline_ns = 0;
    TRIVET_TRY(trivet_thread_start("trivet-probe", run_job, replica, &replica->thread, error));
    replica->has_thread = true;
    TRIVET_TRY(await_thread(replica, error));
    if (job->is_right) *job->is_right = replica->is_right;
    if (job->repeats) memcpy(job->seconds, replica->job.seconds, job->repeats * sizeof(double));
    return TRIVET_OK;
}

static trivet_status start(void *device, void *replica, const trivet_job *job, void **out_ticket,
                           trivet_error *error) {
    *out_ticket = NULL;
    trivet_error cause;
    const trivet_status status = run_on_thread(replica, (const trivet_probe_job *)job, &cause);
    if (status == TRIVET_OK) return status;
    if (status == TRIVET_ERROR_DEVICE || status == TRIVET_ERROR_TIMEOUT)
        trivet_gpu_fail(device, &cause);
    return TRIVET_FAIL(error, status, "%s", cause.message);
}

const trivet_backend_operation trivet_gpu_probe = {
    .create_replica = create_replica, .destroy_replica = destroy_replica, .start = start};
