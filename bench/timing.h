/* What the C benchmarks share: a clock, medians and seeded numbers. */
#ifndef TRIVET_BENCH_TIMING_H
#define TRIVET_BENCH_TIMING_H

#include <stdint.h>
#include <stdlib.h>
#include <time.h>

static inline double microseconds(void) {
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static inline int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sorts the values in place. */
static inline double median(double *values, size_t count) {
    qsort(values, count, sizeof *values, ascending);
    return values[count / 2];
}

/* 24 random bits. */
static inline uint32_t draw(void) {
    static _Thread_local uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 40);
}

/* Fills with random values from -scale to scale. */
static inline void fill(float *values, size_t count, float scale) {
    for (size_t i = 0; i < count; i++) values[i] = ((float)draw() * 0x1p-23F - 1) * scale;
}

#endif
