#include "ops/collection/write/items.h"

#include "ops/collection/version/tags.h"
#include "ops/collection/write/tagging.h"

#include <inttypes.h>

static trivet_tree *index_of(trivet_write *write, trivet_index index) {
    return &write->version->indexes[index];
}

/* Enters an identity, which may be NULL, in the indexes, or takes it out. */
static void index_identity(trivet_write *write, const trivet_stored_identity *identity,
                           bool enters) {
    if (!identity) return;
    trivet_store_version *version = write->version;
    void (*change)(trivet_tree *, trivet_journal *, uint64_t, uint64_t) =
        enters ? trivet_tree_put : trivet_tree_remove;
    const size_t step = enters ? 1 : SIZE_MAX;
    change(index_of(write, TRIVET_INDEX_OF_IDS), write->journal, trivet_id_hash(&identity->id),
           (uintptr_t)identity);
    version->identity_count += step;
    if (trivet_id_is_text(&identity->id)) version->text_count += step;
    if (!identity->name) return;
    change(index_of(write, TRIVET_INDEX_OF_NAMES), write->journal, trivet_name_hash(identity->name),
           (uintptr_t)identity);
    version->name_count += step;
}

static void set_identity(trivet_write *write, size_t item, const trivet_given_id *id,
                         const char *name, uint64_t position) {
    trivet_stored_identity *made = NULL;
    if (trivet_needs_identity(id, name, position) &&
        !(made = trivet_stored_identity_create(id, name, position)))
        write->journal->has_failed = true;
    index_identity(write, trivet_stored_identity_of(write->version, item), false);
    index_identity(write, made, true);
    trivet_write_object(write, TRIVET_ARRAY_IDENTITIES, item, made);
    trivet_release(made);
}

void trivet_write_rename(trivet_write *write, size_t item, const char *name) {
    if (write->journal->has_failed) return;
    const trivet_identity earlier = trivet_item_identity(write->version, item);
    if (strcmp(earlier.name ? earlier.name : "", name ? name : "") != 0)
        set_identity(write, item, &earlier.id, name, earlier.position);
}

static void set_bit(uint64_t *word, size_t row, bool value) {
    const uint64_t bit = UINT64_C(1) << row % TRIVET_TILE_ROWS;
    *word = value ? *word | bit : *word & ~bit;
}

void trivet_write_vectorless(trivet_write *write, size_t item, bool is_vectorless) {
    trivet_tile *tile = trivet_write_tile(write, item / TRIVET_TILE_ROWS, 0);
    if (tile) set_bit(&tile->vectorless, item, is_vectorless);
}

/* In a roster, makes one item of these rows. */
static void group(trivet_write *write, size_t item, size_t rows, bool is_vacant) {
    for (size_t row = item; write->collection->shape.grouped && row < item + rows; row++) {
        TRIVET_SET_STORED(uint32_t, write, FIRST_ROWS, row, (uint32_t)item);
        TRIVET_SET_STORED(uint32_t, write, END_ROWS, row, (uint32_t)(item + rows));
        trivet_tile *tile = trivet_write_tile(write, row / TRIVET_TILE_ROWS, 0);
        if (!tile) return;
        /* Together these two bits exclude a row, whatever the weight on similarity. */
        set_bit(&tile->vectorless, row, is_vacant);
        set_bit(&tile->following, row, is_vacant || row > item);
    }
}

void trivet_write_attribute(trivet_write *write, size_t item, size_t attribute, double value) {
    const trivet_store *store = &write->version->store;
    if (write->journal->has_failed) return;
    for (size_t row = item, end = trivet_store_item_end(store, item); row < end; row++) {
        double *exact = trivet_write_entry(write, TRIVET_ARRAY_EXACT_ATTRIBUTES, attribute, row);
        /* Kernels order exact values by their bits, so -0 is 0. */
        if (exact) *exact = value + 0.0;
        if (!store->shape->grouped) continue;
        float *rounded = trivet_write_entry(write, TRIVET_ARRAY_ATTRIBUTES, attribute, row);
        if (rounded) *rounded = (float)value;
    }
}

static const char *how_used(const trivet_write *write, size_t item) {
    return item < write->earlier_rows ? "taken" : "repeated";
}

bool trivet_id_is_taken(const trivet_store_version *version, const trivet_given_id *id) {
    return trivet_item_find(version, (trivet_id_list){.given = id}, 0) != TRIVET_NOWHERE ||
           trivet_item_find_lookalike(version, id) != TRIVET_NOWHERE;
}

