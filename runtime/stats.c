/* Gathers the counters into a trivet_stats, which is one allocation with all that it points to. */
#include <trivet/stats.h>

#include "runtime/devices/device.h"
#include "runtime/devices/events.h"
#include "runtime/dispatch/placement.h"
#include "runtime/os/platform.h"
#include "runtime/stats/text.h"

#include <math.h>
#include <stdlib.h>

#define NANOSECOND 1e-9

enum { BATCH_BUCKETS = 14 };

typedef struct histogram {
    trivet_histogram view;
    double bounds[TRIVET_BUCKETS];
    uint64_t counts[TRIVET_BUCKETS];
} histogram;

typedef struct device_entry {
    trivet_device_stats view;
    trivet_device_info info;
    const trivet_device *source; /* only while the snapshot is made */
    trivet_usage_stats usage[TRIVET_CALL_KINDS];
    histogram seconds[TRIVET_CALL_KINDS];
    trivet_speedup_stats speedups[TRIVET_OPERATION_COUNT][TRIVET_OCTAVES];
} device_entry;

enum { MOST_ENTRIES = TRIVET_MAX_DEVICES + TRIVET_MAX_BACKENDS };

typedef struct operation_entry {
    trivet_operation_stats view;
    uint64_t reasons[TRIVET_REASONS];
    const trivet_usage_stats *usage[MOST_ENTRIES];
    const trivet_speedup_stats **speedups;
} operation_entry;

typedef struct snapshot {
    trivet_stats view;
    trivet_queue_stats queue;
    histogram batch_requests, wait_seconds;
    trivet_pool_stats pool;
    trivet_kernel_cache_stats kernel_cache;
    const trivet_operation_stats *operation_list[TRIVET_CALL_KINDS];
    operation_entry operations[TRIVET_CALL_KINDS];
    const trivet_device_stats *device_list[MOST_ENTRIES];
    device_entry devices[]; /* and after them, the lists of speed-ups */
} snapshot;

static const char *name_of(size_t kind) {
    if (kind < TRIVET_OPERATION_COUNT) return trivet_operations[kind]->name;
    return kind == TRIVET_CALL_SCORE ? "score" : "assign";
}

static snapshot *create_snapshot(size_t devices) {
    const size_t most_speedups = devices * TRIVET_OCTAVES;
    snapshot *self = calloc(1, sizeof *self + devices * sizeof *self->devices +
                                   TRIVET_CALL_KINDS * most_speedups * sizeof(void *));
    if (!self) return NULL;
    self->view = (trivet_stats){.size = sizeof self->view,
                                .devices = self->device_list,
                                .operations = self->operation_list,
                                .queue = &self->queue,
                                .pool = &self->pool,
                                .kernel_cache = &self->kernel_cache};
    const trivet_speedup_stats **speedups = (void *)(self->devices + devices);
    for (size_t kind = 0; kind < TRIVET_CALL_KINDS; kind++) {
        operation_entry *entry = &self->operations[kind];
        entry->speedups = speedups + kind * most_speedups;
        entry->view = (trivet_operation_stats){.size = sizeof entry->view,
                                               .name = name_of(kind),
                                               .reasons = entry->reasons,
                                               .reason_count = TRIVET_REASONS,
                                               .usage = entry->usage,
                                               .speedups = entry->speedups};
        if (kind >= TRIVET_OPERATION_COUNT || !trivet_operations[kind]->is_internal)
            self->operation_list[self->view.operation_count++] = &entry->view;
    }
    return self;
}

static void add_speedups(snapshot *self, device_entry *device, trivet_operation operation) {
    trivet_contests contests = {0};
    const trivet_resident *resident;
    LIST_FOREACH (resident, &device->source->runtime->residents, link) {
        if (resident->placement && resident->operation == operation)
            trivet_placement_add_contests(resident->placement, device->source->slot, &contests);
    }
    operation_entry *entry = &self->operations[trivet_call_kind_of(operation)];
    for (size_t octave = 0; octave < TRIVET_OCTAVES; octave++) {
        const double *ns = contests.ns[octave];
        if (ns[TRIVET_SIDE_DEVICE] <= 0) continue;
        trivet_speedup_stats *speedup = &device->speedups[operation][octave];
        *speedup = (trivet_speedup_stats){sizeof *speedup, &device->info, (size_t)1 << octave,
                                          ns[TRIVET_SIDE_CPU] / ns[TRIVET_SIDE_DEVICE]};
        entry->speedups[entry->view.speedup_count++] = speedup;
    }
}

/* With the lock. */
static snapshot *list_devices(trivet_runtime *runtime) {
    size_t count = 0;
    TRIVET_EACH_DEVICE (device, runtime) count += !device->replaced;
    snapshot *self = create_snapshot(count);
    if (!self) return NULL;
    TRIVET_EACH_DEVICE (device, runtime) {
        if (device->replaced) continue;
        device_entry *entry = &self->devices[self->view.device_count];
        self->device_list[self->view.device_count++] = &entry->view;
        entry->source = device;
        entry->info = device->info;
        entry->view = (trivet_device_stats){
            .size = sizeof entry->view, .info = &entry->info, .failures = device->outages};
        if (device->role != TRIVET_ROLE_DEVICE) continue;
        for (trivet_operation operation = 0; operation < TRIVET_OPERATION_COUNT; operation++)
            add_speedups(self, entry, operation);
    }
    return self;
}

