/* Finds the runs of columns that could be a vector, with a number in each. */
#ifndef TRIVET_FORMATS_RECORDS_CSV_RUNS_H
#define TRIVET_FORMATS_RECORDS_CSV_RUNS_H

#include "formats/records/csv/table.h"

/* The columns of a field: one, or those from `first` in a list of them. */
typedef struct trivet_column_extent {
    size_t first, count;
    bool is_run;
} trivet_column_extent;

/* A table as the fields among which its keys are chosen. */
typedef struct trivet_column_fields {
    trivet_json_reader *reader;
    const trivet_read_request *request;
    trivet_csv *csv;
    trivet_field fields[TRIVET_MOST_FIELDS];
    trivet_column_extent extents[TRIVET_MOST_FIELDS];
    size_t count;
    size_t *runs; /* the columns of all the runs, one run after another */
    size_t run_columns;
} trivet_column_fields;

/* Whether a table with no header has integers in its first column that are no part of the vector.
 */
bool trivet_csv_begins_with_ids(const trivet_csv *csv);

/* Adds a field for each run, and marks its columns as elements. */
bool trivet_csv_add_runs(trivet_column_fields *work);

#endif
