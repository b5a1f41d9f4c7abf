/* Centring and compaction, in steps, so that they never keep another call waiting for long. Neither
 * changes an answer. */
#ifndef TRIVET_OPS_COLLECTION_WRITE_UPKEEP_H
#define TRIVET_OPS_COLLECTION_WRITE_UPKEEP_H

#include "ops/collection/write/write.h"

bool trivet_version_needs_upkeep(const trivet_store_version *version);

/* Goes on closing a roster's vacant rows, for about this many rows, if there are enough of them. */
trivet_status trivet_write_compact(trivet_write *write, size_t rows, trivet_error *error);

/* Quantises about this many rows again, of the tiles that have an earlier centre. */
void trivet_write_recentre(trivet_write *write, size_t rows);

#endif
