/* What every search kernel is told, laid out alike on hosts and devices. Rows are counted from the
 * segment's first tile, and queries from the piece's first. */
#ifndef TRIVET_BACKENDS_GPU_SEARCH_PARAMETERS_H
#define TRIVET_BACKENDS_GPU_SEARCH_PARAMETERS_H

#ifndef TRIVET_DEVICE
#include "backends/arithmetic/bound.h"
#include "backends/gpu/store/layout.h"
#include "runtime/jobs/search_types.h"
#endif

/* What the first kernel works out for each query. */
typedef struct trivet_prepared_query {
    trivet_query_bounds bounds;
    float inverse_norm; /* 0 for a bad query */
    float min_score;
    uint32_t k;
    uint64_t tie_salt;
    uint64_t padding; /* keeps the bounds 16-byte aligned */
} trivet_prepared_query;

/* Each part of each query's answer is this, and then room for largest_k hits. */
typedef struct trivet_answer_header {
    uint32_t count;  /* TRIVET_BAD_COUNT for a bad query */
    uint32_t effort; /* what selecting by the screen took, or would have, in rows' worth of reads */
} trivet_answer_header;

#define TRIVET_BAD_COUNT 0xFFFFFFFFU

/* A guess at the bar comes from the best keys of this many stripes of the summaries. */
#define TRIVET_GUESS_BUCKETS 32

/* The threads that score a row, each with four of its lanes. */
#define TRIVET_ROW_THREADS 8U

/* The queries that a team takes when every row is scored. */
#define TRIVET_DENSE_TEAM_QUERIES 16

typedef struct trivet_search_parameters {
    trivet_segment_layout segment;

    trivet_query every_query; /* if query_step is 0 */

    /* In the input, after the vectors. */
    uint64_t raw_queries, filter_words, raw_terms;
    /* In scratch. Masks and summaries have `groups` entries for each query, from first_tile on. */
    uint64_t vectors, codes, screen_codes, prepared, masks, terms, summaries, lists;
    uint64_t similarities; /* of each query with each row of those groups, if all are scored */
    uint64_t dealt;        /* the queries, as score_all reads them */
    /* In the output. */
    uint64_t answers;

    uint32_t dimension, stride;
    uint32_t has_halves; /* the rows are float16 */
    trivet_frame frame;
    float weight;
    uint32_t count, padded_count;
    uint32_t query_step;
    uint32_t first_word; /* the job's number for the first of filter_words */
    uint32_t first_row, end_row;
    uint32_t first_tile, tiles;
    uint32_t groups;
    uint32_t mask_count; /* 0, 1 for all the queries, or one each */
    uint32_t has_terms, use_min_scores, seeded;
    uint32_t many_rows;    /* some item has several */
    uint32_t screen_only;  /* the summaries go to the output */
    uint32_t skips_screen; /* so there are no summaries */
    uint32_t largest_k;
    uint32_t steps;
    uint32_t chunks, code_chunks; /* of a row, and of a query, which has whole strides */
    uint32_t query_warps;         /* for a screen's own use */
    uint32_t stages_queries;      /* likewise */
    uint32_t split_groups;
    uint32_t guess_rank;    /* the buckets that must reach a guessed bar */
    uint32_t guess_settles; /* so many rows reach the first that it is likely under the floor */
    uint32_t most_guessed_groups; /* that are screened again on the first guess */
} trivet_search_parameters;

#endif
