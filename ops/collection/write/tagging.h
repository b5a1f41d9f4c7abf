/* Changes which rows have which tags. */
#ifndef TRIVET_OPS_COLLECTION_WRITE_TAGGING_H
#define TRIVET_OPS_COLLECTION_WRITE_TAGGING_H

#include "ops/collection/write/write.h"

/* These act on the rows from `first` to `end`. */
trivet_status trivet_write_add_tags(trivet_write *write, trivet_names tags, size_t first,
                                    size_t end, trivet_error *error);
void trivet_write_clear_tags(trivet_write *write, size_t first, size_t end);

/* Replaces the tags of `row` by those of another row, which may be of another version. */
void trivet_write_copy_tags(trivet_write *write, const trivet_store *from, size_t from_row,
                            size_t row);

/* Call the first for each tile that a round has touched, and then the second. They bring the index
 * up to date, once for a tile and not for each of its rows, and drop the tags that no row has. */
void trivet_write_index_tags(trivet_write *write, size_t tile);
void trivet_write_sweep_tags(trivet_write *write, size_t tile);

/* After that: refuses more than TRIVET_MAX_TAGS. */
trivet_status trivet_write_count_tags(const trivet_write *write, trivet_error *error);

#endif
