/* The platform sweeps: copies, launches and matrix products, each run as a trivet_probe task. */
#include "cli/bench/bench.h"

#include <stdlib.h>
#include <string.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

enum { SMALL_BYTES = 256, LONG_ORDER = 4096, SHORT_ORDER = 2048, MEMORY_SHARE = 8 };

static const size_t sizes[] = {1, 37, 256, 4 * KIB, 64 * KIB, MIB, 16 * MIB, 256 * MIB, 1024 * MIB};
static const size_t orders[] = {128, 512, 1024, SHORT_ORDER, LONG_ORDER};
static const size_t transfers[] = {1, 10, 100, 1000};
static const size_t overlap_orders[] = {128, 512, SHORT_ORDER};

typedef enum axis { AXIS_NONE, AXIS_SIZE, AXIS_ORDER, AXIS_TRANSFERS, AXIS_OVERLAP } axis;

static const struct {
    const char *name, *unit, *rate_unit;
    const size_t *values;
    size_t count;
} axes[] = {
    [AXIS_NONE] = {.values = (const size_t[]){0}, .count = 1},
    [AXIS_SIZE] = {"size", "B", "B/s", sizes, LENGTH(sizes)},
    [AXIS_ORDER] = {"order", "rows", "FLOP/s", orders, LENGTH(orders)},
    [AXIS_TRANSFERS] = {"transfers", "transfers", "B/s", transfers, LENGTH(transfers)},
    [AXIS_OVERLAP] = {"order", "rows", NULL, overlap_orders, LENGTH(overlap_orders)},
};

typedef struct trial {
    const char *name, *title, *variant;
    axis axis;
    trivet_copy copy;
    trivet_host_memory host;
    bool multiplies, uses_blas, suits_cpu;
} trial;

#define TO_DEVICE "copy_to_device", "Copy to the device"
#define TO_HOST "copy_to_host", "Copy to the host"
#define PRODUCT "matrix_product", "Matrix product in float32"
#define SMALL "small_transfers", "Transfers of 256 bytes to the device"
#define OVERLAP "overlap", "A matrix product, the upload of a matrix, and both at once"

static const trial trials[] = {
    {TO_DEVICE, "pageable", AXIS_SIZE, TRIVET_COPY_TO_DEVICE, .host = TRIVET_HOST_PAGEABLE},
    {TO_DEVICE, "page-locked", AXIS_SIZE, .copy = TRIVET_COPY_TO_DEVICE},
    {TO_HOST, "pageable", AXIS_SIZE, TRIVET_COPY_TO_HOST, .host = TRIVET_HOST_PAGEABLE},
    {TO_HOST, "page-locked", AXIS_SIZE, .copy = TRIVET_COPY_TO_HOST},
    {"copy_on_device", "Copy on the device", NULL, AXIS_SIZE, TRIVET_COPY_ON_DEVICE,
     .suits_cpu = true},
    {"launch", "Round trip of a launch", .suits_cpu = true},
    {PRODUCT, "exact kernel", AXIS_ORDER, .multiplies = true, .suits_cpu = true},
    {PRODUCT, "cuBLAS", AXIS_ORDER, .multiplies = true, .uses_blas = true},
    {SMALL, "one by one", AXIS_TRANSFERS, TRIVET_COPY_TO_DEVICE, .host = TRIVET_HOST_PAGEABLE},
    {SMALL, "gathered", AXIS_TRANSFERS, TRIVET_COPY_TO_DEVICE, .host = TRIVET_HOST_GATHERED},
    {OVERLAP, "compute", AXIS_OVERLAP, .multiplies = true},
    {OVERLAP, "transfers", AXIS_OVERLAP, .copy = TRIVET_COPY_TO_DEVICE},
    {OVERLAP, "mixed", AXIS_OVERLAP, TRIVET_COPY_TO_DEVICE, .multiplies = true},
};

static trivet_probe_task task_of(const trial *what, size_t x) {
    trivet_probe_task task;
    trivet_probe_task_init(&task, sizeof task);
    task.copy = what->copy;
    task.host = what->host;
    task.use_blas = what->uses_blas;
    if (what->multiplies) task.order = x;
    if (what->axis == AXIS_SIZE) task.bytes = x;
    if (what->axis == AXIS_OVERLAP && what->copy) task.bytes = x * x * sizeof(float);
    if (what->axis == AXIS_TRANSFERS) {
        task.bytes = SMALL_BYTES;
        task.copies = x;
    }
    return task;
}

static uint64_t least(uint64_t a, uint64_t b) { return a < b ? a : b; }

