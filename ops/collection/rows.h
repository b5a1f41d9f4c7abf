/* Moving and emptying a collection's rows, with all that is kept by row. The caller is writing. */
#ifndef TRIVET_OPS_COLLECTION_ROWS_H
#define TRIVET_OPS_COLLECTION_ROWS_H

#include "ops/collection/collection.h"

/* Zeroes the rows from `first` to `end`, but for the items that they belong to. */
void trivet_rows_clear(trivet_collection *collection, size_t first, size_t end);

/* Moves a row into one that is clear, and leaves it clear. */
void trivet_rows_move(trivet_collection *collection, size_t from, size_t to);

/* Zeroes what kernels read past the last row and item, for a store that will have so many. Where it
 * then ends in a tile that it has now, the rest of that tile is clear already. */
void trivet_rows_pad(trivet_collection *collection, size_t end_row, size_t end_item);

#endif
