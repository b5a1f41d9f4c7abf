/* Writers take turns, and a short write is made within its turn. If no call has pinned the latest
 * version, that is changed in place, under the lock and with a journal. Otherwise the write goes to
 * a draft, which shares all that it does not touch, and then becomes the latest. */
#include "ops/collection/change.h"

#include "ops/collection/write/draft.h"
#include "ops/collection/write/long_write.h"
#include "ops/collection/write/upkeep.h"
#include "ops/collection/write/vectors.h"
#include "runtime/base/float_mode.h"

/* These are amounts of work; see trivet_work_of_row. */
enum {
    TAG_BYTES = 256,
    /* A write is short up to about 2 ms or, if a draft would have to copy pages, about 10 ms. */
    SHORT_APPEND_BYTES = 4 << 20,
    SHORT_REWRITE_BYTES = 20 << 20,
    /* Or about 0.1 s, if no other thread has ever come that could be kept waiting. A draft would
     * copy many pages for each of such a write's rows, if they are scattered. */
    LONE_REWRITE_BYTES = 128 << 20,
    /* Upkeep goes in steps. A write does one, and this many times its own work. */
    LARGEST_STEP_BYTES = 4 << 20,
    UPKEEP_FACTOR = 32,
    /* Cancelling cannot undo a write that has taken effect, so such a call returns soon after. */
    CANCELLABLE_UPKEEP_BYTES = 64 << 20
};

void trivet_collection_expect(trivet_collection *collection, size_t rows) {
    const size_t tiles = rows / TRIVET_TILE_ROWS;
    for (size_t kind = 0; tiles && kind < TRIVET_COUNT(collection->slabs); kind++)
        if (kind != TRIVET_PAGE_OF_IDENTITIES && kind != TRIVET_PAGE_OF_SKILLS)
            trivet_slabs_expect(&collection->slabs[kind],
                                tiles * (kind == TRIVET_PAGE_OF_VECTORS ? TRIVET_VECTOR_PAGES : 1));
}

/* A short write's items are numbered after those that a long one may be adding. */
static trivet_status apply_short(trivet_write *write, const trivet_change *change,
                                 trivet_error *error) {
    trivet_id_numbering *numbering = &write->version->numbering;
    const trivet_id_numbering *reserved = &write->collection->reserved;
    if (change->adds) {
        numbering->next_id = trivet_max(numbering->next_id, reserved->next_id);
        numbering->next_position = trivet_max(numbering->next_position, reserved->next_position);
    }
    TRIVET_TRY(change->apply(write, change->context, error));
    TRIVET_TRY(trivet_write_status(write, error));
    return trivet_write_settle(write, error);
}

static void reseat_touched(const trivet_write *write, size_t count) {
    trivet_collection *collection = write->collection;
    for (size_t at = 0; collection->seating && at < count; at++) {
        const size_t tile = write->touched->items[at];
        if (tile < write->version->tile_count &&
            trivet_store_tile(&write->version->store, tile)->stamps[TRIVET_STAMP_OF_SEATS] ==
                write->stamp)
            collection->seating->update(collection, tile);
    }
}

/* With the lock. */
static trivet_status write_in_place(trivet_collection *collection, const trivet_change *change,
                                    trivet_error *error) {
    trivet_journal *journal = &collection->journal;
    journal->is_recording = true;
    trivet_write write;
    trivet_status status =
        trivet_write_open(&write, collection, trivet_collection_latest(collection), journal,
                          &collection->touched, error);
    if (status == TRIVET_OK) status = apply_short(&write, change, error);
    if (status == TRIVET_OK) status = trivet_change_prepare(&write, change, error);
    if (status == TRIVET_OK) {
        const size_t touched = write.touched->count;
        trivet_write_quantise(&write);
        trivet_journal_commit(journal);
        reseat_touched(&write, touched);
        if (change->conclude) change->conclude(change->context);
    } else {
        trivet_journal_roll_back(journal);
    }
    trivet_write_close(&write);
    return status;
}

static trivet_status write_short(trivet_collection *collection, const trivet_change *change,
                                 bool *out_needs_upkeep, trivet_error *error) {
    trivet_resident *resident = collection->resident;
    trivet_draft self = {0};
    trivet_status status = TRIVET_OK;
    TRIVET_TRY(trivet_resident_await_turn(resident, error));
    trivet_cancel_defer();
    trivet_resident_begin_exclusive(resident);
    const bool is_pinned = trivet_is_shared(trivet_collection_latest(collection));
    if (!is_pinned) status = write_in_place(collection, change, error);
    trivet_resident_end_exclusive(resident);
    if (is_pinned) {
        status = trivet_draft_open(&self, collection, error);
        if (status == TRIVET_OK) status = apply_short(&self.write, change, error);
        if (status == TRIVET_OK) status = trivet_draft_end_round(&self.write, error);
        if (status == TRIVET_OK) status = trivet_draft_publish(&self, change, error);
    }
    *out_needs_upkeep = trivet_version_needs_upkeep(trivet_collection_latest(collection));
    trivet_cancel_resume();
    trivet_resident_end_turn(resident);
    if (is_pinned) trivet_draft_close(&self);
    trivet_slabs_trim(collection->slabs, TRIVET_COUNT(collection->slabs));
    return status;
}

static trivet_status apply_upkeep(trivet_write *write, void *context, trivet_error *error) {
    const size_t rows = *(const size_t *)context / trivet_work_of_row(write->collection) + 1;
    trivet_write_recentre(write, rows);
    return trivet_write_compact(write, rows, error);
}

/* A failure is harmless: a later write goes on from the same place. */
static void keep_up(trivet_collection *collection, size_t written_bytes) {
    size_t bytes = TRIVET_STEP_WORK + UPKEEP_FACTOR * written_bytes;
    if (trivet_may_be_cancelled()) bytes = trivet_min(bytes, CANCELLABLE_UPKEEP_BYTES);
    size_t step = trivet_min(bytes, LARGEST_STEP_BYTES);
    const trivet_change change = {.apply = apply_upkeep, .context = &step};
    for (bool is_needed = true; is_needed && bytes >= step; bytes -= step)
        if (write_short(collection, &change, &is_needed, NULL) != TRIVET_OK) return;
}

static bool is_long(const trivet_collection *collection, const trivet_change *change,
                    size_t bytes) {
    if (change->appends) return bytes > SHORT_APPEND_BYTES;
    return bytes > SHORT_REWRITE_BYTES &&
           (bytes > LONE_REWRITE_BYTES || !trivet_resident_has_one_caller(collection->resident));
}

trivet_status trivet_collection_change(trivet_collection *collection, const trivet_change *change,
                                       trivet_error *error) {
    const size_t most = (size_t)TRIVET_MAX_ROWS;
    const size_t bytes = trivet_min(change->vectors, most) * trivet_work_of_row(collection) +
                         trivet_min(change->items, most) * TRIVET_ITEM_WORK / 2 +
                         trivet_min(change->tags, most) * TAG_BYTES;
    if (change->appends && change->vectors <= most)
        trivet_collection_expect(collection, change->vectors);
    const trivet_float_mode mode = trivet_float_mode_enter();
    bool needs_upkeep = true;
    const trivet_status status = is_long(collection, change, bytes)
                                     ? trivet_write_long(collection, change, error)
                                     : write_short(collection, change, &needs_upkeep, error);
    if (status == TRIVET_OK && needs_upkeep) keep_up(collection, bytes);
    trivet_collection_trim_heap(collection);
    trivet_float_mode_leave(mode);
    return status;
}
