/* For a window of tasks, each one's best agents by all terms but the model's, with the model's
 * output for each. Neither a similarity nor that output depends on holds, so a shortlist outlives
 * them. */
#ifndef TRIVET_OPS_ROUTING_SHORTLIST_H
#define TRIVET_OPS_ROUTING_SHORTLIST_H

#include "ops/routing/routing.h"

/* Zeroed, it is empty. */
typedef struct trivet_shortlist {
    size_t first, count, depth;
    trivet_hit *hits;   /* `depth` for each task */
    size_t *hit_counts; /* or TRIVET_BAD_QUERY */
    trivet_hit *spare;  /* room for `depth` */
    trivet_block *memory;
} trivet_shortlist;

/* Makes it anew, for up to `count` tasks: fewer if that keeps its memory bounded. */
trivet_status trivet_shortlist_make(trivet_shortlist *list, trivet_routing *routing, size_t first,
                                    size_t count, size_t depth, trivet_error *error);
void trivet_shortlist_close(trivet_shortlist *list, const trivet_routing *routing);

#endif
