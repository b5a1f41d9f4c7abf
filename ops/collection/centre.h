/* Chooses the centre that is subtracted from a store's rows before they are quantised. Any centre
 * gives right answers; one near the mean of the rows gives tight bounds. */
#ifndef TRIVET_OPS_COLLECTION_CENTRE_H
#define TRIVET_OPS_COLLECTION_CENTRE_H

#include "runtime/jobs/host.h"

enum { TRIVET_CENTRE_VECTORS = 3 };

/* Moves the centre to the mean if the mean has drifted, or if `always`. If it returns true,
 * quantise every row again. `scratch` has room for TRIVET_CENTRE_VECTORS padded vectors. */
bool trivet_centre_move(trivet_store *store, const trivet_host_arithmetic *host, bool always,
                        void *scratch);

#endif
