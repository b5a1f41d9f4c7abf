/* A pipeline of steps over a batch of small grids of bytes, whose shapes may differ. */
#ifndef TRIVET_GRID_H
#define TRIVET_GRID_H

#include <trivet/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TRIVET_MAX_GRID_SIDE 1024 /* rows, and columns */
#define TRIVET_MAX_GRID_STEPS 256

/* Cell (r, c) is at cells + r * row_stride + c * column_stride. Strides may be zero or negative.
 * A grid with no rows or no columns is empty, and needs no cells. This struct never grows. */
typedef struct trivet_grid {
    const uint8_t *cells;
    size_t rows;
    size_t columns;
    ptrdiff_t row_stride;
    ptrdiff_t column_stride;
} trivet_grid;

/* A list of steps, ready to run. It is immutable, and can be used with any runtime. */
typedef struct trivet_grid_pipeline trivet_grid_pipeline;

/* What each step computes from a grid g, in NumPy's terms. */
typedef enum trivet_grid_step_kind {
    TRIVET_GRID_ROTATE = 0,    /* rot90(g, turns): anticlockwise */
    TRIVET_GRID_FLIP_UD = 1,   /* flipud(g) */
    TRIVET_GRID_FLIP_LR = 2,   /* fliplr(g) */
    TRIVET_GRID_TRANSPOSE = 3, /* g.T */
    TRIVET_GRID_RECOLOUR = 4,  /* table[g]; a value past the table's end stays as it is */
    TRIVET_GRID_THRESHOLD = 5, /* g > threshold, as 1 or 0 */
    /* 1 where the cell above, below, left or right is not 0, and 0 elsewhere. A cell is not its own
     * neighbour, and the edges do not wrap. */
    TRIVET_GRID_NEIGHBOURS = 6
} trivet_grid_step_kind;

/* Fields that the step's kind does not use must keep their defaults. */
typedef struct trivet_grid_step {
    size_t size;
    trivet_grid_step_kind kind; /* default: rotate */
    int turns;                  /* any number; default: 1 */
    uint8_t threshold;          /* default: 0 */
    const uint8_t *table;
    size_t table_count; /* at most 256 */
} trivet_grid_step;

typedef struct trivet_grid_options {
    size_t size;
    trivet_report *report; /* filled if not NULL */
} trivet_grid_options;

TRIVET_API void trivet_grid_step_init(trivet_grid_step *step, size_t size);
TRIVET_API void trivet_grid_options_init(trivet_grid_options *options, size_t size);

/* Returns a view of contiguous rows. */
TRIVET_API trivet_grid trivet_grid_of(const uint8_t *cells, size_t rows, size_t columns);

/* The steps apply in order; with none, grids are copied. This compiles nothing and touches no
 * device, so it is cheap enough to do for each call. */
TRIVET_API TRIVET_MUST_USE trivet_status
trivet_grid_pipeline_create(const trivet_grid_step *steps, size_t step_count,
                            trivet_grid_pipeline **out_pipeline, trivet_error *error);

/* Creates a pipeline from a comma-separated list, such as "rot90,flipud,gt:5". Steps are `rot90`,
 * `rot90:TURNS`, `rot180`, `rot270`, `flipud`, `fliplr`, `transpose`, `gt:THRESHOLD`, `neighbours`,
 * and `recolour` with a table (`recolour:0:5:6`) or with simultaneous replacements
 * (`recolour:1=5:5=1`). */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_grid_pipeline_parse(
    const char *text, trivet_grid_pipeline **out_pipeline, trivet_error *error);

/* NULL is ignored. */
TRIVET_API void trivet_grid_pipeline_destroy(trivet_grid_pipeline *pipeline);

/* Gives the shape of a grid's result. Use it to size outputs, because a later release may have
 * steps that change the number of cells. Either output may be NULL. */
TRIVET_API void trivet_grid_pipeline_shape(const trivet_grid_pipeline *pipeline, size_t rows,
                                           size_t columns, size_t *out_rows, size_t *out_columns);

/* Writes each grid's result in row-major order, in the shape that trivet_grid_pipeline_shape gives.
 * The results are packed with no gaps. `options` may be NULL. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_grid_run(trivet_runtime *runtime,
                                                         const trivet_grid_pipeline *pipeline,
                                                         const trivet_grid *grids, size_t count,
                                                         const trivet_grid_options *options,
                                                         uint8_t *out_cells, trivet_error *error);

#ifdef __cplusplus
}
#endif

#endif
