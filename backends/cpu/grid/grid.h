/* The steps that change a grid's values, built for each instruction set from grid_simd.c. */
#ifndef TRIVET_BACKENDS_CPU_GRID_GRID_H
#define TRIVET_BACKENDS_CPU_GRID_GRID_H

#include "backends/cpu/cpu.h"
#include "runtime/jobs/grid_job.h"

/* What `mark` needs beyond a grid's cells: a row above, a row below and a vector's overrun. */
enum { TRIVET_MARK_MARGIN_BYTES = 2 * TRIVET_MAX_GRID_SIDE + 64 };

typedef struct trivet_cpu_cells {
    void (*recolour)(const uint8_t table[TRIVET_GRID_COLOURS], uint8_t *cells, size_t count);
    /* One marking, in place, of a grid that is not empty. */
    void (*mark)(const uint8_t marks[2], uint8_t *cells, size_t rows, size_t columns,
                 uint8_t *scratch);
} trivet_cpu_cells;

TRIVET_DECLARE_SIMD(trivet_cpu_cells, trivet_cpu_cells);

#endif
