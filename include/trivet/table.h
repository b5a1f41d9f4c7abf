/* A table of vectors, and exact search for the nearest by cosine, dot product or distance. */
#ifndef TRIVET_TABLE_H
#define TRIVET_TABLE_H

#include <trivet/cosine.h>
#include <trivet/query.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The largest norm of a row or query under the dot product or Euclidean distance, so that no score
 * overflows. */
#define TRIVET_MAX_NORM 1e18F

typedef struct trivet_table trivet_table;

typedef enum trivet_metric {
    TRIVET_METRIC_COSINE = 0,   /* the highest first */
    TRIVET_METRIC_DOT = 1,      /* the highest first */
    TRIVET_METRIC_EUCLIDEAN = 2 /* a score is the distance, not its square; the lowest first */
} trivet_metric;

typedef struct trivet_table_options {
    size_t size;
    /* Rows that are to come, so that their memory is allocated in large blocks. Default: 0. */
    size_t expected_rows;
    trivet_metric metric; /* default: TRIVET_METRIC_COSINE */
    /* TRIVET_FLOAT32, the default, or TRIVET_FLOAT16, which rounds rows as they are inserted and
     * then gives the same answers as a float32 table of the rounded values. */
    trivet_type storage;
    /* Lets the table take texts as well as vectors; see trivet_table_set_encoder. Default: NULL. */
    trivet_encoder *encoder;
    /* For an encoder that the user did not name: vectors are refused, since another may have made
     * them. A table that is restored refuses them only if the saved one did. Default: false. */
    bool texts_only;
    trivet_names attributes; /* names that rows may have numbers for, which ranges then filter by */
} trivet_table_options;

/* One attribute's value for each row of a call, or NaN for none. It never gains fields. */
typedef struct trivet_attribute_column {
    const char *name;
    const double *values;
} trivet_attribute_column;

typedef struct trivet_insert_options {
    size_t size;
    /* An id for each row. NULL continues after the highest id the table has held, or from 0. */
    const trivet_id *ids;
    const trivet_names *tags; /* a list for each row, or NULL */
    /* If not NULL, and the call succeeds, gets the first row's plain id, or TRIVET_NO_ID if there
     * are no rows. Without ids, row i gets first_id + i, even if other threads insert meanwhile. */
    trivet_id *first_id;
    /* In place of `ids`. These rows tie in order of insertion. A table cannot have both 7 and "7".
     * A row with TRIVET_ID_NONE is numbered as if there were no ids. */
    const trivet_given_id *given_ids;
    const char *const *names; /* a name or NULL for each row, or NULL; names may repeat */
    /* With `given_ids`, for a table that is one shard: each row's place in the order of ties. */
    const uint64_t *positions;
    trivet_id id_limit; /* rows without ids are refused from this id on; default: 0, for none */
    /* If not NULL, and the call succeeds, gets how many of the rows are zero under the cosine. */
    size_t *zero_rows;
    /* With `given_ids`: numbers tie by id, as plain ids do, until the table has an id of another
     * kind. Unlike a plain id, a given number never stands in for text. Default: false. */
    bool ties_by_id;
    trivet_texts texts; /* rows to encode as documents. A bad one fails the call */
    /* If not NULL, gets the verdict on each of `texts`, even if a bad one fails the call. */
    trivet_text_verdict *verdicts;
    const trivet_attribute_column *attributes; /* the rows lack those that are not listed */
    size_t attribute_count;
} trivet_insert_options;

/* New vectors, tags, names or attributes, for existing rows. */
typedef struct trivet_row_changes {
    size_t size;
    size_t count;
    const trivet_id *ids;
    const trivet_matrix *vectors;     /* a row for each id, or NULL to keep the vectors */
    const trivet_names *tags;         /* a new list for each id, or NULL to keep the tags */
    const trivet_given_id *given_ids; /* in place of `ids` */
    const char *const *names; /* a new name or NULL for each id, or NULL to keep the names */
    trivet_texts texts;       /* new vectors to encode; these two are as in an insert's options */
    trivet_text_verdict *verdicts;
    const trivet_attribute_column *attributes; /* to set, or with NaN unset; the others are kept */
    size_t attribute_count;
} trivet_row_changes;

typedef struct trivet_search_options {
    size_t size;
    const trivet_filter *filters;
    size_t filter_count;   /* 0, 1 for all the queries, or one for each */
    trivet_report *report; /* filled if not NULL */
    trivet_texts texts;    /* queries to encode */
} trivet_search_options;

TRIVET_API void trivet_table_options_init(trivet_table_options *options, size_t size);
TRIVET_API void trivet_insert_options_init(trivet_insert_options *options, size_t size);
TRIVET_API void trivet_row_changes_init(trivet_row_changes *changes, size_t size);
TRIVET_API void trivet_search_options_init(trivet_search_options *options, size_t size);

