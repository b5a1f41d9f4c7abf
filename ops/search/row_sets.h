/* Makes the sets of rows that a search job's filters refer to; see runtime/jobs/search_types.h. */
#ifndef TRIVET_OPS_SEARCH_ROW_SETS_H
#define TRIVET_OPS_SEARCH_ROW_SETS_H

#include "ops/collection/version/tags.h"
#include "runtime/jobs/search_types.h"

typedef struct trivet_row_set {
    uint32_t words[TRIVET_SET_WORDS];
} trivet_row_set;

/* The caller sets the first two fields, and zeroes the rest. */
typedef struct trivet_row_sets {
    trivet_pool *pool;
    const trivet_store_version *version;
    trivet_block *memory; /* has the words; the caller releases it */
    size_t count, room;
} trivet_row_sets;

static inline uint32_t *trivet_row_sets_words(const trivet_row_sets *sets) {
    return sets->memory ? sets->memory->host : NULL;
}

trivet_status trivet_row_sets_add_tag(trivet_row_sets *sets, const trivet_tag *tag,
                                      trivet_row_set *out_set, trivet_error *error);

/* `spans` are pairs of first and end row, ascending, and may repeat. */
trivet_status trivet_row_sets_add_spans(trivet_row_sets *sets, const uint32_t *spans, size_t count,
                                        bool may_be_dense, trivet_row_set *out_set,
                                        trivet_error *error);

#endif
