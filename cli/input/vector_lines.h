/* Reads vectors from JSON Lines. Each is a record's "embedding", or a bare list. */
#ifndef TRIVET_CLI_INPUT_VECTOR_LINES_H
#define TRIVET_CLI_INPUT_VECTOR_LINES_H

#include "cli/input/catalogue.h"

/* Must be zeroed before use. */
typedef struct vector_lines {
    records input;
    size_t columns;      /* those of the first record, or 0 if there is none */
    catalogue *entries;  /* gets each record's id, name and tags, unless it is NULL */
    bool is_round_robin; /* skip the rows of other ranks */
    bool has_unread;     /* the current record has not been returned yet */
    float *values;
    size_t capacity; /* in rows */
} vector_lines;

/* As records_resume, and sets `columns` from the first record. Close even if this fails. */
bool vector_lines_open(vector_lines *lines, const char *name, int descriptor, span taken);
void vector_lines_close(vector_lines *lines);

/* Reads up to `count` rows, which last until the next read. Unless `waits` is set, blocks only for
 * the first row. */
bool vector_lines_read(vector_lines *lines, size_t count, bool waits, trivet_matrix *out_rows);

#endif
