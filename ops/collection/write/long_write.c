#include "ops/collection/write/long_write.h"

#include "ops/collection/write/draft.h"
#include "ops/collection/write/merge.h"
#include "ops/collection/write/upkeep.h"
#include "ops/collection/write/vectors.h"
#include "runtime/os/platform.h"

#include <stdlib.h>
#include <time.h>

enum {
    MOST_MERGES = 8,
    SEATING_STEP_TILES = 512,
    MOST_OUTLASTING_NS = 100000000,
    OUTLASTING_STEP_NS = 500000
};

static trivet_status open_long_draft(trivet_draft *self, trivet_collection *collection,
                                     trivet_error *error) {
    TRIVET_TRY(trivet_draft_open(self, collection, error));
    trivet_store_version *own = self->write.version;
    --*own->era;
    own->era = &collection->eras[own->era == collection->eras];
    ++*own->era;
    return TRIVET_OK;
}

/* Whoever lets go of the last earlier version frees all that the write has replaced, which takes
 * long. So that this is not some short call, the write gives those time to end. */
static void outlast_short_calls(const trivet_draft *self, uint64_t began_ns) {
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
    return trivet_draft_end_round(write, error);
}

/* Takes the caller's reference to `newer`. The earlier base is for the caller to release. */
static trivet_status catch_up(trivet_draft *self, const trivet_store_version *newer,
                              trivet_merge_request *merge, trivet_error *error) {
    merge->base = self->base;
    self->base = merge->newer = newer;
    TRIVET_TRY(trivet_write_merge(&self->write, merge, error));
    if (merge->conflicts) return TRIVET_OK;
    TRIVET_TRY(trivet_write_settle(&self->write, error));
    return trivet_draft_end_round(&self->write, error);
}

static uint64_t past(uint64_t next, size_t count) {
    return next + trivet_min(count, (TRIVET_NO_ID - next) / 2);
}

/* Each merge takes less time than the one before, so it leaves fewer changes for the next. */
static trivet_status apply_and_merge(trivet_draft *self, const trivet_change *change,
                                     trivet_merge_request *merge, trivet_error *error) {
    trivet_collection *collection = self->write.collection;
    trivet_status status = apply_long(&self->write, change, error);
    if (status == TRIVET_OK)
        make_seats(collection, self->base->tile_count, self->write.version->tile_count);
    for (size_t merges = 0; status == TRIVET_OK && merges < MOST_MERGES; merges++) {
        status = catch_up(self, trivet_collection_pin(collection), merge, error);
        trivet_release(merge->base);
        if (merge->conflicts || merge->rows <= TRIVET_STEP_WORK / trivet_work_of_row(collection))
            break;
    }
    merge->base = NULL;
    return status == TRIVET_OK ? trivet_check_cancelled_now(error) : status;
}

static trivet_status write_beside_others(trivet_collection *collection, const trivet_change *change,
                                         bool *out_conflicts, trivet_error *error) {
    trivet_resident *resident = collection->resident;
    const uint64_t began_ns = trivet_now_ns();
    trivet_draft self;
    TRIVET_TRY(trivet_resident_await_turn(resident, error));
    trivet_status status = open_long_draft(&self, collection, error);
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
    if (status == TRIVET_OK && !merge.conflicts)
        status = trivet_draft_publish(&self, change, error);
    collection->reserved = (trivet_id_numbering){0};
    trivet_cancel_resume();
    trivet_resident_end_turn(resident);
    trivet_release(merge.base);
    if (status == TRIVET_OK && !merge.conflicts && !change->appends)
        outlast_short_calls(&self, began_ns);
    trivet_draft_close(&self);
    *out_conflicts = merge.conflicts;
    return status;
}

static trivet_status write_alone(trivet_collection *collection, const trivet_change *change,
                                 trivet_error *error) {
    trivet_draft self;
    TRIVET_TRY(trivet_resident_await_turn(collection->resident, error));
    const uint64_t began_ns = trivet_now_ns();
    trivet_status status = open_long_draft(&self, collection, error);
    if (status == TRIVET_OK) status = apply_long(&self.write, change, error);
    if (status == TRIVET_OK) status = trivet_check_cancelled_now(error);
    if (status == TRIVET_OK) status = trivet_draft_publish(&self, change, error);
    trivet_resident_end_turn(collection->resident);
    if (status == TRIVET_OK && !change->appends) outlast_short_calls(&self, began_ns);
    trivet_draft_close(&self);
    return status;
}

trivet_status trivet_write_long(trivet_collection *collection, const trivet_change *change,
                                trivet_error *error) {
    bool conflicts = false;
    TRIVET_TRY(trivet_resident_await_long_write(collection->resident, error));
    trivet_status status = write_beside_others(collection, change, &conflicts, error);
    if (status == TRIVET_OK && conflicts) status = write_alone(collection, change, error);
    trivet_resident_end_long_write(collection->resident);
    return status;
}
