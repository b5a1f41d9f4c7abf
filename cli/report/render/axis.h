/* Chooses the range and the labelled ticks of a chart's axis. */
#ifndef TRIVET_CLI_REPORT_RENDER_AXIS_H
#define TRIVET_CLI_REPORT_RENDER_AXIS_H

#include <stdbool.h>
#include <stddef.h>

enum { MAX_TICKS = 8 };

typedef struct axis {
    bool linear;
    double low, high;
    double ticks[MAX_TICKS];
    size_t tick_count;
} axis;

/* Logarithmic, from one round value to another. Both bounds are above 0. */
axis axis_for_values(double least, double greatest);

/* Linear, from 0 to at least 1. */
axis axis_for_fractions(double greatest);

/* Logarithmic, over the `xs`, which are in order. There is at least one. */
axis axis_for_sweep(const double *xs, size_t count, bool bytes);

/* Linear, over two or more `xs`, which are in order and evenly spaced. */
axis axis_for_steps(const double *xs, size_t count);

/* Returns a value's position, from 0 at the low end to 1 at the high end. */
double axis_place(const axis *scale, double value);

#endif
