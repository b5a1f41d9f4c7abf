/* Turns callers' filters into the words that a search job's kernels read. */
#ifndef TRIVET_OPS_SEARCH_FILTERS_H
#define TRIVET_OPS_SEARCH_FILTERS_H

#include "ops/collection/collection.h"
#include "ops/search/row_sets.h"

enum { TRIVET_FOUND_TAG_BITS = 5 };

/* A tag's set, which the call's filters share. */
typedef struct trivet_tag_set {
    const trivet_tag *tag; /* NULL in an empty slot */
    trivet_row_set set;
} trivet_tag_set;

/* Upper bounds on what some filters need. */
typedef struct trivet_filter_sizes {
    size_t words;
    size_t tag_slots; /* 0 or a power of two */
} trivet_filter_sizes;

/* The caller sets the fields as far as `sets`, and zeroes the rest. */
typedef struct trivet_filter_compiler {
    const trivet_collection *collection;
    const trivet_filter *filters;
    const double *attribute_defaults; /* NaN for none; or NULL */
    uint32_t *words;
    trivet_tag_set *tag_sets; /* a hash table, zeroed */
    size_t tag_slots;
    trivet_row_sets *sets;

    uint32_t end;
    /* Caches by address, since a batch's filters mostly point at the same few strings and lists. */
    struct trivet_found_tag {
        const char *name;
        const trivet_tag_set *set; /* NULL if no row has the tag */
    } found[1 << TRIVET_FOUND_TAG_BITS];
    struct trivet_listed_ids {
        const void *plain, *given;
        size_t plain_count, given_count;
    } last_list;
    trivet_row_set last_listed;
} trivet_filter_compiler;

trivet_status trivet_filters_measure(const trivet_filter *filters, size_t count,
                                     const trivet_store_version *version,
                                     trivet_filter_sizes *out_sizes, trivet_error *error);

/* Appends one filter's words, points the query at them, and raises its least score. */
trivet_status trivet_filter_compile(trivet_filter_compiler *to, size_t index, trivet_query *query,
                                    trivet_error *error);

#endif
