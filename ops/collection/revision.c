#include "ops/collection/revision.h"

#include "ops/collection/rows.h"
#include "ops/collection/tags.h"
#include "runtime/base/support.h"

#include <string.h>

trivet_status trivet_revision_open(trivet_revision *revision, trivet_collection *collection,
                                   size_t rows, trivet_error *error) {
    *revision = (trivet_revision){.collection = collection, .mode = trivet_float_mode_enter()};
    TRIVET_TRY(trivet_quantiser_open(&revision->quantiser, collection, error));
    return trivet_revision_reserve(revision, rows, error);
}

trivet_status trivet_revision_reserve(trivet_revision *revision, size_t rows, trivet_error *error) {
    const trivet_collection *collection = revision->collection;
    if (!rows) return TRIVET_OK;
    if (rows > TRIVET_MAX_ROWS)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu vectors are past the limit of %d", rows,
                           TRIVET_MAX_ROWS);
    TRIVET_TRY(trivet_pool_acquire(collection->services->pool, NULL,
                                   rows * (collection->store.row_bytes + 2 * sizeof(float)),
                                   TRIVET_USE_SCRATCH, &revision->memory, error));
    float *floats = revision->memory->host;
    revision->staged = (trivet_scaled_rows){
        .inverse_norms = floats, .factors = floats + rows, .rows = (char *)(floats + 2 * rows)};
    return TRIVET_OK;
}

trivet_status trivet_revision_stage(trivet_revision *revision, const trivet_matrix *vectors,
                                    const char *noun, trivet_error *error) {
    TRIVET_TRY(trivet_quantiser_read(&revision->quantiser, vectors, noun, revision->staged,
                                     revision->staged_count, error));
    revision->staged_count += vectors->rows;
    return TRIVET_OK;
}

void trivet_revision_begin_write(trivet_revision *revision) {
    trivet_resident_begin_write(revision->collection->resident);
    revision->writing = true;
    revision->store_memory = revision->collection->store.memory;
}

void trivet_revision_put(trivet_revision *revision, size_t first, size_t end) {
    trivet_store *store = &revision->collection->store;
    const trivet_scaled_rows *staged = &revision->staged;
    const size_t from = revision->used_count;
    const size_t bytes = (end - first) * sizeof(float);
    memcpy(trivet_store_row(store, first), staged->rows + from * store->row_bytes,
           (end - first) * store->row_bytes);
    memcpy(store->inverse_norms + first, staged->inverse_norms + from, bytes);
    memcpy(store->factors + first, staged->factors + from, bytes);
    trivet_quantiser_quantise(&revision->quantiser, first, end);
    revision->used_count += end - first;
    revision->changed_rows += end - first;
}

void trivet_revision_retag(trivet_revision *revision, trivet_names tags, size_t first, size_t end) {
    trivet_tags_clear(revision->collection, first, end);
    trivet_tags_add(revision->collection, tags, first, end);
    trivet_stamp_labels(&revision->collection->store.stamps, first, end);
    revision->changed = true;
}

trivet_status trivet_revision_prepare_name(trivet_revision *revision, size_t item, const char *name,
                                           trivet_stored_identity **out_identity,
                                           trivet_error *error) {
    trivet_collection *collection = revision->collection;
    const trivet_identity old = trivet_collection_identity(collection, item);
    if (!trivet_needs_identity(&old.id, name, old.position)) return TRIVET_OK;
    TRIVET_TRY(trivet_directory_reserve(&collection->directory, ++revision->new_names, error));
    *out_identity = trivet_stored_identity_create(&old.id, name, old.position);
    return *out_identity ? TRIVET_OK : trivet_out_of_memory(error);
}

void trivet_revision_rename(trivet_revision *revision, size_t item,
                            trivet_stored_identity **identity) {
    trivet_collection *collection = revision->collection;
    trivet_directory_remove(&collection->directory, collection->store.positions[item]);
    if (*identity) trivet_directory_add(&collection->directory, *identity);
    *identity = NULL;
}

static void forget_id(trivet_collection *collection, size_t item) {
    uint64_t *ids = collection->store.positions;
    if (ids[item] != TRIVET_NO_ID) trivet_id_index_remove(&collection->index, ids, item);
    ids[item] = TRIVET_NO_ID;
}

void trivet_revision_vacate(trivet_revision *revision, size_t item) {
    trivet_collection *collection = revision->collection;
    const size_t first = trivet_store_first_row(&collection->store, item);
    const size_t end = trivet_store_first_row(&collection->store, item + 1);
    trivet_directory_remove(&collection->directory, collection->store.positions[item]);
    forget_id(collection, item);
    trivet_rows_clear(collection, first, end);
    collection->vacant_items++;
    collection->vacant_rows += end - first;
    revision->changed_rows += end - first;
}

void trivet_revision_move_id(trivet_revision *revision, size_t from, size_t to) {
    trivet_collection *collection = revision->collection;
    const trivet_id id = collection->store.positions[from];
    forget_id(collection, from);
    collection->store.positions[to] = id;
    trivet_id_index_add(&collection->index, collection->store.positions, to);
}

void trivet_revision_truncate(trivet_revision *revision, size_t rows, size_t items) {
    trivet_collection *collection = revision->collection;
    trivet_store *store = &collection->store;
    collection->vacant_rows -= store->row_count - rows;
    collection->vacant_items -= store->item_count - items;
    /* A new centre gives vacant rows codes too. */
    trivet_rows_clear(collection, rows,
                      trivet_min(store->row_count, trivet_round_up(rows, TRIVET_TILE_ROWS)));
    trivet_rows_pad(collection, rows, items);
    store->row_count = rows;
    store->item_count = items;
    trivet_collection_shrink(collection);
}

void trivet_revision_close(trivet_revision *revision) {
    trivet_collection *collection = revision->collection;
    if (revision->writing) {
        trivet_tags_sweep(collection);
        trivet_directory_shrink(&collection->directory);
        if (revision->changed_rows)
            trivet_quantiser_recentre(&revision->quantiser, revision->changed_rows);
        trivet_collection_end_write(collection, revision->store_memory,
                                    revision->changed || revision->changed_rows);
    }
    trivet_pool_release(collection->services->pool, revision->memory);
    trivet_quantiser_close(&revision->quantiser);
    trivet_float_mode_leave(revision->mode);
}
