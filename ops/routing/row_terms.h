/* What a routing adds to each row's similarity, and which rows it rules out. */
#ifndef TRIVET_OPS_ROUTING_ROW_TERMS_H
#define TRIVET_OPS_ROUTING_ROW_TERMS_H

#include "ops/routing/routing.h"

/* With the read lock: sets the routing's loads, in trivet_loads_bytes of `memory`. Their `held` is
 * NULL if the call reads only which agents are busy. */
void trivet_row_terms_copy_loads(trivet_routing *routing, void *memory);

/* Makes the routing's attribute terms. */
void trivet_row_terms_open(trivet_routing *routing);

/* Each row's term under the holds as they stand, or NULL if all are 0. */
const float *trivet_row_terms_now(const trivet_routing *routing, trivet_view view);

#endif
