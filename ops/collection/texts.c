#include "ops/collection/texts.h"

#include "ops/encoder/encoder.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/matrix.h"
#include "runtime/base/support.h"

#include <math.h>

trivet_status trivet_inputs_read(trivet_inputs *inputs, const trivet_collection *collection,
                                 const trivet_matrix *vectors, trivet_texts texts, const char *name,
                                 trivet_error *error) {
    *inputs = (trivet_inputs){.texts = texts};
    if (texts.count) TRIVET_REQUIRE(texts.items, error);
    if (texts.count && (!vectors || !vectors->rows)) return TRIVET_OK;
    TRIVET_TRY(trivet_matrix_check_width(vectors, name, collection->shape.dimension, error));
    if (texts.count && texts.count != vectors->rows)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "%s: %zu rows with %zu texts; to mix them, give as many of each", name,
                           vectors->rows, texts.count);
    inputs->vectors = *vectors;
    return TRIVET_OK;
}

trivet_status trivet_encoded_open(trivet_encoded *encoded, const trivet_collection *collection,
                                  trivet_text_scratch *scratch, trivet_error *error) {
    const size_t rows = scratch->row_count;
    const size_t dimension = collection->shape.dimension;
    if (rows > TRIVET_MAX_ROWS)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu texts are past the limit of %d", rows,
                           TRIVET_MAX_ROWS);
    size_t bytes = rows * dimension * sizeof(float);
    const size_t texts = trivet_place(&bytes, scratch->text_count * sizeof *scratch->texts);
    const size_t verdicts = trivet_place(&bytes, rows * sizeof *scratch->verdicts);
    encoded->pool = collection->services->pool;
    TRIVET_TRY(trivet_pool_acquire(encoded->pool, NULL, bytes, TRIVET_USE_SCRATCH, &encoded->memory,
                                   error));
    char *base = encoded->memory->host;
    scratch->rows = (void *)base;
    scratch->text_rows = scratch->rows + (rows - scratch->text_count) * dimension;
    scratch->texts = (void *)(base + texts);
    scratch->verdicts = (void *)(base + verdicts);
    scratch->text_verdicts = scratch->verdicts + (rows - scratch->text_count);
    encoded->vectors = trivet_matrix_of(scratch->rows, rows, dimension);
    encoded->verdicts = scratch->verdicts;
    return TRIVET_OK;
}

trivet_status trivet_encoded_run(trivet_encoded *encoded, const trivet_collection *collection,
                                 const trivet_text_scratch *scratch, trivet_text_role role,
                                 trivet_error *error) {
    trivet_encoder *encoder;
    TRIVET_TRY(trivet_origin_check_texts(&collection->origin, &encoder, error));
    const trivet_encode_options options = {.role = role, .verdicts = scratch->text_verdicts};
    return trivet_encoder_run(encoder, scratch->texts, scratch->text_count, &options,
                              scratch->text_rows, &encoded->trace, error);
}

void trivet_encoded_close(trivet_encoded *encoded) {
    if (encoded->memory) trivet_pool_release(encoded->pool, encoded->memory);
}

static bool is_text(const trivet_inputs *inputs, size_t row) {
    return !inputs->vectors.rows || inputs->texts.items[row].data;
}

static void place_rows(const trivet_inputs *inputs, const trivet_text_scratch *scratch,
                       size_t dimension) {
    for (size_t row = 0, text = 0; row < scratch->row_count; row++) {
        float *vector = scratch->rows + row * dimension;
        if (!is_text(inputs, row)) {
            scratch->verdicts[row] = TRIVET_TEXT_WHOLE;
            trivet_matrix_read(&inputs->vectors, row, 1, dimension, vector);
            continue;
        }
        const float *made = scratch->text_rows + text * dimension;
        scratch->verdicts[row] = scratch->text_verdicts[text++];
        if (trivet_text_is_bad(scratch->verdicts[row]))
            for (size_t at = 0; at < dimension; at++) vector[at] = NAN;
        else if (made != vector)
            memcpy(vector, made, dimension * sizeof *vector);
    }
}

static trivet_status encode(trivet_encoded *encoded, const trivet_collection *collection,
                            const trivet_inputs *inputs, trivet_text_role role,
                            trivet_error *error) {
    trivet_text_scratch scratch = {.row_count = trivet_inputs_count(inputs),
                                   .text_count = inputs->texts.count};
    for (size_t row = 0; inputs->vectors.rows && row < inputs->texts.count; row++)
        scratch.text_count -= !is_text(inputs, row);
    if (scratch.text_count < scratch.row_count)
        TRIVET_TRY(trivet_origin_check_vectors(&collection->origin, error));
    encoded->vectors = inputs->vectors;
    if (!scratch.text_count) return TRIVET_OK;
    TRIVET_TRY(trivet_encoded_open(encoded, collection, &scratch, error));
    for (size_t row = 0, text = 0; row < scratch.row_count; row++)
        if (is_text(inputs, row)) scratch.texts[text++] = inputs->texts.items[row];
    const trivet_float_mode mode = trivet_float_mode_enter();
    const trivet_status status = trivet_encoded_run(encoded, collection, &scratch, role, error);
    if (status == TRIVET_OK) place_rows(inputs, &scratch, collection->shape.dimension);
    trivet_float_mode_leave(mode);
    return status;
}

static void copy_verdicts(const trivet_encoded *encoded, size_t count,
                          trivet_text_verdict *out_verdicts) {
    for (size_t at = 0; out_verdicts && at < count; at++)
        out_verdicts[at] = encoded->verdicts ? encoded->verdicts[at] : TRIVET_TEXT_WHOLE;
}

trivet_status trivet_encode_queries(trivet_encoded *encoded, const trivet_collection *collection,
                                    const trivet_inputs *queries, trivet_text_verdict *out_verdicts,
                                    trivet_error *error) {
    TRIVET_TRY(encode(encoded, collection, queries, TRIVET_TEXT_QUERY, error));
    copy_verdicts(encoded, trivet_inputs_count(queries), out_verdicts);
    return TRIVET_OK;
}

trivet_status trivet_verdict_check(trivet_text_verdict verdict, const char *noun, size_t index,
                                   trivet_error *error) {
    if (!trivet_text_is_bad(verdict)) return TRIVET_OK;
    char cause[TRIVET_MESSAGE_BYTES];
    return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "%s %zu: %s", noun, index,
                       trivet_describe_text(NULL, verdict, cause));
}

trivet_status trivet_encode_rows(trivet_encoded *encoded, const trivet_collection *collection,
                                 const trivet_inputs *rows, trivet_text_verdict *out_verdicts,
                                 trivet_error *error) {
    TRIVET_TRY(encode(encoded, collection, rows, TRIVET_TEXT_DOCUMENT, error));
    copy_verdicts(encoded, rows->texts.count, out_verdicts);
    for (size_t row = 0; encoded->verdicts && row < rows->texts.count; row++)
        TRIVET_TRY(trivet_verdict_check(encoded->verdicts[row], "row", row, error));
    return TRIVET_OK;
}
