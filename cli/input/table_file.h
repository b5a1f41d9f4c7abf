/* Loads a table from a file of vectors or texts, or from a saved table. */
#ifndef TRIVET_CLI_INPUT_TABLE_FILE_H
#define TRIVET_CLI_INPUT_TABLE_FILE_H

#include "cli/input/encoder_source.h"
#include "cli/input/saved.h"
#include "cli/input/vectors.h"

/* A zeroed table_file is safe to close. */
typedef struct table_file {
    vector_file rows; /* for a saved table, only `name`, `rows` and `columns` are filled */
    const char *meta_path;
    file_keys keys;
    choice metric, storage;
    trivet_names attributes; /* keys or columns to take as such, which may repeat */
    encoder_source *encoder; /* or NULL, if "text" is only a label */
    bool is_searched_by_row; /* its own rows are queries, so it must take vectors */
    trivet_runtime *runtime;
    trivet_table *table;
    const char *labels_name; /* of the file with the rows' ids, names and tags, or NULL */

    /* These last until table_fill. */
    saved_file saved;
    records meta;
    const trivet_json_rows *labels; /* from --meta, or from the table's own file; or NULL */
} table_file;

#define TABLE_OPTIONS(file)                                                                       \
    TENSOR_OPTION("--table-tensor", &(file)->rows),                                               \
        OPTION("--meta", "FILE", INPUT, &(file)->meta_path,                                       \
               "each row's id, name, tags and attributes, in the table's order: JSON, CSV, or a " \
               "name on each line",                                                               \
               .needs = "--table"),                                                               \
        OPTION("--metric", "NAME", CHOICE, &(file)->metric,                                       \
               "cosine (the default), dot or euclidean", .choices = metric_words,                 \
               .needs = "--table")

/* Restores a saved table. For a file of vectors, reads the names and creates an empty table. */
bool table_open(table_file *file, trivet_runtime *runtime);

/* Gives a saved table its encoder, unless it has it. Only texts need it, so it is loaded late. */
bool table_load_encoder(table_file *file);

/* For rank 0: replaces each index of a row in the file with that row's position. */
bool table_find_positions(const table_file *file, uint64_t *indexes, size_t count);

/* Inserts this rank's shard. Also copies the rows at these positions to `out_rows`, which must be
 * zeroed. Rank 0 supplies the positions; other ranks pass zeros. */
bool table_fill(table_file *file, uint64_t *positions, size_t count, float *out_rows);

/* Frees all but the table. */
void table_close_inputs(table_file *file);

void table_close(table_file *file);

#endif
