#include "ops/collection/quantiser.h"

#include "ops/collection/centre.h"
#include "runtime/base/matrix.h"
#include "runtime/base/support.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

enum {
    PIECE_ROWS = 4 * TRIVET_TILE_ROWS,
    /* The centre is checked each time 1/CHECK_SHARE of the rows have changed, so that recentring
     * has a constant amortised cost. */
    CHECK_SHARE = 8
};

static size_t padded_dimension(const trivet_store *store) {
    return trivet_round_up(store->dimension, TRIVET_STEP_ELEMENTS);
}

static float *slot_vector(const trivet_quantiser *quantiser, size_t slot) {
    return (float *)quantiser->scratch->host +
           slot * padded_dimension(&quantiser->collection->store);
}

trivet_status trivet_quantiser_open(trivet_quantiser *quantiser, trivet_collection *collection,
                                    trivet_error *error) {
    const trivet_services *services = collection->services;
    *quantiser = (trivet_quantiser){collection, NULL, trivet_workers_threads(services->workers)};
    const size_t floats =
        trivet_max(quantiser->slots, TRIVET_CENTRE_VECTORS) * padded_dimension(&collection->store) +
        1;
    return trivet_pool_acquire(services->pool, NULL, floats * sizeof(float), TRIVET_USE_SCRATCH,
                               &quantiser->scratch, error);
}

void trivet_quantiser_close(trivet_quantiser *quantiser) {
    trivet_pool_release(quantiser->collection->services->pool, quantiser->scratch);
}

typedef struct row_work {
    const trivet_quantiser *quantiser;
    size_t first_row, count;
    const trivet_matrix *vectors;
    trivet_scaled_rows into;
    atomic_bool found_bad;
} row_work;

static void run_pieces(row_work *work, void (*piece)(void *, size_t, size_t)) {
    trivet_workers_run(work->quantiser->collection->services->workers,
                       trivet_divide_up(work->count, PIECE_ROWS), work->quantiser->slots, piece,
                       work);
}

static void read_piece(void *context, size_t piece, size_t slot) {
    row_work *work = context;
    const trivet_store *store = &work->quantiser->collection->store;
    const trivet_host_arithmetic *host = work->quantiser->collection->host;
    float *vector = slot_vector(work->quantiser, slot);
    for (size_t at = piece * PIECE_ROWS; at < trivet_min((piece + 1) * PIECE_ROWS, work->count);
         at++) {
        const size_t row = work->first_row + at;
        trivet_matrix_read(work->vectors, at, 1, padded_dimension(store), vector);
        void *stored = work->into.rows + row * store->row_bytes;
        const bool is_half = store->storage == TRIVET_FLOAT16;
        work->into.inverse_norms[row] =
            !is_half || host->narrow(vector, store->stride, stored)
                ? host->scale(store->metric, vector, store->dimension, &work->into.factors[row])
                : NAN;
        if (!is_half) memcpy(stored, vector, store->row_bytes);
        if (isnan(work->into.inverse_norms[row]))
            atomic_store_explicit(&work->found_bad, true, memory_order_relaxed);
    }
}

static const char *excess_of(const trivet_store *store) {
    if (store->storage == TRIVET_FLOAT16) return "a value too large for float16";
    return store->metric == TRIVET_METRIC_COSINE ? "a value too large for float32"
                                                 : "values so large that its norm is over 1e18";
}

trivet_status trivet_quantiser_read(const trivet_quantiser *quantiser, const trivet_matrix *vectors,
                                    const char *noun, trivet_scaled_rows into, size_t first_row,
                                    trivet_error *error) {
    row_work work = {.quantiser = quantiser,
                     .first_row = first_row,
                     .count = vectors->rows,
                     .vectors = vectors,
                     .into = into};
    run_pieces(&work, read_piece);
    for (size_t at = 0; work.found_bad && at < vectors->rows; at++)
        if (isnan(into.inverse_norms[first_row + at]))
            return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "%s %zu holds NaN or infinity, or %s",
                               noun, at, excess_of(&quantiser->collection->store));
    return TRIVET_OK;
}

static void quantise_piece(void *context, size_t piece, size_t slot) {
    const row_work *work = context;
    const trivet_collection *collection = work->quantiser->collection;
    for (size_t at = piece * PIECE_ROWS; at < trivet_min((piece + 1) * PIECE_ROWS, work->count);
         at++)
        collection->host->quantise(&collection->store, work->first_row + at,
                                   slot_vector(work->quantiser, slot));
}

void trivet_quantiser_quantise(const trivet_quantiser *quantiser, size_t first_row,
                               size_t end_row) {
    trivet_stamp_rows(&quantiser->collection->store.stamps, first_row, end_row);
    run_pieces(
        &(row_work){.quantiser = quantiser, .first_row = first_row, .count = end_row - first_row},
        quantise_piece);
}

bool trivet_quantiser_recentre(const trivet_quantiser *quantiser, size_t changed_rows) {
    trivet_collection *collection = quantiser->collection;
    trivet_store *store = &collection->store;
    const bool doubled = store->row_count >= 2 * collection->centred_rows;
    collection->unchecked_rows += changed_rows;
    if (!doubled && collection->unchecked_rows * CHECK_SHARE < store->row_count) return false;
    collection->unchecked_rows = 0;
    if (!trivet_centre_move(store, collection->host, doubled, quantiser->scratch->host))
        return false;
    collection->centred_rows = store->row_count;
    trivet_quantiser_quantise(quantiser, 0, store->row_count);
    trivet_stamp_everything(&store->stamps);
    return true;
}
