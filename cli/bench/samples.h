/* Measurements of one thing, taken in rounds that are spread over a run. */
#ifndef TRIVET_CLI_BENCH_SAMPLES_H
#define TRIVET_CLI_BENCH_SAMPLES_H

#include "cli/base/arena.h"

/* Zeroed, there are none. */
typedef struct samples {
    double *values, *round_medians;
    size_t count, round_count;
} samples;

/* As a point has them in docs/bench.md. With one round, the spread is not known, and is 0. */
typedef struct summary {
    double median, p99, spread;
    size_t count;
} summary;

/* A monotonic clock. */
double seconds_now(void);

/* Adds a round of at least one value, and sorts them. */
void samples_add_round(arena *memory, samples *all, double *values, size_t count);

/* There must be a round. This sorts the samples. */
summary samples_summarise(samples *all);

#endif
