#include "ops/collection/centre.h"

#include "runtime/base/support.h"

#include <math.h>

enum { SAMPLE_ROWS = 4096 };

/* The centre is zero if the mean's square is under this share of the rows' mean square, or under
 * LEAST_SQUARE. Such a mean gains nothing, and would make the query's multiple of it large. */
static const double LEAST_SHARE = 0x1p-10;
static const double LEAST_SQUARE = 0x1p-60;
/* How much a stale centre may add to the rows' squared distance from it, as a fraction. */
static const double MOST_DRIFT = 0.125;
/* Float32 cannot put a centre much nearer to the rows than this share of their square. */
static const double LEAST_SPREAD = 0x1p-44;

/* Finds a sample's mean, and returns its mean square. Cosines use unit rows and skip zero ones. */
static double find_mean(const trivet_store *store, const trivet_host_arithmetic *host, double *mean,
                        float *vector) {
    const size_t samples = trivet_min(store->row_count, SAMPLE_ROWS);
    double square = 0;
    size_t counted = 0;
    for (size_t at = 0; at < store->dimension; at++) mean[at] = 0;
    for (size_t sample = 0; sample < samples; sample++) {
        const size_t row = sample * store->row_count / samples;
        host->read_row(store, row, vector);
        for (size_t at = 0; at < store->dimension; at++) {
            const double value = (double)vector[at] * store->inverse_norms[row];
            mean[at] += value;
            square += value * value;
        }
        counted += store->inverse_norms[row] > 0;
    }
    counted = trivet_max(counted, 1);
    for (size_t at = 0; at < store->dimension; at++) mean[at] /= (double)counted;
    return square / (double)counted;
}

bool trivet_centre_move(trivet_store *store, const trivet_host_arithmetic *host, bool always,
                        void *scratch) {
    double *mean = scratch;
    const double row_square =
        find_mean(store, host, mean,
                  (float *)(mean + trivet_round_up(store->dimension, TRIVET_STEP_ELEMENTS)));
    double square = 0;
    for (size_t at = 0; at < store->dimension; at++) square += mean[at] * mean[at];
    if (square < fmax(LEAST_SHARE * row_square, LEAST_SQUARE)) square = 0;
    double drift = 0;
    for (size_t at = 0; at < store->dimension; at++) {
        if (square == 0) mean[at] = 0;
        drift += (mean[at] - store->centre[at]) * (mean[at] - store->centre[at]);
    }
    if (!always && drift <= MOST_DRIFT * fmax(row_square - square, LEAST_SPREAD * row_square))
        return false;
    for (size_t at = 0; at < store->dimension; at++) store->centre[at] = (float)mean[at];
    store->centre_norm = (float)sqrt(square);
    store->centre_inverse_square = square > 0 ? (float)(1 / square) : 0;
    return true;
}
