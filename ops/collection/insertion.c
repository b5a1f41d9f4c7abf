#include "ops/collection/insertion.h"

#include "ops/collection/rows.h"
#include "ops/collection/tags.h"
#include "runtime/base/support.h"

#include <inttypes.h>

trivet_status trivet_insertion_begin(trivet_insertion *insertion, trivet_collection *collection,
                                     size_t rows, size_t items, trivet_error *error) {
    const trivet_store *store = &collection->store;
    if (rows > TRIVET_MAX_ROWS - store->row_count)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu more rows are past the limit of %d",
                           rows, TRIVET_MAX_ROWS);
    *insertion = (trivet_insertion){
        .collection = collection, .next_row = store->row_count, .next_item = store->item_count};
    TRIVET_TRY(trivet_collection_reserve(collection, store->row_count + rows,
                                         store->item_count + items, error));
    TRIVET_TRY(trivet_quantiser_open(&insertion->quantiser, collection, error));
    trivet_rows_pad(collection, store->row_count + rows, store->item_count + items);
    return TRIVET_OK;
}

trivet_status trivet_insertion_add_item(trivet_insertion *insertion, trivet_id id,
                                        trivet_names tags, size_t rows, trivet_error *error) {
    trivet_collection *collection = insertion->collection;
    trivet_store *store = &collection->store;
    const size_t item = insertion->next_item;
    const size_t first = insertion->next_row;
    if (id == TRIVET_NO_ID)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "its id is TRIVET_NO_ID, which is reserved");
    TRIVET_TRY(trivet_tags_number(collection, tags, error));
    store->ids[item] = id;
    const size_t other = trivet_id_index_add(&collection->index, store->ids, item);
    if (other != TRIVET_NOWHERE)
        return TRIVET_FAIL(error, TRIVET_ERROR_EXISTS, "id %" PRIu64 " is %s", id,
                           other < store->item_count ? "taken" : "repeated");
    insertion->next_item++;
    insertion->next_row += rows;
    if (collection->grouped) trivet_collection_group(collection, item, first, first + rows);
    trivet_tags_add(collection, tags, first, first + rows);
    return TRIVET_OK;
}

trivet_status trivet_insertion_write_rows(trivet_insertion *insertion, const trivet_matrix *vectors,
                                          const char *noun, trivet_error *error) {
    return trivet_quantiser_read(&insertion->quantiser, vectors, noun,
                                 trivet_stored_rows(&insertion->collection->store),
                                 insertion->next_row, error);
}

static void commit(trivet_insertion *insertion) {
    trivet_store *store = &insertion->collection->store;
    const size_t first = store->row_count;
    store->row_count = insertion->next_row;
    store->item_count = insertion->next_item;
    if (!trivet_quantiser_recentre(&insertion->quantiser, store->row_count - first))
        trivet_quantiser_quantise(&insertion->quantiser, first, store->row_count);
}

static void roll_back(trivet_insertion *insertion) {
    trivet_collection *collection = insertion->collection;
    trivet_store *store = &collection->store;
    for (size_t item = store->item_count; item < insertion->next_item; item++)
        trivet_id_index_remove(&collection->index, store->ids, item);
    trivet_tags_clear(collection, store->row_count, insertion->next_row);
    trivet_rows_pad(collection, store->row_count, store->item_count);
}

void trivet_insertion_end(trivet_insertion *insertion, bool keep) {
    if (keep)
        commit(insertion);
    else
        roll_back(insertion);
    trivet_tags_sweep(insertion->collection);
    trivet_quantiser_close(&insertion->quantiser);
}
