#include "ops/roster/holds/loads.h"

#include "runtime/base/support.h"
#include "runtime/jobs/filter.h"

#include <stdlib.h>

bool trivet_loads_resize(trivet_loads *loads, size_t tiles) {
    if (tiles <= loads->tile_room && loads->tile_room <= 2 * tiles + 1) return true;
    const size_t room = tiles + tiles / 4 + 1;
    uint32_t *held = realloc(loads->held, room * TRIVET_TILE_ROWS * sizeof *held);
    if (held) loads->held = held;
    uint64_t *busy = held ? realloc(loads->busy, room * sizeof *busy) : NULL;
    if (busy) loads->busy = busy;
    /* Its page faults are better taken now, than when many tiles are counted at once. */
    if (busy && room > loads->tile_room)
        memset(held + loads->tile_room * TRIVET_TILE_ROWS, 0,
               (room - loads->tile_room) * TRIVET_TILE_ROWS * sizeof *held);
    if (busy || room < loads->tile_room) loads->tile_room = room;
    return tiles <= loads->tile_room;
}

void trivet_loads_clear(trivet_loads *loads) {
    free(loads->held);
    free(loads->busy);
}

void trivet_loads_set(trivet_loads *loads, const trivet_store *store, size_t item, size_t held) {
    const size_t end = trivet_store_item_end(store, item);
    for (size_t row = item; row < end; row++) loads->held[row] = (uint32_t)held;
    trivet_bits_fill(loads->busy, loads->tile_room, item, end,
                     held >= TRIVET_STORED(uint64_t, store, CAPACITIES, item));
}

void trivet_loads_count(trivet_loads *loads, const trivet_store *store, const trivet_holds *holds,
                        size_t tile) {
    const size_t first = tile * TRIVET_TILE_ROWS;
    const uint64_t *positions = trivet_store_entry(store, TRIVET_ARRAY_POSITIONS, 0, first);
    const uint64_t *capacities = trivet_store_entry(store, TRIVET_ARRAY_CAPACITIES, 0, first);
    uint32_t *held = loads->held + first;
    uint64_t busy = 0;
    for (size_t at = 0; at < TRIVET_TILE_ROWS; at++) {
        const bool is_agent = first + at < store->row_count && positions[at] != TRIVET_NO_ID;
        held[at] = 0;
        if (is_agent && holds->count && positions[at] <= holds->highest_agent)
            held[at] = at && positions[at] == positions[at - 1]
                           ? held[at - 1]
                           : trivet_holds_on(holds, positions[at]).count;
        busy |= (uint64_t)(is_agent && held[at] >= capacities[at]) << at;
    }
    loads->busy[tile] = busy;
}
