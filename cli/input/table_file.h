/* Loads a table from a file of vectors, or from a saved table. */
#ifndef TRIVET_CLI_INPUT_TABLE_FILE_H
#define TRIVET_CLI_INPUT_TABLE_FILE_H

#include "cli/input/row_names.h"
#include "cli/input/saved.h"

/* A zeroed table_file is safe to close. */
typedef struct table_file {
    vector_file rows; /* for a saved table, only `name`, `rows` and `columns` are filled */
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

/* Restores a saved table. For a file of vectors, reads the names and creates an empty table. */
bool table_open(table_file *file, trivet_runtime *runtime);

/* Inserts this rank's shard. Also copies the rows with these library ids to `out_rows`, which must
 * be zeroed. Rank 0 supplies the ids; other ranks pass zeros. */
bool table_fill(table_file *file, trivet_id *ids, size_t count, float *out_rows);

void table_close(table_file *file);

#endif
