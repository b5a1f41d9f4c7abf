/* The one path by which a table or roster changes. A change is made whole or not at all, and no
 * call sees a part of it. */
#ifndef TRIVET_OPS_COLLECTION_CHANGE_H
#define TRIVET_OPS_COLLECTION_CHANGE_H

#include "ops/collection/write/write.h"

typedef struct trivet_change {
    /* Makes the change, or fails at any point. It may be called again, on another version. */
    trivet_status (*apply)(trivet_write *write, void *context, trivet_error *error);
    /* Optional. These run with the lock, just before and after the change takes effect. */
    trivet_status (*prepare)(void *context, trivet_error *error);
    void (*conclude)(void *context);
    void *context;

    /* About how much it does, which decides how it is made. */
    size_t items, vectors, tags;
    bool adds;     /* some of the items may be new */
    bool appends;  /* all of them are */
    bool replaces; /* each is replaced whole */
} trivet_change;

trivet_status trivet_collection_change(trivet_collection *collection, const trivet_change *change,
                                       trivet_error *error);

/* Says that about this many rows are coming, so that their pages are allocated together. */
void trivet_collection_expect(trivet_collection *collection, size_t rows);

#endif
