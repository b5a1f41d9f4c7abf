/* The B+ tree against a plain array, with versions that share it and a journal that undoes it. */
#include "tests/dispatch/allocations.h"
#include "tests/unit/store/stores.h"

#include <stdlib.h>

/* Enough for three levels. Where keys repeat, each has up to REPEATS values. */
enum { SLOTS = 3000, REPEATS = 50, KEPT = 4 };

typedef struct mirrored_tree {
    trivet_tree tree;
    uint64_t values[SLOTS]; /* 0 for none */
} mirrored_tree;

static uint64_t key_of(const mirrored_tree *of, size_t slot) {
    return (of->tree.repeats_keys ? slot / REPEATS : slot) * 3;
}

typedef struct walk {
    const mirrored_tree *of;
    size_t slot;
} walk;

static void skip_empty_slots(walk *self) {
    while (self->slot < SLOTS && !self->of->values[self->slot]) self->slot++;
}

static bool compare(void *context, const trivet_tree_pair *pairs, size_t count) {
    walk *self = context;
    ENSURE(count);
    for (size_t at = 0; at < count; at++, self->slot++) {
        skip_empty_slots(self);
        ENSURE(self->slot < SLOTS && pairs[at].key == key_of(self->of, self->slot) &&
               pairs[at].value == self->of->values[self->slot]);
    }
    return true;
}

static void check_range(const mirrored_tree *of, uint64_t low, uint64_t high) {
    walk self = {of, 0};
    while (self.slot < SLOTS && key_of(of, self.slot) < low) self.slot++;
    ENSURE(trivet_tree_visit(&of->tree, low, high, compare, &self));
    skip_empty_slots(&self);
    ENSURE(self.slot == SLOTS || key_of(of, self.slot) > high);
}

static void check(const mirrored_tree *of, uint64_t *seed) {
    check_range(of, 0, UINT64_MAX);
    for (size_t trial = 0; trial < 4; trial++) {
        const size_t slot = draw(seed, SLOTS);
        const uint64_t low = key_of(of, slot) + trial % 2;
        check_range(of, low, low + trial / 2 * draw(seed, 200));
        uint64_t value = 0;
        if (!of->tree.repeats_keys)
            ENSURE(trivet_tree_get(&of->tree, key_of(of, slot), &value) == !!of->values[slot] &&
                   value == of->values[slot]);
    }
}

/* Fills or empties a stretch of slots, in order or not. */
static void change_some(mirrored_tree *in, trivet_journal *journal, uint64_t *seed) {
    const size_t first = draw(seed, 4) ? draw(seed, SLOTS) : 0;
    const size_t count = first ? 1 + draw(seed, 300) : SLOTS;
    const size_t step = (size_t[]){1, SLOTS - 1, 7}[draw(seed, 3)];
    const size_t puts_in_eight = (size_t[]){0, 1, 4, 8}[draw(seed, 4)];
    for (size_t at = 0; at < count && !journal->has_failed; at++) {
        const size_t slot = (first + at * step) % SLOTS;
        uint64_t *value = &in->values[slot];
        if (draw(seed, 8) >= puts_in_eight) {
            if (*value) trivet_tree_remove(&in->tree, journal, key_of(in, slot), *value);
            *value = 0;
        } else if (!*value || !in->tree.repeats_keys) {
            *value = 1 + (in->tree.repeats_keys ? slot : draw(seed, 1000));
            trivet_tree_put(&in->tree, journal, key_of(in, slot), *value);
        }
    }
}

static void copy(mirrored_tree *to, const mirrored_tree *from) {
    trivet_release(to->tree.root);
    *to = *from;
    trivet_retain(to->tree.root);
}

static void change_in_place(mirrored_tree *in, trivet_journal *journal, uint64_t *seed) {
    static mirrored_tree before;
    before = *in;
    journal->is_recording = true;
    change_some(in, journal, seed);
    change_some(in, journal, seed);
    if (!journal->has_failed && draw(seed, 3)) {
        trivet_journal_commit(journal);
        return;
    }
    trivet_journal_roll_back(journal);
    memcpy(in->values, before.values, sizeof in->values);
}

static void change_on_a_draft(mirrored_tree *in, uint64_t *seed) {
    mirrored_tree draft = {0};
    trivet_journal journal = {0};
    copy(&draft, in);
    change_some(&draft, &journal, seed);
    if (!journal.has_failed) copy(in, &draft);
    trivet_release(draft.tree.root);
}

static void live(bool repeats_keys) {
    static mirrored_tree latest;
    static mirrored_tree kept[KEPT];
    const size_t at_first = allocations_outstanding();
    latest.tree.repeats_keys = repeats_keys;
    trivet_journal journal = {0};
    uint64_t seed = repeats_keys;
    for (size_t step = 0; step < 1500; step++) {
        if (!draw(&seed, 4)) copy(&kept[draw(&seed, KEPT)], &latest);
        if (!draw(&seed, 3)) allocations_refuse(draw(&seed, 20), step % 2);
        if (draw(&seed, 4))
            change_in_place(&latest, &journal, &seed);
        else
            change_on_a_draft(&latest, &seed);
        allocations_refuse(SIZE_MAX, false);
        check(&latest, &seed);
        check(&kept[step % KEPT], &seed);
    }
    for (size_t at = 0; at < KEPT; at++) trivet_release(kept[at].tree.root);
    trivet_release(latest.tree.root);
    free(journal.records);
    ck_assert_uint_eq(allocations_outstanding(), at_first);
}

START_TEST(a_map_follows_its_model) { live(false); }

START_TEST(a_tree_with_repeated_keys_follows_its_model) { live(true); }

START_TEST(an_emptied_tree_has_no_nodes) {
    const size_t at_first = allocations_outstanding();
    trivet_tree tree = {0};
    trivet_journal journal = {0};
    for (uint64_t key = 0; key < SLOTS; key++) trivet_tree_put(&tree, &journal, ~key, key);
    for (uint64_t key = 0; key < SLOTS; key++)
        trivet_tree_remove(&tree, &journal, ~(key * 7 % SLOTS), 0);
    ck_assert_ptr_null(tree.root);
    ck_assert_uint_eq(allocations_outstanding(), at_first);
}

UNIT_MAIN("tree", a_map_follows_its_model, a_tree_with_repeated_keys_follows_its_model,
          an_emptied_tree_has_no_nodes)
