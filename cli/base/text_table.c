#include "cli/base/text_table.h"

#include "cli/base/message.h"
#include "cli/base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { GAP = 2, PROSE_WIDTH = 56 };

typedef struct text_cell {
    const char *text;
    size_t width;
} text_cell;

typedef struct text_column {
    text_cell title;
    column_style style;
    size_t width; /* 0 while it is hidden */
} text_column;

static text_cell make_cell(arena *memory, const char *text, column_style style) {
    if (!text) return (text_cell){"", 0};
    char printable[MESSAGE_BYTES];
    const size_t width = text_make_printable(text, style == COLUMN_PROSE ? PROSE_WIDTH : SIZE_MAX,
                                             printable, sizeof printable);
    return (text_cell){arena_copy(memory, printable, strlen(printable)), width};
}

void text_table_add_column(text_table *table, const char *title, column_style style) {
    table->columns =
        arena_extend(&table->memory, table->columns, table->column_count, sizeof *table->columns);
    table->columns[table->column_count++] =
        (text_column){.title = make_cell(&table->memory, title, style), .style = style};
}

void text_table_add_text(text_table *table, const char *text) {
    const column_style style = table->columns[table->cell_count % table->column_count].style;
    table->cells =
        arena_extend(&table->cell_memory, table->cells, table->cell_count, sizeof *table->cells);
    table->cells[table->cell_count++] = make_cell(&table->cell_memory, text, style);
}

void text_table_add_count(text_table *table, uint64_t count) {
    char text[24];
    (void)snprintf(text, sizeof text, "%" PRIu64, count);
    text_table_add_text(table, text);
}

void text_table_add_score(text_table *table, float score) {
    char text[24];
    const bool plain = score == 0 || (fabsf(score) >= 1e-4F && fabsf(score) < 1e9F);
    (void)snprintf(text, sizeof text, plain ? "%.4f" : "%.1e", score == 0 ? 0.0 : score);
    text_table_add_text(table, text);
}

void text_table_end_row(text_table *table) {
    while (table->cell_count % table->column_count) text_table_add_text(table, NULL);
}

static bool widen_columns(text_table *table) {
    bool widened = false;
    for (size_t i = 0; i < table->cell_count; i++) {
        text_column *column = &table->columns[i % table->column_count];
        const size_t width = table->cells[i].width;
        if (width <= column->width) continue;
        column->width = width > column->title.width ? width : column->title.width;
        widened = true;
    }
    return widened;
}

/* NULL prints the titles. Padding is deferred until text follows, to avoid trailing spaces. */
static void print_row(const text_table *table, const text_cell *cells) {
    size_t owed = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        const text_column *column = &table->columns[i];
        if (!column->width) continue;
        const text_cell *cell = cells ? &cells[i] : &column->title;
        const size_t padding = column->width - cell->width;
        if (column->style == COLUMN_RIGHT) owed += padding;
        if (cell->width) {
            printf("%*s%s", (int)owed, "", cell->text);
            owed = 0;
        }
        owed += GAP + (column->style == COLUMN_RIGHT ? 0 : padding);
    }
    putchar('\n');
}

void text_table_print(text_table *table) {
    if (widen_columns(table)) print_row(table, NULL);
    for (size_t first = 0; first < table->cell_count; first += table->column_count)
        print_row(table, &table->cells[first]);
    arena_free(&table->cell_memory);
    table->cells = NULL;
    table->cell_count = 0;
}

void text_table_free(text_table *table) {
    arena_free(&table->cell_memory);
    arena_free(&table->memory);
}
