#include "runtime/stats/shards.h"

#include <pthread.h>

enum { PROBES = 8 };

size_t trivet_shard_claim(trivet_shard_owners *owners) {
    const uintptr_t self = (uintptr_t)pthread_self();
    /* Identities are addresses a stack apart, which a Fibonacci hash spreads well. */
    const size_t hash = (size_t)((self >> 12) * UINT64_C(0x9E3779B97F4A7C15) >> 57);
    for (size_t probe = 0; probe < PROBES; probe++) {
        const size_t shard = (hash + probe) % TRIVET_OWNED_SHARDS;
        uintptr_t owner = atomic_load_explicit(&owners->threads[shard], memory_order_relaxed);
        if (owner == self ||
            (!owner && atomic_compare_exchange_strong(&owners->threads[shard], &owner, self)))
            return shard;
    }
    const size_t shard = TRIVET_OWNED_SHARDS + hash % TRIVET_SHARED_SHARDS;
    if (!owners->threads[shard]) owners->threads[shard] = self;
    return shard;
}

void trivet_shards_sum(const trivet_shard_owners *owners, const void *first, size_t stride,
                       size_t bytes, void *out_total) {
    trivet_counter *totals = out_total;
    const size_t count = bytes / sizeof *totals;
    for (size_t at = 0; at < count; at++) atomic_init(&totals[at], 0);
    for (size_t shard = 0; shard < TRIVET_SHARDS; shard++) {
        if (!owners->threads[shard]) continue;
        const trivet_counter *counters = (const void *)((const char *)first + shard * stride);
        for (size_t at = 0; at < count; at++) trivet_shard_add(0, &totals[at], counters[at]);
    }
}
