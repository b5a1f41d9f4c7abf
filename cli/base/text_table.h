/* A plain-text table, aligned by display width so that any writing system lines up. */
#ifndef TRIVET_CLI_BASE_TEXT_TABLE_H
#define TRIVET_CLI_BASE_TEXT_TABLE_H

#include "cli/base/arena.h"

/* The approximate memory of one cell until it is printed. */
enum { TEXT_CELL_BYTES = 96 };

typedef enum column_style {
    COLUMN_LEFT,
    COLUMN_RIGHT,
    COLUMN_PROSE /* left-aligned, and truncated if long */
} column_style;

/* A zeroed table has no columns. */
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

/* Prints and discards the pending rows. The titles are repeated if a column has widened. */
void text_table_print(text_table *table);

void text_table_free(text_table *table);

#endif
