/* One model in Hugging Face's cache, laid out as huggingface_hub does it:
 *
 *     models--OWNER--NAME/refs/main               the commit
 *                         blobs/HASH              a file's content
 *                         snapshots/COMMIT/FILE   a relative link to its blob
 *                         .no_exist/COMMIT/FILE   empty: the commit has no such file
 *                         trees/COMMIT.json       lists the commit's files; only read here
 *     .locks/models--OWNER--NAME/HASH.lock        locked during a download
 */
#ifndef TRIVET_CLI_HUB_CACHE_H
#define TRIVET_CLI_HUB_CACHE_H

#include "cli/base/arena.h"

#include <stdio.h>

enum { SHA1_DIGITS = 40, SHA256_DIGITS = 64 };

typedef struct hub_cache {
    arena *memory;
    const char *root;   /* of all models */
    const char *entry;  /* models--OWNER--NAME */
    const char *commit; /* NULL until it is known. The calls about files need it */
} hub_cache;

typedef enum cached_state { CACHED_UNKNOWN, CACHED_PRESENT, CACHED_ABSENT } cached_state;

/* Whether `text` is a hash of that many digits, and so safe as the name of a file. */
bool hub_is_hash(const char *text, size_t digits);

/* Whether `name` is an OWNER/NAME that the hub allows, and so safe in a path and in a URL. */
bool hub_is_name(const char *name);

/* Takes the commit from refs/main, if there is one. Writes nothing. */
hub_cache hub_cache_open(arena *memory, const char *root, const char *name);

const char *hub_cache_snapshot(const hub_cache *cache);
cached_state hub_cache_state(const hub_cache *cache, const char *file);

/* Adds a file, whole or not at all. Calls `fill` to write its content, unless the cache has that
 * already or another process fetches it meanwhile. */
bool hub_cache_add(const hub_cache *cache, const char *file, const char *hash,
                   bool (*fill)(void *context, FILE *stream, const char *path), void *context);

/* Notes that the commit has no such file. A cache that cannot be written is left as it is. */
void hub_cache_note_absent(const hub_cache *cache, const char *file);

/* Points refs/main at the commit. */
bool hub_cache_set_main(const hub_cache *cache);

#endif
