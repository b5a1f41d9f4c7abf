/* Cross-validates rules. Each fold's examples are routed by a real roster, made from the others. */
#ifndef TRIVET_OPS_FITTING_FIT_VALIDATION_H
#define TRIVET_OPS_FITTING_FIT_VALIDATION_H

#include "ops/fitting/fit/examples.h"
#include "ops/fitting/trials.h"

/* Every list of trials has the same examples in the same order, and is in the subject's memory. */
typedef struct trivet_validation {
    /* The caller sets these, and zeroes the rest. */
    trivet_subject *subject;
    const trivet_examples *examples;
    /* The first is the roster's own blend. Heads come last, the most regularised first. */
    const trivet_fit_candidate *candidates;
    size_t candidate_count;

    trivet_trials *trials; /* by candidate, with no least scores */
    /* The roster as given, without its agents' least scores and with them. */
    trivet_trials given, given_with_min_scores;
} trivet_validation;

trivet_status trivet_validation_run(trivet_validation *validation, trivet_error *error);

#endif
