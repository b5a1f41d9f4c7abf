/* A reference count at the start of an object that several owners or threads share. */
#ifndef TRIVET_RUNTIME_BASE_SHARED_H
#define TRIVET_RUNTIME_BASE_SHARED_H

#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

typedef struct trivet_shared {
    atomic_size_t references;
    void (*destroy)(void *object);
} trivet_shared;

/* Gives the caller the one reference. Returns the object. This and the next two ignore NULL. */
static inline void *trivet_shared_init(void *object, void (*destroy)(void *object)) {
    trivet_shared *shared = object;
    if (!shared) return NULL;
    atomic_init(&shared->references, 1);
    shared->destroy = destroy;
    return object;
}

static inline void *trivet_retain(const void *object) {
    trivet_shared *shared = (trivet_shared *)object;
    if (shared) atomic_fetch_add_explicit(&shared->references, 1, memory_order_relaxed);
    return shared;
}

static inline void trivet_release(const void *object) {
    trivet_shared *shared = (trivet_shared *)object;
    if (shared && atomic_fetch_sub_explicit(&shared->references, 1, memory_order_acq_rel) == 1)
        shared->destroy(shared);
}

/* Copies all of an object but its count, which other threads may be changing. */
static inline void trivet_copy_past_count(void *to, const void *from, size_t bytes) {
    memcpy((trivet_shared *)to + 1, (const trivet_shared *)from + 1, bytes - sizeof(trivet_shared));
}

/* If not, and nobody can take a new reference, its one owner may change it in place. */
static inline bool trivet_is_shared(const void *object) {
    return atomic_load_explicit(&((trivet_shared *)object)->references, memory_order_acquire) > 1;
}

#endif