static trivet_status check_unused(const trivet_write *write, trivet_id_list ids,
                                  trivet_error *error) {
    const trivet_given_id id = trivet_id_list_at(ids, 0);
    TRIVET_TRY(trivet_id_check(&id, error));
    size_t other = trivet_item_find(write->version, ids, 0);
    if (other != TRIVET_NOWHERE)
        return TRIVET_FAIL(error, TRIVET_ERROR_EXISTS, "id %s is %s", trivet_id_show(&id).text,
                           how_used(write, other));
    other = trivet_item_find_lookalike(write->version, &id);
    if (other == TRIVET_NOWHERE) return TRIVET_OK;
    const trivet_given_id lookalike = trivet_item_identity(write->version, other).id;
    return TRIVET_FAIL(error, TRIVET_ERROR_EXISTS, "id %s is taken by %s", trivet_id_show(&id).text,
                       trivet_id_show(&lookalike).text);
}

static trivet_status check_position(const trivet_write *write, uint64_t position,
                                    trivet_error *error) {
    if (position == TRIVET_NO_ID)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "no position is left after the highest");
    const size_t other = trivet_item_at(write->version, position);
    if (other == TRIVET_NOWHERE) return TRIVET_OK;
    return TRIVET_FAIL(error, TRIVET_ERROR_EXISTS, "position %" PRIu64 " is %s", position,
                       how_used(write, other));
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

trivet_status trivet_write_add_item(trivet_write *write, size_t item, size_t rows,
                                    const trivet_new_identity *identity, trivet_error *error) {
    trivet_store_version *version = write->version;
    trivet_id_numbering *numbering = &version->numbering;
    uint64_t position = numbering->next_position;
    if (identity->given && identity->position != TRIVET_NO_ID) position = identity->position;
    if (!identity->given && !numbering->ids_differ) position = identity->plain;
    trivet_given_id id = {.kind = TRIVET_ID_NUMBER, .number = identity->plain};
    if (identity->given) id = *identity->given;
    if (trivet_id_is_absent(&id)) id = trivet_id_of_number(position);
    /* No item has a position past the highest, which saves most inserts their lookups. */
    const bool is_past = position >= numbering->next_position && position != TRIVET_NO_ID;
    if (!is_past || version->identity_count || trivet_needs_identity(&id, NULL, position))
        TRIVET_TRY(check_unused(
            write, (trivet_id_list){&identity->plain, identity->given ? &id : NULL}, error));
    if (!is_past) TRIVET_TRY(check_position(write, position, error));

    for (size_t row = item; row < item + rows; row++)
        TRIVET_SET_STORED(uint64_t, write, POSITIONS, row, position);
    group(write, item, rows, false);
    trivet_write_stamp_item(write, item);
    trivet_tree_put(index_of(write, TRIVET_INDEX_OF_POSITIONS), write->journal, position, item);
    if (trivet_needs_identity(&id, identity->name, position))
        set_identity(write, item, &id, identity->name, position);
    version->store.item_count++;
    count_in(numbering, &id, position);
    if (identity->given) numbering->has_given_ids = true;
    if (id.kind == TRIVET_ID_STRING && !version->store.shape->grouped)
        pass_lookalike(numbering, &id);
    return trivet_write_status(write, error);
}

/* Copies a row's tags, and its entries in the arrays that have any of these traits. References
 * that are not copied are cleared. */
static void copy_row(trivet_write *write, const trivet_store *from, size_t from_row, size_t row,
                     unsigned traits) {
    const trivet_store_shape *shape = from->shape;
    for (trivet_store_array array = 0; array < TRIVET_ARRAY_COUNT; array++) {
        const unsigned own = trivet_array_forms[array].traits;
        if (own & TRIVET_OF_FIRST_ROW) {
            trivet_write_object(write, array, row,
                                own & traits ? trivet_store_object(from, array, from_row) : NULL);
            continue;
        }
        if (!(own & traits) || (!shape->entry_bytes[array] && array != TRIVET_ARRAY_VECTORS))
            continue;
        for (size_t column = 0; column < trivet_column_count(shape, array); column++) {
            /* This may replace the page that the source is in, so it comes first. */
            void *to = trivet_write_entry(write, array, column, row);
            if (!to) return;
            memcpy(to, trivet_store_entry(from, array, column, from_row),
                   shape->entry_bytes[array]);
        }
    }
    trivet_write_copy_tags(write, from, from_row, row);
}

