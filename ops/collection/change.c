/* Writers take turns, and a short write is made within its turn. If no call has pinned the latest
 * version, that is changed in place, under the lock and with a journal. Otherwise the write goes to
 * a draft, which shares all that it does not touch, and then becomes the latest.
 *
 * A long write makes its draft without the turn, so short writes go on. It then merges theirs into
 * the draft, and takes the turn only for the last few. If one conflicts with it, it starts again,
 * and keeps the turn. */
#include "ops/collection/change.h"

#include "ops/collection/write/merge.h"
#include "ops/collection/write/upkeep.h"
#include "ops/collection/write/vectors.h"
#include "runtime/base/float_mode.h"
#include "runtime/os/platform.h"

#include <stdlib.h>
#include <time.h>

/* Work is counted in bytes of vectors that could be written in the time. */
enum {
    ITEM_BYTES = 512,
    TAG_BYTES = 256,
    /* A write is short up to about 2 ms or, if a draft would have to copy pages, about 10 ms. */
    SHORT_APPEND_BYTES = 4 << 20,
    SHORT_REWRITE_BYTES = 20 << 20,
    /* Or about 0.1 s, if no other thread has ever come that could be kept waiting. A draft would
     * copy many pages for each of such a write's rows, if they are scattered. */
    LONE_REWRITE_BYTES = 128 << 20,
    /* Upkeep goes in steps. A write does one, and this many times its own work. */
    STEP_BYTES = 1 << 20,
    LARGEST_STEP_BYTES = 4 << 20,
    UPKEEP_FACTOR = 8,
    /* Cancelling cannot undo a write that has taken effect, so such a call returns soon after. */
    CANCELLABLE_UPKEEP_BYTES = 64 << 20,
    MOST_MERGES = 8,
    SEATING_STEP_TILES = 512,
    MOST_OUTLASTING_NS = 100000000,
    OUTLASTING_STEP_NS = 500000
};

static size_t bytes_of_row(const trivet_collection *collection) {
    return collection->shape.row_bytes + ITEM_BYTES;
}

void trivet_collection_expect(trivet_collection *collection, size_t rows) {
    const size_t tiles = rows / TRIVET_TILE_ROWS;
    for (size_t kind = 0; tiles && kind < TRIVET_COUNT(collection->slabs); kind++)
        if (kind != TRIVET_PAGE_OF_IDENTITIES && kind != TRIVET_PAGE_OF_SKILLS)
            trivet_slabs_expect(&collection->slabs[kind],
                                tiles * (kind == TRIVET_PAGE_OF_VECTORS ? TRIVET_VECTOR_PAGES : 1));
}

static trivet_status apply(trivet_write *write, const trivet_change *change, trivet_error *error) {
    TRIVET_TRY(change->apply(write, change->context, error));
    TRIVET_TRY(trivet_write_status(write, error));
    return trivet_write_settle(write, error);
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
    return apply(write, change, error);
}

