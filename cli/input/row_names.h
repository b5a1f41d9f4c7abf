/* Finds a table's rows by the words of a command line: a name, an id or a row's number. */
#ifndef TRIVET_CLI_INPUT_ROW_NAMES_H
#define TRIVET_CLI_INPUT_ROW_NAMES_H

#include "cli/input/table_file.h"

/* For rank 0, between table_open and table_fill. Fills `out_rows` with the one row that each word
 * names. Their ids last as long as `memory`, and their names are left out. `option_name` is for the
 * message. */
bool row_names_find(table_file *file, const char *option_name, trivet_names words, arena *memory,
                    trivet_identity *out_rows);

/* Refuses a tag that no row has. */
bool row_names_check_tags(const table_file *file, const char *option_name, trivet_names tags);

/* Refuses any of the file's `attributes` that no row has, or that a saved table lacks. */
bool row_names_check_attributes(const table_file *file, const char *option_name, arena *memory);

#endif
