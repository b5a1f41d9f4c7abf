/* Vectors in JSON Lines: each a record's "embedding", or a bare list. */
#ifndef TRIVET_CLI_INPUT_VECTOR_LINES_H
#define TRIVET_CLI_INPUT_VECTOR_LINES_H

#include "cli/input/catalogue.h"

/* Zeroed before use. */
typedef struct vector_lines {
    records input;
    size_t columns;      /* those of the first record, or 0 if there is none */
    catalogue *entries;  /* gets each record's id, name and tags, unless it is NULL */
    bool is_round_robin; /* only this member's rows are taken */
    bool has_unread;     /* the current record */
    float *values;
    size_t capacity; /* in rows */
} vector_lines;

/* As records_resume, and looks at the first record. Close even if this fails. */
bool vector_lines_open(vector_lines *lines, const char *name, int descriptor, span taken);
void vector_lines_close(vector_lines *lines);

/* Reads up to `count` rows, which last until the next read. Unless it `waits`, it stops at what has
 * arrived once it has one. */
bool vector_lines_read(vector_lines *lines, size_t count, bool waits, trivet_matrix *out_rows);

#endif
