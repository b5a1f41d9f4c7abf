/* Assigns a call's tasks all at once: as many as can be placed, and then with the highest total. */
#ifndef TRIVET_OPS_ROUTING_OPTIMAL_OPTIMAL_H
#define TRIVET_OPS_ROUTING_OPTIMAL_OPTIMAL_H

#include "ops/routing/windows.h"

/* In place of trivet_windows_run. Shards each solve the whole problem, from the same merged lists,
 * and so ask for the same deeper lists in step. */
trivet_status trivet_assign_optimally(trivet_windows *windows, trivet_error *error);

#endif
