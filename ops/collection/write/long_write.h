/* A long write makes its draft without the turn, so short writes go on. It then merges theirs into
 * the draft, and takes the turn only for the last few. If one conflicts with it, it starts again,
 * and keeps the turn. */
#ifndef TRIVET_OPS_COLLECTION_WRITE_LONG_WRITE_H
#define TRIVET_OPS_COLLECTION_WRITE_LONG_WRITE_H

#include "ops/collection/change.h"

trivet_status trivet_write_long(trivet_collection *collection, const trivet_change *change,
                                trivet_error *error);

#endif
