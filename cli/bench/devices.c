/* The devices under test. Each has a runtime to itself, so that no call can end up on another. */
#include "cli/bench/bench.h"

#include "cli/base/message.h"
#include "cli/base/progress.h"

#include <string.h>

bool device_is_measured(const bench_device *device) { return device->runtime || device->failure; }

/* The session's runtime lists the devices that the options allow, and which share one card. */
static bool list_devices(bench *run) {
    trivet_runtime *runtime = run->session.runtime;
    run->device_count = trivet_runtime_device_count(runtime);
    run->devices = arena_take(run->memory, run->device_count, sizeof *run->devices);
    for (size_t at = 0; at < run->device_count; at++) {
        bench_device *device = &run->devices[at];
        trivet_device_info_init(&device->info, sizeof device->info);
        trivet_error error;
        if (!succeeded(trivet_runtime_device(runtime, at, &device->info, &error), &error, NULL))
            return false;
        device->is_cpu = strcmp(device->info.backend, "cpu") == 0;
        if (device->is_cpu) run->cpu = device;
    }
    return true;
}

static void refresh_state(bench_device *device) {
    trivet_device_info info;
    trivet_device_info_init(&info, sizeof info);
    for (size_t at = 0; trivet_runtime_device(device->runtime, at, &info, NULL) == TRIVET_OK;
         at++) {
        if (strcmp(info.name, device->info.name) != 0) continue;
        device->info.state = info.state;
        memcpy(device->info.reason, info.reason, sizeof info.reason);
    }
}

static void open_device(bench *run, bench_device *device) {
    trivet_device_info *info = &device->info;
    if (!device->is_cpu &&
        (info->state == TRIVET_DEVICE_MISSING || info->state == TRIVET_DEVICE_UNUSED))
        return;
    if (info->state == TRIVET_DEVICE_SET_ASIDE || info->state == TRIVET_DEVICE_LOST) {
        device->failure = info->reason;
        return;
    }
    progress_show_text(arena_format(run->memory, "starting %s", info->name));
    trivet_runtime_options options = run->session.options;
    options.backend = info->backend;
    options.device = device->is_cpu ? NULL : info->name;
    options.fallback = false;
    trivet_error error;
    if (trivet_runtime_create(&options, &device->runtime, &error) == TRIVET_OK) {
        refresh_state(device);
        return;
    }
    info->state = TRIVET_DEVICE_SET_ASIDE;
    (void)snprintf(info->reason, sizeof info->reason, "%.*s", (int)sizeof info->reason - 1,
                   error.message);
    device->failure = info->reason;
}

bool devices_open(bench *run) {
    const double start = seconds_now();
    if (!session_start(&run->session) || !list_devices(run)) return false;
    trivet_runtime_destroy(run->session.runtime);
    run->session.runtime = NULL;
    for (size_t at = 0; at < run->device_count; at++) open_device(run, &run->devices[at]);
    run->setup_seconds += seconds_now() - start;
    return run->cpu->runtime || FAIL("%s", run->cpu->failure);
}

void devices_close(bench *run) {
    for (bench_device *device = run->devices; device < run->devices + run->device_count; device++) {
        if (!device->runtime) continue;
        refresh_state(device);
        trivet_meter_destroy(device->meter);
        trivet_probe_destroy(device->probe);
        for (size_t at = 0; at < FIXTURE_COUNT; at++) fixture_destroy(&device->fixtures[at]);
        trivet_runtime_destroy(device->runtime);
        device->runtime = NULL;
    }
}
