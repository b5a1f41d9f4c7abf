#include "ops/collection/write/vectors.h"

#include "ops/collection/write/centre.h"
#include "ops/collection/write/tagging.h"
#include "runtime/base/matrix.h"
#include "runtime/os/cancel.h"

#define NO_ROW UINT32_MAX

enum {
    PIECE_ROWS = 4 * TRIVET_TILE_ROWS,
    STRETCH_BYTES = 8 << 20 /* for each thread, between checks for cancelling */
};

typedef struct reading {
    const trivet_write *write;
    const trivet_new_vectors *vectors;
    size_t first, end;
    atomic_size_t first_bad, zeros;
} reading;

static size_t stretch_rows(const trivet_write *write) {
    return write->slots *
           trivet_round_up(STRETCH_BYTES / (write->collection->shape.row_bytes + 64), PIECE_ROWS);
}

static size_t row_for(const trivet_new_vectors *vectors, size_t at) {
    return vectors->rows ? vectors->rows[at] : vectors->first_row + at;
}

/* Returns the inverse norm, or NaN. A vector with no row is only checked. */
static float read_vector(const reading *work, size_t at, float *vector) {
    const trivet_store *store = &work->write->version->store;
    const trivet_store_shape *shape = store->shape;
    const trivet_host_arithmetic *host = work->write->collection->host;
    trivet_matrix_read(&work->vectors->matrix, at, 1,
                       trivet_round_up(shape->dimension, TRIVET_STEP_ELEMENTS), vector);
    const size_t row = row_for(work->vectors, at);
    const bool is_half = shape->storage == TRIVET_FLOAT16;
    void *stored = row == NO_ROW ? NULL : trivet_store_entry(store, TRIVET_ARRAY_VECTORS, 0, row);
    for (size_t next = 0; is_half && !stored && next < shape->stride; next++)
        if (!host->narrow(vector + next, 1, &(uint16_t){0})) return NAN;
    if (is_half && stored && !host->narrow(vector, shape->stride, stored)) return NAN;
    float factor = 1;
    const float inverse_norm = host->scale(shape->metric, vector, shape->dimension, &factor);
    if (!stored) return inverse_norm;
    if (!is_half) memcpy(stored, vector, shape->row_bytes);
    *(float *)trivet_store_entry(store, TRIVET_ARRAY_FACTORS, 0, row) = factor;
    return *(float *)trivet_store_entry(store, TRIVET_ARRAY_INVERSE_NORMS, 0, row) = inverse_norm;
}

static void read_piece(void *context, size_t piece, size_t slot) {
    reading *work = context;
    const size_t first = work->first + piece * PIECE_ROWS;
    for (size_t at = first; at < trivet_min(first + PIECE_ROWS, work->end); at++) {
        const float inverse_norm = read_vector(work, at, trivet_write_scratch(work->write, slot));
        if (inverse_norm == 0) work->zeros++;
        for (size_t bad = work->first_bad; isnan(inverse_norm) && at < bad;)
            atomic_compare_exchange_weak(&work->first_bad, &bad, at);
    }
}

static void open_row(trivet_write *write, size_t row) {
    trivet_write_entry(write, TRIVET_ARRAY_VECTORS, 0, row);
    trivet_write_entry(write, TRIVET_ARRAY_FACTORS, 0, row);
    trivet_write_entry(write, TRIVET_ARRAY_INVERSE_NORMS, 0, row);
    write->changed_rows++;
}

/* Where no journal needs their entries, opening a page's first row does for the rest. */
static void open_rows(trivet_write *write, size_t first, size_t end) {
    for (size_t row = first; row < end; row++) {
        open_row(write, row);
        const size_t rest = trivet_min(end, (row | (TRIVET_PAGE_VECTORS - 1)) + 1) - row - 1;
        if (!rest || write->journal->is_recording || write->journal->has_failed) continue;
        trivet_tile *tile = trivet_write_tile(write, row / TRIVET_TILE_ROWS, 0);
        const uint64_t bits = ((UINT64_C(1) << rest) - 1) << (row + 1) % TRIVET_TILE_ROWS;
        tile->changed |= bits;
        tile->uncoded |= bits;
        write->changed_rows += rest;
        row += rest;
    }
}

/* Goes backwards, so that of two vectors for one row it is the earlier that loses its place. */
static trivet_status open_listed_rows(trivet_write *write, const trivet_new_vectors *vectors,
                                      trivet_error *error) {
    for (size_t at = vectors->matrix.rows; at-- > 0;) {
        const size_t row = vectors->rows[at];
        if (trivet_tile_of_row(&write->version->store, row)->uncoded >> row % TRIVET_TILE_ROWS & 1)
            vectors->rows[at] = NO_ROW;
        else
            open_row(write, row);
        TRIVET_TRY(trivet_write_progress(write, at, error));
    }
    return TRIVET_OK;
}

static const char *excess_of(const trivet_store_shape *shape) {
    if (shape->storage == TRIVET_FLOAT16) return "a value too large for float16";
    return shape->metric == TRIVET_METRIC_COSINE ? "a value too large for float32"
                                                 : "values so large that its norm is over 1e18";
}