/* Respects a cgroup's limit: a container that exceeds it is killed, and no allocation fails. */
static uint64_t host_memory(const bench *run) {
    char line[32] = "";
    FILE *file = fopen("/sys/fs/cgroup/memory.max", "re");
    const uint64_t limit = file && fgets(line, sizeof line, file) ? strtoull(line, NULL, 10) : 0;
    if (file) (void)fclose(file);
    return least(limit ? limit : UINT64_MAX, run->cpu->info.memory_bytes);
}

static size_t largest_size(const bench *run) {
    return run->budget >= LONG_RUN_SECONDS ? sizes[LENGTH(sizes) - 1] : 16 * MIB;
}

static size_t largest_order(const bench *run) {
    return run->budget >= LONG_RUN_SECONDS ? LONG_ORDER : SHORT_ORDER;
}

static trivet_status open_probe(bench *run, bench_device *device, trivet_error *error) {
    size_t sharers = 1;
    for (size_t at = 0; at < run->device_count; at++)
        sharers += &run->devices[at] != device && run->devices[at].runtime;
    uint64_t share = least(host_memory(run) / sharers, device->info.memory_bytes) / MEMORY_SHARE;
    trivet_probe_options *limits = &device->probe_limits;
    trivet_probe_options_init(limits, sizeof *limits);
    limits->order = largest_order(run);
    for (size_t size = LENGTH(sizes) - 1;; share = limits->bytes / 2) {
        while (sizes[size] > MIB && sizes[size] > least(share, largest_size(run))) size--;
        limits->bytes = sizes[size];
        while (limits->order > *orders &&
               limits->order * limits->order * sizeof(float) > limits->bytes)
            limits->order /= 2;
        const trivet_status status =
            trivet_probe_create(device->runtime, limits, &device->probe, error);
        if (status != TRIVET_ERROR_MEMORY || limits->bytes == MIB) return status;
    }
}

static bool fits(trivet_probe_task task, size_t bytes, size_t order) {
    return task.bytes * task.copies <= bytes && task.order <= order;
}

static trivet_status prepare(bench *run, sweep *self, trivet_error *error) {
    bench_device *device = self->device;
    const trivet_status status = device->probe ? TRIVET_OK : open_probe(run, device, error);
    while (status == TRIVET_OK &&
           !fits(task_of(self->subject, self->points[self->affordable - 1].x),
                 device->probe_limits.bytes, device->probe_limits.order))
        self->affordable--;
    return status;
}

static trivet_status check(bench *run, sweep *self, point *at, trivet_error *error) {
    (void)run;
    const trivet_probe_task task = task_of(self->subject, at->x);
    bool is_right = false;
    const trivet_status status = trivet_probe_check(self->device->probe, &task, &is_right, error);
    if (status == TRIVET_OK && !is_right) {
        at->status = POINT_WRONG;
        at->reason = "what came back is not what it should be";
    }
    return status;
}

static trivet_status time_task(bench *run, sweep *self, point *at, size_t count,
                               double *out_seconds, trivet_error *error) {
    (void)run;
    const trivet_probe_task task = task_of(self->subject, at->x);
    return trivet_probe_time(self->device->probe, &task, count, out_seconds, error);
}

static point point_of(const trivet_probe_task *task, size_t x) {
    const double order = (double)task->order;
    const double bytes = (double)(task->bytes * task->copies);
    return (point){.x = x,
                   .work = task->order ? 2 * order * order * order : bytes,
                   .check_seconds = bytes * 0.5e-9 + order * order * 20e-9};
}

static bool suits(const trial *what, const bench_device *device) {
    if (!device_is_measured(device)) return false;
    if (what->uses_blas) return strcmp(device->info.backend, "cuda") == 0;
    return what->suits_cpu || !device->is_cpu;
}

static void add_trial(bench *run, const trial *what) {
    static const sweep_steps steps = {prepare, check, time_task};
    sweep line = {.heading = {.name = what->name,
                              .title = what->title,
                              .group = "platform",
                              .variant = what->variant,
                              .x_name = axes[what->axis].name,
                              .x_unit = axes[what->axis].unit,
                              .rate_unit = axes[what->axis].rate_unit},
                  .steps = &steps,
                  .subject = what};
    for (size_t at = 0; at < axes[what->axis].count; at++) {
        const size_t x = axes[what->axis].values[at];
        const trivet_probe_task task = task_of(what, x);
        if (fits(task, largest_size(run), largest_order(run)))
            line.points[line.count++] = point_of(&task, x);
    }
    for (line.device = run->devices; line.device < run->devices + run->device_count; line.device++)
        if (suits(what, line.device)) sweep_add(run, &line);
}

void platform_add(bench *run) {
    for (const trial *what = trials; what < trials + LENGTH(trials); what++)
        if (is_wanted(run, "platform", what->name)) add_trial(run, what);
}
