/* The order of results: by score, then by tie key. */
#ifndef TRIVET_RUNTIME_JOBS_HITS_H
#define TRIVET_RUNTIME_JOBS_HITS_H

#include "runtime/jobs/search_types.h"

#include <stdbool.h>
#include <stddef.h>

/* Two rows of one item can round to one score; the nearer row then comes first. */
static inline bool trivet_hit_precedes(const trivet_hit *a, const trivet_hit *b) {
    if (a->score != b->score) return a->score > b->score;
    return a->tie_key != b->tie_key ? a->tie_key < b->tie_key : a->similarity > b->similarity;
}

/* Sorts the hits and returns how many of the best to keep, at most k. The first `sorted` are in
 * order already, and `spare` has room for `count`. If `seen` is not NULL, only each item's best hit
 * is kept; `seen` has a bit for each item, and is all zeros before and after the call. */
size_t trivet_hits_settle(trivet_hit *hits, size_t sorted, size_t count, size_t k,
                          trivet_hit *spare, uint64_t *seen);

#endif
