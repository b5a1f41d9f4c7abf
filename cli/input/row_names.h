/* Finds a table's rows by the words of a command line: a name, an id or a row's number. */
#ifndef TRIVET_CLI_INPUT_ROW_NAMES_H
#define TRIVET_CLI_INPUT_ROW_NAMES_H

#include "cli/input/table_file.h"

/* The words of one option. */
typedef struct row_words {
    const char *option_name;
    trivet_names words;
    trivet_identity *out_rows; /* gets the one row that each word names */
} row_words;

/* For rank 0, between table_open and table_fill. The rows' ids last as long as `memory`, and their
 * names are left out. */
bool row_names_find(const table_file *file, const row_words *lists, size_t count, arena *memory);

/* Refuses a tag that no row has. */
bool row_names_check_tags(const table_file *file, const char *option_name, trivet_names tags);

/* Refuses any of the file's `attributes` that no row has, or that a saved table lacks. */
bool row_names_check_attributes(const table_file *file, const char *option_name, arena *memory);

#endif
