#include "runtime/stats/stripes.h"

#include <pthread.h>

enum { PROBES = 8 };

size_t trivet_stripe_claim(trivet_stripe_owners *owners) {
    const uintptr_t self = (uintptr_t)pthread_self();
    /* Identities are addresses a stack apart, which a Fibonacci hash spreads well. */
    const size_t hash = (size_t)((self >> 12) * UINT64_C(0x9E3779B97F4A7C15) >> 57);
    for (size_t probe = 0; probe < PROBES; probe++) {
        const size_t stripe = (hash + probe) % TRIVET_OWNED_STRIPES;
        uintptr_t owner = atomic_load_explicit(&owners->threads[stripe], memory_order_relaxed);
        if (owner == self ||
            (!owner && atomic_compare_exchange_strong(&owners->threads[stripe], &owner, self)))
            return stripe;
    }
    const size_t stripe = TRIVET_OWNED_STRIPES + hash % TRIVET_SHARED_STRIPES;
    if (!owners->threads[stripe]) owners->threads[stripe] = self;
    return stripe;
}

void trivet_stripes_sum(const trivet_stripe_owners *owners, const void *first, size_t stride,
                        size_t bytes, void *out_total) {
    trivet_counter *totals = out_total;
    const size_t count = bytes / sizeof *totals;
    for (size_t at = 0; at < count; at++) atomic_init(&totals[at], 0);
    for (size_t stripe = 0; stripe < TRIVET_STRIPES; stripe++) {
        if (!owners->threads[stripe]) continue;
        const trivet_counter *counters = (const void *)((const char *)first + stripe * stride);
        for (size_t at = 0; at < count; at++) trivet_stripe_add(0, &totals[at], counters[at]);
    }
}
