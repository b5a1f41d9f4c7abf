/* The best agents of each task in a window, ranked without the model's term, with the model's
 * output for each. Holds change neither similarities nor outputs, so hits can be rescored after new
 * holds. */
#ifndef TRIVET_OPS_ROUTING_SHORTLIST_H
#define TRIVET_OPS_ROUTING_SHORTLIST_H

#include "ops/routing/routing.h"

/* A zeroed one is empty. */
typedef struct trivet_shortlist {
    size_t first, count, depth;
    trivet_hit *hits;   /* `depth` for each task */
    size_t *hit_counts; /* or TRIVET_BAD_QUERY */
    trivet_hit *spare;  /* room for twice `depth` */
    trivet_block *memory;
} trivet_shortlist;

/* Refills the list for `count` tasks, or for fewer if they would need too much memory. */
trivet_status trivet_shortlist_make(trivet_shortlist *list, trivet_routing *routing,
                                    trivet_view view, size_t first, size_t count, size_t depth,
                                    trivet_error *error);
void trivet_shortlist_close(trivet_shortlist *list, const trivet_routing *routing);

#endif