/* Copies an item whole, and makes the index of positions lead to the copy. */
static void copy_rows(trivet_write *write, const trivet_store *from, size_t item, size_t to) {
    const size_t rows = trivet_store_item_end(from, item) - item;
    const uint64_t position = trivet_store_position(from, item);
    const bool is_vectorless =
        trivet_tile_of_row(from, item)->vectorless >> item % TRIVET_TILE_ROWS & 1;
    for (size_t at = 0; at < rows; at++)
        copy_row(write, from, item + at, to + at,
                 TRIVET_OF_VECTOR | TRIVET_OF_ITEM | TRIVET_OF_FIRST_ROW);
    group(write, to, rows, false);
    if (is_vectorless) trivet_write_vectorless(write, to, true);
    trivet_tree_put(index_of(write, TRIVET_INDEX_OF_POSITIONS), write->journal, position, to);
}

/* The vectors stay, since nothing reads them but masked lanes, and clearing would copy pages. */
static void vacate(trivet_write *write, size_t first, size_t end) {
    for (size_t row = first; row < end; row++) {
        TRIVET_SET_STORED(uint64_t, write, POSITIONS, row, TRIVET_NO_ID);
        TRIVET_SET_STORED(float, write, INVERSE_NORMS, row, 0);
        trivet_write_object(write, TRIVET_ARRAY_IDENTITIES, row, NULL);
        trivet_write_object(write, TRIVET_ARRAY_SKILLS, row, NULL);
        group(write, row, 1, true);
    }
    trivet_write_clear_tags(write, first, end);
}

void trivet_write_move_item(trivet_write *write, size_t item, size_t to) {
    const trivet_store *store = &write->version->store;
    if (write->journal->has_failed) return;
    const size_t end = trivet_store_item_end(store, item);
    copy_rows(write, store, item, to);
    vacate(write, trivet_max(item, to + end - item), end);
}

size_t trivet_write_find_to_remove(trivet_write *write, trivet_id_list ids, size_t index) {
    const size_t item = trivet_item_find(write->version, ids, index);
    const trivet_given_id id = trivet_id_list_at(ids, index);
    if (item == TRIVET_NOWHERE && !write->journal->is_recording && trivet_id_is_set(&id))
        trivet_tree_put(&write->missed, write->journal, trivet_id_hash(&id), 0);
    return item;
}

void trivet_write_remove_item(trivet_write *write, size_t item) {
    trivet_store_version *version = write->version;
    trivet_store *store = &version->store;
    if (write->journal->has_failed) return;
    const size_t end = trivet_store_item_end(store, item);
    index_identity(write, trivet_stored_identity_of(version, item), false);
    trivet_tree_remove(index_of(write, TRIVET_INDEX_OF_POSITIONS), write->journal,
                       trivet_store_position(store, item), 0);
    const size_t last = trivet_store_item_of(store, store->row_count - 1);
    const bool is_replaced = store->row_count - last == end - item && last >= version->gap_end &&
                             trivet_store_position(store, last) != TRIVET_NO_ID;
    if (is_replaced && last != item)
        trivet_write_move_item(write, last, item);
    else
        vacate(write, item, end);
    if (is_replaced)
        store->row_count = last;
    else
        version->vacant_rows += end - item;
    store->item_count--;
    version->removals++;
    write->changed_rows += end - item;
}

trivet_status trivet_write_regroup(trivet_write *write, size_t *item, size_t rows,
                                   trivet_error *error) {
    const trivet_store *store = &write->version->store;
    const size_t from = *item;
    const size_t end = trivet_store_item_end(store, from);
    const size_t to = *item = store->row_count;
    TRIVET_TRY(trivet_write_append(write, rows, error));
    for (size_t at = 0; at < rows; at++)
        copy_row(write, store, from, to + at, TRIVET_OF_ITEM | (at ? 0 : TRIVET_OF_FIRST_ROW));
    group(write, to, rows, false);
    trivet_tree_put(index_of(write, TRIVET_INDEX_OF_POSITIONS), write->journal,
                    trivet_store_position(store, from), to);
    vacate(write, from, end);
    write->version->vacant_rows += end - from;
    return trivet_write_status(write, error);
}

trivet_status trivet_write_copy_item(trivet_write *write, const trivet_store_version *from,
                                     size_t item, trivet_error *error) {
    trivet_store_version *version = write->version;
    const size_t to = version->store.row_count;
    TRIVET_TRY(trivet_write_append(write, trivet_store_item_end(&from->store, item) - item, error));
    copy_rows(write, &from->store, item, to);
    index_identity(write, trivet_stored_identity_of(from, item), true);
    version->store.item_count++;
    return trivet_write_status(write, error);
}
