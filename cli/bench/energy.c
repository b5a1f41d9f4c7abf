/* Power at rest and under load, from the devices' own meters. */
#include "cli/bench/bench.h"

#include "cli/base/message.h"
#include "cli/base/progress.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

enum {
    MAX_STEPS = 512,
    SEGMENTS = 4, /* a window is split into this many, to estimate its spread */
    LOADS = 2,
    SEARCH_BATCH = 1000
};

#define BUDGET_SHARE 0.3
#define READ_EVERY 0.01 /* these four are in seconds */
#define SETTLING 0.25
#define LONGEST_CALL 0.5
#define BURST 0.05

/* A thread polls the meter and records when its count changes, since some meters update rarely. */
typedef struct power {
    trivet_meter *meter;
    pthread_t thread;
    bool has_thread;
    atomic_bool is_over;
    struct {
        double time, joules;
    } steps[MAX_STEPS];
    size_t step_count;
    trivet_error error;

    point_status status;
    const char *reason;
    summary watts;
    double rate; /* of the load */
} power;

static double window_seconds(const bench *run) {
    return SETTLING + (run->budget >= LONG_RUN_SECONDS ? 2 : 1);
}

static void sleep_for(double seconds) {
    const struct timespec time = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
    (void)nanosleep(&time, NULL);
}

static void *watch(void *argument) {
    power *self = argument;
    sleep_for(SETTLING);
    double before = NAN;
    while (!self->is_over && self->step_count < MAX_STEPS) {
        double joules = 0;
        if (trivet_meter_read(self->meter, &joules, &self->error) != TRIVET_OK) break;
        if (joules > before) {
            self->steps[self->step_count].time = seconds_now();
            self->steps[self->step_count++].joules = joules;
        }
        before = joules;
        sleep_for(READ_EVERY);
    }
    return NULL;
}

static power *unmeasured(bench *run, point_status status, const char *reason) {
    power *self = arena_take(run->memory, 1, sizeof *self);
    self->status = status;
    self->reason = reason;
    return self;
}

static power *start_watching(bench *run, trivet_meter *meter) {
    power *self = unmeasured(run, POINT_UNAVAILABLE, "the meter did not move often enough");
    self->meter = meter;
    self->has_thread = pthread_create(&self->thread, NULL, watch, self) == 0;
    if (!self->has_thread) self->reason = "no thread could be started";
    return self;
}

static double watts_between(const power *self, size_t first, size_t last) {
    return (self->steps[last].joules - self->steps[first].joules) /
           (self->steps[last].time - self->steps[first].time);
}

static void stop_watching(bench *run, power *self) {
    if (!self->has_thread) return;
    self->is_over = true;
    pthread_join(self->thread, NULL);
    if (self->error.status != TRIVET_OK) self->reason = self->error.message;
    if (self->error.status != TRIVET_OK || self->step_count <= SEGMENTS) return;
    const size_t last = self->step_count - 1;
    samples segments = {0};
    for (size_t at = 0; at < SEGMENTS; at++) {
        double watts = watts_between(self, last * at / SEGMENTS, last * (at + 1) / SEGMENTS);
        samples_add_round(run->memory, &segments, &watts, 1);
    }
    self->watts = (summary){.median = watts_between(self, 0, last),
                            .spread = samples_summarise(&segments).spread,
                            .count = last};
    self->status = POINT_OK;
    self->reason = NULL;
}

/* Reserves time for each device's loads. A card's second backend has the lowest priority. */
static void reserve_time(bench *run) {
    const double each = LOADS * window_seconds(run);
    for (int is_alias = 0; is_alias < 2; is_alias++)
        for (size_t at = 0; at < run->device_count; at++) {
            bench_device *device = &run->devices[at];
            const double total = window_seconds(run) + run->energy_seconds + each;
            if (!device->meter || (*device->info.same_as != 0) != is_alias ||
                (run->energy_seconds > 0 && total > BUDGET_SHARE * run->budget))
                continue;
            device->has_time_for_energy = true;
            run->energy_seconds += each;
        }
}

void energy_measure_idle(bench *run) {
    if (!is_wanted(run, "energy", "energy")) return;
    bench_device *end = run->devices + run->device_count;
    for (bench_device *device = run->devices; device < end; device++) {
        trivet_error error;
        if (device->runtime && trivet_meter_create(device->runtime, device->info.name,
                                                   &device->meter, &error) != TRIVET_OK)
            device->idle =
                unmeasured(run, POINT_UNAVAILABLE, arena_format(run->memory, "%s", error.message));
    }
    reserve_time(run);
    if (run->energy_seconds == 0) return;
    say("reading idle power");
    for (bench_device *device = run->devices; device < end; device++)
        if (device->meter) device->idle = start_watching(run, device->meter);
    sleep_for(window_seconds(run));
    for (bench_device *device = run->devices; device < end; device++)
        if (device->meter) stop_watching(run, device->idle);
}

