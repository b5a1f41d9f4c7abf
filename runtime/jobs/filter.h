/* Applying a query's filter on the host. */
#ifndef TRIVET_RUNTIME_JOBS_FILTER_H
#define TRIVET_RUNTIME_JOBS_FILTER_H

#include "runtime/jobs/host.h"

/* A word for each of `count` tiles, with a bit for each row in the job's range that passes. */
void trivet_filter_tiles(const trivet_host_arithmetic *host, const trivet_search_job *job,
                         const trivet_query_filter *filter, size_t first_tile, size_t count,
                         uint64_t *out_masks);

/* The reference to the filter's set at this place, from 0. */
static inline const uint32_t *trivet_filter_set(const trivet_search_job *job,
                                                const trivet_query_filter *filter, size_t place) {
    return job->filter_words + filter->first_word + place * TRIVET_SET_WORDS;
}

static inline size_t trivet_filter_set_count(const trivet_query_filter *filter) {
    return (size_t)filter->only_count + filter->require_count + filter->any_count +
           filter->forbid_count;
}

/* The sparse set outside which no row passes for this query, if scoring all of it is faster than a
 * screen; or NULL. */
static inline const uint32_t *trivet_short_set(const trivet_search_job *job,
                                               const trivet_query *query) {
    const trivet_query_filter *filter = &query->filter;
    return filter->short_set ? trivet_filter_set(job, filter, filter->short_set - 1) : NULL;
}

/* The rows of all the job's short sets, or SIZE_MAX if some query has none. */
size_t trivet_search_short_rows(const trivet_search_job *job);

/* The words of a set's data. */
static inline size_t trivet_set_size(const trivet_store *store, const uint32_t *set) {
    if (set[TRIVET_SET_TILES] == TRIVET_SET_IS_STORED) return 0;
    return set[TRIVET_SET_TILES] == TRIVET_SET_IS_DENSE ? 2 * trivet_tiles_of(store->row_count)
                                                        : 3 * (size_t)set[TRIVET_SET_TILES];
}

/* Sets or clears the bits of rows `first` to `end`, where they lie in the first `count` words. */
void trivet_bits_fill(uint64_t *words, size_t count, size_t first, size_t end, bool value);

static inline bool trivet_bit(const uint64_t *words, size_t row) {
    return words[row / 64] >> row % 64 & 1;
}

#endif
