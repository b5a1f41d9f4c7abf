#include "tests/conformance/oracle/grid.h"

/* Outside the grid, where -1 has wrapped to, is 0. */
static uint8_t cell(trivet_grid grid, size_t row, size_t column) {
    if (row >= grid.rows || column >= grid.columns) return 0;
    return grid.cells[(ptrdiff_t)row * grid.row_stride + (ptrdiff_t)column * grid.column_stride];
}

static int quarter_turns(const trivet_grid_step *step) { return (step->turns % 4 + 4) % 4; }

static uint8_t cell_after(trivet_grid grid, const trivet_grid_step *step, size_t r, size_t c) {
    const size_t bottom = grid.rows - 1;
    const size_t right = grid.columns - 1;
    const uint8_t own = cell(grid, r, c);
    switch (step->kind) {
    case TRIVET_GRID_ROTATE:
        if (quarter_turns(step) == 1) return cell(grid, c, right - r);
        if (quarter_turns(step) == 2) return cell(grid, bottom - r, right - c);
        return quarter_turns(step) == 3 ? cell(grid, bottom - c, r) : own;
    case TRIVET_GRID_FLIP_UD:
        return cell(grid, bottom - r, c);
    case TRIVET_GRID_FLIP_LR:
        return cell(grid, r, right - c);
    case TRIVET_GRID_TRANSPOSE:
        return cell(grid, c, r);
    case TRIVET_GRID_RECOLOUR:
        return own < step->table_count ? step->table[own] : own;
    case TRIVET_GRID_THRESHOLD:
        return own > step->threshold;
    default:
        return cell(grid, r - 1, c) || cell(grid, r + 1, c) || cell(grid, r, c - 1) ||
               cell(grid, r, c + 1);
    }
}

static trivet_grid after_step(trivet_grid grid, const trivet_grid_step *step) {
    const bool swaps = step->kind == TRIVET_GRID_TRANSPOSE ||
                       (step->kind == TRIVET_GRID_ROTATE && quarter_turns(step) % 2);
    const size_t rows = swaps ? grid.columns : grid.rows;
    const size_t columns = swaps ? grid.rows : grid.columns;
    uint8_t *cells = NEW(uint8_t, rows * columns);
    for (size_t row = 0; row < rows; row++)
        for (size_t column = 0; column < columns; column++)
            cells[row * columns + column] = cell_after(grid, step, row, column);
    return (trivet_grid){cells, rows, columns, (ptrdiff_t)columns, 1};
}

trivet_grid grid_after(trivet_grid grid, const trivet_grid_step *steps, size_t count) {
    static const trivet_grid_step copy = {.kind = TRIVET_GRID_ROTATE, .turns = 0};
    for (size_t at = 0; at < count; at++) grid = after_step(grid, &steps[at]);
    return count ? grid : after_step(grid, &copy);
}
