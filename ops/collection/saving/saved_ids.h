/* The part of a snapshot that has its items' given ids. docs/saving.md describes it. */
#ifndef TRIVET_OPS_COLLECTION_SAVING_SAVED_IDS_H
#define TRIVET_OPS_COLLECTION_SAVING_SAVED_IDS_H

#include "ops/ids/given_id.h"
#include "ops/snapshot/parts.h"

typedef struct trivet_saved_ids {
    trivet_given_id *ids; /* NULL if the snapshot has no such part */
    uint64_t next_position;
    bool ids_differ; /* see trivet_id_numbering. Saved only where the ids do not show it */
    char *text;      /* that the ids point into, if they were read */
} trivet_saved_ids;

void trivet_saved_ids_add(trivet_part_writer *writer, const trivet_saved_ids *saved, size_t count);

/* Reads the ids of `count` items. Call trivet_saved_ids_free on the result, even after a failure.
 */
trivet_saved_ids trivet_saved_ids_get(trivet_part_reader *reader, size_t count);
void trivet_saved_ids_free(trivet_saved_ids *saved);

/* Whether any of the ids is a number other than its position. */
bool trivet_ids_differ(const trivet_given_id *ids, const uint64_t *positions, size_t count);

#endif
