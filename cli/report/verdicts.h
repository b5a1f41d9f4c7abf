/* Judges one x of a chart: whether the answers agree, and which line wins. */
#ifndef TRIVET_CLI_REPORT_VERDICTS_H
#define TRIVET_CLI_REPORT_VERDICTS_H

#include "cli/report/comparison.h"

typedef struct agreement {
    size_t answers;   /* correct points with checksums of both inputs and answers */
    bool across_runs; /* those points come from more than one run */
    bool wrong;       /* some differed from their own run's reference */
    bool disputed;    /* some differ from each other, though each passed its own run's check */
} agreement;

agreement judge_answers(const chart *subject, double x);

bool point_has_checksums(const point *measured);

typedef enum contest { BY_VALUE, BY_COST } contest;

typedef struct standing {
    size_t entrants;
    bool disputed; /* the answers differ, so there are no leaders */
    /* The best line, then each line whose spread overlaps the best's. More than one is a tie. */
    const chart_line **leaders;
    size_t leader_count;
    double best;
    bool contested; /* a side other than the winner's has a figure */
    bool level;     /* another side is among the leaders */
    double lead;    /* as a factor, over the best of another side; NaN if there is no lead */
} standing;

standing judge_contest(arena *memory, const chart *subject, double x, contest kind);

bool standing_is_led_by(const standing *result, const chart_line *line);

/* Returns the cost of a million of a workload's items, or NaN without a price or a rate. */
double cost_per_million(const chart_line *line, const point *measured);

#endif
