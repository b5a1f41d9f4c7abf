#include "ops/queue/packing.h"

#include "ops/ids/given_id.h"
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

static const char *pack_text(trivet_packer *packer, const char *text, size_t length) {
    char *copy = trivet_pack(packer, trivet_min(length, TRIVET_TOO_MANY_BYTES) + 1, 1, 1);
    if (!copy) return NULL;
    copy[length] = '\0';
    return memcpy(copy, text, length);
}

/* Copies a list whose items each begin with a name, which may be NULL, and is cut after `most`
 * bytes. */
static void *pack_named(trivet_packer *packer, const void *items, size_t count, size_t size,
                        size_t most) {
    char *copy = pack_array(packer, items, count, size);
    for (size_t at = 0; items && at < count && !is_full(packer); at++) {
        const char *name;
        memcpy((void *)&name, (const char *)items + at * size, sizeof name);
        if (name) name = pack_text(packer, name, strnlen(name, most));
        if (copy) memcpy(copy + at * size, (const void *)&name, sizeof name);
    }
    return copy;
}

static const trivet_given_id *pack_ids(trivet_packer *packer, const trivet_given_id *ids,
                                       size_t count) {
    trivet_given_id *copy = pack_array(packer, ids, count, sizeof *copy);
    for (size_t at = 0; ids && at < count && !is_full(packer); at++) {
        if (!trivet_id_is_text(&ids[at])) continue;
        const char *text = pack_text(packer, ids[at].text, ids[at].length);
        if (copy) copy[at].text = text;
    }
    return copy;
}

/* An empty list of the only ids must not become NULL, which would pass everything. */
static void pack_only(trivet_packer *packer, trivet_filter *filter) {
    static const trivet_id no_ids[1];
    static const trivet_given_id no_given_ids[1];
    filter->only = filter->only && !filter->only_count
                       ? no_ids
                       : pack_array(packer, filter->only, filter->only_count, sizeof *filter->only);
    filter->only_given = filter->only_given && !filter->only_given_count
                             ? no_given_ids
                             : pack_ids(packer, filter->only_given, filter->only_given_count);
}

static void pack_filter(trivet_packer *packer, trivet_filter *filter) {
    /* An overlong name is cut to one byte past the limit, so that the direct call still refuses it.
     */
    const size_t most = TRIVET_MAX_NAME_BYTES + 1;
    trivet_names *lists[] = {&filter->require, &filter->any, &filter->forbid};
    for (size_t at = 0; at < TRIVET_COUNT(lists); at++)
        lists[at]->items = pack_named(packer, (const void *)lists[at]->items, lists[at]->count,
                                      sizeof(char *), most);
    filter->excluded =
        pack_array(packer, filter->excluded, filter->excluded_count, sizeof *filter->excluded);
    filter->excluded_given = pack_ids(packer, filter->excluded_given, filter->excluded_given_count);
    pack_only(packer, filter);
    filter->ranges =
        pack_named(packer, filter->ranges, filter->range_count, sizeof *filter->ranges, most);
    filter->exact_ranges = pack_named(packer, filter->exact_ranges, filter->exact_range_count,
                                      sizeof *filter->exact_ranges, most);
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

void trivet_pack_texts(trivet_packer *packer, trivet_call *call, bool borrows) {
    const trivet_text *given = call->texts;
    trivet_text *copy = pack_array(packer, given, call->rows, sizeof *copy);
    for (size_t at = 0; given && !borrows && at < call->rows && !is_full(packer); at++) {
        if (!given[at].data) continue;
        const char *data = pack_text(packer, given[at].data, given[at].bytes);
        if (copy) copy[at].data = data;
    }
    call->texts = copy;
}

trivet_status trivet_pack_inputs(trivet_packer *packer, trivet_call *call, bool borrows,
                                 trivet_error *error) {
    call->policy = pack_array(packer, call->policy, 1, sizeof *call->policy);
    call->ids = pack_array(packer, call->ids, call->rows, sizeof *call->ids);
    call->tokens = pack_array(packer, call->tokens, call->rows, sizeof *call->tokens);
    call->given_ids = pack_ids(packer, call->given_ids, call->rows);
    call->names =
        pack_named(packer, (const void *)call->names, call->rows, sizeof *call->names, PTRDIFF_MAX);
    for (size_t at = 0; at < TRIVET_CALL_MATRICES && !borrows; at++)
        pack_matrix(packer, &call->matrices[at]);
    trivet_pack_texts(packer, call, borrows);
    return pack_filters(packer, call, error);
}

void trivet_pack_results(trivet_packer *packer, trivet_call *call, bool with_terms) {
    const size_t rows = call->rows;
    trivet_results *results = &call->results;
    *results = (trivet_results){.size = sizeof *results};
    results->scores = trivet_pack(packer, rows, call->columns, sizeof *results->scores);
    if (call->texts) results->verdicts = trivet_pack(packer, rows, 1, sizeof *results->verdicts);
    if (!call->verb->ranks) return;
    results->ids = trivet_pack(packer, rows, call->columns, sizeof *results->ids);
    results->counts = trivet_pack(packer, rows, 1, sizeof *results->counts);
    results->outcomes = trivet_pack(packer, rows, 1, sizeof *results->outcomes);
    if (with_terms && call->term_count)
        results->terms = trivet_pack(packer, rows, call->columns, call->term_count * sizeof(float));
}

void trivet_pack_rulings(trivet_packer *packer, trivet_call *call, bool with_tokens,
                         bool with_better_busy) {
    trivet_assign_options *options = &call->assigning;
    if (!options->replayed) options->replayed = trivet_pack(packer, call->rows, 1, sizeof(bool));
    if (with_tokens && !options->tokens)
        options->tokens = trivet_pack(packer, call->rows, 1, sizeof *options->tokens);
    if (with_better_busy && !options->better_busy)
        options->better_busy = trivet_pack(packer, call->rows, 1, sizeof(bool));
}
