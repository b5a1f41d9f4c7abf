/* Counters that many threads add to. Each thread claims a stripe of its own, so that adding needs
 * no locked instruction and shares no cache line; a reader sums the stripes.
 *
 * A claim is never given up, but the C library hands a dead thread's identity to a new one.
 * Thread-local storage would allocate at a thread's first call. Zeroed memory is an empty set. */
#ifndef TRIVET_RUNTIME_STATS_STRIPES_H
#define TRIVET_RUNTIME_STATS_STRIPES_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    TRIVET_OWNED_STRIPES = 128,
    TRIVET_SHARED_STRIPES = 16, /* for threads that cannot claim a stripe of their own */
    TRIVET_STRIPES = TRIVET_OWNED_STRIPES + TRIVET_SHARED_STRIPES,
    TRIVET_STRIPE_GAP_BYTES = 128, /* processors fetch cache lines in pairs */
    TRIVET_BUCKETS = 28
};

typedef _Atomic(uint64_t) trivet_counter;

typedef struct trivet_stripe_owners {
    atomic_uintptr_t threads[TRIVET_STRIPES];
} trivet_stripe_owners;

/* Bucket b has the values up to 2^b units, and the last has the rest. */
typedef struct trivet_buckets {
    trivet_counter sum;
    trivet_counter counts[TRIVET_BUCKETS];
} trivet_buckets;

/* The calling thread's stripe. */
size_t trivet_stripe_claim(trivet_stripe_owners *owners);

/* Adds up the stripes that are in use. Each is `bytes` of counters, and they lie `stride` apart. */
void trivet_stripes_sum(const trivet_stripe_owners *owners, const void *first, size_t stride,
                        size_t bytes, void *out_total);

static inline void trivet_stripe_add(size_t stripe, trivet_counter *counter, uint64_t amount) {
    if (stripe < TRIVET_OWNED_STRIPES)
        atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + amount,
                              memory_order_release);
    else
        atomic_fetch_add_explicit(counter, amount, memory_order_release);
}

static inline void trivet_stripe_observe(size_t stripe, trivet_buckets *buckets, uint64_t value,
                                         uint64_t unit) {
    const size_t bucket = value > unit ? 64 - (size_t)__builtin_clzll((value - 1) / unit) : 0;
    trivet_stripe_add(stripe, &buckets->sum, value);
    trivet_stripe_add(stripe,
                      &buckets->counts[bucket < TRIVET_BUCKETS ? bucket : TRIVET_BUCKETS - 1], 1);
}

#endif
