/* Finds a table's rows by name or id (from --meta or the table's JSON Lines), or by number. */
#ifndef TRIVET_CLI_INPUT_ROW_NAMES_H
#define TRIVET_CLI_INPUT_ROW_NAMES_H

#include "cli/input/catalogue.h"
#include "cli/input/vectors.h"

typedef struct row_names {
    const char *path; /* of the file that names the rows, or NULL */
    catalogue entries;
    size_t rows;
} row_names;

/* Reads the --meta file, if there is one, which must have a line for each row of the table. */
bool row_names_read(row_names *names, const vector_file *table);

/* Finds the one row that has this name or id. `option_name` is for the message. */
bool row_names_find(row_names *names, const char *option_name, const char *word,
                    trivet_id *out_row);

/* Refuses a tag that no row has. */
bool row_names_check_tags(row_names *names, const char *option_name, trivet_names tags);

#endif
