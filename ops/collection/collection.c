#include "ops/collection/collection.h"

#include "ops/collection/attributes.h"
#include "ops/encoder/encoder.h"
#include "runtime/base/support.h"
#include "runtime/os/platform.h"

#include <stdlib.h>

trivet_status trivet_collection_init(trivet_collection *collection, const trivet_services *services,
                                     trivet_collection_options options, trivet_error *error) {
    collection->services = services;
    collection->host = services->host->arithmetic(services);
    TRIVET_TRY(trivet_attributes_declare(&collection->attributes, options.attributes, error));
    if (options.dimension > TRIVET_MAX_DIMENSION)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "dimension %zu is past the limit of %d",
                           options.dimension, TRIVET_MAX_DIMENSION);
    if ((unsigned)options.metric > TRIVET_METRIC_EUCLIDEAN)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "metric: %d is not a trivet_metric",
                           (int)options.metric);
    if (options.storage != TRIVET_FLOAT32 && options.storage != TRIVET_FLOAT16)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "storage: it must be TRIVET_FLOAT32 or TRIVET_FLOAT16");
    trivet_store_shape *shape = &collection->shape;
    *shape = (trivet_store_shape){.dimension = options.dimension,
                                  .attribute_count = options.attributes.count,
                                  .metric = options.metric,
                                  .storage = options.storage,
                                  .grouped = options.grouped};
    trivet_store_shape_lay_out(shape);
    /* The widest step of a screen reads past the last of a tile's codes. */
    for (size_t kind = 0; kind < TRIVET_COUNT(collection->slabs); kind++)
        trivet_slabs_init(&collection->slabs[kind], services->pool, shape->page_bytes[kind],
                          kind == TRIVET_PAGE_OF_CODES);

    const size_t floats = trivet_round_up(shape->dimension, TRIVET_STEP_ELEMENTS);
    trivet_store_version *empty = &collection->empty;
    *empty = (trivet_store_version){
        .store = {.shape = shape,
                  .centre = trivet_shared_init(
                      calloc(1, sizeof(trivet_centre) + floats * sizeof(float)), free)},
        .slabs = collection->slabs,
        .era = collection->eras};
    for (trivet_index index = TRIVET_INDEX_OF_IDS; index <= TRIVET_INDEX_OF_TAGS; index++)
        empty->indexes[index].repeats_keys = true;
    collection->last_stamp = 1;
    for (size_t kind = 0; kind < TRIVET_STAMP_KINDS; kind++) empty->store.stamps[kind] = 1;
    return empty->store.centre ? TRIVET_OK : trivet_out_of_memory(error);
}

trivet_status trivet_collection_open(trivet_collection *collection, trivet_runtime *runtime,
                                     trivet_collection_options options, trivet_error *error) {
    if (options.encoder && !options.dimension) options.dimension = options.encoder->info.dimension;
    TRIVET_TRY(
        trivet_collection_init(collection, trivet_runtime_services(runtime), options, error));
    trivet_store_version *first = trivet_version_copy(&collection->empty);
    if (!first) return trivet_out_of_memory(error);
    TRIVET_TRY(trivet_resident_create_versioned(
        runtime, TRIVET_OPERATION_SEARCH, &collection->empty, first, &collection->resident, error));
    if (!options.encoder) return TRIVET_OK;
    TRIVET_TRY(trivet_collection_set_encoder(collection, options.encoder, error));
    collection->origin.texts_only = options.texts_only;
    return TRIVET_OK;
}

trivet_status trivet_collection_set_encoder(trivet_collection *collection, trivet_encoder *encoder,
                                            trivet_error *error) {
    TRIVET_REQUIRE(encoder, error);
    if (!trivet_resident_belongs_to(collection->resident, encoder->runtime))
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "the encoder belongs to another runtime");
    return trivet_origin_set_encoder(&collection->origin, encoder, collection->shape.dimension,
                                     error);
}

void trivet_collection_trim_heap(trivet_collection *collection) {
    if (collection->has_freed_much && atomic_exchange(&collection->has_freed_much, false))
        trivet_heap_trim();
}

void trivet_collection_close(trivet_collection *collection) {
    trivet_release(collection->empty.store.centre);
    for (size_t kind = 0; kind < TRIVET_COUNT(collection->slabs); kind++)
        trivet_slabs_close(&collection->slabs[kind]);
    free(collection->journal.records);
    free(collection->touched.items);
    trivet_name_set_clear(&collection->attributes);
    trivet_snapshot_destroy(collection->kept_parts);
    trivet_origin_clear(&collection->origin);
}
