#include "ops/search/filters.h"

#include "ops/collection/attributes.h"
#include "ops/collection/lookup.h"
#include "runtime/base/sized.h"
#include "runtime/base/support.h"
#include "runtime/jobs/nearness.h"
#include "runtime/os/cancel.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_FILTER_WORDS = 1 << 30,
    IDS_PER_CHECK = 1024,
    /* Screening a tile costs about as much as scoring this many of its rows ... */
    ROWS_PER_SCREEN = 3,
    /* ... and passing over this many tiles that have none as much as scoring one. */
    TILES_PER_ROW = 32
};

typedef trivet_filter_compiler compiler;

TRIVET_DEFINE_INIT(trivet_filter, .min_score = -INFINITY, .max_distance = INFINITY)

/* A batch may have thousands of filters, so only those of another release are copied, to `room`. */
static inline trivet_status read_filter(const trivet_filter *filters, size_t index,
                                        trivet_filter *room, const trivet_filter **out_filter,
                                        trivet_error *error) {
    *out_filter = trivet_sized_in_place(filters, index, sizeof *room);
    if (*out_filter) return TRIVET_OK;
    *out_filter = room;
    return TRIVET_READ_SIZED_AT(trivet_filter, room, filters, index, error);
}

static uint64_t capped(size_t count) { return trivet_min(count, MOST_FILTER_WORDS + 1); }

trivet_status trivet_filters_measure(const trivet_filter *filters, size_t count,
                                     const trivet_store_version *version,
                                     trivet_filter_sizes *out_sizes, trivet_error *error) {
    size_t words = 0;
    size_t tags = 0;
    size_t longest_list = 0;
    for (size_t at = 0; at < count; at++) {
        trivet_filter room;
        const trivet_filter *filter = NULL;
        TRIVET_TRY(read_filter(filters, at, &room, &filter, error));
        const size_t own_tags = capped(filter->require.count) + capped(filter->any.count) +
                                capped(filter->forbid.count);
        tags += own_tags;
        words +=
            (own_tags + (filter->only || filter->only_given)) * TRIVET_SET_WORDS +
            (capped(filter->range_count) + capped(filter->exact_range_count)) * TRIVET_RANGE_WORDS +
            (capped(filter->excluded_count) + capped(filter->excluded_given_count)) * 2;
        longest_list =
            trivet_max(longest_list, capped(filter->only_count) + capped(filter->only_given_count));
        if (words + 2 * longest_list > MOST_FILTER_WORDS)
            return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT,
                               "one call's filters are past the limit of %d words",
                               MOST_FILTER_WORDS);
    }
    /* A list of ids is sorted among the words, before it becomes a set. */
    *out_sizes = (trivet_filter_sizes){words + 2 * longest_list, tags ? 2 : 0};
    while (out_sizes->tag_slots < 2 * trivet_min(tags, version->tag_count))
        out_sizes->tag_slots *= 2;
    return TRIVET_OK;
}

static void add_set(compiler *to, const trivet_row_set *set) {
    memcpy(to->words + to->end, set->words, sizeof set->words);
    to->end += TRIVET_SET_WORDS;
}

static trivet_status find_tag(compiler *to, const char *name, const trivet_tag_set **out_set,
                              trivet_error *error) {
    TRIVET_TRY(trivet_name_check(name, "a tag", error));
    const trivet_tag *tag = trivet_tag_find(to->sets->version, name);
    *out_set = NULL;
    if (!tag) return TRIVET_OK;
    size_t slot = trivet_id_home(tag->number, to->tag_sets, to->tag_slots);
    while (to->tag_sets[slot].tag && to->tag_sets[slot].tag != tag)
        slot = (slot + 1) % to->tag_slots;
    trivet_tag_set *found = &to->tag_sets[slot];
    *out_set = found;
    if (found->tag) return TRIVET_OK;
    found->tag = tag;
    return trivet_row_sets_add_tag(to->sets, tag, &found->set, error);
}

/* Appends the tags' sets. Tags that no row has are left out. */
static inline trivet_status add_tags(compiler *to, trivet_names tags, uint32_t *out_count,
                                     trivet_error *error) {
    for (size_t at = 0; at < tags.count; at++) {
        const char *name = tags.items ? tags.items[at] : NULL;
        struct trivet_found_tag *found =
            &to->found[(uintptr_t)name * 0x9E3779B97F4A7C15U >> (64 - TRIVET_FOUND_TAG_BITS)];
        if (!name || found->name != name) TRIVET_TRY(find_tag(to, name, &found->set, error));
        found->name = name;
        if (!found->set) continue;
        add_set(to, &found->set->set);
        ++*out_count;
    }
    return TRIVET_OK;
}

