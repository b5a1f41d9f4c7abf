#include "ops/roster/skills/blend.h"

#include "runtime/base/float_mode.h"

#include <math.h>

/* More gains on agents of one subject, and loses on agents of many. */
#define TEXT_BLEND 0.5F

trivet_status trivet_blend_check(float blend, trivet_error *error) {
    const trivet_float_mode mode = trivet_float_mode_enter();
    const trivet_status status =
        blend < 0 || blend > TRIVET_MAX_BLEND
            ? TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "the blend is %g, and must be from 0 to %d",
                          blend, TRIVET_MAX_BLEND)
            : TRIVET_OK;
    trivet_float_mode_leave(mode);
    return status;
}

float trivet_roster_blend_for(const trivet_roster *roster, bool from_text) {
    if (!isnan(roster->blend)) return roster->blend;
    return from_text ? TEXT_BLEND : 0;
}

/* False for a vector that has no direction. */
static bool make_unit(const trivet_host_arithmetic *host, float *vector, size_t dimension) {
    const float inverse_norm = host->scale(TRIVET_METRIC_COSINE, vector, dimension, NULL);
    if (!(inverse_norm > 0)) return false;
    for (size_t at = 0; at < dimension; at++) vector[at] *= inverse_norm;
    return true;
}

static bool is_zero(const float *vector, size_t dimension) {
    size_t at = 0;
    while (at < dimension && vector[at] == 0) at++;
    return at == dimension;
}

void trivet_blend_rows(const trivet_host_arithmetic *host, float blend, float *rows, size_t count,
                       size_t dimension, float *scratch) {
    if (count < 2 || blend == 0) return;
    const size_t stride = trivet_blend_stride(dimension);
    float *mean = memset(scratch, 0, stride * sizeof *mean);
    for (float *row = rows; row < rows + count * stride; row += stride) {
        if (!make_unit(host, row, dimension)) continue;
        for (size_t at = 0; at < dimension; at++) mean[at] += row[at];
    }
    (void)make_unit(host, mean, dimension);
    for (float *row = rows; row < rows + count * stride; row += stride) {
        if (is_zero(row, dimension)) continue;
        for (size_t at = 0; at < dimension; at++) row[at] += blend * mean[at];
    }
}
