/* Makes a search job for a caller's queries and filters, and runs it. */
#ifndef TRIVET_OPS_SEARCH_QUERIES_H
#define TRIVET_OPS_SEARCH_QUERIES_H

#include "ops/collection/collection.h"
#include "ops/search/results.h"
#include "ops/search/row_sets.h"

typedef struct trivet_query_request {
    size_t count;
    const trivet_filter *filters;
    size_t filter_count;
    size_t k;        /* at least 1 */
    float min_score; /* for every query, in addition to its filter's */
    bool separate;   /* give each query an entry of its own even if they are alike */
    /* NULL for a table. */
    const double *attribute_defaults; /* NaN for none */
    const trivet_given_id *task_ids;  /* for messages, or NULL */
} trivet_query_request;

typedef struct trivet_query_list {
    trivet_block *memory;
    trivet_row_sets sets;
    trivet_query *queries; /* the job's, for the owner to adjust */
    trivet_query single;
} trivet_query_list;

/* Fills a job for all the queries over the whole version, which the caller keeps pinned. It
 * then sets the vectors, terms and delivery. Close the list after a failure too. */
trivet_status trivet_query_list_open(trivet_query_list *list, const trivet_collection *collection,
                                     const trivet_store_version *version,
                                     const trivet_query_request *request,
                                     trivet_search_job *out_job, trivet_error *error);
void trivet_query_list_close(trivet_query_list *list, const trivet_collection *collection);

/* Limits the job to `count` of its queries, and estimates their work. */
void trivet_search_select(trivet_search_job *job, size_t first, size_t count);

/* Selects those queries, and dispatches the job. */
trivet_status trivet_search_run(const trivet_collection *collection, trivet_search_job *job,
                                size_t first, size_t count, trivet_trace *trace,
                                trivet_error *error);

/* Why a valid query found nothing. Rows whose term is TRIVET_NEVER are not eligible, and `busy` has
 * a bit for each row. `terms` and `busy` may be NULL. */
trivet_outcome trivet_search_why_empty(const trivet_collection *collection,
                                       const trivet_search_job *job, size_t query,
                                       const float *terms, const uint64_t *busy);

#endif
