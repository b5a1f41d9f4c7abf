/* A blend draws each of an agent's skills towards their mean, so that one odd example counts for
 * less than what the examples share. docs/arithmetic.md defines it. */
#ifndef TRIVET_OPS_ROSTER_SKILLS_BLEND_H
#define TRIVET_OPS_ROSTER_SKILLS_BLEND_H

#include "ops/roster/roster.h"

/* Accepts NaN, which asks for the default. */
trivet_status trivet_blend_check(float blend, trivet_error *error);

/* The blend of an agent of this roster. */
float trivet_roster_blend_for(const trivet_roster *roster, bool from_text);

/* The floats from one row to the next in trivet_blend_rows. */
static inline size_t trivet_blend_stride(size_t dimension) {
    return trivet_round_up(dimension, TRIVET_STEP_ELEMENTS);
}

/* Blends one agent's rows in place, in the defined float mode. Each is padded with zeros to the
 * stride, and `scratch` has room for one more. The results are not of unit length. One row, or a
 * blend of 0, is left as it is, and a row that is zero or not finite stays so. */
void trivet_blend_rows(const trivet_host_arithmetic *host, float blend, float *rows, size_t count,
                       size_t dimension, float *scratch);

#endif
