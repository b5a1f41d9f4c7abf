#include "ops/collection/collection.h"

#include "ops/encoder/encoder.h"
#include "runtime/base/support.h"

#include <stdlib.h>
#include <string.h>

/* The widest step of any screen reads this far into the tile after the last. */
enum { CODE_OVERRUN_BYTES = 64 * TRIVET_TILE_ROWS };

/* Moves the store's arrays, one after another, into `block`. If that is NULL, only measures. */
typedef struct relocation {
    char *block;
    size_t bytes;
} relocation;

/* Keeps `used` bytes of the array, and follows them with `zeros`. */
static void *relocate(relocation *move, void *array, size_t used, size_t room, size_t zeros) {
    const size_t offset = trivet_place(&move->bytes, room + zeros);
    if (!move->block) return array;
    if (array)
        memcpy(move->block + offset, array, used);
    else
        memset(move->block + offset, 0, used);
    memset(move->block + offset + used, 0, zeros);
    return move->block + offset;
}

static void relocate_store(relocation *move, trivet_store *store, bool grouped, size_t row_room,
                           size_t item_room) {
    const size_t rows = trivet_round_up(store->row_count, TRIVET_TILE_ROWS);
    const size_t items = store->item_count;
    const size_t row_bytes = store->row_bytes;
    const size_t centre_bytes =
        trivet_round_up(store->dimension, TRIVET_STEP_ELEMENTS) * sizeof(float);
    const size_t bound_bytes = sizeof(trivet_tile_bounds) / TRIVET_TILE_ROWS;
    store->codes = relocate(move, store->codes, rows * store->stride, row_room * store->stride,
                            CODE_OVERRUN_BYTES);
    store->bounds = relocate(move, store->bounds, rows * bound_bytes, row_room * bound_bytes, 0);
    store->rows = relocate(move, store->rows, rows * row_bytes, row_room * row_bytes,
                           TRIVET_STEP_ELEMENTS * sizeof(float));
    store->inverse_norms =
        relocate(move, store->inverse_norms, rows * sizeof(float), row_room * sizeof(float), 0);
    store->factors =
        relocate(move, store->factors, rows * sizeof(float), row_room * sizeof(float), 0);
    store->centre = relocate(move, store->centre, centre_bytes, centre_bytes, 0);
    store->positions = relocate(move, store->positions,
                                trivet_round_up(items, TRIVET_TILE_ROWS) * sizeof(trivet_id),
                                item_room * sizeof(trivet_id), 0);
    trivet_stamps *stamps = &store->stamps;
    stamps->tiles =
        relocate(move, stamps->tiles, 0, 0, trivet_tiles_of(row_room) * sizeof *stamps->tiles);
    stamps->vectors = relocate(move, stamps->vectors, 0, 0, row_room * sizeof *stamps->vectors);
    if (!grouped) return;
    store->row_items =
        relocate(move, store->row_items, rows * sizeof(uint32_t), row_room * sizeof(uint32_t), 0);
    store->item_rows = relocate(move, store->item_rows, (items + 1) * sizeof(uint32_t),
                                (item_room + 1) * sizeof(uint32_t), 0);
    store->min_scores =
        relocate(move, store->min_scores, items * sizeof(float), item_room * sizeof(float), 0);
    for (size_t at = 0; at < store->attribute_count; at++) {
        store->attributes[at] = relocate(move, store->attributes[at], rows * sizeof(float),
                                         row_room * sizeof(float), 0);
        store->exact_attributes[at] = relocate(move, store->exact_attributes[at],
                                               rows * sizeof(double), row_room * sizeof(double), 0);
    }
}

static size_t grown_room(size_t room, size_t wanted) {
    return wanted <= room ? room
                          : trivet_round_up(trivet_max(wanted, room + room / 2), TRIVET_TILE_ROWS);
}

static trivet_status grow_tags(trivet_collection *collection, size_t row_room,
                               trivet_error *error) {
    const size_t had = trivet_tiles_of(collection->row_room);
    const size_t tiles = trivet_tiles_of(row_room);
    for (size_t tag = 0; tiles > had && tag < collection->tags.count; tag++) {
        uint64_t *bits = realloc(collection->store.tag_bits[tag], tiles * sizeof *bits);
        if (!bits) return trivet_out_of_memory(error);
        memset(bits + had, 0, (tiles - had) * sizeof *bits);
        collection->store.tag_bits[tag] = bits;
    }
    return TRIVET_OK;
}

static trivet_status move_store(trivet_collection *collection, size_t row_room, size_t item_room,
                                trivet_error *error) {
    trivet_store *store = &collection->store;
    relocation measure = {0};
    relocate_store(&measure, store, collection->grouped, row_room, item_room);
    trivet_pool *pool = collection->services->pool;
    trivet_block *memory = NULL;
    TRIVET_TRY(grow_tags(collection, row_room, error));
    TRIVET_TRY(trivet_pool_acquire(pool, NULL, measure.bytes, TRIVET_USE_RESIDENT, &memory, error));
    relocate_store(&(relocation){.block = memory->host}, store, collection->grouped, row_room,
                   item_room);
    trivet_pool_release(pool, store->memory);
    store->memory = memory;
    trivet_stamp_everything(&store->stamps);
    collection->row_room = row_room;
    collection->item_room = item_room;
    return TRIVET_OK;
}

