#include "runtime/jobs/hits.h"

#include "runtime/base/support.h"

#include <string.h>

enum { INSERTION_RUN = 12, LEAST_TO_SPREAD = 8, BUCKETS_PER_HIT = 3, MOST_BUCKETS = 2048 };

static void insert_each(trivet_hit *hits, size_t count) {
    for (size_t next = 1; next < count; next++) {
        const trivet_hit hit = hits[next];
        size_t at = next;
        for (; at > 0 && trivet_hit_precedes(&hit, &hits[at - 1]); at--) hits[at] = hits[at - 1];
        hits[at] = hit;
    }
}

/* Merges the ordered runs on either side of `middle`. Which run is next cannot be predicted, so it
 * is chosen without a branch. */
static void merge(trivet_hit *hits, size_t middle, size_t count, trivet_hit *spare) {
    if (middle >= count) return;
    size_t in_place = middle;
    while (in_place && trivet_hit_precedes(&hits[middle], &hits[in_place - 1])) in_place--;
    hits += in_place;
    middle -= in_place;
    count -= in_place;
    memcpy(spare, hits, middle * sizeof *hits);
    size_t left = 0;
    size_t right = middle;
    size_t to = 0;
    while (left < middle && right < count) {
        const trivet_hit *const heads[] = {&spare[left], &hits[right]};
        bool from_right = heads[1]->score > heads[0]->score;
        if (heads[1]->score == heads[0]->score)
            from_right = trivet_hit_precedes(heads[1], heads[0]);
        hits[to++] = *heads[from_right];
        right += from_right;
        left += !from_right;
    }
    memcpy(&hits[to], &spare[left], (middle - left) * sizeof *hits);
}

typedef struct buckets {
    double high, scale, last;
} buckets;

static int bucket_of(buckets all, float score) {
    const double place = (all.high - score) * all.scale;
    return (int)(place < all.last ? place : all.last);
}

/* Brings the hits nearly into order, with no branch on their scores, by counting them into buckets.
 */
static void spread(trivet_hit *hits, size_t count, trivet_hit *spare) {
    float low = hits[0].score;
    float high = low;
    for (size_t at = 1; at < count; at++) {
        low = hits[at].score < low ? hits[at].score : low;
        high = hits[at].score > high ? hits[at].score : high;
    }
    if (low == high) return;
    const size_t last = trivet_min(BUCKETS_PER_HIT * count, MOST_BUCKETS) - 1;
    const buckets all = {high, (double)last / ((double)high - low), (double)last};
    uint32_t starts[MOST_BUCKETS + 1];
    memset(starts, 0, (last + 2) * sizeof *starts);
    memcpy(spare, hits, count * sizeof *hits);
    for (size_t at = 0; at < count; at++) starts[bucket_of(all, spare[at].score) + 1]++;
    for (uint32_t bucket = 1, sum = 0; bucket <= last; bucket++)
        starts[bucket] = sum += starts[bucket];
    for (size_t at = 0; at < count; at++)
        hits[starts[bucket_of(all, spare[at].score)]++] = spare[at];
}

/* A merge sort that takes linear time on hits that are nearly in order. */
static void sort(trivet_hit *hits, size_t count, trivet_hit *spare) {
    if (count >= LEAST_TO_SPREAD) spread(hits, count, spare);
    for (size_t first = 0; first < count; first += INSERTION_RUN)
        insert_each(hits + first, trivet_min(INSERTION_RUN, count - first));
    for (size_t run = INSERTION_RUN; run < count; run *= 2)
        for (size_t first = 0; first + run < count; first += 2 * run)
            merge(hits + first, run, trivet_min(2 * run, count - first), spare);
}

static size_t keep_distinct(trivet_hit *hits, size_t count, size_t k, uint64_t *seen) {
    size_t kept = 0;
    for (size_t at = 0; at < count && kept < k; at++) {
        uint64_t *word = &seen[hits[at].item / 64];
        const uint64_t bit = UINT64_C(1) << hits[at].item % 64;
        if (!(*word & bit)) hits[kept++] = hits[at];
        *word |= bit;
    }
    for (size_t at = 0; at < kept; at++) seen[hits[at].item / 64] = 0;
    return kept;
}

size_t trivet_hits_settle(trivet_hit *hits, size_t sorted, size_t count, size_t k,
                          trivet_hit *spare, uint64_t *seen) {
    sort(hits + sorted, count - sorted, spare);
    merge(hits, sorted, count, spare);
    return seen ? keep_distinct(hits, count, k, seen) : trivet_min(count, k);
}
