#include "ops/collection/version/tree.h"

#include "runtime/base/support.h"

#include <stdlib.h>

enum { WIDTH = 32, FEW = WIDTH / 4, MOST_MERGED = WIDTH * 3 / 4 };

typedef trivet_tree_pair pair;

/* In a branch, each pair but the first is a lower bound on the child of the same index. */
typedef struct trivet_tree_node {
    trivet_shared shared;
    uint32_t count, is_branch;
    pair pairs[WIDTH];
    struct trivet_tree_node *children[];
} node;

typedef struct change {
    trivet_journal *journal;
    pair pair;
    uint64_t compared_bits; /* of values */
} change;

static void destroy_node(void *object) {
    node *self = object;
    for (size_t at = 0; self->is_branch && at < self->count; at++)
        trivet_release(self->children[at]);
    free(self);
}

static node *create_node(bool is_branch) {
    node *made = trivet_shared_init(malloc(sizeof *made + (is_branch ? WIDTH * sizeof(void *) : 0)),
                                    destroy_node);
    if (!made) return NULL;
    made->count = 0;
    made->is_branch = is_branch;
    return made;
}

/* Asks for all of a child's lines at once, so that reading it costs one miss. */
static node **child_at(const node *self, size_t index) {
    trivet_prefetch_bytes(self->children[index], sizeof *self);
    return (node **)&self->children[index];
}

/* How many of the pairs have a key up to this one. A branch's first always counts. */
static inline size_t count_keys(const node *self, uint64_t key) {
    size_t first = self->is_branch;
    size_t left = self->count - first;
    if (!left || self->pairs[self->count - 1].key <= key) return self->count;
    for (; left > 1; left -= left / 2)
        first += self->pairs[first + left / 2].key <= key ? left / 2 : 0;
    return first + (self->pairs[first].key <= key);
}

/* How many of the pairs come before this one, or are equal to it. */
static inline size_t count_up_to(const node *self, pair sought, uint64_t compared_bits) {
    size_t count = count_keys(self, sought.key);
    while (count > self->is_branch && self->pairs[count - 1].key == sought.key &&
           (self->pairs[count - 1].value & compared_bits) > (sought.value & compared_bits))
        count--;
    return count;
}

bool trivet_tree_get(const trivet_tree *tree, uint64_t key, uint64_t *out_value) {
    const node *self = tree->root;
    if (!self) return false;
    while (self->is_branch) self = *child_at(self, count_keys(self, key) - 1);
    const size_t count = count_keys(self, key);
    if (!count || self->pairs[count - 1].key != key) return false;
    *out_value = self->pairs[count - 1].value;
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): a tree is a few levels deep. */
static bool visit_node(const node *self, uint64_t low, uint64_t high, trivet_tree_visitor *visit,
                       void *context) {
    const size_t end = count_keys(self, high);
    size_t first = low ? count_keys(self, low - 1) : self->is_branch;
    if (!self->is_branch) return first == end || visit(context, self->pairs + first, end - first);
    for (first--; first < end; first++) {
        if (first + 1 < end) __builtin_prefetch(self->children[first + 1]);
        if (!visit_node(*child_at(self, first), low, high, visit, context)) return false;
    }
    return true;
}

bool trivet_tree_visit(const trivet_tree *tree, uint64_t low, uint64_t high,
                       trivet_tree_visitor *visit, void *context) {
    return !tree->root || visit_node(tree->root, low, high, visit, context);
}

/* Adds entries of another node to the end of one that may be changed. */
static void append(node *to, const node *from, size_t first, size_t count) {
    memcpy(to->pairs + to->count, from->pairs + first, count * sizeof *to->pairs);
    for (size_t at = 0; to->is_branch && at < count; at++)
        to->children[to->count + at] = from->children[first + at];
    to->count += (uint32_t)count;
}

/* Returns the node at `slot`, which is copied first if another version has it; or NULL. */
static node *own(trivet_journal *journal, node **slot) {
    if (journal->has_failed) return NULL;
    if (!trivet_is_shared(*slot)) return *slot;
    node *copy = create_node((*slot)->is_branch);
    if (copy) append(copy, *slot, 0, (*slot)->count);
    for (size_t at = 0; copy && copy->is_branch && at < copy->count; at++)
        trivet_retain(copy->children[at]);
    return trivet_journal_replace(journal, (void *)slot, copy) ? copy : NULL;
}

/* Saves the count, and the entries from `first` on. */
static bool save(trivet_journal *journal, node *self, size_t first) {
    const size_t count = self->count - first;
    return trivet_journal_save(journal, &self->count, sizeof self->count) &&
           trivet_journal_save(journal, self->pairs + first, count * sizeof *self->pairs) &&
           (!self->is_branch ||
            trivet_journal_save(journal, (void *)(self->children + first), count * sizeof(void *)));
}

static void shift(node *self, size_t from, size_t to) {
    const size_t count = self->count - from;
    memmove(self->pairs + to, self->pairs + from, count * sizeof *self->pairs);
    if (self->is_branch)
        memmove((void *)(self->children + to), (void *)(self->children + from),
                count * sizeof(void *));
    self->count = (uint32_t)(to + count);
}

