#include "ops/queue/packing.h"

#include "runtime/base/float_mode.h"
#include "runtime/base/matrix.h"
#include "runtime/base/sized.h"
#include "runtime/base/support.h"

#include <string.h>

static bool is_full(const trivet_packer *packer) { return packer->bytes >= TRIVET_TOO_MANY_BYTES; }

static void *pack_array(trivet_packer *packer, const void *items, size_t count, size_t size) {
    if (!items || !count) return NULL;
    void *copy = trivet_pack(packer, count, 1, size);
    return copy ? memcpy(copy, items, count * size) : NULL;
}

/* An overlong name is cut to one byte past the limit, so that the direct call still refuses it. */
static const char *pack_name(trivet_packer *packer, const char *name) {
    if (!name) return NULL;
    const size_t length = strnlen(name, TRIVET_MAX_NAME_BYTES + 1);
    char *copy = trivet_pack(packer, length + 1, 1, 1);
    if (!copy) return NULL;
    copy[length] = '\0';
    return memcpy(copy, name, length);
}

static void pack_names(trivet_packer *packer, trivet_names *names) {
    if (!names->count) {
        names->items = NULL;
        return;
    }
    const char **copy = pack_array(packer, names->items, names->count, sizeof *copy);
    for (size_t at = 0; names->items && at < names->count && !is_full(packer); at++) {
        const char *name = pack_name(packer, names->items[at]);
        if (copy) copy[at] = name;
    }
    names->items = copy;
}

static void pack_filter(trivet_packer *packer, trivet_filter *filter) {
    pack_names(packer, &filter->require);
    pack_names(packer, &filter->any);
    pack_names(packer, &filter->forbid);
    filter->excluded =
        pack_array(packer, filter->excluded, filter->excluded_count, sizeof *filter->excluded);
    trivet_range *ranges = pack_array(packer, filter->ranges, filter->range_count, sizeof *ranges);
    for (size_t at = 0; filter->ranges && at < filter->range_count && !is_full(packer); at++) {
        const char *name = pack_name(packer, filter->ranges[at].attribute);
        if (ranges) ranges[at].attribute = name;
    }
    filter->ranges = ranges;
}

static trivet_status pack_filters(trivet_packer *packer, trivet_call *call, trivet_error *error) {
    const trivet_filter *given = call->filters;
    const size_t count = call->filter_count;
    call->filters = NULL;
    if (!given || !count || (count > 1 && count != call->rows)) return TRIVET_OK;
    trivet_filter *filters = trivet_pack(packer, count, 1, sizeof *filters);
    for (size_t at = 0; at < count && !is_full(packer); at++) {
        trivet_filter filter;
        TRIVET_TRY(TRIVET_READ_SIZED_AT(trivet_filter, &filter, given, at, error));
        pack_filter(packer, &filter);
        if (filters) filters[at] = filter;
    }
    call->filters = filters;
    return TRIVET_OK;
}

static void pack_matrix(trivet_packer *packer, trivet_matrix *matrix) {
    if (!matrix->rows) return;
    float *copy = trivet_pack(packer, matrix->rows, matrix->columns, sizeof *copy);
    if (!copy) return;
    const trivet_float_mode mode = trivet_float_mode_enter();
    trivet_matrix_read(matrix, 0, matrix->rows, matrix->columns, copy);
    trivet_float_mode_leave(mode);
    *matrix = trivet_matrix_of(copy, matrix->rows, matrix->columns);
}

trivet_status trivet_pack_inputs(trivet_packer *packer, trivet_call *call, bool borrow_matrices,
                                 trivet_error *error) {
    call->policy = pack_array(packer, call->policy, 1, sizeof *call->policy);
    call->ids = pack_array(packer, call->ids, call->rows, sizeof *call->ids);
    for (size_t at = 0; at < TRIVET_CALL_MATRICES && !borrow_matrices; at++)
        pack_matrix(packer, &call->matrices[at]);
    return pack_filters(packer, call, error);
}

void trivet_pack_results(trivet_packer *packer, trivet_call *call, bool with_terms) {
    const size_t rows = call->rows;
    trivet_results *results = &call->results;
    *results = (trivet_results){.size = sizeof *results};
    results->scores = trivet_pack(packer, rows, call->columns, sizeof *results->scores);
    if (!call->verb->ranks) return;
    results->ids = trivet_pack(packer, rows, call->columns, sizeof *results->ids);
    results->counts = trivet_pack(packer, rows, 1, sizeof *results->counts);
    results->outcomes = trivet_pack(packer, rows, 1, sizeof *results->outcomes);
    if (with_terms && call->term_count)
        results->terms = trivet_pack(packer, rows, call->columns, call->term_count * sizeof(float));
}
