/* A table on the current target, with the oracle's copy beside it. Every search made through here
 * is held to the oracle, bit for bit, and must have run on the target. */
#ifndef CONFORMANCE_TABLE_H
#define CONFORMANCE_TABLE_H

#include "tests/conformance/oracle/ranking.h"
#include "tests/conformance/support/data.h"
#include "tests/conformance/support/target.h"

typedef struct table {
    trivet_table *handle;
    mirror copy;
    trivet_id next_id;
} table;

/* These last until the run ends. `options` may be NULL. */
table *empty_table(size_t dimension, const trivet_table_options *options);
table *table_for(size_t dimension, trivet_metric metric, trivet_type storage);
table *table_with(trivet_names attributes); /* NARROW */
table *table_of(trivet_matrix rows);

/* `ids` and `tags` may be NULL. */
void insert(table *into, trivet_matrix rows, const trivet_id *ids, const trivet_names *tags);

/* The options have no `given_ids`. */
void insert_rows(table *into, trivet_matrix rows, const trivet_insert_options *options);

/* The options have `ids` or `given_ids`, and so do all the table's other rows. */
void upsert_rows(table *into, trivet_matrix rows, const trivet_insert_options *options);

/* The table lists the ids, names and positions that the oracle has. */
void expect_same_rows(const table *in);

/* `rows` and `tags` may be NULL. */
void update(table *in, const trivet_id *ids, size_t count, const trivet_matrix *rows,
            const trivet_names *tags);
void update_rows(table *in, const trivet_row_changes *changes); /* by plain ids */
size_t remove_rows(table *in, const trivet_id *ids, size_t count);

/* Saves it, and goes on with what loads from the file. */
void reload_table(table *in);

/* random_filters, with thresholds that suit the table's metric. */
trivet_filter *filters_for(const table *in, size_t count, size_t distinct_tags,
                           const trivet_id *ids, size_t id_count);

/* Columns for some of the table's attributes, of few values and of NaN. Returns how many. */
size_t random_columns(const table *in, size_t rows, const trivet_attribute_column **out_columns);

/* Gives some of the filters ranges of either kind, whose ends are among those values. */
void add_random_ranges(const table *in, trivet_filter *filters, size_t count);

/* A list of random_tags for each row. */
trivet_names *tags_for_rows(size_t rows, size_t most, size_t distinct);

answer search(table *in, trivet_matrix queries, size_t k);
answer search_filtered(table *in, trivet_matrix queries, size_t k, const trivet_filter *filters,
                       size_t filter_count);

#endif
