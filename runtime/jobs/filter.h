/* Applying a query's filter on the host. */
#ifndef TRIVET_RUNTIME_JOBS_FILTER_H
#define TRIVET_RUNTIME_JOBS_FILTER_H

#include "runtime/jobs/host.h"

/* A word for each of `count` tiles, with a bit for each row in the job's range that passes. */
void trivet_filter_tiles(const trivet_host_arithmetic *host, const trivet_search_job *job,
                         const trivet_query_filter *filter, size_t first_tile, size_t count,
                         uint64_t *out_masks);

/* Sets or clears the bits of rows `first` to `end`, where they lie in the first `count` words. */
void trivet_bits_fill(uint64_t *words, size_t count, size_t first, size_t end, bool value);

static inline bool trivet_bit(const uint64_t *words, size_t row) {
    return words[row / 64] >> row % 64 & 1;
}

#endif