static trivet_status add_range(compiler *to, trivet_exact_range range, trivet_error *error) {
    size_t attribute;
    TRIVET_TRY(
        trivet_attribute_find(to->collection, range.attribute, " for a range", &attribute, error));
    if (!(range.low <= range.high))
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "the range of \"%.200s\", from %g to %g, is not one", range.attribute,
                           range.low, range.high);
    const double fallback = to->attribute_defaults ? to->attribute_defaults[attribute] : NAN;
    /* The sums turn -0 into 0. */
    const double ends[] = {fmin(range.low, TRIVET_PAST_ATTRIBUTES) + 0.0,
                           fmin(range.high, TRIVET_PAST_ATTRIBUTES) + 0.0,
                           trivet_rounded_key((float)range.low),
                           trivet_rounded_key((float)range.high)};
    uint32_t *words = to->words + to->end;
    words[TRIVET_RANGE_ATTRIBUTE] = (uint32_t)attribute;
    memcpy(words + TRIVET_RANGE_LOW, ends, sizeof ends);
    words[TRIVET_RANGE_PASSES_MISSING] = fallback >= range.low && fallback <= range.high;
    to->end += TRIVET_RANGE_WORDS;
    return TRIVET_OK;
}

/* The least float64 that rounds to `low` or more. */
static double least_rounding_to(float low) {
    const double middle = ((double)nextafterf(low, -INFINITY) + low) / 2;
    return (float)middle >= low ? middle : nextafter(middle, INFINITY);
}

static trivet_status add_ranges(compiler *to, const trivet_filter *given, trivet_error *error) {
    if (given->range_count) TRIVET_REQUIRE(given->ranges, error);
    if (given->exact_range_count) TRIVET_REQUIRE(given->exact_ranges, error);
    for (size_t at = 0; at < given->range_count; at++) {
        const trivet_range *rounded = &given->ranges[at];
        trivet_exact_range range = {rounded->attribute, rounded->low, rounded->high};
        if (rounded->low <= rounded->high) {
            range.low = least_rounding_to(rounded->low);
            range.high = -least_rounding_to(-rounded->high);
        }
        TRIVET_TRY(add_range(to, range, error));
    }
    for (size_t at = 0; at < given->exact_range_count; at++)
        TRIVET_TRY(add_range(to, given->exact_ranges[at], error));
    return TRIVET_OK;
}

static int compare_first_rows(const void *a, const void *b) {
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

/* Appends the first and end row of each item. `use` is for messages. */
static trivet_status add_spans(compiler *to, trivet_id_list ids, size_t count, const char *use,
                               trivet_error *error) {
    const trivet_store_version *version = to->sets->version;
    for (size_t at = 0; at < count; at++) {
        TRIVET_TRY(trivet_check_cancelled_at(at + 1, IDS_PER_CHECK, error));
        size_t item = trivet_item_find(version, ids, at);
        if (item != TRIVET_NOWHERE) {
            to->words[to->end++] = (uint32_t)item;
            to->words[to->end++] = (uint32_t)trivet_store_item_end(&version->store, item);
            continue;
        }
        if (ids.given) item = trivet_item_find_lookalike(version, &ids.given[at]);
        if (item == TRIVET_NOWHERE) continue;
        const trivet_given_id meant = trivet_item_identity(version, item).id;
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "%s is %s, but the %s's id is %s",
                           trivet_id_show(&ids.given[at]).text, use,
                           trivet_item_noun(version->store.shape), trivet_id_show(&meant).text);
    }
    return TRIVET_OK;
}

static trivet_status add_sorted_spans(compiler *to, struct trivet_listed_ids ids, const char *use,
                                      uint32_t *out_count, trivet_error *error) {
    const uint32_t first = to->end;
    TRIVET_TRY(add_spans(to, (trivet_id_list){.plain = ids.plain}, ids.plain_count, use, error));
    TRIVET_TRY(add_spans(to, (trivet_id_list){.given = ids.given}, ids.given_count, use, error));
    *out_count = (to->end - first) / 2;
    if (*out_count > 1)
        qsort(to->words + first, *out_count, 2 * sizeof(uint32_t), compare_first_rows);
    return TRIVET_OK;
}

