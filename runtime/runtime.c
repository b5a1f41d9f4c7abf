/* Making and ending a runtime. */
#include "runtime/base/sized.h"
#include "runtime/base/support.h"
#include "runtime/devices/device.h"
#include "runtime/devices/device_thread.h"
#include "runtime/devices/discovery.h"
#include "runtime/devices/events.h"
#include "runtime/devices/process.h"
#include "runtime/devices/resident.h"
#include "runtime/dispatch/sharing/crew.h"
#include "runtime/dispatch/sharing/group.h"
#include "runtime/os/platform.h"

#include <stdio.h>
#include <stdlib.h>

#define MILLISECOND_NS UINT64_C(1000000)

const trivet_services *trivet_runtime_services(trivet_runtime *runtime) {
    return &runtime->fleet->services;
}

trivet_queue_counters *trivet_runtime_queue_counters(trivet_runtime *runtime) {
    return &runtime->fleet->queue_counters;
}

static bool has_open_gpu(const trivet_fleet *fleet) {
    TRIVET_EACH_DEVICE (device, fleet) {
        if (device->opened && device != fleet->host) return true;
    }
    return false;
}

bool trivet_fleet_drop(trivet_fleet *fleet) {
    if (--fleet->holders) return false;
    /* No GPU is closed during exit. Its fleet stays listed, or what it holds would be a leak. */
    if (trivet_process_is_exiting() && has_open_gpu(fleet)) return false;
    trivet_process_remove(fleet);
    return true;
}

void trivet_fleet_free(trivet_fleet *fleet) {
    if (fleet->host && fleet->host->opened) fleet->host->backend->close(fleet->host->handle);
    for (trivet_device *device = fleet->devices, *next; device; device = next) {
        next = device->next;
        trivet_device_join_thread(device);
        trivet_device_forget_replicas(device);
        free(device);
    }
    trivet_crews_free(fleet);
    trivet_workers_destroy(fleet->subjob_threads);
    trivet_workers_destroy(fleet->services.workers);
    trivet_kernel_cache_destroy(fleet->services.kernel_cache);
    trivet_pool_destroy(fleet->services.pool);
    free(fleet);
}

static trivet_status read_options(trivet_fleet *fleet, const trivet_runtime_options *options,
                                  trivet_error *error) {
    TRIVET_TRY(trivet_choice_parse(options->backend, options->device, &fleet->choice, error));
    if (!options->timeout_ms)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "timeout_ms is 0, and must be at least 1");
    if ((options->always_shard || options->even_shares) && !fleet->choice.shares)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "%s needs several devices: name them, or give \"all\"",
                           options->always_shard ? "sharding" : "sharing evenly");
    fleet->fallback = options->fallback;
    fleet->always_shard = options->always_shard;
    fleet->even_shares = options->even_shares;
    fleet->services.device_memory_bytes = options->device_memory_bytes;
    fleet->timeout_ns = options->timeout_ms * MILLISECOND_NS;
    fleet->retry_ns = options->retry_ms * MILLISECOND_NS;
    fleet->on_log = options->on_log;
    fleet->on_event = options->on_event;
    fleet->user_data = options->user_data;
    fleet->services.logger = trivet_events_logger(fleet);
    fleet->services.use_amx = options->use_amx;
    if (options->cpu_kernel) {
        (void)snprintf(fleet->cpu_kernel, sizeof fleet->cpu_kernel, "%s", options->cpu_kernel);
        fleet->services.cpu_kernel = fleet->cpu_kernel;
    }
    return TRIVET_OK;
}

static trivet_status equip(trivet_fleet *fleet, const trivet_runtime_options *options,
                           trivet_error *error) {
    trivet_services *services = &fleet->services;
    TRIVET_TRY(read_options(fleet, options, error));
    TRIVET_TRY(trivet_pool_create(options->pool_bytes, &services->pool, error));
    TRIVET_TRY(trivet_workers_create(options->threads, &services->workers, error));
    TRIVET_TRY(trivet_kernel_cache_create(options->cache_directory, options->cache_bytes,
                                          &services->logger, &services->kernel_cache, error));
    return trivet_list_backends(fleet, error);
}

static trivet_status create_fleet(const trivet_runtime_options *options, trivet_fleet **out_fleet,
                                  trivet_error *error) {
    TRIVET_TRY(trivet_process_init(error));
    trivet_fleet *fleet = calloc(1, sizeof *fleet);
    if (!fleet) return trivet_out_of_memory(error);
    const trivet_status status = equip(fleet, options, error);
    if (status != TRIVET_OK) {
        trivet_fleet_free(fleet);
        return status;
    }
    fleet->holders = 1;
    fleet->created_ns = trivet_now_ns();
    fleet->tick_scale = (uint64_t)(trivet_tick_ns() * (1 << TRIVET_TICK_SCALE_BITS));
    trivet_process_add(fleet);
    *out_fleet = fleet;
    return TRIVET_OK;
}

static trivet_status start_first_device(trivet_fleet *fleet, trivet_error *error) {
    TRIVET_EACH_DEVICE (device, fleet) {
        trivet_device_await(device);
        if (device->state == TRIVET_DEVICE_READY) return TRIVET_OK;
        if (trivet_device_is_in_play(device) && !fleet->fallback) break;
    }
    return trivet_fleet_explain(fleet, error);
}

static trivet_status start_what_is_named(trivet_fleet *fleet, trivet_error *error) {
    trivet_status status = TRIVET_OK;
    trivet_process_lock();
    if (fleet->choice.picks_device) status = trivet_find_picked_device(fleet, error);
    if (fleet->choice.shares)
        status = trivet_device_group_start(fleet, error);
    else if (status == TRIVET_OK && !fleet->choice.automatic)
        status = start_first_device(fleet, error);
    trivet_events_flush(fleet);
    trivet_process_unlock();
    return status;
}

trivet_status trivet_runtime_create(const trivet_runtime_options *options,
                                    trivet_runtime **out_runtime, trivet_error *error) {
    TRIVET_REQUIRE(out_runtime, error);
    *out_runtime = NULL;
    trivet_runtime_options known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_runtime_options, &known, options, error));
    trivet_runtime *runtime = calloc(1, sizeof *runtime);
    if (!runtime) return trivet_out_of_memory(error);
    trivet_status status = create_fleet(&known, &runtime->fleet, error);
    if (status == TRIVET_OK) status = trivet_runtime_create_residents(runtime, error);
    if (status == TRIVET_OK) status = start_what_is_named(runtime->fleet, error);
    if (status == TRIVET_OK)
        *out_runtime = runtime;
    else
        trivet_runtime_destroy(runtime);
    return status;
}

/* A thread that is still in a driver keeps the fleet, and frees it when it comes out. */
static void close_fleet(trivet_fleet *fleet) {
    trivet_events_mute(fleet);
    trivet_process_lock();
    fleet->closing = true;
    TRIVET_EACH_DEVICE (device, fleet) trivet_device_thread_await_cleanup(device);
    const bool last = trivet_fleet_drop(fleet);
    trivet_process_unlock();
    if (last) trivet_fleet_free(fleet);
}

void trivet_runtime_destroy(trivet_runtime *runtime) {
    if (!runtime) return;
    trivet_runtime_destroy_residents(runtime);
    if (runtime->fleet) close_fleet(runtime->fleet);
    free(runtime);
}
