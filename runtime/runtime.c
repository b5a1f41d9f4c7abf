/* Creates and destroys a runtime. */
#include "runtime/base/sized.h"
#include "runtime/base/support.h"
#include "runtime/devices/device.h"
#include "runtime/devices/device_thread.h"
#include "runtime/devices/discovery.h"
#include "runtime/devices/events.h"
#include "runtime/devices/lifetime.h"
#include "runtime/dispatch/dispatch.h"
#include "runtime/dispatch/sharing/group.h"
#include "runtime/fork_guard.h"
#include "runtime/os/platform.h"

#include <stdio.h>
#include <stdlib.h>

#define MILLISECOND_NS UINT64_C(1000000)

const trivet_services *trivet_runtime_services(trivet_runtime *runtime) {
    return &runtime->services;
}

trivet_queue_counters *trivet_runtime_queue_counters(trivet_runtime *runtime) {
    return &runtime->queue_counters;
}

trivet_resident *trivet_runtime_resident(trivet_runtime *runtime, trivet_operation operation) {
    return runtime->own_residents[operation];
}

bool trivet_runtime_may_move_calls(const trivet_runtime *runtime) {
    return runtime->choice.automatic || runtime->fallback;
}

static trivet_status read_options(trivet_runtime *runtime, const trivet_runtime_options *options,
                                  trivet_error *error) {
    TRIVET_TRY(trivet_choice_parse(options->backend, options->device, &runtime->choice, error));
    if (!options->timeout_ms)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "timeout_ms is 0, and must be at least 1");
    if ((options->always_shard || options->even_shares) && !runtime->choice.shares)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "%s needs several devices: name them, or give \"all\"",
                           options->always_shard ? "sharding" : "sharing evenly");
    runtime->fallback = options->fallback;
    runtime->always_shard = options->always_shard;
    runtime->even_shares = options->even_shares;
    runtime->services.device_memory_bytes = options->device_memory_bytes;
    runtime->timeout_ns = options->timeout_ms * MILLISECOND_NS;
    runtime->retry_ns = options->retry_ms * MILLISECOND_NS;
    runtime->on_log = options->on_log;
    runtime->on_event = options->on_event;
    runtime->user_data = options->user_data;
    runtime->services.logger = trivet_events_logger(runtime);
    runtime->services.use_amx = options->use_amx;
    if (options->cpu_kernel) {
        (void)snprintf(runtime->cpu_kernel, sizeof runtime->cpu_kernel, "%s", options->cpu_kernel);
        runtime->services.cpu_kernel = runtime->cpu_kernel;
    }
    return TRIVET_OK;
}

static trivet_status create_services(trivet_runtime *runtime, const trivet_runtime_options *options,
                                     trivet_error *error) {
    trivet_services *services = &runtime->services;
    TRIVET_TRY(read_options(runtime, options, error));
    TRIVET_TRY(trivet_pool_create(options->pool_bytes, &services->pool, error));
    TRIVET_TRY(trivet_workers_create(options->threads, &services->workers, error));
    TRIVET_TRY(trivet_kernel_cache_create(options->cache_directory, options->cache_bytes,
                                          &services->logger, &services->kernel_cache, error));
    return trivet_list_backends(runtime, error);
}

static trivet_status create_own_residents(trivet_runtime *runtime, trivet_error *error) {
    for (trivet_operation operation = 0; operation < TRIVET_OPERATION_COUNT; operation++)
        if (!trivet_operations[operation]->has_host_copy)
            TRIVET_TRY(trivet_resident_create(runtime, operation, NULL,
                                              &runtime->own_residents[operation], error));
    return TRIVET_OK;
}

static trivet_status start_first_device(trivet_runtime *runtime, trivet_error *error) {
    TRIVET_EACH_DEVICE (device, runtime) {
        trivet_device_await(device);
        if (device->state == TRIVET_DEVICE_READY) return TRIVET_OK;
        if (trivet_device_is_in_play(device) && !runtime->fallback) break;
    }
    return trivet_runtime_explain(runtime, error);
}

static trivet_status start_what_is_named(trivet_runtime *runtime, trivet_error *error) {
    trivet_status status = TRIVET_OK;
    trivet_process_lock();
    if (runtime->choice.picks_device) status = trivet_find_picked_device(runtime, error);
    if (runtime->choice.shares)
        status = trivet_device_group_start(runtime, error);
    else if (status == TRIVET_OK && !runtime->choice.automatic)
        status = start_first_device(runtime, error);
    trivet_events_flush(runtime);
    trivet_process_unlock();
    return status;
}

trivet_status trivet_runtime_create(const trivet_runtime_options *options,
                                    trivet_runtime **out_runtime, trivet_error *error) {
    TRIVET_REQUIRE(out_runtime, error);
    *out_runtime = NULL;
    trivet_runtime_options known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_runtime_options, &known, options, error));
    TRIVET_TRY(trivet_fork_init(error));
    trivet_runtime *runtime = calloc(1, sizeof *runtime);
    if (!runtime) return trivet_out_of_memory(error);
    trivet_status status = create_services(runtime, &known, error);
    if (status != TRIVET_OK) {
        trivet_runtime_free(runtime);
        return status;
    }
    runtime->created_ns = trivet_now_ns();
    runtime->tick_scale = (uint64_t)(trivet_tick_ns() * (1 << TRIVET_TICK_SCALE_BITS));
    runtime->fork_guard = trivet_runtime_fork_guard(runtime);
    trivet_runtime_register(runtime);
    status = create_own_residents(runtime, error);
    if (status == TRIVET_OK) status = start_what_is_named(runtime, error);
    if (status == TRIVET_OK)
        *out_runtime = runtime;
    else
        trivet_runtime_destroy(runtime);
    return status;
}

void trivet_runtime_destroy(trivet_runtime *runtime) {
    if (!runtime) return;
    for (trivet_operation operation = 0; operation < TRIVET_OPERATION_COUNT; operation++)
        trivet_resident_destroy(runtime->own_residents[operation], NULL, NULL);
    trivet_events_mute(runtime);
    trivet_process_lock();
    runtime->closing = true;
    TRIVET_EACH_DEVICE (device, runtime) trivet_device_thread_await_cleanup(device);
    trivet_runtime_release_and_unlock(runtime);
}
