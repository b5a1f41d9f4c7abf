/* Brings a long write's draft up to date with the short writes that went on meanwhile. */
#ifndef TRIVET_OPS_COLLECTION_WRITE_MERGE_H
#define TRIVET_OPS_COLLECTION_WRITE_MERGE_H

#include "ops/collection/write/write.h"

typedef struct trivet_merge_request {
    /* The draft has all that `base` has, besides the write's own changes. */
    const trivet_store_version *base, *newer;
    bool replaces; /* the write replaces items whole, so their other changes need not be kept */

    size_t rows; /* gets how many were copied or removed */
    /* Gets whether the write and another changed the same item, or took the same id, or the other
     * added what the write is to remove. The draft is then unfit for use. */
    bool conflicts;
} trivet_merge_request;

/* Makes the changes from `base` to `newer` in the draft too. */
trivet_status trivet_write_merge(trivet_write *write, trivet_merge_request *request,
                                 trivet_error *error);

#endif
