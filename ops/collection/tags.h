/* A collection's tags: their numbers, and which rows have each. The caller is writing. */
#ifndef TRIVET_OPS_COLLECTION_TAGS_H
#define TRIVET_OPS_COLLECTION_TAGS_H

#include "ops/collection/collection.h"

/* Checks the tags, and gives a number to each that is new. There is room for a row. */
trivet_status trivet_tags_number(trivet_collection *collection, trivet_names tags,
                                 trivet_error *error);

/* These act on the rows from `first` to `end`. The tags to add have numbers. */
void trivet_tags_add(trivet_collection *collection, trivet_names tags, size_t first, size_t end);
void trivet_tags_clear(trivet_collection *collection, size_t first, size_t end);
/* Adds those of the row `from`. */
void trivet_tags_copy(trivet_collection *collection, size_t from, size_t first, size_t end);

/* Ends a write by forgetting the tags that no row has. The others may get new numbers, unless only
 * the newest go, as after a write that failed. */
void trivet_tags_sweep(trivet_collection *collection);

#endif
