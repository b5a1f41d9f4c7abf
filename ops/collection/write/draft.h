/* A private version that a write edits, and that then becomes the latest. */
#ifndef TRIVET_OPS_COLLECTION_WRITE_DRAFT_H
#define TRIVET_OPS_COLLECTION_WRITE_DRAFT_H

#include "ops/collection/change.h"

/* Work is counted in bytes of vectors that could be written in the time. A step is what one write
 * may do for another's sake: about half a millisecond. */
enum { TRIVET_ITEM_WORK = 512, TRIVET_STEP_WORK = 1 << 20 };

static inline size_t trivet_work_of_row(const trivet_collection *collection) {
    return collection->shape.row_bytes + TRIVET_ITEM_WORK;
}

typedef struct trivet_draft {
    trivet_write write;
    trivet_journal journal;
    trivet_tile_numbers touched;
    /* What the draft has all of. The reference keeps other writes from changing that in place. */
    const trivet_store_version *base;
} trivet_draft;

/* With the turn. Close it after a failure too. */
trivet_status trivet_draft_open(trivet_draft *draft, trivet_collection *collection,
                                trivet_error *error);

/* Without the turn, since it may free much. */
void trivet_draft_close(trivet_draft *draft);

/* Quantises the rows of a draft's write, which has been settled. */
trivet_status trivet_draft_end_round(trivet_write *write, trivet_error *error);

/* With the turn, which it has had since `base` became the latest. */
trivet_status trivet_draft_publish(trivet_draft *draft, const trivet_change *change,
                                   trivet_error *error);

/* With the lock: the last things that can fail, for a draft or for a write in place. */
trivet_status trivet_change_prepare(const trivet_write *write, const trivet_change *change,
                                    trivet_error *error);

#endif
