/* Pages keep what they hold while others come and go, and free ones go back to the system. */
#include "tests/unit/store/stores.h"

enum { PAGES = 2000, THREADS = 3 };

static trivet_slabs slabs;

static void open_slabs(size_t page_bytes) {
    store any = new_store(PLAIN_TABLE, NARROW, 1);
    trivet_pool *pool = any.collection->services->pool;
    destroy_store(any);
    trivet_slabs_init(&slabs, pool, page_bytes, true);
}

static void close_slabs(void) {
    ck_assert_uint_eq(slabs.used, 0);
    trivet_slabs_close(&slabs);
    ck_assert_uint_eq(pooled_bytes(), 0);
}

static trivet_page *take_marked(void) {
    trivet_page *page = trivet_slabs_take(&slabs);
    ENSURE(page && (uintptr_t)page->data % 64 == 0);
    memcpy(page->data, (void *)&page, sizeof(void *));
    memcpy(page->data + slabs.page_bytes - sizeof(void *), (void *)&page, sizeof(void *));
    return page;
}

static void give_marked(trivet_page *page) {
    ENSURE(memcmp(page->data, (void *)&page, sizeof(void *)) == 0);
    ENSURE(memcmp(page->data + slabs.page_bytes - sizeof(void *), (void *)&page, sizeof(void *)) ==
           0);
    trivet_slabs_give(page);
}

static void *take_and_give(void *next_seed) {
    uint64_t seed = atomic_fetch_add((atomic_size_t *)next_seed, 1);
    trivet_page *pages[PAGES] = {0};
    for (size_t step = 0; step < 100; step++) {
        const size_t first = draw(&seed, PAGES);
        const size_t takes_in_four = draw(&seed, 5);
        for (size_t at = first, end = first + draw(&seed, PAGES); at < end; at++) {
            trivet_page **page = &pages[at % PAGES];
            if (*page) give_marked(*page);
            *page = draw(&seed, 4) < takes_in_four ? take_marked() : NULL;
        }
        trivet_slabs_trim(&slabs, 1);
    }
    for (size_t at = 0; at < PAGES; at++)
        if (pages[at]) give_marked(pages[at]);
    return NULL;
}

START_TEST(pages_are_kept_apart_under_several_threads) {
    static const size_t sizes[] = {1, 1300, 4096, 9000};
    atomic_size_t next_seed = 0;
    for (size_t at = 0; at < TRIVET_COUNT(sizes); at++) {
        open_slabs(sizes[at]);
        run_on_threads(THREADS, take_and_give, &next_seed);
        close_slabs();
    }
}

static trivet_page *given_meanwhile;

typedef trivet_status acquiring(trivet_pool *pool, trivet_space *space, size_t bytes,
                                trivet_use use, trivet_block **out_block, trivet_error *error);
acquiring real_acquire __asm__("__real_trivet_pool_acquire");
acquiring wrap_acquire __asm__("__wrap_trivet_pool_acquire");

trivet_status wrap_acquire(trivet_pool *pool, trivet_space *space, size_t bytes, trivet_use use,
                           trivet_block **out_block, trivet_error *error) {
    if (given_meanwhile) {
        give_marked(given_meanwhile);
        given_meanwhile = NULL;
    }
    return real_acquire(pool, space, bytes, use, out_block, error);
}

START_TEST(a_slab_is_freed_though_a_page_came_back_as_it_was_made) {
    open_slabs(1000);
    given_meanwhile = take_marked();
    give_marked(take_marked());
    ck_assert_ptr_null(given_meanwhile);
    close_slabs();
}

START_TEST(free_pages_go_back_from_a_slab_that_is_in_use) {
    static trivet_page *pages[PAGES];
    open_slabs(5000);
    trivet_slabs_expect(&slabs, PAGES);
    for (size_t at = 0; at < PAGES; at++) pages[at] = take_marked();
    const uint64_t full = pooled_bytes();
    ck_assert_uint_le(full, PAGES * slabs.page_bytes / 10 * 11);
    for (size_t at = PAGES / 10; at < PAGES; at++) give_marked(pages[at]);
    trivet_slabs_trim(&slabs, 1);
    ck_assert_uint_le(pooled_bytes(), full / 4);
    for (size_t at = PAGES / 10; at < PAGES; at++) pages[at] = take_marked();
    ck_assert_uint_le(pooled_bytes(), full);
    ck_assert_uint_ge(pooled_bytes(), PAGES * slabs.page_bytes);
    for (size_t at = 0; at < PAGES; at++) give_marked(pages[at]);
    close_slabs();
}

START_TEST(a_page_may_be_larger_than_a_slab) {
    open_slabs(17 << 20);
    trivet_page *first = take_marked();
    trivet_page *second = take_marked();
    (void)*(volatile char *)&second->data[slabs.page_bytes + TRIVET_PAGE_OVERRUN_BYTES - 1];
    give_marked(first);
    give_marked(second);
    close_slabs();
}

/* Each version is pinned until the next but two, as by long calls that overlap. */
START_TEST(old_versions_are_freed_under_constant_writes) {
    for (store_form form = 0; form < FORM_COUNT; form++) {
        const store live = new_store(form, 256, 1000);
        const trivet_store_version *pinned[3] = {0};
        const uint64_t at_first = pooled_bytes();
        for (size_t step = 0; step < 300; step++) {
            trivet_release(pinned[step % 3]);
            pinned[step % 3] = trivet_collection_pin(live.collection);
            const edit change = {UPSERT, step * 37 % 990, 10, ALL_FIELDS, .seed = step};
            ENSURE(apply(live, change).status == TRIVET_OK);
            ENSURE(pooled_bytes() < 3 * at_first);
        }
        for (size_t at = 0; at < TRIVET_COUNT(pinned); at++) trivet_release(pinned[at]);
        ASSERT_OK(apply(live, (edit){.kind = REMOVE, .count = 1000}).status);
        ck_assert_uint_le(pooled_bytes(), at_first / 8);
        destroy_store(live);
        ck_assert_uint_eq(pooled_bytes(), 0);
    }
}

UNIT_MAIN("slabs", pages_are_kept_apart_under_several_threads,
          a_slab_is_freed_though_a_page_came_back_as_it_was_made,
          free_pages_go_back_from_a_slab_that_is_in_use, a_page_may_be_larger_than_a_slab,
          old_versions_are_freed_under_constant_writes)
