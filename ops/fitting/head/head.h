/* Trains a roster's head on a fit's examples. Each agent that has an example is a class. */
#ifndef TRIVET_OPS_FITTING_HEAD_HEAD_H
#define TRIVET_OPS_FITTING_HEAD_HEAD_H

#include "ops/fitting/fit/examples.h"
#include "ops/fitting/head/regression.h"

/* Zeroed, it holds nothing. Close it even after a failure. */
typedef struct trivet_head_trainer {
    const trivet_subject *subject;
    trivet_regression regression;
    size_t *classes; /* by agent, or TRIVET_NO_AGENT */
    /* A vector's features are (unit vector - mean) * scale, and then a constant for the bias. */
    double *mean;
    double scale;
    trivet_arena memory;
} trivet_head_trainer;

/* Returns a sentence that says why no head is worth training, or NULL if one is. */
const char *trivet_head_obstacle(const trivet_subject *subject, const trivet_examples *examples);

/* Prepares to train on the examples that are not in `fold`. */
trivet_status trivet_head_trainer_open(trivet_head_trainer *trainer, const trivet_subject *subject,
                                       const trivet_examples *examples, size_t fold,
                                       trivet_error *error);
void trivet_head_trainer_close(trivet_head_trainer *trainer);

/* Copies a roster that has the subject's agents and no head, and gives the copy the head that the
 * trainer's regression has reached. */
trivet_status trivet_head_apply(const trivet_head_trainer *trainer, trivet_roster *roster,
                                trivet_roster **out_roster, trivet_error *error);

#endif
