/* A search job made by hand, below the public API, on the conformance suite's current target. */
#ifndef TRIVET_TESTS_SEAM_TRIAL_H
#define TRIVET_TESTS_SEAM_TRIAL_H

#include "ops/search/queries.h"
#include "tests/conformance/support/table.h"

/* The count of a query that got no answer. */
#define NOT_DELIVERED (TRIVET_BAD_QUERY - 1)

typedef struct trial {
    trivet_search_job job; /* a case may adjust this and the queries */
    trivet_query *queries;
    bool screen_only; /* makes a GPU return its summaries to the host */

    /* By query, from the last run. */
    size_t *counts;
    trivet_hit *hits;    /* job.largest_k each */
    uint32_t *summaries; /* summary_words each */
    size_t summary_words;
    bool summarised;

    trivet_collection *collection;
    const trivet_store_version *version;
    trivet_query_list list;
} trial;

trivet_collection *collection_of(const table *rows);

/* Creates a trial over all the rows of the latest version, at weight 1, which lasts until the run
 * ends. `filters` has one for each query, or is NULL. */
trial *trial_on(trivet_collection *collection, trivet_matrix vectors, size_t k,
                const trivet_filter *filters);

void run_trial(trial *run, size_t first, size_t count);

static inline const trivet_hit *hits_of(const trial *run, size_t query) {
    return run->hits + query * run->job.largest_k;
}

/* Returns a zero term for each row, to the end of the last tile. */
float *new_terms(const trivet_store *store);

/* Multiplies each row's inverse norm and residual, as no insert would. Trials that exist keep their
 * version. */
void tamper(trivet_collection *collection, float inverse_norm_factor, float residual_factor);

/* How many transfers have patched a GPU's copy. */
extern atomic_size_t patch_transfers;

bool on_gpu(void);

#endif
