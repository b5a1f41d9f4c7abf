#include "cli/bench/samples.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

/* Covers what varies between processes but not between rounds, such as memory layout. */
#define MIN_SPREAD 0.05

/* With this many rounds, another run's median probably lies well inside their range. */
enum { AMPLE_ROUNDS = 10 };

double seconds_now(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static int compare(const void *a, const void *b) {
    const double left = *(const double *)a;
    const double right = *(const double *)b;
    return (left > right) - (left < right);
}

static double sort_for_median(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static void append(arena *memory, double **array, size_t *count, double value) {
    *array = arena_extend(memory, *array, *count, sizeof value);
    (*array)[(*count)++] = value;
}

void samples_add_round(arena *memory, samples *all, double *values, size_t count) {
    append(memory, &all->round_medians, &all->round_count, sort_for_median(values, count));
    for (size_t at = 0; at < count; at++) append(memory, &all->values, &all->count, values[at]);
}

/* Consecutive samples share the machine's load and clock speed, so the spread comes from the
 * rounds' medians. It is widened if rounds are few, and ignores outliers if they are many. */
static double spread_of(const double *sorted, size_t rounds, double median) {
    const size_t outliers = rounds / AMPLE_ROUNDS;
    const double low = sorted[outliers];
    if (rounds < 2 || low <= 0) return 0;
    const double farthest = fmax(sorted[rounds - 1 - outliers] / median, median / low) - 1;
    return MIN_SPREAD + farthest * sqrt(fmax(1, (double)AMPLE_ROUNDS / (double)rounds));
}

summary samples_summarise(samples *all) {
    const double median = sort_for_median(all->round_medians, all->round_count);
    (void)sort_for_median(all->values, all->count);
    return (summary){.median = median,
                     .p99 = fmax(all->values[all->count - 1 - all->count / 100], median),
                     .spread = spread_of(all->round_medians, all->round_count, median),
                     .count = all->count};
}
