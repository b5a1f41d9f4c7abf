/* A search of a table or roster: each query's best items by
 *
 *   score = weight * (best similarity over the item's rows) + the item's term.
 *
 * backends/arithmetic/metric.h defines similarities. Only cosines have terms, or a weight but 1. */
#ifndef TRIVET_RUNTIME_JOBS_SEARCH_JOB_H
#define TRIVET_RUNTIME_JOBS_SEARCH_JOB_H

#include "runtime/jobs/job.h"
#include "runtime/jobs/search_types.h"
#include "runtime/jobs/store.h"

/* In place of a count: the query is not finite, or is zero or too long for its metric. */
#define TRIVET_BAD_QUERY SIZE_MAX

/* Takes one query's hits, best first. It is called from any thread, and again if the job is
 * replayed. */
typedef void trivet_deliver(void *context, size_t query, const trivet_hit *hits, size_t count);

typedef struct trivet_search_job {
    trivet_job job;
    size_t first_row, end_row; /* whole items; there may be none */

    trivet_matrix vectors; /* not read at weight 0 */
    float weight;

    const trivet_query *queries;
    size_t query_step; /* 1, or 0 if the first entry applies to every query */
    size_t largest_k;
    const uint32_t *filter_words, *set_words;
    size_t set_word_count;
    bool filtered;      /* some query's filter can reject a row */
    bool shared_filter; /* all the queries have the same one */
    bool seeded;

    /* One for each row, to the end of the last tile; NULL for zeros. An item's rows share one term.
     * At a weight of 0 or less, any one row bounds the item's score, so all rows but the first have
     * TRIVET_NEVER. */
    const float *terms;
    bool use_min_scores; /* apply the store's min_scores */

    trivet_deliver *deliver;
    void *context;
} trivet_search_job;

static inline const trivet_query *trivet_search_query(const trivet_search_job *job, size_t index) {
    return &job->queries[index * job->query_step];
}

#endif
