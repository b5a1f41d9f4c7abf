/* Files of vectors: those that the library reads, and JSON Lines. "-" is standard input. */
#ifndef TRIVET_CLI_INPUT_VECTORS_H
#define TRIVET_CLI_INPUT_VECTORS_H

#include "cli/base/session.h"
#include "cli/input/vector_lines.h"

/* Zeroed, it can be closed. */
typedef struct vector_file {
    const char *path, *tensor; /* set before it is opened */
    const char *name;
    size_t rows;                /* TRIVET_ALL_ROWS if the file does not say */
    size_t columns;             /* 0 for JSON Lines that have no rows */
    bool rows_verified;         /* which a pipe's header does not prove */
    trivet_matrix batch;        /* the rows that were read last */
    size_t first;               /* the rows before them: in the file, or of those that were dealt */
    size_t own_first, own_rows; /* likewise, this member's share of a table */

    int descriptor;
    trivet_reader *reader;
    vector_lines *lines;
    trivet_matrix held;
} vector_file;

#define TENSOR_OPTION(name, file)               \
    OPTION(name, "NAME", TEXT, &(file)->tensor, \
           "which, if that is safetensors with several tensors")

bool vectors_open(vector_file *file);
void vectors_close(vector_file *file);

/* Makes `rows` known, if need be by holding them, and moves to this member's share. JSON Lines add
 * theirs to `entries`, unless that is NULL. */
bool vectors_count(vector_file *file, catalogue *entries);

/* Whether the row at this place is in that share. */
bool vectors_own(const vector_file *file, size_t index);

/* The place in the file of one of the batch's rows. */
size_t vectors_file_row(const vector_file *file, size_t at);

/* Moves on to a later row of a file that the library reads. */
bool vectors_seek(vector_file *file, size_t index);

/* Reads `count` rows, or the rest, into file->batch, which is empty at the end. */
bool vectors_read(vector_file *file, size_t count);

/* The same, but it stops at the lines that have arrived, for a writer that waits for answers. */
bool vectors_read_arrived(vector_file *file, size_t count);

/* Refuses a file whose rows are not `columns` wide, as those of `other` are. */
bool vectors_check_width(const vector_file *file, size_t columns, const char *other);

/* Refuses rows wider than a cosine can be. */
bool vectors_check_dimension(const vector_file *file);

/* Whether the batch is free of NaN and infinity. The library would name a row by its place in the
 * batch; this names it by its place in the file. */
bool vectors_check_finite(const vector_file *file);

#endif