/* A point that has been checked and timed. */
typedef struct load {
    sweep *sweep;
    point *point;
} load;

static double rate_of(const point *at) { return at->work / at->figures.median; }

/* Takes each matching sweep's largest usable point, and returns the one with the best rate. */
static load find_load(const bench *run, const bench_device *device, const char *name, size_t most) {
    load best = {0};
    for (sweep *each = run->sweeps; each && !device->failure; each = each->next) {
        if (each->device != device || each->status || strcmp(each->heading.name, name) != 0)
            continue;
        point *largest = NULL;
        for (point *at = each->points; at < each->points + each->count; at++)
            if (at->status == POINT_OK && at->x <= most && at->warm <= LONGEST_CALL) largest = at;
        if (largest && (!best.point || rate_of(largest) > rate_of(best.point)))
            best = (load){each, largest};
    }
    return best;
}

static power *measure_load(bench *run, const bench_device *device, load work) {
    if (!device->meter) return device->idle;
    if (device->failure) return unmeasured(run, POINT_FAILED, device->failure);
    if (!device->has_time_for_energy)
        return unmeasured(run, POINT_SKIPPED, "it would take too long");
    if (!work.point) return unmeasured(run, POINT_SKIPPED, "its load was not timed");
    progress_show_text(arena_format(run->memory, "reading the power of %s on %s",
                                    work.sweep->heading.name, device->info.name));
    double seconds[MAX_SAMPLES];
    const size_t burst = (size_t)fmin(BURST / work.point->warm + 1, MAX_SAMPLES);
    power *self = start_watching(run, device->meter);
    const double start = seconds_now();
    size_t calls = 0;
    while (seconds_now() < start + window_seconds(run) &&
           sweep_time(run, work.sweep, work.point, burst, seconds))
        calls += burst;
    self->rate = (double)calls * work.point->work / (seconds_now() - start);
    stop_watching(run, self);
    if (work.point->status != POINT_OK)
        return unmeasured(run, work.point->status, work.point->reason);
    return self;
}

static void add_figure(bench *run, const bench_device *device, series_heading heading,
                       const power *measured, summary figures) {
    heading.group = "energy";
    heading.device = device->info.name;
    json_t *series = run_add_series(run->file, &heading);
    run_set_status(series, measured->status, measured->reason);
    if (measured->status != POINT_OK) return;
    run_set_text(series, "source", trivet_meter_source(device->meter));
    run_set_figures(run_add_point(series, 0), figures, 0);
}

static void add_power(bench *run, const bench_device *device, const char *variant,
                      const power *measured) {
    const series_heading heading = {
        .name = "power", .title = "Power", .variant = variant, .unit = "W"};
    add_figure(run, device, heading, measured, measured->watts);
}

/* A figure derived from the power and the load's speed combines the spreads of both. */
static summary derived(const power *measured, load work, double value) {
    if (!work.point || measured->status != POINT_OK) return (summary){0};
    return (summary){.median = value,
                     .spread = hypot(measured->watts.spread, work.point->figures.spread),
                     .count = measured->watts.count};
}

static void measure_device(bench *run, const bench_device *device) {
    const load search = find_load(run, device, "search", SEARCH_BATCH);
    const load product = find_load(run, device, "matrix_product", SIZE_MAX);
    const power *searching = measure_load(run, device, search);
    const power *multiplying = measure_load(run, device, product);
    add_power(run, device, "idle", device->idle);
    add_power(run, device, "search", searching);
    add_power(run, device, "matrix product", multiplying);

    series_heading heading = {.name = "search_energy",
                              .title = "Energy of a search",
                              .unit = "J/1000 queries",
                              .parameters = run->data.table_shape};
    if (search.point && searching->status == POINT_OK)
        heading.variant = arena_format(run->memory, "batch %zu", search.point->x);
    add_figure(run, device, heading, searching,
               derived(searching, search, 1000 * searching->watts.median / searching->rate));

    heading = (series_heading){.name = "matrix_efficiency",
                               .title = "Efficiency of a matrix product",
                               .unit = "GFLOP/s/W",
                               .higher_is_better = true};
    if (product.point && multiplying->status == POINT_OK)
        heading.variant = arena_format(run->memory, "%s, order %zu", product.sweep->heading.variant,
                                       product.point->x);
    add_figure(run, device, heading, multiplying,
               derived(multiplying, product, multiplying->rate / 1e9 / multiplying->watts.median));
}

void energy_measure_loads(bench *run) {
    if (run->energy_seconds > 0) say("reading power under load");
    for (size_t at = 0; at < run->device_count; at++)
        if (run->devices[at].idle) measure_device(run, &run->devices[at]);
}