/* The first bucket ends at `unit`. Values are multiplied by `scale`. */
static const trivet_histogram *read_histogram(histogram *self, const trivet_buckets *buckets,
                                              size_t count, uint64_t unit, double scale) {
    self->view = (trivet_histogram){.size = sizeof self->view,
                                    .sum = (double)buckets->sum * scale,
                                    .bucket_count = count,
                                    .bounds = self->bounds,
                                    .counts = self->counts};
    for (size_t at = 0; at < TRIVET_BUCKETS; at++) {
        self->bounds[at] = at + 1 < count ? (double)(unit << at) * scale : INFINITY;
        self->counts[trivet_min(at, count - 1)] += buckets->counts[at];
        self->view.count += buckets->counts[at];
    }
    return &self->view;
}

static const trivet_histogram *read_times(histogram *self, const trivet_buckets *ns) {
    return read_histogram(self, ns, TRIVET_BUCKETS, TRIVET_TIME_UNIT_NS, NANOSECOND);
}

static void read_calls(operation_entry *operation, device_entry *device, trivet_call_kind kind,
                       const trivet_call_counts *counts) {
    const trivet_histogram *seconds = read_times(&device->seconds[kind], &counts->ns);
    trivet_usage_stats *usage = &device->usage[kind];
    *usage =
        (trivet_usage_stats){sizeof *usage, &device->info, seconds->count, counts->rows, seconds};
    trivet_operation_stats *all = &operation->view;
    all->calls += usage->calls;
    all->rows += usage->rows;
    all->failures += counts->failures;
    for (trivet_reason reason = 0; reason < (trivet_reason)TRIVET_REASONS; reason++) {
        operation->reasons[reason] += counts->reasons[reason];
        if (trivet_reason_is_fallback(reason)) all->fallbacks += counts->reasons[reason];
    }
    /* A usable device is listed even with no calls, so that a monitor can compute a rate. */
    const trivet_device_state state = device->info.state;
    if (usage->calls || (state != TRIVET_DEVICE_MISSING && state != TRIVET_DEVICE_UNUSED))
        operation->usage[all->usage_count++] = usage;
}

static void read_device(snapshot *self, device_entry *device) {
    trivet_make_utf8(device->info.description);
    trivet_make_utf8(device->info.driver);
    trivet_make_utf8(device->info.reason);
    if (device->source->role == TRIVET_ROLE_DRIVER) return;
    trivet_device_counts counts;
    TRIVET_SUM_COUNTERS(device->source->counters, &counts);
    device->view.uploads = counts.transfers[TRIVET_TO_DEVICE];
    device->view.upload_bytes = counts.transfer_bytes[TRIVET_TO_DEVICE];
    device->view.downloads = counts.transfers[TRIVET_TO_HOST];
    device->view.download_bytes = counts.transfer_bytes[TRIVET_TO_HOST];
    device->view.screened_queries = counts.screened_queries;
    device->view.rescored_rows = counts.rescored_rows;
    device->view.shares = counts.shares;
    device->view.share_seconds = (double)counts.share_ns * NANOSECOND;
    for (trivet_call_kind kind = 0; kind < TRIVET_CALL_KINDS; kind++)
        read_calls(&self->operations[kind], device, kind, &counts.calls[kind]);
}

/* A request may be seen to leave on one thread before it is seen to enter on another. */
static uint64_t at_least_0(uint64_t difference) { return (int64_t)difference > 0 ? difference : 0; }

static uint64_t requests_at(const trivet_queue_counts *counts, trivet_request_stage stage) {
    return at_least_0(counts->entered[stage] - counts->left[stage]);
}

static void read_queues(snapshot *self, const trivet_queue_counters *counters) {
    trivet_queue_counts counts;
    TRIVET_SUM_COUNTERS(counters, &counts);
    self->queue = (trivet_queue_stats){
        .size = sizeof self->queue,
        .capacity = at_least_0(counts.capacity),
        .waiting = requests_at(&counts, TRIVET_REQUEST_WAITING),
        .running = requests_at(&counts, TRIVET_REQUEST_RUNNING),
        .completed = requests_at(&counts, TRIVET_REQUEST_COMPLETED),
        .submitted = counts.left[TRIVET_REQUEST_OUTSIDE],
        .cancelled = counts.cancelled,
        .refused = counts.refused,
        .batch_requests =
            read_histogram(&self->batch_requests, &counts.batch_requests, BATCH_BUCKETS, 1, 1),
        .wait_seconds = read_times(&self->wait_seconds, &counts.wait_ns)};
}

trivet_status trivet_stats_create(trivet_runtime *runtime, trivet_stats **out_stats,
                                  trivet_error *error) {
    TRIVET_REQUIRE(out_stats, error);
    *out_stats = NULL;
    TRIVET_REQUIRE(runtime, error);
    trivet_process_lock();
    TRIVET_EACH_DEVICE (device, runtime) trivet_device_check(device);
    snapshot *self = list_devices(runtime);
    trivet_events_deliver_and_unlock(runtime);
    if (!self) return trivet_out_of_memory(error);

    for (size_t at = 0; at < self->view.device_count; at++) read_device(self, &self->devices[at]);
    read_queues(self, &runtime->queue_counters);
    self->pool = trivet_pool_read_stats(runtime->services.pool);
    self->kernel_cache = trivet_kernel_cache_read_stats(runtime->services.kernel_cache);
    self->view.uptime_seconds = (double)(trivet_now_ns() - runtime->created_ns) * NANOSECOND;
    *out_stats = &self->view;
    return TRIVET_OK;
}

void trivet_stats_destroy(trivet_stats *stats) { free(stats); }
