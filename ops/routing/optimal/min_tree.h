/* An array of keys in which the least of any range is found in logarithmic time. */
#ifndef TRIVET_OPS_ROUTING_OPTIMAL_MIN_TREE_H
#define TRIVET_OPS_ROUTING_OPTIMAL_MIN_TREE_H

#include "runtime/base/support.h"

/* Zeroed, it has no room. Free its nodes. */
typedef struct trivet_min_tree {
    double *nodes; /* node n is the lesser of 2n and 2n + 1, and the keys are from `room` on */
    size_t room;   /* a power of two */
} trivet_min_tree;

/* New keys are infinite. */
trivet_status trivet_min_tree_reserve(trivet_min_tree *tree, size_t count, trivet_error *error);

void trivet_min_tree_set(const trivet_min_tree *tree, size_t index, double key);

/* Returns the index of a least key from `first` to `end`, of which there must be one. */
size_t trivet_min_tree_find(const trivet_min_tree *tree, size_t first, size_t end);

static inline double trivet_min_tree_key(const trivet_min_tree *tree, size_t index) {
    return tree->nodes[tree->room + index];
}

static inline double trivet_min_tree_least(const trivet_min_tree *tree) { return tree->nodes[1]; }

#endif
