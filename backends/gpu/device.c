/* Opens and closes a GPU, and allocates its resident memory. */
#include "backends/gpu/state.h"

#include "runtime/base/support.h"

#include <stdio.h>
#include <stdlib.h>

enum { SCRATCH_DIVISOR = 8 }; /* replicas must leave 1/8 of the memory for scratch */

static size_t replica_budget(const trivet_gpu *gpu) {
    return gpu->candidate.memory_bytes - gpu->candidate.memory_bytes / SCRATCH_DIVISOR;
}

trivet_status trivet_gpu_open(const trivet_services *services, const trivet_candidate *candidate,
                              const trivet_gpu_setup *setup, uint64_t timeout_ns, void **out_device,
                              trivet_error *error) {
    trivet_gpu *gpu = calloc(1, sizeof *gpu);
    const trivet_status status = gpu ? trivet_pool_add_space(services->pool, &setup->driver->memory,
                                                             setup->context, &gpu->space, error)
                                     : trivet_out_of_memory(error);
    if (status != TRIVET_OK) {
        free(gpu);
        setup->driver->close(setup->context);
        return status;
    }
    gpu->services = services;
    gpu->candidate = *candidate;
    if (services->device_memory_bytes) {
        gpu->candidate.memory_bytes =
            trivet_min(candidate->memory_bytes, services->device_memory_bytes);
        trivet_pool_limit_space(gpu->space, gpu->candidate.memory_bytes, replica_budget(gpu));
    }
    gpu->setup = *setup;
    gpu->timeout_ns = timeout_ns;
    gpu->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    /* One kernel fills a CPU, and PoCL 5.0 aborts if one runs in two queues at once. */
    const size_t streams = candidate->is_host ? 1 : TRIVET_GPU_STREAMS;
    for (size_t i = streams; i-- > 0;) trivet_gpu_stream_release(gpu, &gpu->streams[i]);
    *out_device = gpu;
    return TRIVET_OK;
}

void trivet_gpu_close(void *device) {
    trivet_gpu *gpu = device;
    const trivet_gpu_driver *driver = gpu->setup.driver;
    for (size_t i = 0; i < TRIVET_GPU_STREAMS; i++) {
        if (gpu->streams[i].handle) driver->destroy_stream(gpu->streams[i].handle);
        trivet_gpu_stream_free_memory(gpu, &gpu->streams[i]);
    }
    trivet_pool_remove_space(gpu->services->pool, gpu->space);
    driver->close(gpu->setup.context);
    pthread_mutex_destroy(&gpu->mutex);
    free(gpu);
}

void trivet_gpu_set_pci_address(trivet_candidate *candidate, unsigned domain, unsigned bus,
                                unsigned slot) {
    (void)snprintf(candidate->hardware_id, sizeof candidate->hardware_id, "pci:%04x:%02x:%02x",
                   domain, bus, slot);
}

const trivet_gpu_limits *trivet_gpu_limits_of(const trivet_gpu *gpu) { return &gpu->setup.limits; }

const trivet_services *trivet_gpu_services(const trivet_gpu *gpu) { return gpu->services; }

const struct trivet_gpu_screen *trivet_gpu_screen_of(const trivet_gpu *gpu) {
    return gpu->setup.screen;
}

size_t trivet_gpu_room(trivet_gpu *gpu, size_t scratch_bytes) {
    const size_t memory = gpu->candidate.memory_bytes;
    const size_t budget =
        trivet_min(replica_budget(gpu), memory - trivet_min(scratch_bytes, memory));
    const size_t used = trivet_pool_resident_bytes(gpu->services->pool, gpu->space);
    return budget - trivet_min(used, budget);
}

trivet_status trivet_gpu_allocate(trivet_gpu *gpu, size_t bytes, trivet_block **out_block,
                                  trivet_error *error) {
    return trivet_pool_acquire(gpu->services->pool, gpu->space, trivet_max(bytes, 1),
                               TRIVET_USE_RESIDENT, out_block, error);
}

void trivet_gpu_release(trivet_gpu *gpu, trivet_block *block) {
    trivet_pool_release(gpu->services->pool, block);
}

bool trivet_gpu_load_blas(trivet_gpu *gpu) {
    return gpu->setup.driver->load_blas && gpu->setup.driver->load_blas(gpu->setup.context);
}

void trivet_gpu_refuse(trivet_candidate *candidate, const char *reason) {
    (void)snprintf(candidate->refusal, sizeof candidate->refusal, "%s", reason);
}
