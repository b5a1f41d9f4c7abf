/* The parameters of every search kernel, with the same layout on host and device. Rows are counted
 * from the segment's first tile, and queries from the piece's first. A group is 32 rows. */
#ifndef TRIVET_BACKENDS_GPU_SEARCH_PARAMETERS_H
#define TRIVET_BACKENDS_GPU_SEARCH_PARAMETERS_H

#ifndef TRIVET_DEVICE
#include "backends/arithmetic/bound.h"
#include "backends/gpu/store/layout.h"
#include "runtime/jobs/search_types.h"
#endif

/* What the kernel `prepare` computes for each query. */
typedef struct trivet_prepared_query {
    trivet_query_bounds bounds;
    float inverse_norm; /* 0 for a bad query */
    float min_score;
    uint32_t k;
    uint64_t tie_salt;
    uint64_t padding; /* keeps the bounds 16-byte aligned */
} trivet_prepared_query;

/* The answer of one split of one query is this header, then room for largest_k hits. */
typedef struct trivet_answer_header {
    uint32_t count;  /* TRIVET_BAD_COUNT for a bad query */
    uint32_t effort; /* what select_hits read, or would have read, in units of one row */
} trivet_answer_header;

#define TRIVET_BAD_COUNT 0xFFFFFFFFU

/* A cutoff is guessed from the best summary key in each of this many buckets. */
#define TRIVET_GUESS_BUCKETS 32

/* The number of threads that score one row. Each holds four of the 32 lanes. */
#define TRIVET_ROW_THREADS 8U

/* The number of queries that a team handles when every row is scored. */
#define TRIVET_DENSE_TEAM_QUERIES 16

typedef struct trivet_search_parameters {
    trivet_segment_layout segment;

    trivet_query every_query; /* if query_step is 0 */

    /* In the input, after the vectors. */
    uint64_t raw_queries, filter_words, set_words, raw_terms;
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
    uint32_t first_word; /* the index, in the job, of the first of filter_words */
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
    uint32_t chunks, code_chunks; /* per row, and per query (padded to whole strides) */
    uint32_t query_warps;         /* for a screen's own use */
    uint32_t stages_queries;      /* for a screen's own use */
    uint32_t split_groups;
    uint32_t guess_rank;          /* how many buckets must reach a guessed cutoff */
    uint32_t guess_settles;       /* the first guess is probably below the final floor */
    uint32_t most_guessed_groups; /* the most to screen again on the first guess */
} trivet_search_parameters;

#endif
