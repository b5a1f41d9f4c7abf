/* Reads a run file, as docs/bench.md defines it. Text is made printable, and is "" if absent.
 * Numbers are 0, or positive and far from overflow, and are NaN if absent. */
#ifndef TRIVET_CLI_REPORT_RUN_H
#define TRIVET_CLI_REPORT_RUN_H

#include "cli/base/arena.h"

#include <math.h>

typedef enum series_group {
    GROUP_WORKLOAD,
    GROUP_PLATFORM,
    GROUP_ENERGY,
    GROUP_CLUSTER,
    GROUP_COUNT
} series_group;

extern const char *const group_names[GROUP_COUNT];

typedef struct point {
    double x; /* 1 where nothing is swept */
    bool ok;  /* otherwise it has no figures */
    const char *status, *reason, *inputs, *answers;
    double value, spread, p99, cold, samples, rate, speedup, efficiency;
    double peak_bytes, peak_device_bytes;
} point;

typedef struct parameter {
    const char *name;
    const char *text; /* NULL for a number */
    double number;
} parameter;

typedef struct series {
    series_group group;
    bool higher_wins;
    const char *name, *title, *device, *variant, *x_name, *x_unit, *unit, *rate_unit;
    const char *status, *reason, *source;
    double cold, overtakes_at;
    parameter *parameters; /* in order of name */
    size_t parameter_count;
    point *points; /* in order of x, which does not repeat */
    size_t point_count;
} series;

typedef struct run_device {
    const char *name, *backend, *description, *driver, *state, *reason, *same_as;
    double memory_bytes;
} run_device;

typedef struct run {
    json_t *json;
    const char *file;  /* for messages */
    const char *label; /* never empty */
    const char *program, *trivet, *started;
    const char *system, *architecture, *cpu, *mpi;
    double price_per_hour, seconds, threads, memory_bytes, ranks, hosts;
    bool quick;
    run_device *devices;
    size_t device_count;
    series *series;
    size_t series_count;
} run;

/* "-" is standard input. The run lasts as long as `memory`. */
bool run_read(arena *memory, const char *path, run *out_run);

/* Returns NULL if the series has no point at `x`. */
const point *series_point_at(const series *measured, double x);

static inline bool known(double figure) { return !isnan(figure); }

#endif
