#include "runtime/memory/slabs.h"

#include "runtime/base/support.h"
#include "runtime/memory/pool_internal.h"
#include "runtime/os/platform.h"

#include <stdlib.h>

enum {
    HUGE_BYTES = 2 << 20,
    LARGEST_SLAB_BYTES = 16 << 20,
    GROWTH_DIVISOR = 16, /* a new slab adds 1/16 to the pages in use */
    /* What is kept for the copies that the next writes will make. */
    WARM_BYTES = 32 << 10,
    WARM_DIVISOR = 64,
    /* Memory goes back to the system for a run of free pages, which spans this many of its own. */
    RUN_SYSTEM_PAGES = 16
};

typedef struct trivet_slab {
    trivet_slabs *slabs;
    trivet_block *block;
    size_t count, used;
    size_t cooled_bytes; /* which the pool's statistics leave out */
    trivet_page_list cold;
    LIST_ENTRY(trivet_slab) link;
    trivet_page pages[];
} slab;

static _Thread_local size_t pages_given; /* since this thread last trimmed */

void trivet_slabs_init(trivet_slabs *slabs, trivet_pool *pool, size_t page_bytes,
                       bool has_overrun) {
    *slabs = (trivet_slabs){.pool = pool,
                            .page_bytes = trivet_round_up(page_bytes, TRIVET_LINE_BYTES),
                            .has_overrun = has_overrun};
    slabs->run_pages =
        page_bytes ? trivet_divide_up(RUN_SYSTEM_PAGES * pool->page_bytes, slabs->page_bytes) : 1;
    TAILQ_INIT(&slabs->warm);
}

static void lock(trivet_slabs *slabs) { trivet_lock_brief_mutex(&slabs->pool->lock); }
static void unlock(trivet_slabs *slabs) { pthread_mutex_unlock(&slabs->pool->lock); }

void trivet_slabs_expect(trivet_slabs *slabs, size_t pages) {
    lock(slabs);
    slabs->expected = trivet_max(slabs->expected, pages);
    unlock(slabs);
}

typedef struct run {
    trivet_page *first, *end;
    char *start; /* of the system's pages that lie wholly inside it */
    size_t bytes;
} run;

static run run_around(const trivet_page *page) {
    slab *of_page = page->slab;
    const trivet_slabs *slabs = of_page->slabs;
    const size_t unit = slabs->pool->page_bytes;
    const size_t first = (size_t)(page - of_page->pages) / slabs->run_pages * slabs->run_pages;
    const size_t count = trivet_min(slabs->run_pages, of_page->count - first);
    char *data = of_page->pages[first].data;
    const size_t head = trivet_min(-(uintptr_t)data % unit, count * slabs->page_bytes);
    return (run){of_page->pages + first, of_page->pages + first + count, data + head,
                 (count * slabs->page_bytes - head) / unit * unit};
}

/* Without the lock. */
static slab *create_slab(trivet_slabs *slabs, size_t wanted) {
    const size_t overrun = slabs->has_overrun ? TRIVET_PAGE_OVERRUN_BYTES : 0;
    const size_t most = trivet_max(LARGEST_SLAB_BYTES / slabs->page_bytes - 1, 1);
    size_t bytes = trivet_min(trivet_max(wanted, 1), most) * slabs->page_bytes + overrun;
    if (bytes > HUGE_BYTES / 4 * 3) bytes = trivet_round_up(bytes, HUGE_BYTES);
    const size_t count = (bytes - overrun) / slabs->page_bytes;
    slab *made = malloc(sizeof *made + count * sizeof *made->pages);
    if (!made) return NULL;
    *made = (slab){.slabs = slabs, .count = count};
    if (trivet_pool_acquire(slabs->pool, NULL, bytes, TRIVET_USE_RESIDENT, &made->block, NULL) !=
        TRIVET_OK) {
        free(made);
        return NULL;
    }
    TAILQ_INIT(&made->cold);
    for (size_t at = 0; at < count; at++) {
        made->pages[at] = (trivet_page){.data = (char *)made->block->host + at * slabs->page_bytes,
                                        .slab = made,
                                        .is_cold = true};
        TAILQ_INSERT_TAIL(&made->cold, &made->pages[at], link);
    }
    return made;
}

/* Frees a slab that has no page in use, and releases the lock meanwhile. */
static void free_slab(slab *empty) {
    trivet_slabs *slabs = empty->slabs;
    for (size_t at = 0; at < empty->count; at++) {
        if (!empty->pages[at].is_warm) continue;
        TAILQ_REMOVE(&slabs->warm, &empty->pages[at], link);
        slabs->warm_count--;
    }
    if (!TAILQ_EMPTY(&empty->cold)) LIST_REMOVE(empty, link);
    if (slabs->spare == empty) slabs->spare = NULL;
    slabs->pool->stats.resident_host_bytes += empty->cooled_bytes;
    unlock(slabs);
    trivet_pool_release(slabs->pool, empty->block);
    free(empty);
    lock(slabs);
}

