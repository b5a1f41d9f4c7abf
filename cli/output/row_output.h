/* Writes the rows of numbers that a command computes. A path of "-" is standard output. */
#ifndef TRIVET_CLI_OUTPUT_ROW_OUTPUT_H
#define TRIVET_CLI_OUTPUT_ROW_OUTPUT_H

#include "cli/base/session.h"

/* Rows go to a .npy file or, without a path, to standard output as a table or JSON. */
typedef struct row_output {
    const char *path;
    const char *title; /* the numbers' key in JSON, and a flat table's column title */
    size_t columns;
    bool flat; /* each row is one number, not a list */
    trivet_writer *writer;
    size_t rows_done;
} row_output;

#define OUTPUT_OPTION(output)                           \
    OPTION("--output", "FILE", OUTPUT, &(output)->path, \
           "write a .npy file of float32, and print nothing")

/* Exits if the options ask for a file and for JSON, or for a file on a terminal. */
void rows_check_usage(const session *run, const row_output *output);

bool rows_open(session *run, row_output *output, size_t rows);

/* Returns how many rows to put in a batch, given the bytes of each row's input. */
size_t rows_batch_size(const row_output *output, size_t input_bytes);

bool rows_write(session *run, row_output *output, const float *values, size_t rows);
bool rows_commit(row_output *output);
void rows_close(row_output *output);

#endif
