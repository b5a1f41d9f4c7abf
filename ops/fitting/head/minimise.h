/* Minimises a smooth convex function by L-BFGS, from its gradient alone. */
#ifndef TRIVET_OPS_FITTING_HEAD_MINIMISE_H
#define TRIVET_OPS_FITTING_HEAD_MINIMISE_H

#include <trivet/status.h>

typedef struct trivet_objective {
    size_t count;     /* of its variables */
    double convexity; /* its curvature is at least this, in every direction */
    trivet_status (*gradient)(void *context, const float *point, float *out_gradient,
                              trivet_error *error);
    void *context;
} trivet_objective;

/* Moves `point` until it is within a few percent of the minimum, or for a bounded number of steps.
 */
trivet_status trivet_minimise(const trivet_objective *objective, float *point, trivet_error *error);

#endif
