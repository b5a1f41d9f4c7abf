#include "runtime/jobs/filter.h"

#include "runtime/base/support.h"

void trivet_bits_fill(uint64_t *words, size_t count, size_t first, size_t end, bool value) {
    end = trivet_min(end, count * 64);
    while (first < end) {
        const size_t run = trivet_min(end - first, 64 - first % 64);
        const uint64_t bits = UINT64_MAX >> (64 - run) << first % 64;
        words[first / 64] = value ? words[first / 64] | bits : words[first / 64] & ~bits;
        first += run;
    }
}

static size_t rows_after(size_t row, size_t origin) { return row > origin ? row - origin : 0; }

typedef enum combination { KEEP, ADD, DROP } combination;

static inline void combine(combination how, uint64_t *mask, const uint32_t *words) {
    uint64_t bits;
    memcpy(&bits, words, sizeof bits);
    *mask = how == KEEP ? *mask & bits : how == ADD ? *mask | bits : *mask & ~bits;
}

static inline void apply_set(const trivet_search_job *job, const uint32_t *set, combination how,
                             size_t first_tile, size_t count, uint64_t *restrict masks) {
    if (set[TRIVET_SET_TILES] == TRIVET_SET_IS_STORED) {
        for (size_t at = 0; at < count; at++)
            combine(
                how, &masks[at],
                trivet_store_entry(job->job.host_copy, TRIVET_ARRAY_SLOTTED_TAGS, 0,
                                   (first_tile + at) * TRIVET_TILE_ROWS + set[TRIVET_SET_OFFSET]));
        return;
    }
    const uint32_t *data = job->set_words + set[TRIVET_SET_OFFSET];
    if (set[TRIVET_SET_TILES] == TRIVET_SET_IS_DENSE) {
        for (size_t at = 0; at < count; at++)
            combine(how, &masks[at], data + 2 * (first_tile + at));
        return;
    }
    const size_t listed = set[TRIVET_SET_TILES];
    size_t next = 0;
    for (size_t end = listed; next < end;) {
        const size_t middle = (next + end) / 2;
        if (data[middle] < first_tile)
            next = middle + 1;
        else
            end = middle;
    }
    for (size_t at = 0; at < count; at++) {
        if (next < listed && data[next] == first_tile + at)
            combine(how, &masks[at], data + listed + 2 * next++);
        else if (how == KEEP)
            masks[at] = 0;
    }
}

static void apply_sets(const trivet_search_job *job, const trivet_query_filter *filter,
                       size_t first_tile, size_t count, uint64_t *restrict masks) {
    for (size_t tile = 0; tile < count; tile++) masks[tile] = filter->needs_any ? 0 : UINT64_MAX;
    const size_t kept = (size_t)filter->only_count + filter->require_count;
    for (size_t at = kept; at < kept + filter->any_count; at++)
        apply_set(job, trivet_filter_set(job, filter, at), ADD, first_tile, count, masks);
    for (size_t at = 0; at < kept; at++)
        apply_set(job, trivet_filter_set(job, filter, at), KEEP, first_tile, count, masks);
    for (size_t at = kept + filter->any_count; at < trivet_filter_set_count(filter); at++)
        apply_set(job, trivet_filter_set(job, filter, at), DROP, first_tile, count, masks);
}

static void apply_excluded(const uint32_t *pairs, size_t pair_count, size_t origin, size_t count,
                           uint64_t *masks) {
    size_t low = 0;
    for (size_t high = pair_count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (pairs[2 * middle + 1] <= origin)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < pair_count && pairs[2 * low] < origin + count * TRIVET_TILE_ROWS; low++)
        trivet_bits_fill(masks, count, rows_after(pairs[2 * low], origin),
                         pairs[2 * low + 1] - origin, false);
}

void trivet_filter_tiles(const trivet_host_arithmetic *host, const trivet_search_job *job,
                         const trivet_query_filter *filter, size_t first_tile, size_t count,
                         uint64_t *out_masks) {
    const trivet_store *store = job->job.host_copy;
    const size_t origin = first_tile * TRIVET_TILE_ROWS;
    apply_sets(job, filter, first_tile, count, out_masks);
    const uint32_t *words = trivet_filter_set(job, filter, trivet_filter_set_count(filter));
    for (size_t at = 0; at < filter->range_count; at++, words += TRIVET_RANGE_WORDS)
        for (size_t tile = 0; tile < count; tile++)
            if (out_masks[tile])
                host->apply_range(words,
                                  trivet_store_entry(store, TRIVET_ARRAY_EXACT_ATTRIBUTES,
                                                     words[TRIVET_RANGE_ATTRIBUTE],
                                                     origin + tile * TRIVET_TILE_ROWS),
                                  1, &out_masks[tile]);
    apply_excluded(words, filter->excluded_count, origin, count, out_masks);
    trivet_bits_fill(out_masks, count, 0, rows_after(job->first_row, origin), false);
    trivet_bits_fill(out_masks, count, rows_after(job->end_row, origin), SIZE_MAX, false);
}

size_t trivet_search_short_rows(const trivet_search_job *job) {
    size_t rows = 0;
    for (size_t at = job->job.first; at < job->job.first + job->job.count; at++) {
        const uint32_t *set = trivet_short_set(job, trivet_search_query(job, at));
        if (!set) return SIZE_MAX;
        rows += set[TRIVET_SET_ROWS];
    }
    return rows;
}
