/* A sorted set of pairs of numbers, as a B+ tree whose nodes are shared between versions. Unlike a
 * hash table it is never rebuilt, so no one write pays for the growth of all. */
#ifndef TRIVET_OPS_COLLECTION_VERSION_TREE_H
#define TRIVET_OPS_COLLECTION_VERSION_TREE_H

#include "ops/collection/version/journal.h"

typedef struct trivet_tree_pair {
    uint64_t key, value;
} trivet_tree_pair;

/* For a tree whose values are pointers. */
static inline void *trivet_pointer_of(trivet_tree_pair pair) {
    return (void *)(uintptr_t)pair.value; /* NOLINT(performance-no-int-to-ptr) */
}

/* Zeroed, it is an empty map. To copy it, retain the root. */
typedef struct trivet_tree {
    struct trivet_tree_node *root;
    bool repeats_keys; /* if not, a key has one value */
} trivet_tree;

/* For a map. */
bool trivet_tree_get(const trivet_tree *tree, uint64_t key, uint64_t *out_value);

/* Returns false to stop. */
typedef bool trivet_tree_visitor(void *context, const trivet_tree_pair *pairs, size_t count);

/* Shows the pairs with keys from `low` to `high` inclusive, in order and in runs that are not
 * empty. Returns false if it was stopped. */
bool trivet_tree_visit(const trivet_tree *tree, uint64_t low, uint64_t high,
                       trivet_tree_visitor *visit, void *context);

/* The journal tells whether these failed. In a map, the first replaces the key's value and the
 * second ignores the value. Only a pair that is there may be removed. */
void trivet_tree_put(trivet_tree *tree, trivet_journal *journal, uint64_t key, uint64_t value);
void trivet_tree_remove(trivet_tree *tree, trivet_journal *journal, uint64_t key, uint64_t value);

#endif
