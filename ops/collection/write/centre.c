#include "ops/collection/write/centre.h"

#include <stdlib.h>

enum {
    LEAST_SAMPLE_ROWS = 512,
    MOST_SAMPLE_ROWS = 4096,
    SAMPLE_ELEMENTS = 2 << 20,
    /* The centre is checked each time 1/CHECK_SHARE of the rows have changed, so that centring has
     * a constant amortised cost. */
    CHECK_SHARE = 8
};

/* The centre is zero if the mean's square is under this share of the rows' mean square, or under
 * LEAST_SQUARE. Such a mean gains nothing, and would make the query's multiple of it large. */
static const double LEAST_SHARE = 0x1p-10;
static const double LEAST_SQUARE = 0x1p-60;
/* How much a stale centre may add to the rows' squared distance from it, as a fraction; and how
 * much when the store has doubled, so that a centre taken from its first few rows does not last. */
static const double MOST_DRIFT = 0x1p-3;
static const double MOST_DOUBLED_DRIFT = 0x1p-7;
/* Float32 cannot put a centre much nearer to the rows than this share of their square. */
static const double LEAST_SPREAD = 0x1p-44;

/* Finds a sample's mean, and returns its mean square. Cosines use unit rows and skip zero ones. */
static double find_mean(const trivet_store *store, const trivet_host_arithmetic *host, double *mean,
                        float *vector) {
    const size_t dimension = store->shape->dimension;
    const size_t samples =
        trivet_min(trivet_min(store->row_count, MOST_SAMPLE_ROWS),
                   trivet_max(SAMPLE_ELEMENTS / (dimension + 1), LEAST_SAMPLE_ROWS));
    double square = 0;
    size_t counted = 0;
    for (size_t at = 0; at < dimension; at++) mean[at] = 0;
    for (size_t sample = 0; sample < samples; sample++) {
        const size_t row = sample * store->row_count / samples;
        const double inverse_norm = TRIVET_STORED(float, store, INVERSE_NORMS, row);
        host->read_row(store, row, vector);
        for (size_t at = 0; at < dimension; at++) mean[at] += vector[at] * inverse_norm;
        for (size_t at = 0; at < dimension; at++)
            square += vector[at] * inverse_norm * (vector[at] * inverse_norm);
        counted += inverse_norm > 0;
    }
    counted = trivet_max(counted, 1);
    for (size_t at = 0; at < dimension; at++) mean[at] /= (double)counted;
    return square / (double)counted;
}

static trivet_centre *create_centre(const double *mean, size_t dimension, double square,
                                    uint64_t stamp) {
    const size_t floats = trivet_round_up(dimension, TRIVET_STEP_ELEMENTS);
    trivet_centre *centre =
        trivet_shared_init(calloc(1, sizeof *centre + floats * sizeof(float)), free);
    if (!centre) return NULL;
    centre->stamp = stamp;
    centre->norm = (float)sqrt(square);
    centre->inverse_square = square > 0 ? (float)(1 / square) : 0;
    for (size_t at = 0; at < dimension; at++) centre->values[at] = (float)mean[at];
    return centre;
}

void trivet_write_check_centre(trivet_write *write) {
    trivet_store_version *version = write->version;
    trivet_store *store = &version->store;
    const bool doubled = store->row_count >= 2 * version->centred_rows;
    version->unchecked_rows += write->changed_rows;
    if (!doubled && version->unchecked_rows * CHECK_SHARE < store->row_count) return;
    version->unchecked_rows = 0;
    if (doubled) version->centred_rows = store->row_count;

    const size_t dimension = store->shape->dimension;
    double *mean = (void *)trivet_write_scratch(write, 0);
    const double row_square =
        find_mean(store, write->collection->host, mean, trivet_write_scratch(write, 2));
    double square = 0;
    for (size_t at = 0; at < dimension; at++) square += mean[at] * mean[at];
    if (square < fmax(LEAST_SHARE * row_square, LEAST_SQUARE)) square = 0;
    const float *earlier = store->centre->values;
    double drift = 0;
    for (size_t at = 0; at < dimension; at++) {
        if (square == 0) mean[at] = 0;
        drift += (mean[at] - earlier[at]) * (mean[at] - earlier[at]);
    }
    if (drift <= (doubled ? MOST_DOUBLED_DRIFT : MOST_DRIFT) *
                     fmax(row_square - square, LEAST_SPREAD * row_square))
        return;
    trivet_journal_replace(write->journal, (void *)&store->centre,
                           create_centre(mean, dimension, square, write->round));
    version->centred_rows = store->row_count;
    version->stale_tiles = trivet_tiles_of(write->earlier_rows);
}
