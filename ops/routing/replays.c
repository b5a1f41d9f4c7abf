#include "ops/routing/replays.h"

#include "runtime/base/sized.h"

#include <math.h>
#include <xxhash.h>

enum { SEED_REQUIRE = 1, SEED_ANY, SEED_FORBID, SEED_MIN_SCORE };

/* The filters have been compiled, so reading one cannot fail. */
static trivet_filter filter_of(const trivet_tasks *tasks, size_t task) {
    trivet_filter filter;
    (void)TRIVET_READ_SIZED_AT(trivet_filter, &filter, tasks->filter_count ? tasks->filters : NULL,
                               tasks->filter_count > 1 ? task : 0, NULL);
    return filter;
}

static uint64_t hash_name(const char *name, uint64_t seed) {
    return XXH3_64bits_withSeed(name, strlen(name), seed);
}

static uint64_t hash_tags(trivet_names tags, uint64_t seed) {
    uint64_t sum = 0;
    for (size_t at = 0; at < tags.count; at++) sum += hash_name(tags.items[at], seed);
    return sum;
}

static uint64_t hash_range(const char *attribute, double low, double high) {
    const double ends[] = {low, high};
    return hash_name(attribute, XXH3_64bits(ends, sizeof ends));
}

uint64_t trivet_routing_fingerprint(const trivet_routing *routing, size_t task) {
    if (!routing->tasks.filter_count) return 1;
    const trivet_filter filter = filter_of(&routing->tasks, task);
    uint64_t sum = hash_tags(filter.require, SEED_REQUIRE) + hash_tags(filter.any, SEED_ANY) +
                   hash_tags(filter.forbid, SEED_FORBID);
    for (size_t at = 0; at < filter.range_count; at++)
        sum +=
            hash_range(filter.ranges[at].attribute, filter.ranges[at].low, filter.ranges[at].high);
    for (size_t at = 0; at < filter.exact_range_count; at++) {
        const trivet_exact_range *range = &filter.exact_ranges[at];
        sum += hash_range(range->attribute, range->low, range->high);
    }
    if (filter.min_score > -INFINITY)
        sum += XXH3_64bits_withSeed(&filter.min_score, sizeof filter.min_score, SEED_MIN_SCORE);
    return sum | 1;
}

bool trivet_routing_filters_tags(const trivet_routing *routing, size_t task) {
    const trivet_filter filter = filter_of(&routing->tasks, task);
    return filter.require.count || filter.any.count || filter.forbid.count;
}

bool trivet_routing_rules_out(const trivet_routing *routing, size_t task,
                              const trivet_stored_hold *hold) {
    const trivet_query_filter filter = trivet_search_query(&routing->job, task)->filter;
    const size_t row = trivet_item_at(routing->version, hold->agent);
    if (hold->filter != trivet_routing_fingerprint(routing, task))
        return hold->score < filter_of(&routing->tasks, task).min_score ||
               !trivet_routing_passes(routing, filter, row);
    return !trivet_routing_passes_lists(routing, filter, row);
}
