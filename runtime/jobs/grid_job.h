/* A pipeline over grids, as backends get it. */
#ifndef TRIVET_RUNTIME_JOBS_GRID_JOB_H
#define TRIVET_RUNTIME_JOBS_GRID_JOB_H

#include "runtime/jobs/job.h"

#include <trivet/grid.h>

enum { TRIVET_GRID_COLOURS = 256 };

/* Any steps come to this. Turns and flips commute with the other steps, since they keep a cell's
 * neighbours, so they make one change of view. Tables and thresholds fold into the table before
 * them. It has no padding and what is unused is 0, so pipelines compare as bytes. */
struct trivet_grid_pipeline {
    /* The result is the grid with its rows, and its columns, reversed; and then transposed. */
    bool flips_rows, flips_columns, transposes;
    bool recolours; /* the table changes some value */
    uint32_t markings;
    uint8_t table[TRIVET_GRID_COLOURS]; /* before the first marking */
    /* What each marking writes to a cell without a neighbour that is not 0, and to one with. */
    uint8_t marks[TRIVET_MAX_GRID_STEPS][2];
};

/* The range is of the grids. */
typedef struct trivet_grid_job {
    trivet_job job;
    const trivet_grid_pipeline *pipeline;
    const trivet_grid *grids;
    const size_t *offsets; /* of each grid's result in `cells`, and of the end of the last */
    size_t most_cells;     /* in any one grid */
    uint8_t *cells;
} trivet_grid_job;

/* The grid, which is not empty, as the pipeline's turns and flips leave it. */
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

/* Writes a grid as rows that follow one another. */
void trivet_grid_copy(const trivet_grid *grid, uint8_t *out_cells);

#endif
