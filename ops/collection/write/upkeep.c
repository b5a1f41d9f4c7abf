#include "ops/collection/write/upkeep.h"

#include "ops/collection/write/items.h"
#include "ops/collection/write/vectors.h"

/* Compact once over 1/VACANT_SHARE of the rows are vacant, for a constant amortised cost. */
enum { VACANT_SHARE = 8 };

static bool needs_compacting(const trivet_store_version *version) {
    return version->gap_end || version->vacant_rows * VACANT_SHARE > version->store.row_count;
}

bool trivet_version_needs_upkeep(const trivet_store_version *version) {
    return version->stale_tiles || needs_compacting(version);
}

/* An agent's rows are consecutive, so the last agent cannot simply fill a gap. Instead each agent
 * after the gap moves before it, which joins it to the later gaps, until it is at the end. */
trivet_status trivet_write_compact(trivet_write *write, size_t rows, trivet_error *error) {
    trivet_store_version *version = write->version;
    trivet_store *store = &version->store;
    for (size_t done = 0, turn = 0; done < rows && needs_compacting(version); turn++) {
        const size_t item = version->gap_end;
        if (item == store->row_count) {
            if (version->gap_first < item)
                trivet_write_tile(write, version->gap_first / TRIVET_TILE_ROWS, TRIVET_ON_DEVICES);
            version->vacant_rows -= item - version->gap_first;
            store->row_count = version->gap_first;
            version->gap_first = version->gap_end = 0;
            continue;
        }
        version->gap_end = trivet_store_item_end(store, item);
        const bool is_vacant = trivet_store_position(store, item) == TRIVET_NO_ID;
        const bool moves = !is_vacant && version->gap_first < item;
        if (moves) trivet_write_move_item(write, item, version->gap_first);
        if (!is_vacant) version->gap_first += version->gap_end - item;
        done += moves ? version->gap_end - item : turn % TRIVET_TILE_ROWS == 0;
        TRIVET_TRY(trivet_write_progress(write, turn, error));
    }
    return TRIVET_OK;
}

void trivet_write_recentre(trivet_write *write, size_t rows) {
    trivet_store_version *version = write->version;
    const trivet_store *store = &version->store;
    version->stale_tiles = trivet_min(version->stale_tiles, trivet_tiles_of(store->row_count));
    for (size_t done = 0; version->stale_tiles && done < rows; done++) {
        const size_t tile = --version->stale_tiles;
        if (trivet_store_tile(store, tile)->centre == store->centre) continue;
        trivet_write_recentre_tile(write, tile);
        done += TRIVET_TILE_ROWS - 1;
    }
}
