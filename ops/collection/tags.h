/* A collection's tags: their numbers, and which rows have each. The caller holds the write lock. */
#ifndef TRIVET_OPS_COLLECTION_TAGS_H
#define TRIVET_OPS_COLLECTION_TAGS_H

#include "ops/collection/collection.h"

/* Checks the tags, and numbers the new ones. The collection must have room for at least one row. */
trivet_status trivet_tags_number(trivet_collection *collection, trivet_names tags,
                                 trivet_error *error);

/* These act on the rows from `first` to `end`. Tags must be numbered before they are added. */
void trivet_tags_add(trivet_collection *collection, trivet_names tags, size_t first, size_t end);
void trivet_tags_clear(trivet_collection *collection, size_t first, size_t end);
/* Adds the tags of the row `from`. */
void trivet_tags_copy(trivet_collection *collection, size_t from, size_t first, size_t end);

/* Call this at the end of a write, to drop the tags that no row has. The remaining tags may be
 * renumbered, unless only the newest are dropped, as after a failed write. */
void trivet_tags_sweep(trivet_collection *collection);

#endif
