/* The building blocks of a report, in any format. Every string is plain text, which the format
 * escapes. NULL means "". */
#ifndef TRIVET_CLI_REPORT_DOCUMENT_H
#define TRIVET_CLI_REPORT_DOCUMENT_H

#include "cli/report/comparison.h"

#include <stdio.h>

typedef enum tone { TONE_PLAIN, TONE_GOOD, TONE_DOUBTFUL, TONE_BAD, TONE_FAINT } tone;

/* A table's cell or a list's item: names with their marks, then text, then a smaller note. */
typedef struct cell {
    const chart_line *const *named;
    size_t named_count;
    const char *text;
    const char *note;
    tone tone;
} cell;

typedef enum table_style {
    TABLE_WORDS,
    TABLE_MAP,    /* a cell takes the colour of the contender that it names */
    TABLE_FIGURES /* numbers, which HTML shows collapsed */
} table_style;

/* The first row holds the titles. */
typedef struct table {
    table_style style;
    size_t columns;
    cell *cells;
    size_t count;
} table;

typedef enum measure { MEASURE_VALUE, MEASURE_RATE, MEASURE_EFFICIENCY } measure;

double point_measure(const point *measured, measure kind);

typedef struct document document;

typedef struct document_format {
    void (*begin)(document *page, const char *title, const char *subtitle, trivet_names sections);
    void (*end)(document *page);
    void (*findings)(document *page, const cell *items, size_t count);
    void (*section)(document *page, const char *title);
    void (*paragraph)(document *page, const char *text);
    void (*list)(document *page, const cell *items, size_t count);
    void (*table)(document *page, const table *rows);
    /* Cards that follow each other stand side by side. */
    void (*begin_card)(document *page, const char *title, const char *note);
    void (*end_card)(document *page);
    /* Optional: draws a plot for each measure, with one legend. */
    void (*draw)(document *page, const chart *subject, const measure *measures, size_t count);
} document_format;

struct document {
    const document_format *format;
    FILE *stream;
    arena *memory;
    const comparison *all;
    size_t sections; /* so far */
    bool in_card, among_cards;
};

static inline bool filled(const char *text) { return text && *text; }

/* A write error stays in the stream, and is reported when the file is committed. */
#define PUT(page, ...) ((void)fprintf((page)->stream, __VA_ARGS__))

void table_add(arena *memory, table *rows, cell next);

/* Removes the columns that have nothing under their title. */
void table_drop_empty_columns(arena *memory, table *rows);

bool table_holds_numbers(const table *rows, size_t column);

cell cell_of_line(arena *memory, const chart_line *line);
cell cell_of_contender(arena *memory, const contender *who, const char *name);

#endif