static void take_warm(trivet_slabs *slabs, trivet_page *page) {
    TAILQ_REMOVE(&slabs->warm, page, link);
    slabs->warm_count--;
    page->is_warm = false;
}

static void take_cold(trivet_page *page) {
    slab *from = page->slab;
    TAILQ_REMOVE(&from->cold, page, link);
    if (TAILQ_EMPTY(&from->cold)) LIST_REMOVE(from, link);
    page->is_cold = false;
    const run around = run_around(page);
    if (!around.first->run_was_discarded) return;
    around.first->run_was_discarded = false;
    from->cooled_bytes -= around.bytes;
    from->slabs->pool->stats.resident_host_bytes += around.bytes;
}

static void put_cold(trivet_page *page) {
    slab *into = page->slab;
    if (TAILQ_EMPTY(&into->cold)) LIST_INSERT_HEAD(&into->slabs->open, into, link);
    TAILQ_INSERT_TAIL(&into->cold, page, link);
    page->is_cold = true;
}

trivet_page *trivet_slabs_take(trivet_slabs *slabs) {
    lock(slabs);
    trivet_page *page = TAILQ_FIRST(&slabs->warm);
    /* A new slab gives the page even if one has come back meanwhile, since a slab is freed only
     * after its last page is given back. */
    if (!page && LIST_EMPTY(&slabs->open)) {
        const size_t wanted = trivet_max(slabs->used / GROWTH_DIVISOR, slabs->expected);
        unlock(slabs);
        slab *made = create_slab(slabs, wanted);
        if (!made) return NULL;
        lock(slabs);
        LIST_INSERT_HEAD(&slabs->open, made, link);
    }
    if (page)
        take_warm(slabs, page);
    else
        take_cold(page = TAILQ_FIRST(&LIST_FIRST(&slabs->open)->cold));
    page->slab->used++;
    slabs->used++;
    slabs->expected -= slabs->expected > 0;
    unlock(slabs);
    return page;
}

/* One empty slab is kept, or a table at a slab's edge would map and unmap one for every write. */
static void leave(slab *from) {
    trivet_slabs *slabs = from->slabs;
    if (--from->used) return;
    slab *earlier = slabs->spare;
    slabs->spare = from;
    if (earlier && earlier != from && !earlier->used) free_slab(earlier);
}

static size_t most_warm(const trivet_slabs *slabs) {
    return trivet_max(WARM_BYTES / slabs->page_bytes + 2, slabs->used / WARM_DIVISOR);
}

static bool has_large_spare(const trivet_slabs *slabs) {
    return slabs->spare && !slabs->spare->used &&
           slabs->spare->count > 1 + 2 * slabs->used / GROWTH_DIVISOR;
}

static bool has_pages_to_cool(const trivet_slabs *slabs) {
    return slabs->warm_count > most_warm(slabs);
}

void trivet_slabs_give(void *page) {
    trivet_page *own = page;
    trivet_slabs *slabs = own->slab->slabs;
    pages_given++;
    lock(slabs);
    own->is_warm = true;
    TAILQ_INSERT_HEAD(&slabs->warm, own, link);
    slabs->warm_count++;
    slabs->used--;
    leave(own->slab);
    if (has_large_spare(slabs) || has_pages_to_cool(slabs)) slabs->is_untidy = true;
    unlock(slabs);
}

/* If that makes its whole run cold, the system gets the memory. The lock is released meanwhile, so
 * the run counts as in use. */
static void cool(trivet_slabs *slabs, trivet_page *page) {
    slab *of_page = page->slab;
    const run around = run_around(page);
    take_warm(slabs, page);
    put_cold(page);
    for (const trivet_page *other = around.first; other < around.end; other++)
        if (!other->is_cold) return;
    for (trivet_page *other = around.first; other < around.end; other++) take_cold(other);
    of_page->used++;
    unlock(slabs);
    trivet_pages_discard(around.start, around.bytes);
    lock(slabs);
    for (trivet_page *other = around.first; other < around.end; other++) put_cold(other);
    around.first->run_was_discarded = true;
    of_page->cooled_bytes += around.bytes;
    slabs->pool->stats.resident_host_bytes -= around.bytes;
    leave(of_page);
}

static void trim(trivet_slabs *slabs, size_t most_pages) {
    if (!slabs->is_untidy) return;
    lock(slabs);
    if (has_large_spare(slabs)) free_slab(slabs->spare);
    for (; most_pages && has_pages_to_cool(slabs); most_pages--)
        cool(slabs, TAILQ_LAST(&slabs->warm, trivet_page_list));
    slabs->is_untidy = has_large_spare(slabs) || has_pages_to_cool(slabs);
    unlock(slabs);
}

void trivet_slabs_trim(trivet_slabs *slabs, size_t count) {
    const size_t given = pages_given;
    pages_given = 0;
    for (size_t at = 0; given && at < count; at++) trim(&slabs[at], 2 * given);
}

void trivet_slabs_close(trivet_slabs *slabs) {
    if (!slabs->pool) return;
    lock(slabs);
    if (slabs->spare && !slabs->spare->used) free_slab(slabs->spare);
    unlock(slabs);
}
