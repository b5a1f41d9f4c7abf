/* A file of vectors or a saved table, as a table. */
#ifndef TRIVET_CLI_INPUT_TABLE_FILE_H
#define TRIVET_CLI_INPUT_TABLE_FILE_H

#include "cli/input/row_names.h"
#include "cli/input/saved.h"

/* Zeroed, it can be closed. */
typedef struct table_file {
    vector_file rows; /* its name, rows and columns are a saved table's too */
    row_names names;
    choice metric, storage;
    saved_file saved;
    trivet_table *table;
} table_file;

#define TABLE_OPTIONS(file)                                                                       \
    TENSOR_OPTION("--table-tensor", &(file)->rows),                                               \
        OPTION("--meta", "FILE", INPUT, &(file)->names.path,                                      \
               "JSON Lines, with each row's \"id\", \"name\" and \"tags\", in the table's order", \
               .needs = "--table"),                                                               \
        OPTION("--metric", "NAME", CHOICE, &(file)->metric,                                       \
               "cosine (the default), dot or euclidean", .choices = metric_words,                 \
               .needs = "--table")

/* Reads all but the numbers of a file of vectors, whose table is then still empty. */
bool table_open(table_file *file, trivet_runtime *runtime);

/* Reads this member's share of those. Also copies out, over zeros, the rows that have the library's
 * `count` ids; these come from the first member, and are 0 elsewhere. */
bool table_fill(table_file *file, trivet_id *ids, size_t count, float *out_rows);

void table_close(table_file *file);

#endif
