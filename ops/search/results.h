/* Writes a search job's hits into a caller's results. */
#ifndef TRIVET_OPS_SEARCH_RESULTS_H
#define TRIVET_OPS_SEARCH_RESULTS_H

#include "ops/collection/lookup.h"
#include "runtime/jobs/search_job.h"

/* Reads the caller's struct, and refuses a k of 0 or one whose slots could not be addressed. */
trivet_status trivet_results_read(trivet_results *known, const trivet_results *given, size_t count,
                                  size_t k, trivet_error *error);

/* How some hits say whose they are. */
typedef enum trivet_hit_form {
    TRIVET_HITS_PLAIN,    /* by their items, and by their tie keys, which are positions */
    TRIVET_HITS_SEEDED,   /* only by their items */
    TRIVET_HITS_OF_OTHERS /* only by their tie keys, which may be positions in another shard */
} trivet_hit_form;

/* Fills `k` slots. */
void trivet_hits_write_positions(const trivet_store_version *version, trivet_hit_form form,
                                 const trivet_hit *hits, size_t count, size_t k,
                                 uint64_t *out_positions);

/* Writes all of one query's slots but the terms. The results' list of identities, if they have one,
 * must have room. */
void trivet_results_write(const trivet_results *results, const trivet_store_version *version,
                          trivet_hit_form form, size_t k, size_t query, const trivet_hit *hits,
                          size_t count, trivet_outcome outcome);

/* Completes that list, once all `slots` are written and while the version is still pinned. */
void trivet_results_identify(const trivet_results *results, size_t slots,
                             const trivet_store_version *version);

#endif
