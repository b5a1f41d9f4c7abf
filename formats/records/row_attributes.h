/* Reads the attributes of a table's rows.
 *
 * An attribute that is wanted by name may be under "attributes" or be a key of its own. A new table
 * takes the other numbers under "attributes" too. Many programs write a key of that name, so what
 * cannot be taken only gets a warning, unless the options named it. */
#ifndef TRIVET_FORMATS_RECORDS_ROW_ATTRIBUTES_H
#define TRIVET_FORMATS_RECORDS_ROW_ATTRIBUTES_H

#include "formats/records/reader.h"

/* It must not move once it has begun. */
typedef struct trivet_row_attributes {
    trivet_json_reader *reader;
    size_t list; /* the reader's list that has the values */
    const char *names[TRIVET_MAX_ATTRIBUTES];
    size_t count;
    trivet_names wanted; /* the first of `names` */
    bool is_for_new_table;
} trivet_row_attributes;

bool trivet_row_attributes_begin(trivet_row_attributes *work, trivet_json_reader *reader,
                                 const trivet_json_options *options, size_t list);

/* Reads those of the current record, which is this row of the read. */
bool trivet_row_attributes_read(trivet_row_attributes *work, size_t row);

/* Gives the rows a column for each attribute, in the read's memory. */
void trivet_row_attributes_give(const trivet_row_attributes *work, trivet_json_rows *rows);

#endif
