/* Writes a search job's hits into a caller's results. */
#ifndef TRIVET_OPS_SEARCH_RESULTS_H
#define TRIVET_OPS_SEARCH_RESULTS_H

#include "ops/ids/identities.h"
#include "runtime/jobs/search_job.h"

/* Reads the caller's struct, and refuses a k of 0 or one whose slots could not be addressed. */
trivet_status trivet_results_read(trivet_results *known, const trivet_results *given, size_t count,
                                  size_t k, trivet_error *error);

/* Fills `k` slots. `positions` has each item's, or is NULL if the hits' tie keys are positions. */
void trivet_hits_write_positions(const uint64_t *positions, const trivet_hit *hits, size_t count,
                                 size_t k, uint64_t *out_positions);

/* Writes all of one query's slots but the terms, with positions in place of ids. The results' list
 * of identities, if they have one, must have room. */
void trivet_results_write(const trivet_results *results, trivet_metric metric,
                          const uint64_t *positions, size_t k, size_t query, const trivet_hit *hits,
                          size_t count, trivet_outcome outcome);

/* Turns the positions into ids and names, once all `slots` are written and before the lock ends. */
void trivet_results_identify(const trivet_results *results, size_t slots,
                             const trivet_directory *directory);

#endif
