/* How many holds each agent has, by row, so that a call's terms are made in one vector pass. */
#ifndef TRIVET_OPS_ROSTER_HOLDS_LOADS_H
#define TRIVET_OPS_ROSTER_HOLDS_LOADS_H

#include "ops/roster/holds/holds.h"
#include "runtime/jobs/store.h"

/* They go with one version. Zeroed, they have no room. */
typedef struct trivet_loads {
    size_t tile_room;
    uint32_t *held;
    uint64_t *busy; /* a bit for each row of an agent that is at its capacity */
} trivet_loads;

static inline size_t trivet_loads_bytes(size_t tiles) {
    return tiles * (TRIVET_TILE_ROWS * sizeof(uint32_t) + sizeof(uint64_t));
}

/* Makes room for this many tiles, and frees what is far past that. */
bool trivet_loads_resize(trivet_loads *loads, size_t tiles);
void trivet_loads_clear(trivet_loads *loads);

void trivet_loads_set(trivet_loads *loads, const trivet_store *store, size_t item, size_t held);

/* Makes one tile's entries anew. */
void trivet_loads_count(trivet_loads *loads, const trivet_store *store, const trivet_holds *holds,
                        size_t tile);

#endif
