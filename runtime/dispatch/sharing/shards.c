#include "runtime/dispatch/sharing/shards.h"

#include "runtime/base/support.h"

/* The smallest cap on a shard's rows that lets the shards cover the store; `rows` if none does. */
static size_t level_for(size_t rows, bool with_host, const trivet_shard *shards, size_t count) {
    size_t low = 1;
    for (size_t high = rows; low < high;) {
        const size_t level = low + (high - low) / 2;
        size_t covered = with_host ? level : 0;
        for (size_t at = 0; at < count; at++) covered += trivet_min(shards[at].room, level);
        if (covered >= rows)
            high = level;
        else
            low = level + 1;
    }
    return low;
}

static size_t item_start(const trivet_store *store, size_t row) {
    return row >= store->row_count ? store->row_count : trivet_store_item_of(store, row);
}

void trivet_shards_plan(const trivet_store *store, trivet_spread spread, trivet_shard *shards,
                        size_t count) {
    const size_t rows = store->row_count;
    bool is_copied = false;
    for (size_t at = 0; at < count; at++) {
        const bool fits = shards[at].room && shards[at].room >= rows;
        shards[at].rows = fits ? TRIVET_WHOLE_STORE : (trivet_interval){0, 0};
        is_copied |= fits;
    }
    if (!rows || (is_copied && (spread == TRIVET_SPREAD_IF_NEEDED || store->item_count < 2)))
        return;

    const size_t level = level_for(rows, spread == TRIVET_SPREAD_WITH_HOST, shards, count);
    /* Track the ideal end of each shard, so that rounding to whole items does not accumulate. */
    for (size_t at = 0, first = 0, aim = 0; at < count; at++) {
        const size_t room = trivet_min(shards[at].room, rows);
        aim += trivet_min(room, level);
        const size_t end = item_start(store, trivet_min(aim, first + room));
        shards[at].rows = end > first ? (trivet_interval){first, end == rows ? SIZE_MAX : end}
                                      : (trivet_interval){0, 0};
        first = end;
    }
}
