/* Copies a strided grid into contiguous rows. Rows are short, so each move is of eight cells. Where
 * a side is not a multiple of eight, its last move overlaps the one before. */
#include "runtime/base/support.h"
#include "runtime/jobs/grid_job.h"

#include <string.h>

#if defined(__x86_64__)
#include <emmintrin.h>
#else
#include <arm_neon.h>
#endif

enum { RUN = 8 };

typedef uint64_t two_runs __attribute__((vector_size(2 * RUN)));

static inline uint64_t load_run(const uint8_t *from) {
    uint64_t run;
    memcpy(&run, from, RUN);
    return run;
}

static inline void store_run(uint8_t *to, uint64_t run) { memcpy(to, &run, RUN); }

/* Interleaves the bytes of a and b. */
static inline void zip(two_runs a, two_runs b, two_runs out[2]) {
#if defined(__x86_64__)
    out[0] = (two_runs)_mm_unpacklo_epi8((__m128i)a, (__m128i)b);
    out[1] = (two_runs)_mm_unpackhi_epi8((__m128i)a, (__m128i)b);
#else
    out[0] = (two_runs)vzip1q_u8((uint8x16_t)a, (uint8x16_t)b);
    out[1] = (two_runs)vzip2q_u8((uint8x16_t)a, (uint8x16_t)b);
#endif
}

/* Transposes 8 x 8 cells with three perfect shuffles. Each rotates a cell's 6-bit index by one. */
static inline void transpose_tile(const uint8_t *from, ptrdiff_t from_stride, uint8_t *to,
                                  ptrdiff_t to_stride) {
    two_runs tile[4];
#pragma GCC unroll 4
    for (ptrdiff_t at = 0; at < 4; at++)
        tile[at] = (two_runs){load_run(from + 2 * at * from_stride),
                              load_run(from + (2 * at + 1) * from_stride)};
#pragma GCC unroll 3
    for (int round = 0; round < 3; round++) {
        const two_runs second = tile[1];
        zip(tile[0], tile[2], tile);
        zip(second, tile[3], tile + 2);
    }
#pragma GCC unroll 8
    for (ptrdiff_t at = 0; at < RUN; at++) store_run(to + at * to_stride, tile[at / 2][at % 2]);
}

/* For a grid whose columns are contiguous in memory, in either direction. */
static void copy_columns(trivet_grid grid, uint8_t *to) {
    ptrdiff_t to_stride = (ptrdiff_t)grid.columns;
    if (grid.row_stride < 0) {
        grid.cells -= grid.rows - 1;
        to += (grid.rows - 1) * grid.columns;
        to_stride = -to_stride;
    }
    for (size_t top = 0; top < grid.rows; top += RUN) {
        const ptrdiff_t row = (ptrdiff_t)trivet_min(top, grid.rows - RUN);
        for (size_t left = 0; left < grid.columns; left += RUN) {
            const ptrdiff_t column = (ptrdiff_t)trivet_min(left, grid.columns - RUN);
            transpose_tile(grid.cells + row + column * grid.column_stride, grid.column_stride,
                           to + row * to_stride + column, to_stride);
        }
    }
}

/* For a grid whose rows are contiguous in memory, in either direction. */
static void copy_rows(trivet_grid grid, uint8_t *to) {
    for (size_t row = 0; row < grid.rows; row++, to += grid.columns) {
        const uint8_t *from = grid.cells + (ptrdiff_t)row * grid.row_stride;
        for (size_t left = 0; left < grid.columns; left += RUN) {
            const size_t column = trivet_min(left, grid.columns - RUN);
            store_run(to + column, grid.column_stride > 0
                                       ? load_run(from + column)
                                       : __builtin_bswap64(load_run(from - column - (RUN - 1))));
        }
    }
}

static void copy_cells(trivet_grid grid, uint8_t *to) {
    for (ptrdiff_t row = 0; row < (ptrdiff_t)grid.rows; row++)
        for (ptrdiff_t column = 0; column < (ptrdiff_t)grid.columns; column++)
            *to++ = grid.cells[row * grid.row_stride + column * grid.column_stride];
}

static bool is_unit(ptrdiff_t stride) { return stride == 1 || stride == -1; }

void trivet_grid_copy(const trivet_grid *grid, uint8_t *out_cells) {
    if (!grid->rows || !grid->columns) return;
    if (grid->column_stride == 1 && grid->row_stride == (ptrdiff_t)grid->columns)
        memcpy(out_cells, grid->cells, grid->rows * grid->columns);
    else if (is_unit(grid->column_stride) && grid->columns >= RUN)
        copy_rows(*grid, out_cells);
    else if (is_unit(grid->row_stride) && grid->columns >= RUN && grid->rows >= RUN)
        copy_columns(*grid, out_cells);
    else
        copy_cells(*grid, out_cells);
}
