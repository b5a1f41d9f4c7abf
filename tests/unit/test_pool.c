/* The pool's host memory. */
#include "runtime/memory/pool.h"
#include "runtime/os/platform.h"
#include "tests/unit/unit.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#define MIB ((size_t)1 << 20)

static trivet_pool *pool;

static void create(size_t keep_bytes) { ASSERT_OK(trivet_pool_create(keep_bytes, &pool, NULL)); }

static trivet_pool_stats stats(void) { return trivet_pool_read_stats(pool); }

static trivet_block *acquire(size_t bytes, trivet_use use) {
    trivet_block *block;
    ASSERT_OK(trivet_pool_acquire(pool, NULL, bytes, use, &block, NULL));
    ck_assert_uint_eq((uintptr_t)block->host % TRIVET_BUFFER_ALIGNMENT, 0);
    ck_assert_uint_eq(block->bytes, bytes);
    memset(block->host, 1, bytes);
    return block;
}

/* Whether scratch of this size came from kept memory. It is kept again afterwards. */
static bool is_reused(size_t bytes) {
    const uint64_t before = stats().reused;
    trivet_pool_release(pool, acquire(bytes, TRIVET_USE_SCRATCH));
    return stats().reused > before;
}

/* Steps through the sizes that have three significant bits. */
static size_t next_edge(size_t edge) {
    return edge + trivet_max(((size_t)1 << (63 - __builtin_clzll(edge))) / 4, 1);
}

START_TEST(scratch_of_any_size_is_rounded_up_by_less_than_a_quarter) {
    create(512 * MIB);
    ck_assert_uint_eq(stats().peak_bytes, 0);
    for (size_t edge = 1; edge < 8 * MIB; edge = next_edge(edge))
        for (size_t bytes = edge - 1; bytes <= edge + 1; bytes++) {
            trivet_block *block = acquire(bytes, TRIVET_USE_SCRATCH);
            ck_assert_uint_ge(stats().used_bytes, bytes);
            ck_assert_uint_le(stats().used_bytes, bytes + bytes / 4 + TRIVET_BUFFER_ALIGNMENT);
            trivet_pool_release(pool, block);
        }
    trivet_pool_destroy(pool);
}

START_TEST(reuse_and_peak_are_reported) {
    create(512 * MIB);
    trivet_block *first = acquire(MIB, TRIVET_USE_SCRATCH);
    ck_assert(!is_reused(MIB));
    ck_assert(is_reused(MIB - 1000));
    ck_assert_uint_eq(stats().used_bytes, MIB);
    ck_assert_uint_eq(stats().kept_bytes, MIB);
    trivet_pool_release(pool, first);
    trivet_pool_release(pool, NULL);
    trivet_pool_trim(pool, 0);
    ck_assert_uint_eq(stats().used_bytes + stats().kept_bytes, 0);
    ck_assert_uint_eq(stats().peak_bytes, 2 * MIB);
    ck_assert_uint_eq(stats().requests, 3);
    ck_assert_uint_eq(stats().reused, 1);
    trivet_pool_destroy(pool);
}

START_TEST(the_block_unused_longest_goes_first) {
    create(6 * MIB);
    ck_assert(!is_reused(1 * MIB) && !is_reused(2 * MIB) && is_reused(1 * MIB));
    ck_assert(!is_reused(4 * MIB));
    ck_assert_uint_eq(stats().kept_bytes, 5 * MIB);
    ck_assert(is_reused(4 * MIB) && is_reused(1 * MIB));
    trivet_pool_trim(pool, 4 * MIB);
    ck_assert_uint_eq(stats().kept_bytes, 1 * MIB);
    trivet_pool_destroy(pool);
}

START_TEST(a_block_past_the_limit_pushes_nothing_out) {
    create(2 * MIB);
    ck_assert(!is_reused(MIB) && !is_reused(3 * MIB) && !is_reused(3 * MIB) && is_reused(MIB));
    trivet_pool_destroy(pool);
    create(0);
    ck_assert(!is_reused(1) && !is_reused(1));
    trivet_pool_destroy(pool);
}

START_TEST(resident_blocks_are_tight_and_counted_apart) {
    create(512 * MIB);
    trivet_block *block = acquire(16 * MIB + 1, TRIVET_USE_RESIDENT);
    ck_assert_uint_eq((uintptr_t)block->host % (2 * MIB), 0);
    ck_assert_uint_eq(stats().resident_host_bytes, 16 * MIB + trivet_page_bytes());
    trivet_pool_release(pool, block);
    ck_assert_uint_eq(stats().resident_host_bytes, 0);
    ck_assert_uint_eq(stats().requests + stats().peak_bytes + stats().kept_bytes, 0);
    trivet_pool_destroy(pool);
}

START_TEST(a_failed_allocation_frees_kept_memory_and_says_why) {
    const size_t sizes[] = {SIZE_MAX / 8, SIZE_MAX - 100, SIZE_MAX};
    create(SIZE_MAX);
    ck_assert(!is_reused(MIB));
    for (size_t i = 0; i < TRIVET_COUNT(sizes); i++) {
        trivet_block *block;
        trivet_error error;
        ck_assert_int_eq(
            trivet_pool_acquire(pool, NULL, sizes[i], TRIVET_USE_SCRATCH, &block, &error),
            TRIVET_ERROR_MEMORY);
        ck_assert_ptr_null(block);
        ck_assert_ptr_nonnull(strstr(error.message, "memory"));
    }
    ck_assert_uint_eq(stats().used_bytes + stats().kept_bytes, 0);
    trivet_pool_destroy(pool);
}

START_TEST(only_a_buffer_in_use_can_be_given_back) {
    void *empty;
    void *buffer;
    create(512 * MIB);
    ASSERT_OK(trivet_pool_acquire_buffer(pool, 0, &empty, NULL));
    ASSERT_OK(trivet_pool_acquire_buffer(pool, MIB, &buffer, NULL));
    trivet_pool_release_buffer(pool, empty);
    trivet_pool_release_buffer(pool, empty);
    trivet_pool_release_buffer(pool, (char *)buffer + 256);
    trivet_pool_release_buffer(pool, &buffer);
    ck_assert_uint_eq(stats().used_bytes, MIB);
    trivet_pool_release_buffer(pool, buffer);
    ck_assert_uint_eq(stats().used_bytes, 0);
    trivet_pool_destroy(pool);
}

#ifdef __SANITIZE_ADDRESS__
START_TEST(slack_and_kept_blocks_are_poisoned) {
    create(512 * MIB);
    for (size_t bytes = 1001; bytes < 4 * MIB; bytes *= 7) {
        trivet_block *block = acquire(bytes, TRIVET_USE_SCRATCH);
        const char *host = block->host;
        ck_assert(!__asan_address_is_poisoned(host + bytes - 1));
        ck_assert(__asan_address_is_poisoned(host + bytes));
        trivet_pool_release(pool, block);
        ck_assert(__asan_address_is_poisoned(host));
    }
    trivet_pool_destroy(pool);
}
#define SANITIZER_TESTS slack_and_kept_blocks_are_poisoned
#else
#define SANITIZER_TESTS
#endif

UNIT_MAIN("pool", scratch_of_any_size_is_rounded_up_by_less_than_a_quarter,
          reuse_and_peak_are_reported, the_block_unused_longest_goes_first,
          a_block_past_the_limit_pushes_nothing_out, resident_blocks_are_tight_and_counted_apart,
          a_failed_allocation_frees_kept_memory_and_says_why,
          only_a_buffer_in_use_can_be_given_back, SANITIZER_TESTS)
