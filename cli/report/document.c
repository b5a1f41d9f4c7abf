#include "cli/report/document.h"

void table_add(arena *memory, table *rows, cell next) {
    rows->cells = arena_extend(memory, rows->cells, rows->count, sizeof next);
    rows->cells[rows->count++] = next;
}

void table_drop_empty_columns(arena *memory, table *rows) {
    if (!rows->columns) return;
    bool *used = arena_take(memory, rows->columns, sizeof *used);
    for (size_t i = rows->columns; i < rows->count; i++) {
        const cell *each = &rows->cells[i];
        used[i % rows->columns] |= each->named_count || filled(each->text) || filled(each->note);
    }
    size_t kept = 0;
    size_t columns = 0;
    for (size_t i = 0; i < rows->count; i++) {
        if (!used[i % rows->columns]) continue;
        rows->cells[kept++] = rows->cells[i];
        columns += i < rows->columns;
    }
    rows->count = kept;
    rows->columns = columns;
}

cell cell_of_line(arena *memory, const chart_line *line) {
    const chart_line **named = arena_take(memory, 1, sizeof(chart_line *));
    *named = line;
    return (cell){.named = named, .named_count = 1};
}

cell cell_of_contender(arena *memory, const contender *who, const char *name) {
    chart_line *line = arena_take(memory, 1, sizeof *line);
    *line = (chart_line){.who = who, .name = name};
    return cell_of_line(memory, line);
}

double point_measure(const point *measured, measure kind) {
    if (kind == MEASURE_VALUE) return measured->value;
    return kind == MEASURE_RATE ? measured->rate : measured->efficiency;
}

bool table_holds_numbers(const table *rows, size_t column) {
    return rows->style == TABLE_FIGURES && !rows->cells[rows->columns + column].named_count;
}
