/* Starts the devices and uploads the residents now, so that later calls need not. */
#include "runtime/base/support.h"
#include "runtime/devices/device.h"
#include "runtime/devices/device_thread.h"
#include "runtime/devices/events.h"
#include "runtime/devices/replica.h"
#include "runtime/dispatch/sharing/group.h"
#include "runtime/dispatch/sharing/share.h"

/* Tests every device. Each backend's best stays open. The others are closed to free their memory,
 * since calls would reach them only after a failure. */
static void test_devices(trivet_runtime *runtime) {
    const trivet_backend *served = NULL;
    TRIVET_EACH_DEVICE (device, runtime) {
        const bool spare = device->backend == served;
        if (spare && (device->starts || device->state != TRIVET_DEVICE_IDLE)) continue;
        trivet_device_await(device);
        if (device->state != TRIVET_DEVICE_READY) continue;
        if (!device->screens_only) served = device->backend;
        if (!spare) continue;
        trivet_device_set_state(
            device, TRIVET_DEVICE_IDLE,
            device->screens_only ? "it only screens, and is closed until needed"
                                 : "it passed the known-answer test, and is closed until needed");
        trivet_device_thread_await_cleanup(device);
    }
}

static trivet_status prepare(trivet_resident *resident, trivet_error *error) {
    trivet_runtime *runtime = resident->runtime;
    trivet_status status = TRIVET_OK;
    TRIVET_EACH_DEVICE (device, runtime) {
        if (!trivet_device_is_in_play(device)) continue;
        if (device->role == TRIVET_ROLE_HOST || resident->retired) return TRIVET_OK;
        if (device->state == TRIVET_DEVICE_IDLE) trivet_device_await(device);
        if (device->state == TRIVET_DEVICE_READY) {
            if (!trivet_device_can_run(device, resident->operation)) continue;
            status = trivet_replica_await(device, resident, NULL, error);
            if (status == TRIVET_ERROR_CANCELLED) return status;
            if (!trivet_device_can_run(device, resident->operation)) continue;
            if (status == TRIVET_OK || resident->retired) return TRIVET_OK;
            if (error) trivet_error_set(error, status, "%s: %s", device->info.name, error->message);
        } else {
            status = trivet_runtime_explain(runtime, error);
        }
        if (!runtime->fallback) break;
    }
    /* Where every device only screens, there is nothing to prepare and nothing has failed. */
    return status;
}

static trivet_status prepare_shared(trivet_resident *resident, trivet_error *error) {
    if (resident->retired) return TRIVET_OK;
    trivet_process_unlock();
    const trivet_status status = trivet_share_prepare(resident, error);
    trivet_process_lock();
    return resident->retired ? TRIVET_OK : status;
}

static trivet_status prepare_residents(trivet_runtime *runtime, trivet_error *error) {
    trivet_status status = TRIVET_OK;
    trivet_resident *resident = LIST_FIRST(&runtime->residents);
    if (resident) resident->pins++;
    while (resident) {
        status = (runtime->choice.shares ? prepare_shared : prepare)(resident, error);
        trivet_resident *next = status == TRIVET_OK ? LIST_NEXT(resident, link) : NULL;
        if (next) next->pins++;
        trivet_resident_unpin(resident);
        resident = next;
    }
    return status;
}

trivet_status trivet_runtime_warm_up(trivet_runtime *runtime, trivet_error *error) {
    TRIVET_REQUIRE(runtime, error);
    runtime->awake = true;
    trivet_process_lock();
    trivet_status status = TRIVET_OK;
    if (runtime->choice.shares)
        status = trivet_device_group_start(runtime, error);
    else
        test_devices(runtime);
    if (status == TRIVET_OK) status = prepare_residents(runtime, error);
    trivet_events_flush(runtime);
    trivet_process_unlock();
    return status;
}
