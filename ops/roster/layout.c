#include "ops/roster/layout.h"

#include "ops/collection/rows.h"
#include "ops/collection/tags.h"
#include "ops/roster/skills/skill_set.h"
#include "runtime/jobs/filter.h"

#include <stdlib.h>

/* Compact once over 1/VACANT_SHARE of the rows are vacant, for a constant amortised cost. */
enum { VACANT_SHARE = 8 };

void trivet_roster_mark_rows(trivet_roster *roster, size_t item, bool vectorless) {
    const uint32_t *rows = roster->collection.store.item_rows + item;
    const size_t tiles = trivet_tiles_of(rows[1]);
    trivet_bits_fill(roster->vectorless, tiles, rows[0], rows[1], vectorless);
    trivet_bits_fill(roster->following, tiles, rows[0], rows[0] + 1, false);
    trivet_bits_fill(roster->following, tiles, rows[0] + 1, rows[1], true);
    for (size_t row = rows[0]; roster->biases && row < rows[1]; row++)
        roster->biases[row] = roster->agents[item].bias;
    trivet_roster_set_held(roster, item, roster->agents[item].held);
}

void trivet_roster_set_attribute(trivet_roster *roster, size_t item, size_t attribute,
                                 double value) {
    trivet_store *store = &roster->collection.store;
    for (size_t row = store->item_rows[item]; row < store->item_rows[item + 1]; row++)
        trivet_store_set_attribute(store, attribute, row, value);
}

/* Reallocates from `had` to `bytes`, and zeroes the new bytes. If growing fails, clears `*ok` and
 * returns the old array. Shrinking cannot fail. */
static void *resize(void *array, size_t had, size_t bytes, bool *ok) {
    char *resized = bytes != had ? realloc(array, bytes) : array;
    if (bytes > had && resized) memset(resized + had, 0, bytes - had);
    if (bytes > had && !resized) *ok = false;
    return resized ? resized : array;
}

trivet_status trivet_roster_match_room(trivet_roster *roster, trivet_error *error) {
    const size_t rows = roster->collection.row_room;
    const size_t items = roster->collection.item_room;
    const size_t had = roster->row_room;
    bool ok = true;
    roster->agents = resize(roster->agents, roster->item_room * sizeof *roster->agents,
                            items * sizeof *roster->agents, &ok);
    if (!ok) return trivet_out_of_memory(error);
    roster->item_room = items;
    roster->held = resize(roster->held, had * sizeof(float), rows * sizeof(float), &ok);
    if (roster->has_head)
        roster->biases = resize(roster->biases, had * sizeof(float), rows * sizeof(float), &ok);
    roster->busy = resize(roster->busy, had / 8, rows / 8, &ok);
    roster->vectorless = resize(roster->vectorless, had / 8, rows / 8, &ok);
    roster->following = resize(roster->following, had / 8, rows / 8, &ok);
    if (!ok) return trivet_out_of_memory(error);
    roster->row_room = rows;
    return TRIVET_OK;
}

void trivet_roster_vacate(trivet_roster *roster, trivet_revision *revision, size_t item) {
    const uint32_t *rows = roster->collection.store.item_rows + item;
    const size_t tiles = trivet_tiles_of(roster->row_room);
    trivet_revision_vacate(revision, item);
    trivet_skill_set_destroy(roster->agents[item].skills);
    roster->agents[item] = (trivet_agent_state){.capacity = TRIVET_UNLIMITED};
    trivet_roster_set_held(roster, item, 0);
    /* Together these two bits exclude a row, whatever the weight on similarity. */
    trivet_bits_fill(roster->vectorless, tiles, rows[0], rows[1], true);
    trivet_bits_fill(roster->following, tiles, rows[0], rows[1], true);
}

/* Moves the agent's per-item data from `from` to `to`, and gives `to` the rows `first` to `end`. */
static void move_agent(trivet_roster *roster, trivet_revision *revision, size_t from, size_t to,
                       size_t first, size_t end) {
    trivet_collection *collection = &roster->collection;
    trivet_revision_move_id(revision, from, to);
    trivet_collection_group(collection, to, first, end);
    collection->store.min_scores[to] = collection->store.min_scores[from];
    roster->agents[to] = roster->agents[from];
    roster->agents[from].skills = NULL;
}

void trivet_roster_compact(trivet_roster *roster, trivet_revision *revision) {
    trivet_collection *collection = &roster->collection;
    const trivet_store *store = &collection->store;
    if (collection->vacant_rows * VACANT_SHARE <= store->row_count) return;
    size_t items = 0;
    size_t rows = 0;
    for (size_t item = 0; item < store->item_count; item++) {
        if (store->positions[item] == TRIVET_NO_ID) continue;
        const size_t first = store->item_rows[item];
        const size_t count = store->item_rows[item + 1] - first;
        if (item != items) {
            const bool vectorless = trivet_bit(roster->vectorless, first);
            for (size_t at = 0; at < count; at++)
                trivet_rows_move(collection, first + at, rows + at);
            move_agent(roster, revision, item, items, rows, rows + count);
            trivet_roster_mark_rows(roster, items, vectorless);
        }
        items++;
        rows += count;
    }
    trivet_revision_truncate(revision, rows, items);
    trivet_stamp_everything(&collection->store.stamps);
    /* A failure is harmless: the arrays either shrink, or grow to room that is not needed yet. */
    (void)trivet_roster_match_room(roster, NULL);
}

size_t trivet_roster_regroup(trivet_roster *roster, trivet_revision *revision, size_t item,
                             size_t rows) {
    trivet_collection *collection = &roster->collection;
    trivet_store *store = &collection->store;
    const size_t old_row = store->item_rows[item];
    const size_t first = store->row_count;
    const size_t last = store->item_count;
    trivet_rows_pad(collection, first + rows, last + 1);
    store->row_count += rows;
    store->item_count++;
    move_agent(roster, revision, item, last, first, first + rows);
    trivet_tags_copy(collection, old_row, first, first + rows);
    for (size_t row = first; row < first + rows; row++)
        trivet_store_copy_attributes(store, old_row, row);
    trivet_roster_vacate(roster, revision, item);
    return last;
}
