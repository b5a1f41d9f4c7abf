#include <trivet/cosine.h>

#include "runtime/base/float_mode.h"
#include "runtime/base/matrix.h"
#include "runtime/base/sized.h"
#include "runtime/base/support.h"
#include "runtime/dispatch/dispatch.h"

#include <math.h>

TRIVET_DEFINE_INIT(trivet_cosine_options, .report = NULL)

static trivet_status check_shapes(const trivet_matrix *a, const trivet_matrix *b, bool all_pairs,
                                  trivet_error *error) {
    TRIVET_TRY(trivet_matrix_check(a, "a", error));
    TRIVET_TRY(trivet_matrix_check(b, "b", error));
    if (!all_pairs && a->rows != b->rows)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "a has %zu rows and b has %zu, so they do not pair up", a->rows,
                           b->rows);
    if (!a->rows || !b->rows) return TRIVET_OK;
    if (a->columns != b->columns)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "a has dimension %zu and b has %zu",
                           a->columns, b->columns);
    if (!a->columns)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "the dimension is 0, where at least 1 is needed");
    if (a->columns > TRIVET_MAX_DIMENSION)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "dimension %zu is past the limit of %d",
                           a->columns, TRIVET_MAX_DIMENSION);
    if (all_pairs && a->rows > PTRDIFF_MAX / sizeof(float) / b->rows)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu x %zu scores are too many to address",
                           a->rows, b->rows);
    return TRIVET_OK;
}

static trivet_status check_row(const trivet_matrix *matrix, const char *name, size_t row,
                               trivet_error *error) {
    trivet_matrix element = trivet_matrix_slice(matrix, row, 1);
    element.columns = 1;
    for (size_t column = 0; column < matrix->columns; column++) {
        float value;
        element.data = (const char *)matrix->data + (ptrdiff_t)row * matrix->row_stride +
                       (ptrdiff_t)column * matrix->column_stride;
        trivet_matrix_read(&element, 0, 1, 1, &value);
        if (!isfinite(value))
            return TRIVET_FAIL(
                error, TRIVET_ERROR_ARGUMENT,
                "%s: row %zu holds NaN or infinity, or a value too large for float32", name, row);
    }
    return TRIVET_OK;
}

/* A bad vector makes all its scores NaN, so only vectors whose first score is NaN are read. */
static trivet_status check_scores(const trivet_cosine_job *job, trivet_error *error) {
    const size_t row_scores = job->all_pairs ? job->b.rows : 1;
    for (size_t row = 0; row < job->a.rows; row++)
        if (isnan(job->scores[row * row_scores])) TRIVET_TRY(check_row(&job->a, "a", row, error));
    for (size_t row = 0; row < job->b.rows; row++)
        if (isnan(job->scores[row])) TRIVET_TRY(check_row(&job->b, "b", row, error));
    return TRIVET_OK;
}

static trivet_status compute(trivet_runtime *runtime, const trivet_matrix *a,
                             const trivet_matrix *b, bool all_pairs,
                             const trivet_cosine_options *options, float *out_scores,
                             trivet_error *error) {
    TRIVET_REQUIRE(runtime, error);
    trivet_cosine_options known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_cosine_options, &known, options, error));
    TRIVET_TRY(trivet_sized_check(known.report, "trivet_report", error));
    TRIVET_TRY(check_shapes(a, b, all_pairs, error));
    trivet_trace trace = {0};
    trivet_status status = TRIVET_OK;
    if (a->rows && b->rows) {
        TRIVET_REQUIRE(out_scores, error);
        const trivet_float_mode mode = trivet_float_mode_enter();
        trivet_cosine_job job = trivet_cosine_job_of(a, b, all_pairs, out_scores);
        status = trivet_dispatch(trivet_runtime_resident(runtime, TRIVET_OPERATION_COSINE),
                                 &job.job, &trace, error);
        if (status == TRIVET_OK) status = check_scores(&job, error);
        trivet_float_mode_leave(mode);
    }
    trivet_trace_report(&trace, known.report);
    return status;
}

trivet_status trivet_cosine_pairs(trivet_runtime *runtime, const trivet_matrix *a,
                                  const trivet_matrix *b, const trivet_cosine_options *options,
                                  float *out_scores, trivet_error *error) {
    return compute(runtime, a, b, false, options, out_scores, error);
}

trivet_status trivet_cosine_all_pairs(trivet_runtime *runtime, const trivet_matrix *a,
                                      const trivet_matrix *b, const trivet_cosine_options *options,
                                      float *out_scores, trivet_error *error) {
    return compute(runtime, a, b, true, options, out_scores, error);
}
