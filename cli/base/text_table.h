/* A table for people, whose columns line up in any script. */
#ifndef TRIVET_CLI_BASE_TEXT_TABLE_H
#define TRIVET_CLI_BASE_TEXT_TABLE_H

#include "cli/base/arena.h"

/* About what one cell takes until it is printed. */
enum { TEXT_CELL_BYTES = 96 };

typedef enum column_style {
    COLUMN_LEFT,
    COLUMN_RIGHT,
    COLUMN_PROSE /* to the left, and cut short if it is long */
} column_style;

/* Zeroed, it has no columns. */
typedef struct text_table {
    arena memory;
    struct text_column *columns;
    size_t column_count;
    arena cell_memory;
    struct text_cell *cells;
    size_t cell_count;
} text_table;

/* A column is shown once one of its cells holds something. */
void text_table_add_column(text_table *table, const char *title, column_style style);

/* Cells fill each row from the left. NULL is an empty one. */
void text_table_add_text(text_table *table, const char *text);
void text_table_add_count(text_table *table, uint64_t count);
void text_table_add_score(text_table *table, float score);

/* Leaves the rest of a row empty. */
void text_table_end_row(text_table *table);

/* Prints the rows so far and forgets them. The titles come again whenever a column has widened. */
void text_table_print(text_table *table);

void text_table_free(text_table *table);

#endif
