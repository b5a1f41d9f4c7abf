/* What the files of the grid operation share. */
#ifndef TRIVET_OPS_GRID_GRID_H
#define TRIVET_OPS_GRID_GRID_H

#include "runtime/jobs/grid_job.h"

/* Refuses grids that cannot be read or are past the limits. */
trivet_status trivet_grids_check(const trivet_grid *grids, size_t count, trivet_error *error);

/* The job for checked grids. It fills and keeps `offsets`, which has room for `count` + 1. */
trivet_grid_job trivet_grid_job_of(const trivet_grid_pipeline *pipeline, const trivet_grid *grids,
                                   size_t count, size_t *offsets, uint8_t *out_cells);

/* Appends a step whose struct has this release's size. `number`, from 1, is for messages. */
trivet_status trivet_grid_pipeline_add(trivet_grid_pipeline *pipeline, const trivet_grid_step *step,
                                       size_t number, trivet_error *error);

#endif