/* Splits a full child. Keys mostly arrive in order, so a node that they pass is left nearly full.
 */
static bool split(const change *put, node *parent, size_t index) {
    node *child = parent->children[index];
    const bool is_passed = count_up_to(child, put->pair, put->compared_bits) == WIDTH;
    const size_t kept = is_passed && index + 1 == parent->count ? WIDTH - 1 : WIDTH / 2;
    if (!save(put->journal, child, kept) || !save(put->journal, parent, index + 1)) return false;
    node *right = create_node(child->is_branch);
    /* After a rollback the entries are the child's again, so this one must then be empty. */
    if (!trivet_journal_gain(put->journal, right) || !save(put->journal, right, 0)) return false;
    append(right, child, kept, WIDTH - kept);
    child->count = (uint32_t)kept;
    shift(parent, index + 1, index + 2);
    parent->pairs[index + 1] = right->pairs[0];
    parent->children[index + 1] = right;
    return true;
}

/* Returns a root that may be changed, and is not full; or NULL. */
static node *open_root(trivet_tree *tree, const change *put) {
    trivet_journal *journal = put->journal;
    if (!tree->root && !trivet_journal_replace(journal, (void *)&tree->root, create_node(false)))
        return NULL;
    node *root = own(journal, &tree->root);
    if (!root || root->count < WIDTH) return root;
    if (!trivet_journal_save(journal, (void *)&tree->root, sizeof(void *))) return NULL;
    node *above = create_node(true);
    if (!trivet_journal_gain(journal, above) || !save(journal, above, 0)) return NULL;
    above->count = 1;
    above->pairs[0] = root->pairs[0];
    above->children[0] = root;
    return tree->root = above;
}

static change change_of(const trivet_tree *tree, trivet_journal *journal, pair changed) {
    return (change){journal, changed, tree->repeats_keys ? UINT64_MAX : 0};
}

void trivet_tree_put(trivet_tree *tree, trivet_journal *journal, uint64_t key, uint64_t value) {
    const change put = change_of(tree, journal, (pair){key, value});
    node *self = open_root(tree, &put);
    while (self && self->is_branch) {
        size_t index = count_up_to(self, put.pair, put.compared_bits) - 1;
        const node *child = own(journal, child_at(self, index));
        if (!child) return;
        if (child->count == WIDTH) {
            if (!split(&put, self, index)) return;
            index = count_up_to(self, put.pair, put.compared_bits) - 1;
        }
        self = self->children[index];
    }
    if (!self) return;
    const size_t place = count_up_to(self, put.pair, put.compared_bits);
    if (place && self->pairs[place - 1].key == key && !tree->repeats_keys) {
        uint64_t *stored = &self->pairs[place - 1].value;
        if (trivet_journal_save(journal, stored, sizeof value)) *stored = value;
    } else if (save(journal, self, place)) {
        shift(self, place, place + 1);
        self->pairs[place] = put.pair;
    }
}

/* Takes an empty child out of its parent. */
static void drop_child(trivet_journal *journal, node *parent, size_t index) {
    const node *child = parent->children[index];
    if (!save(journal, parent, index)) return;
    shift(parent, index + 1, index);
    trivet_journal_lose(journal, child);
}

/* Joins the children `index` and `index` + 1, if they are small enough. */
static bool merge(trivet_journal *journal, node *parent, size_t index) {
    if (index >= parent->count - 1 ||
        parent->children[index]->count + parent->children[index + 1]->count > MOST_MERGED)
        return false;
    node *left = own(journal, &parent->children[index]);
    node *right = own(journal, &parent->children[index + 1]);
    if (!left || !right || !save(journal, left, left->count) || !save(journal, right, 0))
        return true;
    if (right->is_branch) right->pairs[0] = parent->pairs[index + 1];
    append(left, right, 0, right->count);
    right->count = 0;
    drop_child(journal, parent, index + 1);
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): a tree is a few levels deep. */
static void remove_from(node *self, const change *gone) {
    trivet_journal *journal = gone->journal;
    const size_t index = count_up_to(self, gone->pair, gone->compared_bits) - 1;
    if (!self->is_branch) {
        if (save(journal, self, index)) shift(self, index + 1, index);
        return;
    }
    node *child = own(journal, child_at(self, index));
    if (child) remove_from(child, gone);
    if (!child || journal->has_failed || child->count >= FEW) return;
    if (!child->count)
        drop_child(journal, self, index);
    else if (!merge(journal, self, index) && index)
        merge(journal, self, index - 1);
}

void trivet_tree_remove(trivet_tree *tree, trivet_journal *journal, uint64_t key, uint64_t value) {
    const change gone = change_of(tree, journal, (pair){key, value});
    node *root = own(journal, &tree->root);
    if (root) remove_from(root, &gone);
    if (!root || journal->has_failed) return;
    if (!root->count) {
        trivet_journal_clear(journal, (void *)&tree->root);
    } else if (root->is_branch && root->count == 1 && save(journal, root, 0) &&
               trivet_journal_save(journal, (void *)&tree->root, sizeof(void *))) {
        tree->root = root->children[0];
        root->count = 0;
        trivet_journal_lose(journal, root);
    }
}
