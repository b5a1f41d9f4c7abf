/* A table's state, for the files that make it up. */
#ifndef TRIVET_OPS_TABLE_TABLE_H
#define TRIVET_OPS_TABLE_TABLE_H

#include "ops/collection/collection.h"

#include <trivet/table.h>

struct trivet_table {
    trivet_collection collection;
};

struct trivet_vector_feed;

/* trivet_table_insert, for a table that is being restored, with complete options. The attributes of
 * a row are `stride` values apart. */
trivet_status trivet_table_fill(trivet_table *table, struct trivet_vector_feed *vectors,
                                const trivet_insert_options *options, size_t stride,
                                trivet_error *error);

#endif
