/* Lists the devices for the caller, and explains why none can be used. */
#include "runtime/base/sized.h"
#include "runtime/base/support.h"
#include "runtime/devices/device.h"
#include "runtime/devices/events.h"

trivet_status trivet_runtime_explain(trivet_runtime *runtime, trivet_error *error) {
    const char *separator = ": ";
    trivet_error_set(error, TRIVET_ERROR_UNAVAILABLE, "no device that was asked for can be used");
    TRIVET_EACH_DEVICE (device, runtime) {
        const bool asked_for =
            trivet_choice_rank(&runtime->choice, device->backend) < runtime->choice.count;
        if (!error || !asked_for || !*device->info.reason) continue;
        trivet_error_set(error, TRIVET_ERROR_UNAVAILABLE, "%s%s%s is %s (%s)", error->message,
                         separator, device->info.name, trivet_device_state_name(device->state),
                         device->info.reason);
        separator = "; ";
    }
    return TRIVET_ERROR_UNAVAILABLE;
}

/* Counts the entries, and describes the one at `index` if there is one. */
static size_t list_devices(trivet_runtime *runtime, size_t index, trivet_device_info *out_info) {
    size_t count = 0;
    trivet_process_lock();
    TRIVET_EACH_DEVICE (device, runtime) {
        if (device->role == TRIVET_ROLE_DRIVER && device->state != TRIVET_DEVICE_SET_ASIDE)
            trivet_device_await(device);
        trivet_device_check(device);
        if (!device->replaced && count++ == index) trivet_sized_write(out_info, &device->info);
    }
    trivet_events_flush(runtime);
    trivet_process_unlock();
    return count;
}

size_t trivet_runtime_device_count(trivet_runtime *runtime) {
    return runtime ? list_devices(runtime, 0, NULL) : 0;
}

trivet_status trivet_runtime_device(trivet_runtime *runtime, size_t index,
                                    trivet_device_info *out_info, trivet_error *error) {
    TRIVET_REQUIRE(runtime, error);
    TRIVET_REQUIRE(out_info, error);
    TRIVET_TRY(trivet_sized_check(out_info, "trivet_device_info", error));
    const size_t count = list_devices(runtime, index, out_info);
    if (index < count) return TRIVET_OK;
    return TRIVET_FAIL(error, TRIVET_ERROR_NOT_FOUND, "there is no device %zu among %zu", index,
                       count);
}
