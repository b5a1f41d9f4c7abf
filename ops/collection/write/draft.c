#include "ops/collection/write/draft.h"

#include "ops/collection/write/vectors.h"

#include <stdlib.h>

trivet_status trivet_draft_open(trivet_draft *draft, trivet_collection *collection,
                                trivet_error *error) {
    *draft = (trivet_draft){.write.collection = collection,
                            .base = trivet_retain(trivet_collection_latest(collection))};
    trivet_store_version *copy = trivet_version_copy(draft->base);
    if (!copy) return trivet_out_of_memory(error);
    return trivet_write_open(&draft->write, collection, copy, &draft->journal, &draft->touched,
                             error);
}

void trivet_draft_close(trivet_draft *draft) {
    trivet_write_close(&draft->write);
    trivet_release(draft->write.version);
    trivet_release(draft->base);
    free(draft->touched.items);
}

trivet_status trivet_draft_end_round(trivet_write *write, trivet_error *error) {
    trivet_write_quantise(write);
    return trivet_check_cancelled(error);
}

static void count_labels(const trivet_write *write) {
    trivet_collection *collection = write->collection;
    const size_t labels = write->version->identity_count + write->version->tag_count;
    const bool has_halved =
        collection->most_labels > TRIVET_MANY_SMALL_BLOCKS && labels < collection->most_labels / 2;
    if (has_halved) collection->has_freed_much = true;
    if (has_halved || labels > collection->most_labels) collection->most_labels = labels;
}

trivet_status trivet_change_prepare(const trivet_write *write, const trivet_change *change,
                                    trivet_error *error) {
    trivet_collection *collection = write->collection;
    if (change->prepare) TRIVET_TRY(change->prepare(change->context, error));
    count_labels(write);
    return !collection->seating ||
                   collection->seating->resize(collection, write->version->tile_count)
               ? TRIVET_OK
               : trivet_out_of_memory(error);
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

trivet_status trivet_draft_publish(trivet_draft *draft, const trivet_change *change,
                                   trivet_error *error) {
    trivet_collection *collection = draft->write.collection;
    trivet_resident_begin_exclusive(collection->resident);
    const trivet_status status = trivet_change_prepare(&draft->write, change, error);
    if (status == TRIVET_OK) {
        trivet_resident_publish(collection->resident, draft->write.version);
        if (collection->seating)
            trivet_versions_compare(&draft->base->store, &draft->write.version->store,
                                    reseat_if_changed, &(reseating){collection, draft->base});
        if (change->conclude) change->conclude(change->context);
        draft->write.version = NULL;
    }
    trivet_resident_end_exclusive(collection->resident);
    return status;
}
