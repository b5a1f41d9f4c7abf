/* Pages of one size, for the arrays of a store. They are cut from slabs of up to 16 MB, so that a
 * scan runs through huge pages, and each can still be replaced alone. Every call is thread-safe. */
#ifndef TRIVET_RUNTIME_MEMORY_SLABS_H
#define TRIVET_RUNTIME_MEMORY_SLABS_H

#include "runtime/base/shared.h"
#include "runtime/memory/pool.h"

#include <sys/queue.h>

/* This many bytes after any page can be read, and hold anything. */
enum { TRIVET_PAGE_OVERRUN_BYTES = 4096 };

/* It lies apart from its data, so taking a page touches no fresh memory. */
typedef struct trivet_page {
    trivet_shared shared; /* this and the next are for the taker to set */
    uint64_t made_by;
    char *data; /* aligned to a cache line, and not cleared */
    struct trivet_slab *slab;
    TAILQ_ENTRY(trivet_page) link;
    bool is_warm, is_cold, run_was_discarded;
} trivet_page;

typedef TAILQ_HEAD(trivet_page_list, trivet_page) trivet_page_list;

/* The pool's lock guards it. A free page is warm, or else cold: the system may have its memory. */
typedef struct trivet_slabs {
    trivet_pool *pool;
    size_t page_bytes, run_pages;
    bool has_overrun;
    size_t used, expected;
    size_t warm_count;
    trivet_page_list warm;         /* the latest first */
    LIST_HEAD(, trivet_slab) open; /* those with cold pages */
    struct trivet_slab *spare;     /* the last to be emptied, which may have been used since */
    atomic_bool is_untidy;
} trivet_slabs;

void trivet_slabs_init(trivet_slabs *slabs, trivet_pool *pool, size_t page_bytes, bool has_overrun);

/* Every page must have been given back. A zeroed one is ignored. */
void trivet_slabs_close(trivet_slabs *slabs);

/* Says that about this many pages will be taken soon, which makes the next slabs larger. */
void trivet_slabs_expect(trivet_slabs *slabs, size_t pages);

/* NULL if memory runs out. */
trivet_page *trivet_slabs_take(trivet_slabs *slabs);
void trivet_slabs_give(void *page);

/* After giving pages back to any of `count` slabs: returns all but a little of their free memory to
 * the system. A thread does that for about as many pages as it gave, so it never pays for
 * another's. */
void trivet_slabs_trim(trivet_slabs *slabs, size_t count);

#endif
