/* Each of a model's arrays is cut into pieces of a few rows, which the workers read, pad and
 * round. The pieces depend only on the shape, so the sum of their hashes is the same everywhere. */
#include "ops/encoder/weights.h"

#include "runtime/base/support.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <xxhash.h>

enum {
    ROWS = TRIVET_CODE_PANEL,
    TABLE_ROWS = 4 * ROWS,
    MOST_THREADS = 16,
    MOST_ARRAYS = 5 + TRIVET_MAX_LAYERS * 2 * (TRIVET_WEIGHTS_KINDS - TRIVET_WEIGHTS_QUERY)
};

#define LOG2_E 0x1.71547652b82fep0

/* Where a row's values go: runs of `width`, each `stride` after the last, among `padded` zeros. */
typedef struct padding {
    size_t count, width, stride, padded;
} padding;

typedef struct array {
    trivet_weights_request request; /* without its rows */
    padding rows, columns;
    float factor;              /* for the values or, if they are rounded, their scales */
    float *values;             /* where rows that are not rounded go; or NULL */
    const trivet_dense *dense; /* where a dense layer's go; or NULL for the words */
    size_t first_output;
    size_t first_piece;
} array;

typedef struct workspace {
    float rows[ROWS * TRIVET_MAX_INNER_WIDTH];
    float padded[TRIVET_MAX_INNER_WIDTH];
    int8_t codes[2 * TRIVET_MAX_INNER_WIDTH];
    size_t failed; /* the piece that `error` is about */
    trivet_error error;
} workspace;

typedef struct filling {
    trivet_network *network;
    const trivet_weights_source *source;
    trivet_row_coder coder;
    array arrays[MOST_ARRAYS];
    size_t array_count, pieces;
    _Atomic(uint64_t) hash;
    /* The first piece that failed, so that the message does not depend on the threads' timing. */
    atomic_size_t failed;
    workspace workspaces[]; /* one for each thread */
} filling;

static padding plain(size_t count, size_t padded) {
    return (padding){count, count, padded, padded};
}

static size_t piece_rows(const array *each) {
    return each->values ? 1 : each->dense ? ROWS : TABLE_ROWS;
}

static void add_array(filling *self, array added) {
    added.request.columns = added.columns.count;
    added.first_piece = self->pieces;
    self->pieces += trivet_divide_up(added.rows.padded, piece_rows(&added));
    self->arrays[self->array_count++] = added;
}

static void add_norm(filling *self, trivet_weights_kind kind, size_t layer, trivet_norm norm) {
    const padding columns = plain(self->network->shape.width, self->network->stride);
    for (size_t is_bias = 0; is_bias < 2; is_bias++)
        add_array(self, (array){{kind, layer, is_bias, 0, 0, 0},
                                plain(1, 1),
                                columns,
                                1,
                                .values = is_bias ? norm.bias : norm.scale});
}

static void add_dense(filling *self, array weights) {
    add_array(self, weights);
    array bias = {weights.request, plain(1, 1), weights.rows, weights.factor,
                  .values = weights.dense->bias + weights.first_output};
    bias.request.is_bias = true;
    add_array(self, bias);
}

static void add_layer(filling *self, size_t index) {
    const trivet_network *network = self->network;
    const trivet_network_shape *shape = &network->shape;
    const trivet_layer *layer = &network->layers[index];
    const padding width = plain(shape->width, network->stride);
    const padding inner = plain(shape->inner_width, network->inner_stride);
    const padding heads = {shape->width, shape->width / shape->heads, network->head_stride,
                           network->heads_stride};
    const float query_factor = (float)(LOG2_E / sqrt((double)heads.width));
    for (unsigned part = 0; part < 3; part++)
        add_dense(self, (array){{.kind = TRIVET_WEIGHTS_QUERY + part, .layer = index},
                                heads,
                                width,
                                part ? 1 : query_factor,
                                .dense = &layer->project,
                                .first_output = part * heads.padded});
    add_dense(self, (array){{.kind = TRIVET_WEIGHTS_MERGE, .layer = index},
                            width,
                            heads,
                            1,
                            .dense = &layer->merge});
    add_norm(self, TRIVET_WEIGHTS_ATTENDED_NORM, index, layer->attended);
    add_dense(self, (array){{.kind = TRIVET_WEIGHTS_EXPAND, .layer = index},
                            inner,
                            width,
                            1,
                            .dense = &layer->expand});
    add_dense(self, (array){{.kind = TRIVET_WEIGHTS_CONTRACT, .layer = index},
                            width,
                            inner,
                            1,
                            .dense = &layer->contract});
    add_norm(self, TRIVET_WEIGHTS_FINISHED_NORM, index, layer->finished);
}

