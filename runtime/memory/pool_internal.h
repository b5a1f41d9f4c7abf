/* What pool.c, which keeps blocks, shares with pool_spaces.c, which talks to drivers.
 *
 * One lock guards it all, and is let go to call a driver or to map and free memory. The functions
 * here are called with it held, and any of them may let it go for a while. */
#ifndef TRIVET_RUNTIME_MEMORY_POOL_INTERNAL_H
#define TRIVET_RUNTIME_MEMORY_POOL_INTERNAL_H

#include "runtime/memory/pool.h"

#include <pthread.h>
#include <sys/queue.h>

/* Four size classes to each doubling, for all of size_t. */
enum { TRIVET_SIZE_CLASSES = 4 * 64 };

typedef struct trivet_pool_block trivet_pool_block;
typedef LIST_HEAD(trivet_block_list, trivet_pool_block) trivet_block_list;

/* Kept blocks of one kind, the most recently used first. */
typedef struct trivet_shelf {
    trivet_block_list classes[TRIVET_SIZE_CLASSES];
} trivet_shelf;

typedef enum trivet_pin_state {
    TRIVET_PIN_LOCKING,
    TRIVET_PIN_LOCKED,
    TRIVET_PIN_REFUSED, /* remembered, so that the driver is not asked on every call */
    TRIVET_PIN_LEAVING  /* being unlocked, and in neither of its space's lists */
} trivet_pin_state;

/* One block's page-locking for one space. A block's pages stay mapped while it has a pin. */
typedef struct trivet_pin {
    trivet_pool_block *block;
    trivet_space *space;
    uintptr_t handle;
    trivet_pin_state state;
    LIST_ENTRY(trivet_pin) of_block, of_space;
} trivet_pin;

struct trivet_pool_block {
    trivet_block visible;
    size_t capacity;
    trivet_use use;
    trivet_space *device;    /* NULL for host memory */
    trivet_space *owner;     /* whose shelf `home` is on; NULL for the pool's */
    trivet_block_list *home; /* where it is kept when free; NULL if it is not kept */
    bool mapped;             /* pages of its own, not from the heap */
    bool discarded;          /* counted nowhere, and waiting only for its pins to go */
    size_t locks;            /* its pins that are locked; a resident block counts none */
    LIST_HEAD(, trivet_pin) pins;
    LIST_ENTRY(trivet_pool_block) in_list;
    TAILQ_ENTRY(trivet_pool_block) by_age;
};

struct trivet_space {
    trivet_space_driver driver;
    void *context;
    bool suspended;
    size_t bytes, limit_bytes;                   /* of device memory; a limit of 0 is none */
    size_t resident_bytes, resident_limit_bytes; /* and of that, replicas' */
    size_t calls; /* threads that are in its driver or sweep it; removal waits for them */
    trivet_shelf device_shelf, locked_shelf;
    LIST_HEAD(, trivet_pin) pins;
    /* What has been discarded, and waits for a sweep to give it back to the driver. */
    trivet_block_list stale_blocks;
    LIST_HEAD(, trivet_pin) stale_pins;
    bool has_sweeper; /* a thread of its own is doing that */
    trivet_pool *pool;
    LIST_ENTRY(trivet_space) in_pool;
};

struct trivet_pool {
    pthread_mutex_t lock;
    pthread_cond_t spaces_changed;
    size_t keep_bytes;
    size_t page_bytes;
    trivet_pool_stats stats;
    TAILQ_HEAD(, trivet_pool_block) kept; /* on any shelf, the least recently used first */
    trivet_shelf host_shelf, buffer_shelf;
    void *buffers; /* callers' buffers in use: a tsearch tree, by address */
    LIST_HEAD(, trivet_space) spaces;
};

/* Discards every block on a shelf. */
void trivet_pool_clear_shelf(trivet_pool *pool, trivet_shelf *shelf);

/* Frees a host block that nothing refers to. */
void trivet_pool_free_host(trivet_pool *pool, trivet_pool_block *block);

/* Gives a block its device memory. */
trivet_status trivet_space_allocate(trivet_pool *pool, trivet_space *space,
                                    trivet_pool_block *block, trivet_error *error);

/* Page-locks a block that is in use, unless it already is. */
trivet_status trivet_space_pin(trivet_pool *pool, trivet_space *space, trivet_pool_block *block,
                               uintptr_t *out_handle, trivet_error *error);

/* Frees a block that is in no list or, if that takes a driver, leaves it for a sweep. */
void trivet_pool_discard(trivet_pool *pool, trivet_pool_block *block);

/* Returns once a space's driver has all that was discarded, or the space is suspended. */
void trivet_space_sweep(trivet_space *space);

/* The same for every space. */
void trivet_pool_sweep(trivet_pool *pool);

/* The same on other threads. A driver may make a free wait for a kernel that never ends, which
 * must not catch a caller whose release merely pushed that block out. */
void trivet_pool_sweep_in_background(trivet_pool *pool);

#endif