/* With the lock: the last things that can fail. */
static trivet_status prepare(const trivet_write *write, const trivet_change *change,
                             trivet_error *error) {
    trivet_collection *collection = write->collection;
    if (change->prepare) TRIVET_TRY(change->prepare(change->context, error));
    return !collection->seating ||
                   collection->seating->resize(collection, write->version->tile_count)
               ? TRIVET_OK
               : trivet_out_of_memory(error);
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
    if (status == TRIVET_OK) status = prepare(&write, change, error);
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

typedef struct reseating {
    trivet_collection *collection;
    const trivet_store_version *earlier;
} reseating;

static bool reseat_if_changed(void *context, size_t tile) {
    const reseating *self = context;
    const trivet_store_version *latest = trivet_collection_latest(self->collection);
    if (tile < latest->tile_count &&
        (tile >= self->earlier->tile_count ||
         trivet_store_tile(&latest->store, tile)->stamps[TRIVET_STAMP_OF_SEATS] !=
             trivet_store_tile(&self->earlier->store, tile)->stamps[TRIVET_STAMP_OF_SEATS]))
        self->collection->seating->update(self->collection, tile);
    return true;
}

typedef struct draft {
    trivet_write write;
    trivet_journal journal;
    /* What the draft has all of. The reference keeps other writes from changing that in place. */
    const trivet_store_version *base;
} draft;

/* With the turn. Close it after a failure too. */
static trivet_status open_draft(draft *self, trivet_collection *collection,
                                trivet_tile_numbers *touched, trivet_error *error) {
    *self = (draft){.write.collection = collection,
                    .base = trivet_retain(trivet_collection_latest(collection))};
    trivet_store_version *copy = trivet_version_copy(self->base);
    if (!copy) return trivet_out_of_memory(error);
    return trivet_write_open(&self->write, collection, copy, &self->journal, touched, error);
}

/* Without the turn, since it may free much. */
static void close_draft(draft *self) {
    trivet_write_close(&self->write);
    trivet_release(self->write.version);
    trivet_release(self->base);
}

/* With the turn, which it has had since `base` became the latest. */
static trivet_status publish(draft *self, const trivet_change *change, trivet_error *error) {
    trivet_collection *collection = self->write.collection;
    trivet_resident_begin_exclusive(collection->resident);
    const trivet_status status = prepare(&self->write, change, error);
    if (status == TRIVET_OK) {
        trivet_resident_publish(collection->resident, self->write.version);
        if (collection->seating)
            trivet_versions_compare(&self->base->store, &self->write.version->store,
                                    reseat_if_changed, &(reseating){collection, self->base});
        if (change->conclude) change->conclude(change->context);
        self->write.version = NULL;
    }
    trivet_resident_end_exclusive(collection->resident);
    return status;
}

static trivet_status finish_round(trivet_write *write, trivet_error *error) {
    trivet_write_quantise(write);
    return trivet_check_cancelled(error);
}

static trivet_status write_short(trivet_collection *collection, const trivet_change *change,
                                 bool *out_needs_upkeep, trivet_error *error) {
    trivet_resident *resident = collection->resident;
    draft self = {0};
    trivet_status status = TRIVET_OK;
    trivet_resident_begin_turn(resident);
    trivet_cancel_defer();
    trivet_resident_begin_exclusive(resident);
    const bool is_pinned = trivet_is_shared(trivet_collection_latest(collection));
    if (!is_pinned) status = write_in_place(collection, change, error);
    trivet_resident_end_exclusive(resident);
    if (is_pinned) {
        status = open_draft(&self, collection, &collection->touched, error);
        if (status == TRIVET_OK) status = apply_short(&self.write, change, error);
        if (status == TRIVET_OK) status = finish_round(&self.write, error);
        if (status == TRIVET_OK) status = publish(&self, change, error);
    }
    *out_needs_upkeep = trivet_version_needs_upkeep(trivet_collection_latest(collection));
    trivet_cancel_resume();
    trivet_resident_end_turn(resident);
    if (is_pinned) close_draft(&self);
    trivet_version_trim(collection->slabs);
    return status;
}

static trivet_status open_long_draft(draft *self, trivet_collection *collection,
                                     trivet_tile_numbers *touched, trivet_error *error) {
    TRIVET_TRY(open_draft(self, collection, touched, error));
    trivet_store_version *own = self->write.version;
    --*own->era;
    own->era = &collection->eras[own->era == collection->eras];
    ++*own->era;
    return TRIVET_OK;
}

/* Whoever lets go of the last earlier version frees all that the write has replaced, which takes
 * long. So that this is not some short call, the write gives those time to end. */
static void outlast_short_calls(const draft *self, uint64_t began_ns) {
    const uint64_t now_ns = trivet_now_ns();
    const uint64_t end_ns = now_ns + trivet_min((now_ns - began_ns) / 8, MOST_OUTLASTING_NS);
    while ((*self->base->era > 1 || trivet_is_shared(self->base)) && trivet_now_ns() < end_ns)
        nanosleep(&(struct timespec){.tv_nsec = OUTLASTING_STEP_NS}, NULL);
}

/* The owner's arrays by row grow in steps, so that publishing need not hold the lock for that. */
static void make_seats(trivet_collection *collection, size_t first_tiles, size_t end_tiles) {
    for (size_t tiles = first_tiles; collection->seating && tiles < end_tiles;) {
        tiles = trivet_min(tiles + SEATING_STEP_TILES, end_tiles);
        trivet_resident_begin_exclusive(collection->resident);
        (void)collection->seating->resize(
            collection, trivet_max(tiles, trivet_collection_latest(collection)->tile_count));
        trivet_resident_end_exclusive(collection->resident);
    }
}

/* A draft is compacted whole, so that a large removal gives its memory back at once. */
static trivet_status apply_long(trivet_write *write, const trivet_change *change,
                                trivet_error *error) {
    TRIVET_TRY(change->apply(write, change->context, error));
    TRIVET_TRY(trivet_write_status(write, error));
    if (!change->appends) TRIVET_TRY(trivet_write_compact(write, SIZE_MAX, error));
    TRIVET_TRY(trivet_write_settle(write, error));
    return finish_round(write, error);
}

/* Takes the caller's reference to `newer`. The earlier base is for the caller to release. */
static trivet_status catch_up(draft *self, const trivet_store_version *newer,
                              trivet_merge_request *merge, trivet_error *error) {
    merge->base = self->base;
    self->base = merge->newer = newer;
    TRIVET_TRY(trivet_write_merge(&self->write, merge, error));
    if (merge->conflicts) return TRIVET_OK;
    TRIVET_TRY(trivet_write_settle(&self->write, error));
    return finish_round(&self->write, error);
}

static uint64_t past(uint64_t next, size_t count) {
    return next + trivet_min(count, (TRIVET_NO_ID - next) / 2);
}

/* Each merge takes less time than the one before, so it leaves fewer changes for the next. */
static trivet_status apply_and_merge(draft *self, const trivet_change *change,
                                     trivet_merge_request *merge, trivet_error *error) {
    trivet_collection *collection = self->write.collection;
    trivet_status status = apply_long(&self->write, change, error);
    if (status == TRIVET_OK)
        make_seats(collection, self->base->tile_count, self->write.version->tile_count);
    for (size_t merges = 0; status == TRIVET_OK && merges < MOST_MERGES; merges++) {
        status = catch_up(self, trivet_collection_pin(collection), merge, error);
        trivet_release(merge->base);
        if (merge->conflicts || merge->rows <= STEP_BYTES / bytes_of_row(collection)) break;
    }
    merge->base = NULL;
    return status == TRIVET_OK ? trivet_check_cancelled_now(error) : status;
}

static trivet_status write_beside_others(trivet_collection *collection, const trivet_change *change,
                                         trivet_tile_numbers *touched, bool *out_conflicts,
                                         trivet_error *error) {
    trivet_resident *resident = collection->resident;
    const uint64_t began_ns = trivet_now_ns();
    draft self;
    trivet_resident_begin_turn(resident);
    trivet_status status = open_long_draft(&self, collection, touched, error);
    const trivet_id_numbering *numbering = &self.base->numbering;
    if (change->adds)
        collection->reserved =
            (trivet_id_numbering){.next_id = past(numbering->next_id, change->items),
                                  .next_position = past(numbering->next_position, change->items)};
    trivet_resident_end_turn(resident);

    trivet_merge_request merge = {.replaces = change->replaces};
    if (status == TRIVET_OK) status = apply_and_merge(&self, change, &merge, error);

    trivet_resident_begin_turn(resident);
    trivet_cancel_defer();
    if (status == TRIVET_OK && !merge.conflicts)
        status =
            catch_up(&self, trivet_retain(trivet_collection_latest(collection)), &merge, error);
    if (status == TRIVET_OK && !merge.conflicts) status = publish(&self, change, error);
    collection->reserved = (trivet_id_numbering){0};
    trivet_cancel_resume();
    trivet_resident_end_turn(resident);
    trivet_release(merge.base);
    if (status == TRIVET_OK && !merge.conflicts && !change->appends)
        outlast_short_calls(&self, began_ns);
    close_draft(&self);
    *out_conflicts = merge.conflicts;
    return status;
}

static trivet_status write_alone(trivet_collection *collection, const trivet_change *change,
                                 trivet_tile_numbers *touched, trivet_error *error) {
    draft self;
    trivet_resident_begin_turn(collection->resident);
    trivet_status status = open_draft(&self, collection, touched, error);
    if (status == TRIVET_OK) status = apply_long(&self.write, change, error);
    if (status == TRIVET_OK) status = trivet_check_cancelled_now(error);
    if (status == TRIVET_OK) status = publish(&self, change, error);
    trivet_resident_end_turn(collection->resident);
    close_draft(&self);
    return status;
}

static trivet_status write_long(trivet_collection *collection, const trivet_change *change,
                                trivet_error *error) {
    trivet_tile_numbers touched = {0};
    bool conflicts = false;
    trivet_resident_begin_long_write(collection->resident);
    trivet_status status = write_beside_others(collection, change, &touched, &conflicts, error);
    if (status == TRIVET_OK && conflicts) status = write_alone(collection, change, &touched, error);
    trivet_resident_end_long_write(collection->resident);
    free(touched.items);
    return status;
}

static trivet_status apply_upkeep(trivet_write *write, void *context, trivet_error *error) {
    const size_t rows = *(const size_t *)context / bytes_of_row(write->collection) + 1;
    trivet_write_recentre(write, rows);
    return trivet_write_compact(write, rows, error);
}

/* A failure is harmless: a later write goes on from the same place. */
static void keep_up(trivet_collection *collection, size_t written_bytes) {
    size_t bytes = STEP_BYTES + UPKEEP_FACTOR * written_bytes;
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
    const size_t bytes = trivet_min(change->vectors, most) * bytes_of_row(collection) +
                         trivet_min(change->items, most) * ITEM_BYTES / 2 +
                         trivet_min(change->tags, most) * TAG_BYTES;
    if (change->appends && change->vectors <= most)
        trivet_collection_expect(collection, change->vectors);
    const trivet_float_mode mode = trivet_float_mode_enter();
    bool needs_upkeep = true;
    const trivet_status status = is_long(collection, change, bytes)
                                     ? write_long(collection, change, error)
                                     : write_short(collection, change, &needs_upkeep, error);
    if (status == TRIVET_OK && needs_upkeep) keep_up(collection, bytes);
    trivet_float_mode_leave(mode);
    return status;
}