static trivet_status add_excluded(compiler *to, const trivet_filter *given, uint32_t *out_count,
                                  trivet_error *error) {
    if (given->excluded_count) TRIVET_REQUIRE(given->excluded, error);
    if (given->excluded_given_count) TRIVET_REQUIRE(given->excluded_given, error);
    const struct trivet_listed_ids ids = {given->excluded, given->excluded_given,
                                          given->excluded_count, given->excluded_given_count};
    return add_sorted_spans(to, ids, "excluded", out_count, error);
}

static trivet_status add_only(compiler *to, const trivet_filter *given, uint32_t *out_count,
                              trivet_error *error) {
    if ((given->only_count && !given->only) || (given->only_given_count && !given->only_given))
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "%s is NULL, but its count is not 0",
                           given->only_count && !given->only ? "only" : "only_given");
    if (!given->only && !given->only_given) return TRIVET_OK;
    const struct trivet_listed_ids ids = {given->only, given->only_given, given->only_count,
                                          given->only_given_count};
    if (memcmp(&ids, &to->last_list, sizeof ids) != 0) {
        uint32_t count = 0;
        TRIVET_TRY(add_sorted_spans(to, ids, "listed", &count, error));
        to->end -= 2 * count;
        TRIVET_TRY(trivet_row_sets_add_spans(to->sets, to->words + to->end, count, true,
                                             &to->last_listed, error));
        to->last_list = ids;
    }
    add_set(to, &to->last_listed);
    *out_count = 1;
    return TRIVET_OK;
}

static void choose_short_set(const compiler *to, trivet_query_filter *filter) {
    const size_t tiles = trivet_tiles_of(to->sets->version->store.row_count);
    const size_t count = filter->only_count + filter->require_count + (filter->any_count == 1);
    size_t fewest = SIZE_MAX;
    for (size_t at = 0; at < count; at++) {
        const uint32_t *set = to->words + filter->first_word + at * TRIVET_SET_WORDS;
        const size_t rows = set[TRIVET_SET_ROWS];
        if (set[TRIVET_SET_TILES] >= TRIVET_SET_IS_STORED || rows >= fewest ||
            rows > (size_t)set[TRIVET_SET_TILES] * ROWS_PER_SCREEN + tiles / TILES_PER_ROW)
            continue;
        fewest = rows;
        filter->short_set = (uint32_t)at + 1;
    }
}

static trivet_status add_threshold(const trivet_store_shape *shape, const trivet_filter *given,
                                   trivet_query *query, trivet_error *error) {
    float least = given->min_score;
    if (isnan(least)) return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "min_score is NaN");
    if (shape->metric == TRIVET_METRIC_EUCLIDEAN) {
        if (least != -INFINITY)
            return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                               "a Euclidean table takes max_distance, not min_score");
        if (!(given->max_distance >= 0))
            return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                               "max_distance is %g, where at least 0 is needed",
                               given->max_distance);
        least = trivet_nearness_at(given->max_distance);
    } else if (given->max_distance != INFINITY) {
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "max_distance is only for a Euclidean table; use min_score");
    }
    if (least > query->min_score) query->min_score = least;
    return TRIVET_OK;
}

trivet_status trivet_filter_compile(compiler *to, size_t index, trivet_query *query,
                                    trivet_error *error) {
    trivet_filter room;
    const trivet_filter *given = NULL;
    TRIVET_TRY(read_filter(to->filters, index, &room, &given, error));
    TRIVET_TRY(add_threshold(&to->collection->shape, given, query, error));
    trivet_query_filter *filter = &query->filter;
    filter->first_word = to->end;
    TRIVET_TRY(add_only(to, given, &filter->only_count, error));
    TRIVET_TRY(add_tags(to, given->require, &filter->require_count, error));
    TRIVET_TRY(add_tags(to, given->any, &filter->any_count, error));
    filter->needs_any = given->any.count > 0;
    /* No row can pass if a required tag is unknown. An `any` of no tags has that effect. */
    if (filter->require_count < given->require.count) {
        to->end -= filter->any_count * TRIVET_SET_WORDS;
        filter->any_count = 0;
        filter->needs_any = true;
    }
    TRIVET_TRY(add_tags(to, given->forbid, &filter->forbid_count, error));
    TRIVET_TRY(add_ranges(to, given, error));
    filter->range_count = (uint32_t)(given->range_count + given->exact_range_count);
    TRIVET_TRY(add_excluded(to, given, &filter->excluded_count, error));
    filter->end_word = to->end;
    choose_short_set(to, filter);
    return TRIVET_OK;
}