trivet_status trivet_write_vectors(trivet_write *write, const trivet_new_vectors *vectors,
                                   trivet_error *error) {
    if (vectors->rows) TRIVET_TRY(open_listed_rows(write, vectors, error));
    reading work = {.write = write, .vectors = vectors, .first_bad = SIZE_MAX};
    for (; work.first < vectors->matrix.rows; work.first = work.end) {
        if (work.first) TRIVET_TRY(trivet_check_cancelled(error));
        work.end = trivet_min(work.first + stretch_rows(write), vectors->matrix.rows);
        if (!vectors->rows)
            open_rows(write, vectors->first_row + work.first, vectors->first_row + work.end);
        TRIVET_TRY(trivet_write_status(write, error));
        trivet_workers_run(write->collection->services->workers,
                           trivet_divide_up(work.end - work.first, PIECE_ROWS), write->slots,
                           read_piece, &work);
        if (work.first_bad != SIZE_MAX)
            return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "%s %zu holds NaN or infinity, or %s",
                               vectors->noun, vectors->first_index + work.first_bad,
                               excess_of(&write->collection->shape));
    }
    if (vectors->zero_count) *vectors->zero_count += work.zeros;
    return TRIVET_OK;
}

void trivet_write_recentre_tile(trivet_write *write, size_t tile) {
    trivet_tile *own = trivet_write_tile(write, tile, 0);
    if (own) own->uncoded = UINT64_MAX;
}

static void settle_tile(trivet_write *write, size_t index) {
    trivet_store *store = &write->version->store;
    trivet_tile *tile = (trivet_tile *)trivet_store_tile(store, index);
    if (tile->uncoded) trivet_write_page(write, tile, TRIVET_PAGE_OF_CODES);
    write->uncoded_rows += (size_t)__builtin_popcountll(tile->uncoded);
    if (!tile->centre || (tile->uncoded == UINT64_MAX && tile->centre != store->centre))
        trivet_journal_replace(write->journal, (void *)&tile->centre, trivet_retain(store->centre));
    if (!tile->changed || !trivet_write_page(write, tile, TRIVET_PAGE_OF_SCALES)) return;
    uint64_t *stamps = trivet_tile_entry(store->shape, tile, TRIVET_ARRAY_ROW_STAMPS, 0, 0);
    for (; tile->changed; tile->changed &= tile->changed - 1) {
        const size_t place = (size_t)__builtin_ctzll(tile->changed);
        const size_t row = index * TRIVET_TILE_ROWS + place;
        if (trivet_journal_save(write->journal, &stamps[place], sizeof *stamps))
            stamps[place] = write->stamp;
        if (row < store->row_count)
            ++*(row < write->earlier_rows ? &store->rewritten_rows : &store->added_rows);
    }
}

trivet_status trivet_write_settle(trivet_write *write, trivet_error *error) {
    const trivet_tile_numbers *touched = write->touched;
    for (size_t at = 0; at < touched->count; at++) {
        TRIVET_TRY(trivet_write_progress(write, at, error));
        trivet_write_index_tags(write, touched->items[at]);
    }
    for (size_t at = 0; at < touched->count; at++) {
        TRIVET_TRY(trivet_write_progress(write, at, error));
        trivet_write_sweep_tags(write, touched->items[at]);
    }
    TRIVET_TRY(trivet_write_count_tags(write, error));
    trivet_write_drop_tiles(write);
    TRIVET_TRY(trivet_write_status(write, error));
    if (write->changed_rows) trivet_write_check_centre(write);
    for (size_t at = 0; at < touched->count; at++) {
        TRIVET_TRY(trivet_write_progress(write, at, error));
        if (touched->items[at] < write->version->tile_count) settle_tile(write, touched->items[at]);
    }
    return trivet_write_status(write, error);
}

typedef struct quantising {
    const trivet_write *write;
    size_t first, end, piece_tiles; /* among the touched tiles */
} quantising;

static void quantise_tile(const trivet_write *write, size_t index, size_t slot) {
    const trivet_store *store = &write->version->store;
    const trivet_store_shape *shape = store->shape;
    trivet_tile *tile = (trivet_tile *)trivet_store_tile(store, index);
    /* A new page's zeros after its last vector are written here, by a worker. */
    for (size_t page = TRIVET_PAGE_OF_VECTORS; page < TRIVET_TILE_PAGES; page++)
        if (tile->uncoded == UINT64_MAX && tile->pages[page]->made_by == write->stamp)
            memset(tile->data[page] + TRIVET_PAGE_VECTORS * shape->row_bytes, 0,
                   TRIVET_STEP_ELEMENTS * sizeof(float));
    for (; tile->uncoded; tile->uncoded &= tile->uncoded - 1)
        write->collection->host->quantise(
            store, index * TRIVET_TILE_ROWS + (size_t)__builtin_ctzll(tile->uncoded), tile->centre,
            trivet_write_scratch(write, slot), (void *)tile->data[TRIVET_PAGE_OF_CODES]);
}

static void quantise_piece(void *context, size_t piece, size_t slot) {
    const quantising *work = context;
    const trivet_write *write = work->write;
    const size_t first = work->first + piece * work->piece_tiles;
    for (size_t at = first; at < trivet_min(first + work->piece_tiles, work->end); at++)
        if (write->touched->items[at] < write->version->tile_count)
            quantise_tile(write, write->touched->items[at], slot);
}

void trivet_write_quantise(trivet_write *write) {
    const size_t tiles = write->touched->count;
    const size_t tile_rows = trivet_max(write->uncoded_rows / trivet_max(tiles, 1), 1);
    quantising work = {.write = write, .piece_tiles = trivet_divide_up(PIECE_ROWS, tile_rows)};
    for (; work.first < tiles; work.first = work.end) {
        if (!write->journal->is_recording && trivet_is_cancelled()) return;
        work.end = trivet_min(work.first + trivet_divide_up(stretch_rows(write), tile_rows), tiles);
        trivet_workers_run(write->collection->services->workers,
                           trivet_divide_up(work.end - work.first, work.piece_tiles), write->slots,
                           quantise_piece, &work);
    }
    write->round = ++write->collection->last_stamp;
    write->earlier_rows = write->version->store.row_count;
    write->changed_rows = write->uncoded_rows = 0;
    write->touched->count = 0;
}
