/* Groups the series of several runs into charts, by the work that they measure. */
#ifndef TRIVET_CLI_REPORT_COMPARISON_H
#define TRIVET_CLI_REPORT_COMPARISON_H

#include "cli/report/run.h"

/* One device of one run. It has the same name, colour and mark throughout a report. */
typedef struct contender {
    size_t index;
    const run *run;
    const char *device;
    const char *name;
    /* Who is credited with its wins: its run's index or, with only one run, its own. */
    size_t side;
} contender;

typedef struct chart_line {
    const contender *who;
    const series *series;
    const char *name; /* the contender's, with the variant */
} chart_line;

/* Series that did the same work: equal names, parameters, units and inputs. */
typedef struct chart {
    const series *first; /* a representative series, for the name, units and parameters */
    const char *title;   /* with the parameters that distinguish charts of the same name */
    const char *parameters;
    bool other_inputs; /* another chart differs from this one only in its inputs */
    bool shows_shares; /* its values are from 0 to 1, its xs evenly spaced, and both axes linear */
    chart_line *lines;
    size_t line_count;
    double *xs; /* of all lines, in order */
    size_t x_count;
} chart;

typedef struct comparison {
    arena *memory;
    const run *runs;
    size_t run_count;
    contender **contenders; /* by run, then in the run's order of devices */
    size_t contender_count;
    chart *charts; /* charts of the same name are adjacent */
    size_t chart_count;
} comparison;

/* Appends a number to each run's label that repeats an earlier one. */
comparison comparison_make(arena *memory, run *runs, size_t count);

/* Returns NULL if that device measured nothing. */
const contender *comparison_find(const comparison *all, const run *owner, const char *device);

bool comparison_has(const comparison *all, series_group group);

/* The xs of a group's charts, in order, without repeats. */
double *comparison_xs(const comparison *all, series_group group, size_t *out_count);

/* "batch 1,000" or "size 4 KiB"; "" where nothing is swept. */
const char *chart_describe_x(arena *memory, const chart *subject, double x);

/* As chart_describe_x, without the name: "1,000" or "4 KiB". */
const char *chart_x_text(arena *memory, const chart *subject, double x);

#endif
