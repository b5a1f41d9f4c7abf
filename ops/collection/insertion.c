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
    *insertion = (trivet_insertion){.collection = collection,
                                    .next_row = store->row_count,
                                    .next_item = store->item_count,
                                    .numbering = collection->directory.numbering};
    TRIVET_TRY(trivet_collection_reserve(collection, store->row_count + rows,
                                         store->item_count + items, error));
    TRIVET_TRY(trivet_quantiser_open(&insertion->quantiser, collection, error));
    if (rows) trivet_rows_pad(collection, store->row_count + rows, store->item_count + items);
    return TRIVET_OK;
}

static const char *how_used(const trivet_store *store, size_t item) {
    return item < store->item_count ? "taken" : "repeated";
}

trivet_status trivet_insertion_add_item(trivet_insertion *insertion, uint64_t position,
                                        trivet_names tags, size_t rows, trivet_error *error) {
    trivet_collection *collection = insertion->collection;
    trivet_store *store = &collection->store;
    const size_t item = insertion->next_item;
    const size_t first = insertion->next_row;
    if (position == TRIVET_NO_ID)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "no position is left after the highest");
    TRIVET_TRY(trivet_tags_number(collection, tags, error));
    store->positions[item] = position;
    const size_t other = trivet_id_index_add(&collection->index, store->positions, item);
    if (other != TRIVET_NOWHERE)
        return TRIVET_FAIL(error, TRIVET_ERROR_EXISTS, "position %" PRIu64 " is %s", position,
                           how_used(store, other));
    insertion->next_item++;
    insertion->next_row += rows;
    if (collection->grouped) trivet_collection_group(collection, item, first, first + rows);
    trivet_tags_add(collection, tags, first, first + rows);
    return TRIVET_OK;
}

static trivet_status check_unused(const trivet_collection *collection, trivet_id_list ids,
                                  trivet_error *error) {
    const trivet_given_id id = trivet_id_list_at(ids, 0);
    TRIVET_TRY(trivet_id_check(&id, error));
    size_t other = trivet_collection_find(collection, ids, 0);
    if (other != TRIVET_NOWHERE)
        return TRIVET_FAIL(error, TRIVET_ERROR_EXISTS, "id %s is %s", trivet_id_show(&id).text,
                           how_used(&collection->store, other));
    other = trivet_collection_find_lookalike(collection, &id);
    if (other == TRIVET_NOWHERE) return TRIVET_OK;
    const trivet_given_id lookalike = trivet_collection_identity(collection, other).id;
    return TRIVET_FAIL(error, TRIVET_ERROR_EXISTS, "id %s is taken by %s", trivet_id_show(&id).text,
                       trivet_id_show(&lookalike).text);
}

static void count_in(trivet_id_numbering *numbering, const trivet_given_id *id, uint64_t position) {
    const bool is_number = id->kind == TRIVET_ID_NUMBER;
    if (is_number && id->number != position) numbering->ids_differ = true;
    if (is_number || !numbering->ids_differ)
        numbering->next_id =
            trivet_max(numbering->next_id, (is_number ? id->number : position) + 1);
    numbering->next_position = trivet_max(numbering->next_position, position + 1);
}

/* A table that has "7" could not number a row 7. */
static void pass_lookalike(trivet_id_numbering *numbering, const trivet_given_id *id) {
    char digits[TRIVET_ID_DIGITS];
    const trivet_given_id lookalike = trivet_id_lookalike(id, digits);
    if (lookalike.kind == TRIVET_ID_NUMBER)
        numbering->next_id = trivet_max(numbering->next_id, lookalike.number + 1);
}

trivet_status trivet_insertion_add(trivet_insertion *insertion, const trivet_new_identity *identity,
                                   trivet_names tags, size_t rows, trivet_error *error) {
    trivet_directory *directory = &insertion->collection->directory;
    trivet_id_numbering *numbering = &directory->numbering;
    uint64_t position = numbering->next_position;
    if (identity->given && identity->position != TRIVET_NO_ID) position = identity->position;
    if (!identity->given && !numbering->ids_differ) position = identity->plain;
    trivet_given_id id = {.kind = TRIVET_ID_NUMBER, .number = identity->plain};
    if (identity->given) id = *identity->given;
    if (trivet_id_is_absent(&id)) id = trivet_id_of_number(position);
    const trivet_id_list ids = {&identity->plain, identity->given ? &id : NULL};
    /* Where every id is a position, adding the item finds a repeat, which saves a lookup. */
    const bool is_plain = !directory->count && id.kind == TRIVET_ID_NUMBER &&
                          id.number == position && position != TRIVET_NO_ID;
    if (!is_plain) TRIVET_TRY(check_unused(insertion->collection, ids, error));
    const trivet_status status = trivet_insertion_add_item(insertion, position, tags, rows, error);
    if (status == TRIVET_ERROR_EXISTS && is_plain)
        return check_unused(insertion->collection, ids, error);
    TRIVET_TRY(status);
    count_in(numbering, &id, position);
    if (identity->given) numbering->has_given_ids = true;
    if (id.kind == TRIVET_ID_STRING && !insertion->collection->grouped)
        pass_lookalike(numbering, &id);
    if (!trivet_needs_identity(&id, identity->name, position)) return TRIVET_OK;
    TRIVET_TRY(trivet_directory_reserve(directory, 1, error));
    trivet_stored_identity *stored = trivet_stored_identity_create(&id, identity->name, position);
    if (!stored) return trivet_out_of_memory(error);
    trivet_directory_add(directory, stored);
    return TRIVET_OK;
}

trivet_status trivet_insertion_write_rows(trivet_insertion *insertion, const trivet_matrix *vectors,
                                          const char *noun, trivet_error *error) {
    return trivet_quantiser_read(&insertion->quantiser, vectors, noun,
                                 trivet_stored_rows(&insertion->collection->store),
                                 insertion->next_row, error);
}

static void roll_back(trivet_insertion *insertion) {
    trivet_collection *collection = insertion->collection;
    trivet_store *store = &collection->store;
    for (size_t item = store->item_count; item < insertion->next_item; item++) {
        trivet_directory_remove(&collection->directory, store->positions[item]);
        trivet_id_index_remove(&collection->index, store->positions, item);
    }
    collection->directory.numbering = insertion->numbering;
    trivet_tags_clear(collection, store->row_count, insertion->next_row);
    trivet_rows_pad(collection, store->row_count, store->item_count);
}

static void count_or_roll_back(trivet_insertion *insertion, bool keep) {
    trivet_store *store = &insertion->collection->store;
    if (keep) {
        store->row_count = insertion->next_row;
        store->item_count = insertion->next_item;
    } else {
        roll_back(insertion);
    }
}

void trivet_insertion_end(trivet_insertion *insertion, bool keep) {
    const trivet_store *store = &insertion->collection->store;
    const size_t first = store->row_count;
    count_or_roll_back(insertion, keep);
    if (keep && !trivet_quantiser_recentre(&insertion->quantiser, store->row_count - first))
        trivet_quantiser_quantise(&insertion->quantiser, first, store->row_count);
    trivet_tags_sweep(insertion->collection);
    trivet_quantiser_close(&insertion->quantiser);
}

void trivet_insertion_end_blank(trivet_insertion *insertion, bool keep) {
    /* There may be fewer items than there is room for. */
    if (keep && insertion->next_item > insertion->collection->store.item_count)
        trivet_rows_pad(insertion->collection, insertion->next_row, insertion->next_item);
    count_or_roll_back(insertion, keep);
    trivet_quantiser_close(&insertion->quantiser);
}
