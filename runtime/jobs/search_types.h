/* The search types whose layout is the same on hosts and devices. Kernels compile this file too. */
#ifndef TRIVET_RUNTIME_JOBS_SEARCH_TYPES_H
#define TRIVET_RUNTIME_JOBS_SEARCH_TYPES_H

#ifndef TRIVET_DEVICE
#include <stdint.h>
#endif

/* The term of a row that cannot be chosen. It is finite so that it survives any sum with a bound.
 */
#define TRIVET_NEVER (-0x1.fffffep127F)
/* Under every score, and over TRIVET_NEVER. */
#define TRIVET_LOWEST_SCORE (-1e38F)

/* The words of a range filter: two intervals, either of which a value may be in. The second is for
 * trivet_rounded_key. Each end is a float64 other than -0, with its low word first. */
enum {
    TRIVET_RANGE_ATTRIBUTE,
    TRIVET_RANGE_LOW,
    TRIVET_RANGE_HIGH = TRIVET_RANGE_LOW + 2,
    TRIVET_RANGE_ROUNDED_LOW = TRIVET_RANGE_HIGH + 2,
    TRIVET_RANGE_ROUNDED_HIGH = TRIVET_RANGE_ROUNDED_LOW + 2,
    TRIVET_RANGE_PASSES_MISSING = TRIVET_RANGE_ROUNDED_HIGH + 2,
    TRIVET_RANGE_WORDS
};

/* The words that refer to a set of rows: those with a tag, or those of a list of ids. Its data is
 * in the job's set words, where queries share it. A sparse set has its tiles' numbers, ascending,
 * and then two words of bits for each. A dense one has only the bits, for every tile of the store.
 * A stored one has no data: its offset is a slot in the store's SLOTTED_TAGS. */
enum {
    TRIVET_SET_OFFSET,
    TRIVET_SET_TILES, /* or one of the two values below */
    TRIVET_SET_ROWS,  /* of a sparse set */
    TRIVET_SET_WORDS
};
#define TRIVET_SET_IS_STORED 0xFFFFFFFEU
#define TRIVET_SET_IS_DENSE 0xFFFFFFFFU

/* A filter's lists follow one another in the job's words, in the order of these counts. */
typedef struct trivet_query_filter {
    uint32_t first_word;
    uint32_t only_count; /* sets: 0 or 1 of listed ids, and then tags */
    uint32_t require_count;
    uint32_t any_count;
    uint32_t forbid_count;
    uint32_t range_count;
    uint32_t excluded_count; /* pairs of first and end row, ascending */
    uint32_t needs_any;      /* a row must have one of the `any` tags, even if there are none */
    uint32_t end_word;
    /* If not 0, the place from 1 of a set that has every row that passes, and so few rows that
     * scoring them all is faster than a screen. */
    uint32_t short_set;
} trivet_query_filter;

typedef struct trivet_query {
    uint64_t tie_salt;
    uint32_t k;      /* from 1 to the job's largest_k */
    float min_score; /* at least TRIVET_LOWEST_SCORE */
    trivet_query_filter filter;
} trivet_query;

typedef struct trivet_hit {
    uint64_t tie_key; /* the item's position, unless the job is seeded */
    float score;
    float similarity;
    uint32_t item;      /* its first row */
    float model_output; /* used only by ops/ */
} trivet_hit;

#endif