static void list_arrays(filling *self) {
    const trivet_network *network = self->network;
    const trivet_network_shape *shape = &network->shape;
    const padding width = plain(shape->width, network->stride);
    add_array(self, (array){{.kind = TRIVET_WEIGHTS_WORDS},
                            plain(shape->vocabulary, shape->vocabulary),
                            width,
                            .factor = 1});
    add_array(self, (array){{.kind = TRIVET_WEIGHTS_POSITIONS},
                            plain(shape->positions, shape->positions),
                            width,
                            1,
                            .values = network->positions});
    if (shape->has_distance_bias) {
        /* Each head's padding after its last distance runs on to the next head's first. */
        const size_t first = network->distance_origin - (shape->most_tokens - 1);
        memset(network->distance_bias, 0, first * sizeof(float));
        add_array(self, (array){{.kind = TRIVET_WEIGHTS_DISTANCES},
                                plain(shape->heads, shape->heads),
                                plain(2 * shape->most_tokens - 1, 2 * network->distance_origin),
                                (float)LOG2_E,
                                .values = network->distance_bias + first});
    }
    add_norm(self, TRIVET_WEIGHTS_EMBEDDED_NORM, 0, network->embedded);
    for (size_t layer = 0; layer < shape->layers; layer++) add_layer(self, layer);
}

/* Values that are too small to matter become 0, since denormals are slow on some processors. */
static void pad(const float *row, padding columns, float factor, float *out_row) {
    memset(out_row, 0, columns.padded * sizeof *out_row);
    for (size_t first = 0; first < columns.count; first += columns.width, out_row += columns.stride)
        for (size_t at = 0; at < columns.width; at++)
            out_row[at] = (fabsf(row[first + at]) < 0x1p-60F ? 0 : row[first + at]) * factor;
}

/* In every form, a panel has a word of four bytes from each of its rows in turn. */
static void pack(const int8_t *codes, const trivet_dense *dense, size_t output) {
    const size_t bytes = dense->inputs * trivet_code_bytes(dense->form);
    int8_t *panel = (int8_t *)dense->codes + output / ROWS * ROWS * bytes + 4 * (output % ROWS);
    for (size_t at = 0; at < bytes; at += 4) memcpy(panel + at * ROWS, codes + at, 4);
}

/* `values` is NULL for a row of padding. */
static void store_row(const filling *self, const array *each, size_t row, const float *values,
                      workspace *space) {
    const trivet_network *network = self->network;
    const trivet_dense *dense = each->dense;
    padding columns = each->columns;
    if (!values) columns.count = 0;
    if (each->values) {
        pad(values, columns, each->factor, each->values + row * columns.padded);
        return;
    }
    pad(values, columns, 1, space->padded);
    if (!dense) {
        network->word_scales[row] =
            self->coder.round(TRIVET_CODES_PAIRS, space->padded, columns.padded,
                              network->words + row * columns.padded);
        return;
    }
    const float scale = self->coder.round(dense->form, space->padded, columns.padded, space->codes);
    /* int8's transform of both sides makes their product a block's size times as large. */
    const float gain = dense->form == TRIVET_CODES_BYTES ? 1.0F / TRIVET_NETWORK_BLOCK : 1;
    dense->scales[each->first_output + row] = scale * gain * each->factor;
    pack(space->codes, dense, each->first_output + row);
}

static trivet_status fill_piece(filling *self, size_t piece, workspace *space,
                                trivet_error *error) {
    const array *each = self->arrays + self->array_count - 1;
    while (each->first_piece > piece) each--;
    const size_t first = (piece - each->first_piece) * piece_rows(each);
    const size_t rows = trivet_min(piece_rows(each), each->rows.padded - first);
    /* A piece lies within one run of rows, with its padding. */
    const size_t offset = first % each->rows.stride;
    trivet_weights_request request = each->request;
    request.first_row = first / each->rows.stride * each->rows.width + offset;
    if (offset < each->rows.width && request.first_row < each->rows.count) {
        request.rows = trivet_min(rows, each->rows.width - offset);
        TRIVET_TRY(self->source->read(self->source->context, &request, space->rows, error));
        self->hash += XXH3_64bits_withSeed(space->rows,
                                           request.rows * request.columns * sizeof(float), piece);
    }
    for (size_t row = 0; row < rows; row++)
        store_row(self, each, first + row,
                  row < request.rows ? space->rows + row * request.columns : NULL, space);
    return TRIVET_OK;
}

static void run_piece(void *context, size_t piece, size_t slot) {
    filling *self = context;
    workspace *space = &self->workspaces[slot];
    size_t failed = self->failed;
    trivet_error error;
    if (piece > failed || fill_piece(self, piece, space, &error) == TRIVET_OK) return;
    space->error = error;
    space->failed = piece;
    while (piece < failed && !atomic_compare_exchange_weak(&self->failed, &failed, piece)) continue;
}

trivet_status trivet_network_fill(trivet_network *network, const trivet_services *services,
                                  const trivet_weights_source *source, trivet_error *error) {
    const size_t threads = trivet_min(trivet_workers_threads(services->workers), MOST_THREADS);
    filling *self = calloc(1, sizeof *self + threads * sizeof(workspace));
    if (!self) return trivet_out_of_memory(error);
    self->network = network;
    self->source = source;
    self->coder = services->host->coder(services);
    self->failed = SIZE_MAX;
    list_arrays(self);
    trivet_status status = trivet_workers_run_cancellable(services->workers, self->pieces, threads,
                                                          run_piece, self, error);
    network->fingerprint += self->hash;

    for (const workspace *space = self->workspaces;
         status == TRIVET_OK && space < self->workspaces + threads; space++)
        if (space->error.status != TRIVET_OK && space->failed == self->failed)
            status = TRIVET_FAIL(error, space->error.status, "%s", space->error.message);
    free(self);
    return status;
}
