#include "cli/input/id_set.h"

#include "cli/base/arena.h"

#include <stdlib.h>
#include <xxhash.h>

enum { FIRST_CAPACITY = 1024 };

static uint64_t *find_slot(const id_set *set, uint64_t entry) {
    const size_t mask = set->capacity - 1;
    size_t at = XXH3_64bits(&entry, sizeof entry) & mask;
    while (set->slots[at] && set->slots[at] != entry) at = (at + 1) & mask;
    return &set->slots[at];
}

static void grow(id_set *set) {
    const id_set old = *set;
    set->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
    set->slots = allocated(calloc(set->capacity, sizeof *set->slots));
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i]) *find_slot(set, old.slots[i]) = old.slots[i];
    free(old.slots);
}

bool id_set_add(id_set *set, trivet_id id) {
    if (4 * set->count >= 3 * set->capacity) grow(set);
    uint64_t *slot = find_slot(set, id + 1);
    if (*slot) return false;
    *slot = id + 1;
    set->count++;
    return true;
}

void id_set_free(id_set *set) { free(set->slots); }
