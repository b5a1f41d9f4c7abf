/* The parts of a snapshot that have its items' tags. docs/saving.md describes them. */
#ifndef TRIVET_OPS_COLLECTION_SAVING_SAVED_TAGS_H
#define TRIVET_OPS_COLLECTION_SAVING_SAVED_TAGS_H

#include "ops/collection/version/version.h"
#include "ops/snapshot/parts.h"

void trivet_saved_tags_add(const trivet_store_version *version, trivet_part_writer *writer);

/* They point into the snapshot. The caller frees both arrays, even after a failure. */
typedef struct trivet_saved_tags {
    trivet_names *of_items; /* NULL if the snapshot names no tag */
    const char **lists;
} trivet_saved_tags;

trivet_saved_tags trivet_saved_tags_get(trivet_part_reader *reader, size_t items);

#endif
