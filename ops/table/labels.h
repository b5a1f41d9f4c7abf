/* What a call gives a table's rows besides vectors: tags, names and attributes. */
#ifndef TRIVET_OPS_TABLE_LABELS_H
#define TRIVET_OPS_TABLE_LABELS_H

#include "ops/collection/write/write.h"

/* Each array has an entry for each row of the call, or is NULL. */
typedef struct trivet_row_labels {
    const trivet_names *tags;
    const char *const *names;
    const double *values[TRIVET_MAX_ATTRIBUTES];
    size_t value_stride;
    bool is_whole; /* what is not given is cleared, and not kept */
} trivet_row_labels;

/* Sets `values`. Refuses an unknown or repeated name. */
trivet_status trivet_row_labels_read_columns(trivet_row_labels *labels,
                                             const trivet_collection *collection,
                                             const trivet_attribute_column *columns, size_t count,
                                             trivet_error *error);

size_t trivet_row_labels_count_tags(const trivet_row_labels *labels, size_t rows);

/* Gives a row the labels at `index`. A new row has no tags to clear, and has its name already. */
trivet_status trivet_row_labels_write(const trivet_row_labels *labels, size_t index,
                                      trivet_write *write, size_t row, bool is_new,
                                      trivet_error *error);

/* Prefixes a failure's message with the row's index in the call, if the row is to blame. */
trivet_status trivet_about_row(size_t index, trivet_status status, trivet_error *error);

#endif
