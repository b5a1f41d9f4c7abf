#include "cli/hub/cache.h"

#include "cli/base/message.h"
#include "formats/io/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define WORD_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

enum { MOST_NAME_PART_BYTES = 96, FOLDER_MODE = 0777, FILE_MODE = 0666 };

bool hub_is_hash(const char *text, size_t digits) {
    return strspn(text, "0123456789abcdef") == digits && !text[digits];
}

bool hub_is_name(const char *name) {
    if (strstr(name, "--") || strstr(name, "..")) return false;
    for (int part = 0; part < 2; part++) {
        const size_t length = strspn(name, WORD_CHARACTERS "-.");
        if (!length || length > MOST_NAME_PART_BYTES || strchr("-.", name[0]) ||
            strchr("-.", name[length - 1]))
            return false;
        if (name[length] != '/') return part && !name[length];
        name += length + 1;
    }
    return false;
}

static char *path_of(const hub_cache *cache, const char *folder, const char *name) {
    return arena_format(cache->memory, "%s/%s/%s/%s", cache->root, cache->entry, folder, name);
}

static char *path_in_commit(const hub_cache *cache, const char *folder, const char *file) {
    return arena_format(cache->memory, "%s/%s", path_of(cache, folder, cache->commit), file);
}

static bool exists(const char *path) { return access(path, F_OK) == 0; }

static const char *read_main(const hub_cache *cache) {
    FILE *file = fopen(path_of(cache, "refs", "main"), "re");
    if (!file) return NULL;
    char *commit = arena_take(cache->memory, SHA1_DIGITS + 1, 1);
    const bool is_whole = fread(commit, SHA1_DIGITS, 1, file) == 1;
    (void)fclose(file);
    return is_whole && hub_is_hash(commit, SHA1_DIGITS) ? commit : NULL;
}

hub_cache hub_cache_open(arena *memory, const char *root, const char *name) {
    const int owner = (int)strcspn(name, "/");
    hub_cache cache = {.memory = memory, .root = root};
    cache.entry = arena_format(memory, "models--%.*s--%s", owner, name, name + owner + 1);
    cache.commit = read_main(&cache);
    return cache;
}

const char *hub_cache_snapshot(const hub_cache *cache) {
    return path_of(cache, "snapshots", cache->commit);
}

static bool listing_lacks(const hub_cache *cache, const char *file) {
    const char *name = arena_format(cache->memory, "%s.json", cache->commit);
    json_t *listing = json_load_file(path_of(cache, "trees", name), 0, NULL);
    const json_t *files = json_object_get(listing, "files");
    const bool lacks = json_integer_value(json_object_get(listing, "format_version")) == 1 &&
                       json_is_object(files) && !json_object_get(files, file);
    json_decref(listing);
    return lacks;
}

cached_state hub_cache_state(const hub_cache *cache, const char *file) {
    if (exists(path_in_commit(cache, "snapshots", file))) return CACHED_PRESENT;
    return exists(path_in_commit(cache, ".no_exist", file)) || listing_lacks(cache, file)
               ? CACHED_ABSENT
               : CACHED_UNKNOWN;
}

/* Makes the folders above `path`, or sets errno. */
static bool make_parents(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        const bool is_there = exists(path) || mkdir(path, FOLDER_MODE) == 0 || errno == EEXIST;
        *slash = '/';
        if (!is_there) return false;
    }
    return true;
}

static bool refuse_path(const char *path) {
    return FAIL("%s: cannot write: %s; HF_HOME chooses another folder for models", path,
                strerror(errno));
}

static bool write_whole(char *path, bool (*fill)(void *, FILE *, const char *), void *context) {
    if (!make_parents(path)) return refuse_path(path);
    trivet_sink sink;
    trivet_error error;
    const bool ok = succeeded(trivet_sink_open(&sink, path, -1, &error), &error, path) &&
                    fill(context, sink.stream, path) &&
                    succeeded(trivet_sink_commit(&sink, &error), &error, path);
    trivet_sink_close(&sink);
    return ok;
}

/* Returns a descriptor to close, or -1. The lock only saves a second download: a file appears by
 * renaming, so the cache stays right on a file system that has no locks. */
static int lock_blob(const hub_cache *cache, const char *file, const char *hash) {
    char *path =
        arena_format(cache->memory, "%s/.locks/%s/%s.lock", cache->root, cache->entry, hash);
    const int lock = make_parents(path) ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, FILE_MODE) : -1;
    if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        say("waiting for another process, which is fetching %s", file);
        (void)flock(lock, LOCK_EX);
    }
    return lock;
}

/* On a file system without links, the snapshot holds the file itself. */
static bool link_blob(const hub_cache *cache, const char *file, const char *hash) {
    char *path = path_in_commit(cache, "snapshots", file);
    const char *target = arena_format(cache->memory, "../../blobs/%s", hash);
    for (const char *slash = strchr(file, '/'); slash; slash = strchr(slash + 1, '/'))
        target = arena_format(cache->memory, "../%s", target);
    if (exists(path)) return true;
    (void)unlink(path); /* a link to a blob that was deleted */
    return (make_parents(path) && (symlink(target, path) == 0 || errno == EEXIST ||
                                   rename(path_of(cache, "blobs", hash), path) == 0)) ||
           refuse_path(path);
}

bool hub_cache_add(const hub_cache *cache, const char *file, const char *hash,
                   bool (*fill)(void *context, FILE *stream, const char *path), void *context) {
    char *blob = path_of(cache, "blobs", hash);
    const int lock = lock_blob(cache, file, hash);
    const bool ok =
        exists(path_in_commit(cache, "snapshots", file)) ||
        ((exists(blob) || write_whole(blob, fill, context)) && link_blob(cache, file, hash));
    if (lock >= 0) close(lock);
    return ok;
}

void hub_cache_note_absent(const hub_cache *cache, const char *file) {
    char *path = path_in_commit(cache, ".no_exist", file);
    const int note =
        make_parents(path) ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, FILE_MODE) : -1;
    if (note >= 0) close(note);
}

static bool write_text(void *text, FILE *stream, const char *path) {
    return fputs(text, stream) >= 0 || refuse_path(path);
}

bool hub_cache_set_main(const hub_cache *cache) {
    const char *before = read_main(cache);
    return (before && strcmp(before, cache->commit) == 0) ||
           write_whole(path_of(cache, "refs", "main"), write_text, (void *)cache->commit);
}
