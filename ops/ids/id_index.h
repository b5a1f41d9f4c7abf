/* Finds an id's position in an array of ids, which the owner keeps and passes in. */
#ifndef TRIVET_OPS_IDS_ID_INDEX_H
#define TRIVET_OPS_IDS_ID_INDEX_H

#include <trivet/status.h>

#define TRIVET_NOWHERE SIZE_MAX

/* An id's home in a hash table of `size` slots, a power of two. The table's address, which differs
 * from run to run, is part of the hash, so that input cannot be made of ids that all collide. */
static inline size_t trivet_id_home(trivet_id id, const void *table, size_t size) {
    const uint64_t multiplier = UINT64_C(0x9E3779B97F4A7C15);
    const uint64_t shifted = id + (uintptr_t)table * multiplier;
    return (size_t)((shifted ^ shifted >> 32) * multiplier >> (64 - __builtin_ctzll(size)));
}

/* Zeroed, it is empty. */
typedef struct trivet_id_index {
    uint32_t *slots; /* a position plus one, or 0 */
    size_t slot_count;
} trivet_id_index;

void trivet_id_index_clear(trivet_id_index *index);

/* Makes room for `wanted` ids. The index now holds the first `count` ids, except TRIVET_NO_ID. */
trivet_status trivet_id_index_reserve(trivet_id_index *index, const trivet_id *ids, size_t count,
                                      size_t wanted, trivet_error *error);

/* Rebuilds the index with room for `wanted` ids, which may shrink it. */
trivet_status trivet_id_index_resize(trivet_id_index *index, const trivet_id *ids, size_t count,
                                     size_t wanted, trivet_error *error);

size_t trivet_id_index_find(const trivet_id_index *index, const trivet_id *ids, trivet_id id);

/* For an index whose ids may repeat: each call returns another position of the id, and then
 * TRIVET_NOWHERE. `*probes` starts at 0. */
size_t trivet_id_index_next(const trivet_id_index *index, const trivet_id *ids, trivet_id id,
                            size_t *probes);

/* Adds ids[position], even if that id is already there. The caller has reserved room. */
void trivet_id_index_append(trivet_id_index *index, const trivet_id *ids, size_t position);

/* Adds ids[position] and returns TRIVET_NOWHERE or, if the id is already there, returns its
 * position. The caller has reserved room. */
size_t trivet_id_index_add(trivet_id_index *index, const trivet_id *ids, size_t position);

void trivet_id_index_remove(trivet_id_index *index, const trivet_id *ids, size_t position);

/* The id that was at `from` is now at `to`. */
void trivet_id_index_move(trivet_id_index *index, trivet_id id, size_t from, size_t to);

#endif
