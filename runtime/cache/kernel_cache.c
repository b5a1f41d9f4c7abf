#include "runtime/cache/kernel_cache.h"

#include "runtime/base/support.h"
#include "runtime/cache/kernel_files.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MEMORY_BYTES = 64 << 20 };

typedef struct entry {
    struct entry *older;
    trivet_digest key;
    size_t bytes;
    char binary[];
} entry;

struct trivet_kernel_cache {
    trivet_kernel_files files;
    pthread_mutex_t lock; /* for the list; never held while a file is read or written */
    entry *newest;
    _Atomic(uint64_t) memory_hits, disk_hits, misses;
};

/* Each field is hashed separately, so that moving text from one to the next changes the key. */
static trivet_digest digest_of_key(const trivet_kernel_key *key) {
    const char *fields[] = {key->source, key->options, key->device, key->driver};
    trivet_digest digests[TRIVET_COUNT(fields)];
    for (size_t i = 0; i < TRIVET_COUNT(fields); i++)
        digests[i] = trivet_digest_of(fields[i], fields[i] ? strlen(fields[i]) : 0);
    return trivet_digest_of(digests, sizeof digests);
}

static entry *take_out(trivet_kernel_cache *cache, const trivet_digest *key) {
    entry **link = &cache->newest;
    while (*link && memcmp(&(*link)->key, key, sizeof *key) != 0) link = &(*link)->older;
    entry *found = *link;
    if (found) *link = found->older;
    return found;
}

static void put_first(trivet_kernel_cache *cache, entry *first) {
    first->older = cache->newest;
    cache->newest = first;
}

static void keep_at_most(trivet_kernel_cache *cache, size_t room) {
    for (entry **link = &cache->newest; *link;) {
        entry *kept = *link;
        if (kept->bytes <= room) {
            room -= kept->bytes;
            link = &kept->older;
        } else {
            *link = kept->older;
            free(kept);
        }
    }
}

static void remember(trivet_kernel_cache *cache, const trivet_digest *key, const void *binary,
                     size_t bytes) {
    entry *added = malloc(sizeof *added + bytes);
    if (added) {
        added->key = *key;
        added->bytes = bytes;
        memcpy(added->binary, binary, bytes);
    }
    pthread_mutex_lock(&cache->lock);
    free(take_out(cache, key));
    if (added) put_first(cache, added);
    keep_at_most(cache, MEMORY_BYTES);
    pthread_mutex_unlock(&cache->lock);
}

static void *recall(trivet_kernel_cache *cache, const trivet_digest *key, size_t *out_bytes) {
    pthread_mutex_lock(&cache->lock);
    entry *found = take_out(cache, key);
    if (found) put_first(cache, found);
    void *binary = found ? malloc(found->bytes) : NULL;
    if (binary) {
        memcpy(binary, found->binary, found->bytes);
        *out_bytes = found->bytes;
    }
    pthread_mutex_unlock(&cache->lock);
    return binary;
}

void *trivet_kernel_cache_get(trivet_kernel_cache *cache, const trivet_kernel_key *key,
                              size_t *out_bytes) {
    const trivet_digest digest = digest_of_key(key);
    void *binary = recall(cache, &digest, out_bytes);
    cache->memory_hits += binary != NULL;
    if (binary) return binary;
    binary = trivet_kernel_files_read(&cache->files, &digest, out_bytes);
    if (binary) remember(cache, &digest, binary, *out_bytes);
    ++*(binary ? &cache->disk_hits : &cache->misses);
    return binary;
}

trivet_kernel_cache_stats trivet_kernel_cache_read_stats(const trivet_kernel_cache *cache) {
    return (trivet_kernel_cache_stats){sizeof(trivet_kernel_cache_stats), cache->memory_hits,
                                       cache->disk_hits, cache->misses};
}

void trivet_kernel_cache_put(trivet_kernel_cache *cache, const trivet_kernel_key *key,
                             const void *binary, size_t bytes) {
    if (!bytes) return;
    const trivet_digest digest = digest_of_key(key);
    remember(cache, &digest, binary, bytes);
    trivet_kernel_files_write(&cache->files, &digest, binary, bytes);
}

trivet_status trivet_kernel_cache_create(const char *directory, size_t disk_bytes,
                                         const trivet_logger *logger,
                                         trivet_kernel_cache **out_cache, trivet_error *error) {
    trivet_kernel_cache *cache = malloc(sizeof *cache);
    if (!cache) return trivet_out_of_memory(error);
    *cache = (trivet_kernel_cache){.lock = PTHREAD_MUTEX_INITIALIZER};
    trivet_kernel_files_init(&cache->files, directory, disk_bytes, logger);
    *out_cache = cache;
    return TRIVET_OK;
}

void trivet_kernel_cache_destroy(trivet_kernel_cache *cache) {
    if (!cache) return;
    keep_at_most(cache, 0);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

void trivet_kernel_cache_before_fork(trivet_kernel_cache *cache) {
    pthread_mutex_lock(&cache->lock);
}

void trivet_kernel_cache_after_fork_in_parent(trivet_kernel_cache *cache) {
    pthread_mutex_unlock(&cache->lock);
}

void trivet_kernel_cache_after_fork_in_child(trivet_kernel_cache *cache) {
    pthread_mutex_unlock(&cache->lock);
}
