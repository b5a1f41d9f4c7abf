/* Reads a file of vectors, which if it has records may have texts in their place. "-" is standard
 * input. */
#ifndef TRIVET_CLI_INPUT_VECTORS_H
#define TRIVET_CLI_INPUT_VECTORS_H

#include "cli/base/session.h"
#include "cli/input/records.h"

/* A zeroed vector_file is safe to close. */
typedef struct vector_file {
    const char *path, *tensor; /* set these before vectors_open */
    file_keys keys;
    bool reads_ids;          /* with names and tags, into `all_lines` or by trivet_reader_labels */
    trivet_names attributes; /* to read with those, by name */
    /* These too, to allow texts: see trivet_json_options. */
    const trivet_table *table;
    const trivet_encoder *encoder;
    bool has_default_encoder;

    const char *name;
    bool needs_default_encoder;
    size_t rows;                /* TRIVET_ALL_ROWS if the file does not say */
    size_t columns;             /* 0 for records that have no vectors */
    bool rows_verified;         /* false for a pipe, whose header may overstate `rows` */
    trivet_matrix batch;        /* the rows that were read last */
    trivet_texts texts;         /* one for each of those rows, or none */
    const size_t *text_lines;   /* where each of the texts is */
    size_t first;               /* rows before `batch`; with `all_lines`, only this rank's */
    size_t own_first, own_rows; /* this rank's shard, counted as `first` is */

    int descriptor;
    trivet_reader *reader;
    trivet_json_reader *lines; /* of `reader`, if the file has records */
    /* After vectors_count on records: all the rows, of which the ranks take turns at the vectors.
     */
    const trivet_json_rows *all_lines;
    trivet_matrix held;
} vector_file;

#define TENSOR_OPTION(name, file) \
    OPTION(name, "NAME", TEXT, &(file)->tensor, "which, if that has several tensors or arrays")

bool vectors_open(vector_file *file);
void vectors_close(vector_file *file);

/* Sets `rows`, buffering the file if it has no row count, and moves to this rank's shard. */
bool vectors_count(vector_file *file);

/* Whether the file's row at `index` is in this rank's shard. */
bool vectors_own(const vector_file *file, size_t index);

/* Returns the index in the file of the batch's row `at`. */
size_t vectors_file_row(const vector_file *file, size_t at);

/* Skips forward to a later row. Not for records. */
bool vectors_seek(vector_file *file, size_t index);

/* Reads `count` rows, or the rest, into file->batch, which is empty at the end. */
bool vectors_read(vector_file *file, size_t count);

/* As vectors_read, but returns the lines that have arrived: the writer may await answers. */
bool vectors_read_arrived(vector_file *file, size_t count);

/* Returns the batch's vectors, or NULL if it has only texts. */
static inline const trivet_matrix *vectors_of_batch(const vector_file *file) {
    return file->texts.count && !file->batch.data ? NULL : &file->batch;
}

/* Refuses a file whose rows are not `columns` wide. `other` names what needs that width. */
bool vectors_check_width(const vector_file *file, size_t columns, const char *other);

/* Refuses a file with no vectors, or with rows wider than TRIVET_MAX_DIMENSION. */
bool vectors_check_dimension(const vector_file *file);

/* Refuses a batch that holds NaN or infinity. The message numbers the row within the file, whereas
 * the library's would number it within the batch. */
bool vectors_check_finite(const vector_file *file);

#endif
