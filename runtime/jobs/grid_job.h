/* A pipeline over grids, as backends get it. */
#ifndef TRIVET_RUNTIME_JOBS_GRID_JOB_H
#define TRIVET_RUNTIME_JOBS_GRID_JOB_H

#include "runtime/jobs/job.h"

#include <trivet/grid.h>

enum { TRIVET_GRID_COLOURS = 256 };

/* The normal form of any list of steps. Turns and flips preserve a cell's neighbours, so they
 * commute with other steps and fold into one change of view. Tables and thresholds fold into the
 * preceding table. There is no padding and unused bytes are 0, so memcmp compares pipelines. */
struct trivet_grid_pipeline {
    /* The result is the grid with its rows, and its columns, reversed; and then transposed. */
    bool flips_rows, flips_columns, transposes;
    bool recolours; /* the table changes some value */
    uint32_t markings;
    uint8_t table[TRIVET_GRID_COLOURS]; /* before the first marking */
    /* For each neighbours step: what a cell becomes without a non-zero neighbour, and with one. */
    uint8_t marks[TRIVET_MAX_GRID_STEPS][2];
};

/* The job's range counts grids. */
typedef struct trivet_grid_job {
    trivet_job job;
    const trivet_grid_pipeline *pipeline;
    const trivet_grid *grids;
    const size_t *offsets; /* of each grid's result in `cells`, and of the end of the last */
    size_t most_cells;     /* in any one grid */
    uint8_t *cells;
} trivet_grid_job;

/* Returns a view of a non-empty grid with the pipeline's turns and flips applied. */
static inline trivet_grid trivet_grid_orient(const trivet_grid_pipeline *pipeline,
                                             trivet_grid grid) {
    if (pipeline->flips_rows) {
        grid.cells += (ptrdiff_t)(grid.rows - 1) * grid.row_stride;
        grid.row_stride = -grid.row_stride;
    }
    if (pipeline->flips_columns) {
        grid.cells += (ptrdiff_t)(grid.columns - 1) * grid.column_stride;
        grid.column_stride = -grid.column_stride;
    }
    if (!pipeline->transposes) return grid;
    return (trivet_grid){grid.cells, grid.columns, grid.rows, grid.column_stride, grid.row_stride};
}

/* Copies a grid's cells out in row-major order. */
void trivet_grid_copy(const trivet_grid *grid, uint8_t *out_cells);

#endif
