/* Works out an evaluation's figures from its trials. */
#ifndef TRIVET_OPS_FITTING_EVALUATION_FIGURES_H
#define TRIVET_OPS_FITTING_EVALUATION_FIGURES_H

#include "ops/fitting/trials.h"

/* Both take the evaluation's arrays from `memory`. There is at least one trial. */

/* In figures.c: the accuracies, the tally, the agents, the mistakes and the confusions. */
trivet_status trivet_figures_add(trivet_evaluation *evaluation, trivet_arena *memory,
                                 const trivet_subject *subject, trivet_trials trials,
                                 float min_score, trivet_error *error);

/* In trade_offs.c: what other least scores would do. */
trivet_status trivet_trade_offs_add(trivet_evaluation *evaluation, trivet_arena *memory,
                                    trivet_trials trials, trivet_error *error);

#endif
