/* Measurements of one thing, taken in rounds that are spread over a run. */
#ifndef TRIVET_CLI_BENCH_SAMPLES_H
#define TRIVET_CLI_BENCH_SAMPLES_H

#include "cli/base/arena.h"

/* A zeroed struct holds no samples. */
typedef struct samples {
    double *values, *round_medians;
    size_t count, round_count;
} samples;

/* A point's figures, as docs/bench.md defines them. With one round, the spread is 0 (unknown). */
typedef struct summary {
    double median, p99, spread;
    size_t count;
} summary;

/* A monotonic clock. */
double seconds_now(void);

/* Adds a round of at least one value. Sorts `values` in place. */
void samples_add_round(arena *memory, samples *all, double *values, size_t count);

/* Needs at least one round. Sorts the samples in place. */
summary samples_summarise(samples *all);

#endif
