/* Multinomial logistic regression. It minimises
 *
 *   sum of weight * cross-entropy + regularisation / 2 * (sum of squared coefficients)
 *
 * Both matrix products of a gradient, and the softmax, are steps of Trivet's models, so the result
 * has the same bits on every backend. */
#ifndef TRIVET_OPS_FITTING_HEAD_REGRESSION_H
#define TRIVET_OPS_FITTING_HEAD_REGRESSION_H

#include <trivet/model.h>

#include "runtime/base/arena.h"

typedef struct trivet_regression {
    /* The caller sets these, and zeroes the rest. */
    trivet_runtime *runtime;
    size_t count, width, classes;
    const float *features; /* count x width */
    const size_t *targets; /* each example's class */
    const float *weights;  /* each example's */

    float *coefficients; /* classes x width; they start at 0 */
    float regularisation;
    /* For each block of examples, a model that multiplies by its features' transpose. */
    trivet_model **transposes;
    float *residuals, *block_gradient;
    trivet_arena memory;
} trivet_regression;

/* Close it even after a failure. */
trivet_status trivet_regression_open(trivet_regression *regression, trivet_error *error);
void trivet_regression_close(trivet_regression *regression);

/* Starts from the coefficients as they are, so a path from strong to weak regularisation is quick.
 */
trivet_status trivet_regression_solve(trivet_regression *regression, float regularisation,
                                      trivet_error *error);

#endif
