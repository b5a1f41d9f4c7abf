/* A table in which rank 0 can find rows by id or name before their vectors are loaded, including
 * the rows of other ranks. */
#ifndef TRIVET_CLI_INPUT_ROW_LOOKUP_H
#define TRIVET_CLI_INPUT_ROW_LOOKUP_H

#include "cli/input/table_file.h"

/* For a file with labels. The table has at least every row that one of the words could mean or, if
 * there are no words, every row. */
bool row_lookup_open(const table_file *file, trivet_names words, trivet_table **out_lookup);

/* NULL is ignored. */
void row_lookup_close(const table_file *file, trivet_table *lookup);

#endif