/* Returns a static name: "cosine", "dot" or "euclidean". */
TRIVET_API const char *trivet_metric_name(trivet_metric metric);

/* Creates an empty table. With an encoder, a `dimension` of 0 means that encoder's. `options` may
 * be NULL. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_table_create(trivet_runtime *runtime,
                                                             size_t dimension,
                                                             const trivet_table_options *options,
                                                             trivet_table **out_table,
                                                             trivet_error *error);

/* NULL is ignored. */
TRIVET_API void trivet_table_destroy(trivet_table *table);

/* Gives the table an encoder of the same runtime, which must outlive it. The caller vouches that it
 * made the vectors that the table has and will be given. If the table has another origin, this
 * fails with TRIVET_ERROR_ARGUMENT, naming both; if it has none, the encoder becomes its origin. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_table_set_encoder(trivet_table *table,
                                                                  trivet_encoder *encoder,
                                                                  trivet_error *error);

/* NULL if it has none, and so refuses texts. */
TRIVET_API trivet_encoder *trivet_table_encoder(const trivet_table *table);

/* Describes the encoder that made the table's vectors, or returns NULL if that is unknown. It is
 * saved with the table, so one that was loaded without its encoder can say which to load. The
 * result lives as long as the table. Its `most_tokens` is 0. */
TRIVET_API const trivet_encoder_info *trivet_table_origin(const trivet_table *table);

/* Inserts copies of the rows. None is inserted if any has NaN or infinity, is too large for the
 * storage or the metric, or has an id in use. A zero row has cosine 0 with everything. `options`
 * may be NULL. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_table_insert(trivet_table *table,
                                                             const trivet_matrix *vectors,
                                                             const trivet_insert_options *options,
                                                             trivet_error *error);

/* As trivet_table_insert, but a row whose id is in use replaces all of that row except its
 * position. Of rows with the same id, the last wins. No search sees a part of it. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_table_upsert(trivet_table *table,
                                                             const trivet_matrix *vectors,
                                                             const trivet_insert_options *options,
                                                             trivet_error *error);

/* Makes all of the changes, in order, or none. An unknown id fails with TRIVET_ERROR_NOT_FOUND. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_table_update(trivet_table *table,
                                                             const trivet_row_changes *changes,
                                                             trivet_error *error);

/* Removes the rows with these ids, and counts them in `out_removed` unless it is NULL. Unknown ids
 * are ignored. Other rows keep their ids. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_table_remove(trivet_table *table,
                                                             const trivet_id *ids, size_t count,
                                                             size_t *out_removed,
                                                             trivet_error *error);
TRIVET_API TRIVET_MUST_USE trivet_status trivet_table_remove_given(trivet_table *table,
                                                                   const trivet_given_id *ids,
                                                                   size_t count,
                                                                   size_t *out_removed,
                                                                   trivet_error *error);

/* Finds each query's k best rows, by score and then by lower position, which for rows with plain
 * ids is the id; k is at least 1. A bad query gets TRIVET_OUTCOME_BAD_INPUT and does not fail the
 * call. `options` may be NULL. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_table_search(trivet_table *table,
                                                             const trivet_matrix *queries, size_t k,
                                                             const trivet_search_options *options,
                                                             const trivet_results *out_results,
                                                             trivet_error *error);

TRIVET_API size_t trivet_table_dimension(const trivet_table *table);
TRIVET_API trivet_metric trivet_table_metric(const trivet_table *table);
TRIVET_API trivet_type trivet_table_storage(const trivet_table *table);
TRIVET_API size_t trivet_table_row_count(trivet_table *table);

/* Returns the name of attribute `index`, or NULL past the last. It lives as long as the table. */
TRIVET_API const char *trivet_table_attribute_name(const trivet_table *table, size_t index);

TRIVET_API bool trivet_table_has_id(trivet_table *table, trivet_id id);

/* Returns the number of rows, and writes up to `most` of their ids, in no particular order. */
TRIVET_API size_t trivet_table_list_ids(trivet_table *table, trivet_id *out_ids, size_t most);

/* Lists the row with each of these ids, in constant time each. An unknown id gets an unused slot.
 */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_table_find(trivet_table *table,
                                                           const trivet_given_id *ids, size_t count,
                                                           trivet_identities *out_rows,
                                                           trivet_error *error);

/* Lists the rows that have this name, by position, in a time that depends only on their number. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_table_find_name(trivet_table *table,
                                                                const char *name,
                                                                trivet_identities *out_rows,
                                                                trivet_error *error);

/* Lists all the rows, by position. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_table_list(trivet_table *table,
                                                           trivet_identities *out_rows,
                                                           trivet_error *error);

/* Whether any row has the tag. */
TRIVET_API bool trivet_table_has_tag(trivet_table *table, const char *tag);

#ifdef __cplusplus
}
#endif

#endif
