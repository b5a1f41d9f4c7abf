/* What tables and rosters share: texts, a query's filter, and its results. */
#ifndef TRIVET_QUERY_H
#define TRIVET_QUERY_H

#include <trivet/encoder.h>
#include <trivet/ids.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TRIVET_MAX_ROWS 2000000000 /* vectors in one table or roster */
#define TRIVET_MAX_TAGS 16777216   /* distinct tags in one table or roster */
#define TRIVET_MAX_ATTRIBUTES 16
/* The largest magnitude of an attribute, weight or penalty, so that no score overflows. */
#define TRIVET_MAX_MAGNITUDE 1e18F

/* Texts for the encoder of a table or roster. Zeroed, there are none. It never gains fields.
 *
 * For rows, queries and tasks there is a text for each, and the matrix of vectors may then be NULL
 * or have no rows. To mix the two, give both in full: a row of the matrix is read only where the
 * text's `data` is NULL. */
typedef struct trivet_texts {
    const trivet_text *items;
    size_t count;
} trivet_texts;

/* Passes rows or agents that have the attribute, or a default for it, with low <= value <= high. */
typedef struct trivet_exact_range {
    const char *attribute;
    double low, high;
} trivet_exact_range;

/* The same at float32 precision: the value is rounded before it is compared. */
typedef struct trivet_range {
    const char *attribute;
    float low, high;
} trivet_range;

/* A filter applies before the best k are chosen. An unknown tag or id is not an error, and matches
 * nothing. The defaults pass everything. */
typedef struct trivet_filter {
    size_t size;
    trivet_names require; /* has all of these tags */
    trivet_names any;     /* has one of these, unless the list is empty */
    trivet_names forbid;  /* has none of these */
    const trivet_id *excluded;
    size_t excluded_count;
    const trivet_range *ranges;
    size_t range_count;
    float min_score;    /* lowest score; not for a Euclidean table; default: -infinity */
    float max_distance; /* largest distance; only for a Euclidean table; default: infinity */
    /* These apply as well as `excluded` and `ranges`. To exclude "7" where the id is 7, or the
     * reverse, is an error. */
    const trivet_given_id *excluded_given;
    size_t excluded_given_count;
    const trivet_exact_range *exact_ranges;
    size_t exact_range_count;
    /* Unless both are NULL, only the rows or agents in these lists pass, so an empty list that is
     * not NULL passes nothing. "7" for 7 is an error, as in `excluded_given`. */
    const trivet_id *only;
    size_t only_count;
    const trivet_given_id *only_given;
    size_t only_given_count;
} trivet_filter;

/* The outcome of one query or task. If several apply, the first in this list is reported. */
typedef enum trivet_outcome {
    TRIVET_OUTCOME_OK = 0,              /* at least one result */
    TRIVET_OUTCOME_BAD_INPUT = 1,       /* a bad text, or a vector that cannot be scored */
    TRIVET_OUTCOME_NONE_ELIGIBLE = 2,   /* nothing passes its filter */
    TRIVET_OUTCOME_ALL_BUSY = 3,        /* every agent that passes is at its capacity */
    TRIVET_OUTCOME_BELOW_THRESHOLD = 4, /* nothing that is left meets the threshold */
    /* In place of any other: the task holds an agent, and its filter now rules that agent out. */
    TRIVET_OUTCOME_ALREADY_HELD = 5
} trivet_outcome;

/* The caller's arrays for the results of n queries with k slots each. Any of them may be NULL. A
 * query's results come best first, and every slot after them holds TRIVET_NO_ID and -infinity or,
 * for distances, infinity. */
typedef struct trivet_results {
    size_t size;
    trivet_id *ids;           /* n x k */
    float *scores;            /* n x k */
    size_t *counts;           /* n: the slots that hold a result */
    trivet_outcome *outcomes; /* n */
    float *terms; /* rosters only: n x k x trivet_roster_term_count; 0 in unused slots */
    trivet_identities *identities; /* is filled with the n x k given ids and names */
    /* n: why a text was bad input, or that it was cut. TRIVET_TEXT_WHOLE where none was encoded. */
    trivet_text_verdict *verdicts;
    struct trivet_explanations *explanations; /* rosters only: is filled with n x k of them */
} trivet_results;

TRIVET_API void trivet_filter_init(trivet_filter *filter, size_t size);
TRIVET_API void trivet_results_init(trivet_results *results, size_t size);

/* Returns a static lower-case name, such as "all_busy". */
TRIVET_API const char *trivet_outcome_name(trivet_outcome outcome);

/* Writes the warning that front ends give when `zeros` of `total` new vectors are zero under the
 * cosine, as after a failed embedding. Returns `out_text`. */
TRIVET_API const char *trivet_describe_zero_vectors(size_t zeros, size_t total,
                                                    char out_text[TRIVET_MESSAGE_BYTES]);

#ifdef __cplusplus
}
#endif

#endif