trivet_status trivet_collection_reserve(trivet_collection *collection, size_t rows, size_t items,
                                        trivet_error *error) {
    trivet_store *store = &collection->store;
    if (rows > TRIVET_MAX_ROWS)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu rows are past the limit of %d", rows,
                           TRIVET_MAX_ROWS);
    if (!store->memory || rows > collection->row_room || items > collection->item_room)
        TRIVET_TRY(move_store(collection, grown_room(collection->row_room, rows),
                              grown_room(collection->item_room, items), error));
    return trivet_id_index_reserve(&collection->index, store->positions, store->item_count, items,
                                   error);
}

/* Leaves a quarter spare, so that the store need not grow or shrink again soon. */
static size_t shrunk_room(const trivet_collection *collection, size_t room, size_t count) {
    const size_t wanted = trivet_max(count + count / 4 + 1, collection->least_room);
    return trivet_min(room, trivet_round_up(wanted, TRIVET_TILE_ROWS));
}

void trivet_collection_shrink(trivet_collection *collection) {
    trivet_store *store = &collection->store;
    const size_t row_room = shrunk_room(collection, collection->row_room, store->row_count);
    const size_t item_room = shrunk_room(collection, collection->item_room, store->item_count);
    if (2 * store->row_count > collection->row_room || row_room == collection->row_room ||
        move_store(collection, row_room, item_room, NULL) != TRIVET_OK)
        return;
    for (size_t tag = 0; tag < collection->tags.count; tag++) {
        uint64_t *bits = realloc(store->tag_bits[tag], trivet_tiles_of(row_room) * sizeof *bits);
        if (bits) store->tag_bits[tag] = bits;
    }
    (void)trivet_id_index_resize(&collection->index, store->positions, store->item_count, item_room,
                                 NULL);
}

void trivet_collection_group(trivet_collection *collection, size_t item, size_t first, size_t end) {
    trivet_store *store = &collection->store;
    for (size_t row = first; row < end; row++) store->row_items[row] = (uint32_t)item;
    store->item_rows[item + 1] = (uint32_t)end;
}

trivet_status trivet_collection_init(trivet_collection *collection, const trivet_services *services,
                                     trivet_collection_shape shape, trivet_error *error) {
    collection->services = services;
    collection->host = services->host->arithmetic(services);
    if (shape.dimension > TRIVET_MAX_DIMENSION)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "dimension %zu is past the limit of %d",
                           shape.dimension, TRIVET_MAX_DIMENSION);
    if ((unsigned)shape.metric > TRIVET_METRIC_EUCLIDEAN)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "metric: %d is not a trivet_metric",
                           (int)shape.metric);
    if (shape.storage != TRIVET_FLOAT32 && shape.storage != TRIVET_FLOAT16)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "storage: it must be TRIVET_FLOAT32 or TRIVET_FLOAT16");
    const size_t stride = trivet_round_up(shape.dimension, 4);
    collection->grouped = shape.grouped;
    collection->store = (trivet_store){
        .dimension = shape.dimension,
        .stride = stride,
        .row_bytes = stride * (shape.storage == TRIVET_FLOAT16 ? sizeof(uint16_t) : sizeof(float)),
        .attribute_count = shape.attribute_count,
        .metric = shape.metric,
        .storage = shape.storage};
    return trivet_collection_reserve(collection, 0, 0, error);
}

trivet_status trivet_collection_open(trivet_collection *collection, trivet_runtime *runtime,
                                     trivet_collection_shape shape, trivet_error *error) {
    if (shape.encoder && !shape.dimension) shape.dimension = shape.encoder->info.dimension;
    TRIVET_TRY(trivet_collection_init(collection, trivet_runtime_services(runtime), shape, error));
    TRIVET_TRY(trivet_resident_create(runtime, TRIVET_OPERATION_SEARCH, &collection->store,
                                      &collection->resident, error));
    if (!shape.encoder) return TRIVET_OK;
    TRIVET_TRY(trivet_collection_set_encoder(collection, shape.encoder, error));
    collection->origin.texts_only = shape.texts_only;
    return TRIVET_OK;
}

trivet_status trivet_collection_set_encoder(trivet_collection *collection, trivet_encoder *encoder,
                                            trivet_error *error) {
    TRIVET_REQUIRE(encoder, error);
    if (!trivet_resident_belongs_to(collection->resident, encoder->runtime))
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "the encoder belongs to another runtime");
    return trivet_origin_set_encoder(&collection->origin, encoder, collection->store.dimension,
                                     error);
}

void trivet_collection_close(trivet_collection *collection) {
    if (collection->store.memory)
        trivet_pool_release(collection->services->pool, collection->store.memory);
    for (size_t tag = 0; tag < collection->tags.count; tag++) free(collection->store.tag_bits[tag]);
    trivet_name_set_clear(&collection->tags);
    trivet_id_index_clear(&collection->index);
    trivet_directory_clear(&collection->directory);
    trivet_snapshot_destroy(collection->kept_parts);
    trivet_origin_clear(&collection->origin);
}

bool trivet_collection_has_tag(trivet_collection *collection, const char *tag) {
    if (!tag) return false;
    trivet_resident_begin_read(collection->resident);
    const bool found = trivet_name_set_find(&collection->tags, tag) != TRIVET_NOWHERE;
    trivet_resident_end_read(collection->resident);
    return found;
}
