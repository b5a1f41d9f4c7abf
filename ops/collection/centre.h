/* Where a store's codes are measured from. Any centre gives right answers; one near the mean of the
 * rows gives tight bounds. */
#ifndef TRIVET_OPS_COLLECTION_CENTRE_H
#define TRIVET_OPS_COLLECTION_CENTRE_H

#include "runtime/jobs/host.h"

enum { TRIVET_CENTRE_VECTORS = 3 };

/* Moves the centre to the mean if that has drifted, or `always`, and says whether it did. Every row
 * must then be encoded again. `scratch` has room for TRIVET_CENTRE_VECTORS padded vectors. */
bool trivet_centre_move(trivet_store *store, const trivet_host_arithmetic *host, bool always,
                        void *scratch);

#endif
