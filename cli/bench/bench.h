/* The state that the files of `trivet bench` share. A sweep measures one thing on one device at
 * several sizes (its points), and becomes a series in the output. workloads.c and platform.c define
 * the sweeps, schedule.c runs them, and results.c writes them. */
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
    const char *failure;     /* why it failed, or NULL; a failed device is not used again */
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
    double check_seconds; /* the estimated time of its check, beyond a call or two */
    point_status status;
    const char *reason;

    double warm; /* the latest time of one call */
    samples taken;
    summary figures;
    double slice; /* seconds for each of its rounds */
    size_t rounds, phase;

    /* Only for workloads. Successive calls rotate through several sets of inputs. */
    bool has_answers;
    uint64_t inputs, answers[MAX_INPUT_SETS];
    double cold;
    footprint peak;
} point;

typedef struct bench bench;
typedef struct sweep sweep;

/* `check` and `time` set the point's status if they find a wrong answer. */
typedef struct sweep_steps {
    /* Runs before the first point is checked. May lower the sweep's `affordable`. */
    trivet_status (*prepare)(bench *run, sweep *self, trivet_error *error);
    trivet_status (*check)(bench *run, sweep *self, point *at, trivet_error *error);
    trivet_status (*time)(bench *run, sweep *self, point *at, size_t count, double *out_seconds,
                          trivet_error *error);
} sweep_steps;

struct sweep {
    series_heading heading;
    const sweep_steps *steps;
    const void *subject; /* the workload or trial, for the steps */
    bench_device *device;
    sweep *reference; /* the CPU's sweep, which must answer each point first; or NULL */
    point points[MAX_POINTS];
    size_t count;
    size_t affordable; /* how many points fit in memory */
    size_t checked;
    bool is_closed; /* no more points will be checked */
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
    double setup_seconds; /* spent starting GPUs, compiling and uploading */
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
/* Appends a copy of `draft`, and fills in its heading's device and unit. */
sweep *sweep_add(bench *run, const sweep *draft);
/* Times calls of a checked point. On a failure, records the reason and returns false. */
bool sweep_time(bench *run, sweep *self, point *at, size_t count, double *out_seconds);
/* Checks every point that there is time for, and then times them in rounds. */
void schedule_run(bench *run);

void workloads_add(bench *run, size_t k);
void platform_add(bench *run);

/* energy.c. Measure idle power before any work, and power under load after the sweeps. */
void energy_measure_idle(bench *run);
void energy_measure_loads(bench *run);

/* results.c. Adds a series for each sweep to the file. */
void results_add(bench *run);
/* summary.c. Prints the file's main figures. */
void summary_print(bench *run);

#endif
