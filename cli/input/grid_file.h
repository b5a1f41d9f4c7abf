/* Reads a whole JSON file of grids. It holds one or more documents, as JSON Lines do: each is an
 * array of grids, a single grid, or an ARC task, whose grids are its inputs. */
#ifndef TRIVET_CLI_INPUT_GRID_FILE_H
#define TRIVET_CLI_INPUT_GRID_FILE_H

#include <trivet/grid.h>

#include "cli/base/arena.h"

enum { MAX_GRID_FILE_BYTES = 256 << 20, MAX_TASK_BYTES = 4 << 20, MAX_FILE_GRIDS = 1 << 22 };

typedef struct grid_document {
    size_t first, count; /* among the file's grids */
    bool is_single;      /* a grid, and not an array of one */
    /* An ARC task's expected output for each input, or NULL. A missing output has no cells. */
    const trivet_grid *outputs;
} grid_document;

/* Each grid's rows are contiguous in memory. */
typedef struct grid_file {
    trivet_grid *grids;
    size_t count;
    grid_document *documents;
    size_t document_count;
} grid_file;

/* "-" is standard input. */
bool grid_file_read(arena *memory, const char *path, grid_file *out_file);

#endif
