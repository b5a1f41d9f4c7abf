#include "ops/routing/optimal/min_tree.h"

#include <math.h>
#include <stdlib.h>

static void join(double *nodes, size_t node) {
    nodes[node] = nodes[2 * node] < nodes[2 * node + 1] ? nodes[2 * node] : nodes[2 * node + 1];
}

trivet_status trivet_min_tree_reserve(trivet_min_tree *tree, size_t count, trivet_error *error) {
    if (count <= tree->room) return TRIVET_OK;
    size_t room = 1;
    while (room < count) room *= 2;
    double *nodes = calloc(2 * room, sizeof *nodes);
    if (!nodes) return trivet_out_of_memory(error);
    for (size_t at = 0; at < room; at++)
        nodes[room + at] = at < tree->room ? trivet_min_tree_key(tree, at) : INFINITY;
    for (size_t node = room; --node;) join(nodes, node);
    free(tree->nodes);
    *tree = (trivet_min_tree){nodes, room};
    return TRIVET_OK;
}

void trivet_min_tree_set(const trivet_min_tree *tree, size_t index, double key) {
    size_t node = tree->room + index;
    for (tree->nodes[node] = key; node /= 2;) join(tree->nodes, node);
}

size_t trivet_min_tree_find(const trivet_min_tree *tree, size_t first, size_t end) {
    const double *nodes = tree->nodes;
    size_t best = tree->room + first;
    for (size_t low = best, high = tree->room + end; low < high; low = (low + 1) / 2, high /= 2) {
        if (nodes[low] < nodes[best]) best = low;
        if (nodes[high - 1] < nodes[best]) best = high - 1;
    }
    while (best < tree->room) best = 2 * best + (nodes[2 * best + 1] < nodes[2 * best]);
    return best - tree->room;
}
