/* What an evaluation's tally would be at other least scores. */
#include "ops/fitting/evaluation/figures.h"

#include <math.h>

enum { MOST_STEPS = 25 };

static trivet_trade_off trade_off_at(trivet_trials trials, float min_score) {
    return (trivet_trade_off){min_score, trivet_trials_tally(trials, min_score)};
}

/* The least of 0.001, 0.002, 0.005, 0.01... that spans the scores in few enough steps, and that
 * float32 can tell from them. */
static double round_step(double lowest, double highest) {
    const double least = fmax((highest - lowest) / MOST_STEPS, 1e-6 * fmax(-lowest, highest));
    double thousandths = 1;
    for (size_t at = 0; thousandths / 1000 < least; at++) thousandths *= at % 3 == 1 ? 2.5 : 2;
    return thousandths / 1000;
}

trivet_status trivet_trade_offs_add(trivet_evaluation *evaluation, trivet_arena *memory,
                                    trivet_trials trials, trivet_error *error) {
    float lowest = INFINITY;
    float highest = -INFINITY;
    float safest = -INFINITY;
    for (const trivet_trial *trial = trials.items; trial < trials.items + trials.count; trial++) {
        if (trial->picked == TRIVET_NO_AGENT || !isfinite(trial->score)) continue;
        lowest = fminf(lowest, trial->score);
        highest = fmaxf(highest, trial->score);
        if (trial->picked != trial->label)
            safest = fmaxf(safest, nextafterf(trial->score, INFINITY));
    }
    float best;
    TRIVET_TRY(trivet_trials_best_min_score(trials, &best, error));
    evaluation->most_accurate = trade_off_at(trials, best);
    evaluation->safest = trade_off_at(trials, safest);
    if (lowest > highest) return TRIVET_OK;

    const double step = round_step(lowest, highest);
    const double first = floor(lowest / step);
    const size_t count = (size_t)(floor(highest / step) - first) + 2;
    trivet_trade_off *trade_offs = trivet_arena_take(memory, count, sizeof *trade_offs);
    if (!trade_offs) return trivet_out_of_memory(error);
    for (size_t at = 0; at < count; at++)
        trade_offs[at] = trade_off_at(trials, (float)((first + (double)at) * step));
    evaluation->trade_offs = trade_offs;
    evaluation->trade_off_count = count;
    return TRIVET_OK;
}
