/* The changes are read off the tiles that the two versions do not share, so a short write keeps no
 * log. An item's stamp tells a change from a move. */
#include "ops/collection/write/merge.h"

#include "ops/collection/write/items.h"

typedef struct merge {
    trivet_write *write;
    trivet_merge_request *request;
    bool removes; /* removals go first, since they may free an id for a later insert */
    trivet_status status;
    trivet_error *error;
} merge;

/* 0 if the version has no item there. */
static uint64_t stamp_at(const trivet_store_version *version, uint64_t position) {
    const size_t item = trivet_item_at(version, position);
    return item == TRIVET_NOWHERE ? 0 : TRIVET_STORED(uint64_t, &version->store, ITEM_STAMPS, item);
}

/* Whether the write would have removed the item, had it been there. */
static bool was_missed(const trivet_write *write, const trivet_identity *identity) {
    uint64_t unused;
    return write->missed.root &&
           (trivet_tree_get(&write->missed, trivet_id_hash(&identity->id), &unused) ||
            trivet_tree_get(&write->missed, identity->plain_id, &unused));
}

static trivet_status merge_position(const merge *self, uint64_t position) {
    trivet_merge_request *request = self->request;
    const trivet_store_version *draft = self->write->version;
    const uint64_t before = stamp_at(request->base, position);
    const uint64_t theirs = stamp_at(request->newer, position);
    const uint64_t ours = stamp_at(draft, position);
    if (theirs == before || self->removes != !theirs) return TRIVET_OK;
    if (ours != before) {
        /* The long write comes last, so it prevails wherever it does not depend on the item. One
         * that it adds again after a removal gets a new position, unless that is its id. */
        const bool moves = !theirs && draft->numbering.has_given_ids;
        request->conflicts = !before || moves || !(ours ? request->replaces : theirs);
        return TRIVET_OK;
    }
    if (ours) trivet_write_remove_item(self->write, trivet_item_at(draft, position));
    request->rows++;
    TRIVET_TRY(trivet_write_status(self->write, self->error));
    if (!theirs) return TRIVET_OK;
    const size_t item = trivet_item_at(request->newer, position);
    const trivet_identity identity = trivet_item_identity(request->newer, item);
    request->conflicts =
        trivet_id_is_taken(draft, &identity.id) || was_missed(self->write, &identity);
    request->rows += trivet_store_item_end(&request->newer->store, item) - item - 1;
    return request->conflicts
               ? TRIVET_OK
               : trivet_write_copy_item(self->write, request->newer, item, self->error);
}

static bool merge_tile(void *context, size_t tile) {
    merge *self = context;
    const trivet_store *base = &self->request->base->store;
    const trivet_store *newer = &self->request->newer->store;
    const trivet_store *store = self->removes ? base : newer;
    const size_t end = trivet_min((tile + 1) * TRIVET_TILE_ROWS, store->row_count);
    for (size_t row = tile * TRIVET_TILE_ROWS; row < end; row++) {
        const uint64_t position = trivet_store_position(store, row);
        if (position == TRIVET_NO_ID || trivet_store_item_of(store, row) != row ||
            trivet_versions_agree(base, newer, row))
            continue;
        self->status = merge_position(self, position);
        if (self->status != TRIVET_OK || self->request->conflicts) return false;
    }
    return true;
}

trivet_status trivet_write_merge(trivet_write *write, trivet_merge_request *request,
                                 trivet_error *error) {
    const trivet_store_version *newer = request->newer;
    trivet_store_version *draft = write->version;
    trivet_id_numbering *numbering = &draft->numbering;
    numbering->next_id = trivet_max(numbering->next_id, newer->numbering.next_id);
    numbering->next_position = trivet_max(numbering->next_position, newer->numbering.next_position);
    numbering->has_given_ids |= newer->numbering.has_given_ids;
    numbering->ids_differ |= newer->numbering.ids_differ;
    draft->has_min_scores |= newer->has_min_scores;
    draft->removals += newer->removals - request->base->removals;
    merge self = {write, request, true, TRIVET_OK, error};
    request->rows = 0;
    if (!trivet_versions_compare(&request->base->store, &newer->store, merge_tile, &self))
        return self.status;
    self.removes = false;
    trivet_versions_compare(&request->base->store, &newer->store, merge_tile, &self);
    return self.status;
}
