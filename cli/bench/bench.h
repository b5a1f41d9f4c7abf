/* What the parts of `trivet bench` share.
 *
 * A sweep is one thing to measure on one device, at several sizes, and becomes a series.
 * workloads.c and platform.c say what the sweeps are, schedule.c runs them, and results.c writes
 * them. */
#ifndef TRIVET_CLI_BENCH_BENCH_H
#define TRIVET_CLI_BENCH_BENCH_H

#include <trivet/meter.h>
#include <trivet/probe.h>

#include "cli/base/session.h"
#include "cli/bench/dataset.h"
#include "cli/bench/run_file.h"

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

enum {
    MAX_POINTS = 9,
    MAX_INPUT_SETS = 8,
    MAX_SAMPLES = 1000, /* of a point in one round */
    LONG_RUN_SECONDS = 30
};

typedef struct bench_device {
    trivet_device_info info;
    bool is_cpu;
    trivet_runtime *runtime; /* its own, with no fallback; NULL if it is not measured */
    const char *failure;     /* once it has failed, it is left alone */
    fixture fixtures[FIXTURE_COUNT];
    trivet_probe *probe;
    trivet_probe_options probe_limits;
    trivet_meter *meter;
    bool has_time_for_energy;
    struct power *idle;
} bench_device;

typedef struct point {
    size_t x;
    double work;          /* of one call, for the rate; time grows no faster than this */
    double check_seconds; /* a guess at what its check takes, beyond a call or two */
    point_status status;
    const char *reason;

    double warm; /* the latest time of one call */
    samples taken;
    summary figures;
    double slice; /* seconds for each of its rounds */
    size_t rounds, phase;

    /* Of workloads only. Calls take turns on several sets of inputs. */
    bool has_answers;
    uint64_t inputs, answers[MAX_INPUT_SETS];
    double cold;
    footprint peak;
} point;

typedef struct bench bench;
typedef struct sweep sweep;

/* `check` and `time` set the point's status if they find a wrong answer. */
typedef struct sweep_steps {
    /* Before the first point. It may lower the sweep's `affordable`. */
    trivet_status (*prepare)(bench *run, sweep *self, trivet_error *error);
    trivet_status (*check)(bench *run, sweep *self, point *at, trivet_error *error);
    trivet_status (*time)(bench *run, sweep *self, point *at, size_t count, double *out_seconds,
                          trivet_error *error);
} sweep_steps;

struct sweep {
    series_heading heading;
    const sweep_steps *steps;
    const void *subject; /* for the steps */
    bench_device *device;
    sweep *reference; /* the CPU's, whose answers must come first; or NULL */
    point points[MAX_POINTS];
    size_t count;
    size_t affordable; /* the points that there is memory for */
    size_t checked;
    bool is_closed; /* no more will be checked */
    point_status status;
    const char *reason;
    double cold;
    sweep *next;
};

struct bench {
    session session;
    arena *memory;
    trivet_names only;
    double start, budget; /* in seconds */
    double setup_seconds; /* spent in starting GPUs and in compiling and uploading for them */
    double energy_seconds;
    bench_device *devices, *cpu;
    size_t device_count;
    dataset data;
    sweep *sweeps;
    json_t *file;
};

/* devices.c. Lists the devices, and gives each usable one a runtime. */
bool devices_open(bench *run);
void devices_close(bench *run);
bool device_is_measured(const bench_device *device);

/* schedule.c. Whether --only lets this be measured. */
bool is_wanted(const bench *run, const char *group, const char *name);
/* Adds a copy. Its heading gets the device and the unit. */
sweep *sweep_add(bench *run, const sweep *draft);
/* Times calls of a point that has been checked. False, with the reason noted, if they failed. */
bool sweep_time(bench *run, sweep *self, point *at, size_t count, double *out_seconds);
/* Checks every point that there is time for, and then times them in rounds. */
void schedule_run(bench *run);

void workloads_add(bench *run, size_t k);
void platform_add(bench *run);

/* energy.c. The first comes before any work, and the second after the sweeps. */
void energy_measure_idle(bench *run);
void energy_measure_loads(bench *run);

/* results.c. Adds the devices and the sweeps to the file. */
void results_add(bench *run);
/* summary.c. Prints the file's main figures. */
void summary_print(bench *run);

#endif
