/* The grid kernel's parameters, with the same layout on host and device. The input holds the colour
 * table, the marks, an entry for each grid, and the cells. */
#ifndef TRIVET_BACKENDS_GPU_GRID_PARAMETERS_H
#define TRIVET_BACKENDS_GPU_GRID_PARAMETERS_H

#ifndef TRIVET_DEVICE
#include <stdint.h>
#endif

#define TRIVET_GRID_TABLE_BYTES 256
#define TRIVET_GRID_RULE_BYTES 768 /* the table and the marks */

/* A grid begins on a word, at the same offset among the cells, in each half of the scratch and in
 * the output. */
typedef struct trivet_grid_entry {
    uint32_t offset;
    uint32_t shape; /* rows << 16 | columns */
} trivet_grid_entry;

typedef struct trivet_grid_parameters {
    uint32_t cells;      /* the offset of the cells in the input */
    uint32_t cell_bytes; /* of all grids, with their padding */
    uint32_t markings;
    uint32_t flips_rows, flips_columns, transposes;
} trivet_grid_parameters;

#endif
