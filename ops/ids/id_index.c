#include "ops/ids/id_index.h"

#include "runtime/base/support.h"

#include <stdlib.h>

/* Linear probing, at most half full. */

static size_t home_of(const trivet_id_index *index, trivet_id id) {
    return trivet_id_home(id, index->slots, index->slot_count);
}

static size_t probe(const trivet_id_index *index, const trivet_id *ids, trivet_id id) {
    size_t slot = home_of(index, id);
    while (index->slots[slot] && ids[index->slots[slot] - 1] != id)
        slot = (slot + 1) & (index->slot_count - 1);
    return slot;
}

void trivet_id_index_clear(trivet_id_index *index) {
    free(index->slots);
    *index = (trivet_id_index){0};
}

trivet_status trivet_id_index_reserve(trivet_id_index *index, const trivet_id *ids, size_t count,
                                      size_t wanted, trivet_error *error) {
    if (2 * wanted <= index->slot_count) return TRIVET_OK;
    return trivet_id_index_resize(index, ids, count, wanted, error);
}

trivet_status trivet_id_index_resize(trivet_id_index *index, const trivet_id *ids, size_t count,
                                     size_t wanted, trivet_error *error) {
    trivet_id_index made = {.slot_count = 16};
    while (made.slot_count < 2 * wanted) made.slot_count *= 2;
    made.slots = calloc(made.slot_count, sizeof *made.slots);
    if (!made.slots) return trivet_out_of_memory(error);
    for (size_t position = 0; position < count; position++)
        if (ids[position] != TRIVET_NO_ID) trivet_id_index_append(&made, ids, position);
    free(index->slots);
    *index = made;
    return TRIVET_OK;
}

size_t trivet_id_index_find(const trivet_id_index *index, const trivet_id *ids, trivet_id id) {
    return index->slots ? (size_t)index->slots[probe(index, ids, id)] - 1 : TRIVET_NOWHERE;
}

size_t trivet_id_index_next(const trivet_id_index *index, const trivet_id *ids, trivet_id id,
                            size_t *probes) {
    while (index->slots) {
        const uint32_t held =
            index->slots[(home_of(index, id) + *probes) & (index->slot_count - 1)];
        if (!held) break;
        ++*probes;
        if (ids[held - 1] == id) return held - 1;
    }
    return TRIVET_NOWHERE;
}

/* The first slot from the id's home that holds `value`. */
static size_t slot_with(const trivet_id_index *index, trivet_id id, uint32_t value) {
    size_t slot = home_of(index, id);
    while (index->slots[slot] != value) slot = (slot + 1) & (index->slot_count - 1);
    return slot;
}

void trivet_id_index_append(trivet_id_index *index, const trivet_id *ids, size_t position) {
    index->slots[slot_with(index, ids[position], 0)] = (uint32_t)position + 1;
}

size_t trivet_id_index_add(trivet_id_index *index, const trivet_id *ids, size_t position) {
    uint32_t *slot = &index->slots[probe(index, ids, ids[position])];
    if (*slot) return *slot - 1;
    *slot = (uint32_t)position + 1;
    return TRIVET_NOWHERE;
}

void trivet_id_index_move(trivet_id_index *index, trivet_id id, size_t from, size_t to) {
    index->slots[slot_with(index, id, (uint32_t)from + 1)] = (uint32_t)to + 1;
}

void trivet_id_index_remove(trivet_id_index *index, const trivet_id *ids, size_t position) {
    const size_t wrap = index->slot_count - 1;
    size_t hole = slot_with(index, ids[position], (uint32_t)position + 1);
    /* Later entries move back into the hole, unless that would put one before its home. */
    for (size_t slot = (hole + 1) & wrap; index->slots[slot]; slot = (slot + 1) & wrap) {
        const size_t home = home_of(index, ids[index->slots[slot] - 1]);
        if (((slot - home) & wrap) < ((slot - hole) & wrap)) continue;
        index->slots[hole] = index->slots[slot];
        hole = slot;
    }
    index->slots[hole] = 0;
}
