#include "ops/collection/saving/saved_tags.h"

#include "ops/collection/version/tags.h"
#include "runtime/base/support.h"

#include <stdlib.h>

/* Up to this many, a bit for each tag takes less room than lists do. */
enum { MOST_BITS = 64 };

typedef struct tag_list {
    trivet_tree_pair *tags; /* each one's number, and its address */
    size_t count;
} tag_list;

static bool collect(void *context, const trivet_tree_pair *pairs, size_t count) {
    tag_list *list = context;
    for (size_t at = 0; at < count; at++)
        list->tags[list->count++] = (trivet_tree_pair){
            ((const trivet_tag *)trivet_pointer_of(pairs[at]))->number, pairs[at].value};
    return true;
}

static size_t place_of(const tag_list *list, const trivet_tag *tag) {
    const trivet_tree_pair *found =
        bsearch(&tag->number, list->tags, list->count, sizeof *list->tags, trivet_compare_numbers);
    return found ? (size_t)(found - list->tags) : 0;
}

static void add_bits(const trivet_store *store, const tag_list *list, trivet_part_writer *writer) {
    const size_t bytes = trivet_divide_up(list->count, 8);
    uint8_t *bits = trivet_parts_add(writer, "tags", TRIVET_PART_UINT8, store->item_count, bytes);
    if (!bits || !bytes) return;
    TRIVET_EACH_ITEM(item, store) {
        const trivet_tag *tag = NULL;
        for (size_t cursor = 0; (tag = trivet_next_tag(store, item, &cursor));) {
            const size_t place = place_of(list, tag);
            bits[place / 8] |= (uint8_t)(1U << place % 8);
        }
        bits += bytes;
    }
}

static void add_lists(const trivet_store *store, const tag_list *list, trivet_part_writer *writer) {
    uint64_t *counts =
        trivet_parts_add(writer, "tag_counts", TRIVET_PART_UINT64, store->item_count, TRIVET_FLAT);
    if (!counts) return;
    size_t uses = 0;
    size_t step = 0;
    TRIVET_EACH_ITEM(item, store) {
        if (!trivet_parts_go_on(writer, step++)) return;
        for (size_t cursor = 0; trivet_next_tag(store, item, &cursor);) ++*counts;
        uses += *counts++;
    }
    uint64_t *numbers =
        trivet_parts_add(writer, "tag_numbers", TRIVET_PART_UINT64, uses, TRIVET_FLAT);
    if (!numbers) return;
    TRIVET_EACH_ITEM(item, store) {
        if (!trivet_parts_go_on(writer, step++)) return;
        const trivet_tag *tag = NULL;
        for (size_t cursor = 0; (tag = trivet_next_tag(store, item, &cursor));)
            *numbers++ = place_of(list, tag);
    }
}

void trivet_saved_tags_add(const trivet_store_version *version, trivet_part_writer *writer) {
    tag_list list = {trivet_parts_scratch(writer, version->tag_count, sizeof *list.tags), 0};
    const char **names = trivet_parts_scratch(writer, version->tag_count, sizeof *names);
    if (list.tags && names) {
        trivet_tree_visit(&version->indexes[TRIVET_INDEX_OF_TAGS], 0, UINT64_MAX, collect, &list);
        if (trivet_parts_go_on(writer, 0))
            qsort(list.tags, list.count, sizeof *list.tags, trivet_compare_numbers);
        for (size_t at = 0; at < list.count && trivet_parts_go_on(writer, at); at++)
            names[at] = ((const trivet_tag *)trivet_pointer_of(list.tags[at]))->name;
        trivet_parts_add_strings(writer, "tag_names", names, list.count);
        (list.count <= MOST_BITS ? add_bits : add_lists)(&version->store, &list, writer);
    }
    free(list.tags);
    free((void *)names);
}

static trivet_saved_tags allocate(trivet_part_reader *reader, size_t items, size_t uses) {
    trivet_saved_tags tags = {trivet_parts_allocate(reader, items, sizeof *tags.of_items), NULL};
    tags.lists = trivet_parts_allocate(reader, uses, sizeof *tags.lists);
    return tags;
}

static trivet_saved_tags get_bits(trivet_part_reader *reader, trivet_names names, size_t items) {
    const trivet_part part = trivet_parts_get(reader, "tags", TRIVET_PART_UINT8, items,
                                              trivet_divide_up(names.count, 8));
    if (!names.count) return (trivet_saved_tags){0};
    const uint8_t *bits = part.data;
    size_t uses = 0;
    for (size_t at = 0; at < part.rows * part.columns; at++)
        uses += (size_t)__builtin_popcount(bits[at]);
    const trivet_saved_tags tags = allocate(reader, items, uses);
    if (!tags.of_items || !tags.lists) return tags;
    size_t listed = 0;
    for (size_t item = 0; item < part.rows; item++, bits += part.columns) {
        const size_t first = listed;
        for (size_t tag = 0; tag < names.count; tag++)
            if (bits[tag / 8] >> tag % 8 & 1) tags.lists[listed++] = names.items[tag];
        tags.of_items[item] = (trivet_names){tags.lists + first, listed - first};
    }
    if (listed < uses)
        reader->status =
            TRIVET_FAIL(reader->error, TRIVET_ERROR_FORMAT, "\"tags\" has a tag with no name");
    return tags;
}

static trivet_saved_tags get_lists(trivet_part_reader *reader, trivet_names names, size_t items) {
    const uint64_t *counts =
        trivet_parts_get(reader, "tag_counts", TRIVET_PART_UINT64, items, TRIVET_FLAT).data;
    const trivet_part part =
        trivet_parts_get(reader, "tag_numbers", TRIVET_PART_UINT64, TRIVET_ANY, TRIVET_FLAT);
    const uint64_t *numbers = part.data;
    const trivet_saved_tags tags = allocate(reader, items, part.rows);
    if (!tags.of_items || !tags.lists) return tags;
    size_t listed = 0;
    size_t item = 0;
    for (; item < items && counts[item] <= part.rows - listed; listed += counts[item++])
        tags.of_items[item] = (trivet_names){tags.lists + listed, counts[item]};
    size_t named = 0;
    for (; named < part.rows && numbers[named] < names.count; named++)
        tags.lists[named] = names.items[numbers[named]];
    if (item < items || listed < part.rows)
        reader->status =
            TRIVET_FAIL(reader->error, TRIVET_ERROR_FORMAT,
                        "\"tag_counts\" do not add up to its %zu \"tag_numbers\"", part.rows);
    else if (named < part.rows)
        reader->status = TRIVET_FAIL(reader->error, TRIVET_ERROR_FORMAT,
                                     "\"tag_numbers\" has a tag with no name");
    return tags;
}

trivet_saved_tags trivet_saved_tags_get(trivet_part_reader *reader, size_t items) {
    const trivet_names names = trivet_parts_get_strings(reader, "tag_names", 0, TRIVET_MAX_TAGS);
    const trivet_saved_tags tags =
        (trivet_parts_has(reader, "tag_counts") ? get_lists : get_bits)(reader, names, items);
    free((void *)names.items);
    return tags;
}
