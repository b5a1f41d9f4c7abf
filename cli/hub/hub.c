#include "cli/hub/hub.h"

#include <trivet/encoder.h>

#include "cli/base/message.h"
#include "cli/hub/cache.h"
#include "cli/hub/client.h"
#include "cli/hub/environment.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define CONFIG "config.json"
#define MODULES "modules.json"
#define TOKENISER "tokenizer.json"
#define WEIGHTS "model.safetensors"

typedef struct fetch {
    const char *model;
    hub_cache cache;
    hub_client client;
    hub_file file; /* the one that the hub described last */
    hub_check *check;
    void *context;
    bool is_announced;
    bool has_failed; /* so the hub is not waited for again */
} fetch;

static bool is_needed(const char *file) {
    return strcmp(file, CONFIG) == 0 || strcmp(file, TOKENISER) == 0 || strcmp(file, WEIGHTS) == 0;
}

static bool has(const hub_cache *cache, const char *file) {
    return cache->commit && hub_cache_state(cache, file) == CACHED_PRESENT;
}

/* Returns the first file that only the hub can settle, or NULL if the model is whole. */
static const char *first_unsettled(const hub_cache *cache) {
    if (!cache->commit) return CONFIG;
    const char *file;
    for (size_t i = 0; (file = trivet_encoder_file_name(i)); i++)
        if (is_needed(file) ? !has(cache, file) : hub_cache_state(cache, file) == CACHED_UNKNOWN)
            break;
    return file;
}

static hub_answer describe(fetch *job, const char *revision, const char *file) {
    job->file = (hub_file){.name = file};
    const char *offline = hub_offline_variable();
    if (offline)
        job->client.failure = arena_format(job->cache.memory, "%s forbids the network", offline);
    if (offline || job->has_failed) return HUB_FAILED;
    const hub_answer answer = hub_client_describe(&job->client, revision, &job->file);
    job->has_failed = answer == HUB_FAILED;
    return answer;
}

/* Pins the commit that "main" is now. */
static bool find_commit(fetch *job) {
    const hub_answer answer = describe(job, "main", CONFIG);
    job->cache.commit = job->file.commit;
    if (answer == HUB_FOUND) return true;
    if (answer == HUB_FAILED)
        return FAIL("%s: is not a folder, is not in the cache at %s, and cannot be fetched: %s",
                    job->model, job->cache.root, job->client.failure);
    return FAIL("%s: is neither a folder nor a model with a " CONFIG " on the hub: %s", job->model,
                job->client.failure);
}

static bool download(void *context, FILE *stream, const char *path) {
    fetch *job = context;
    if (!job->is_announced) say("fetching %s into %s", job->model, job->cache.root);
    job->is_announced = true;
    return hub_client_download(&job->client, &job->file, stream, path);
}

/* Some versions of huggingface_hub do not note which files a model lacks. A copy with the list of
 * modules was fetched as a sentence encoder, so what it lacks is taken not to exist. One without
 * may have only the transformer's files, and would be pooled wrongly. */
static bool can_do_without(const fetch *job, const char *file) {
    return !is_needed(file) && has(&job->cache, MODULES) && has(&job->cache, WEIGHTS);
}

static bool settle(fetch *job, const char *file) {
    const hub_cache *cache = &job->cache;
    const cached_state state = hub_cache_state(cache, file);
    if (state == CACHED_PRESENT || (state == CACHED_ABSENT && !is_needed(file))) return true;
    const hub_answer answer =
        state == CACHED_ABSENT ? HUB_NO_FILE : describe(job, cache->commit, file);
    if (answer == HUB_FOUND)
        return (strcmp(file, WEIGHTS) != 0 ||
                job->check(job->context, hub_cache_snapshot(cache))) &&
               hub_cache_add(cache, file, job->file.hash, download, job);
    if (answer == HUB_NO_FILE && is_needed(file))
        return FAIL("%s: has no %s%s", job->model, file,
                    strcmp(file, WEIGHTS) == 0
                        ? "; weights in ONNX, in PyTorch's .bin or in several files are not read"
                        : "; sentence-transformers writes one when it saves a model to a folder");
    if (answer == HUB_NO_FILE) {
        hub_cache_note_absent(cache, file);
        return true;
    }
    if (!can_do_without(job, file))
        return FAIL("%s: cannot fetch %s, which the cache at %s lacks: %s", job->model, file,
                    cache->root, job->client.failure);
    say("warning: %s: taking it to have no %s, which the cache lacks: %s", job->model, file,
        job->client.failure);
    return true;
}

/* Cached weights are kept, so that a model's vectors do not change unasked. The reference moves
 * last, so that a fetch that fails leaves an older commit in use. */
static bool fetch_model(fetch *job) {
    if (!has(&job->cache, WEIGHTS) && !find_commit(job)) return false;
    const char *file;
    for (size_t i = 0; (file = trivet_encoder_file_name(i)); i++)
        if (strcmp(file, MODULES) != 0 && strcmp(file, WEIGHTS) != 0 && !settle(job, file))
            return false;
    /* The list of modules vouches for the other small files, so it follows them. */
    return settle(job, MODULES) && settle(job, WEIGHTS) && hub_cache_set_main(&job->cache);
}

const char *hub_find(arena *memory, const char *model, hub_check *check, void *context) {
    struct stat about;
    const bool is_there = stat(model, &about) == 0;
    if (is_there && S_ISDIR(about.st_mode)) return model;
    if (is_there || !hub_is_name(model)) {
        say("%s: is not a model's folder (%s), nor a hub name, which is OWNER/MODEL as "
            "in " TRIVET_DEFAULT_ENCODER,
            model, is_there ? "it is a file" : strerror(errno));
        return NULL;
    }
    const char *root = hub_cache_folder(memory);
    if (!root) {
        say("%s: there is no home folder to keep it in; set HF_HOME", model);
        return NULL;
    }
    fetch job = {.model = model,
                 .cache = hub_cache_open(memory, root, model),
                 .client = {.memory = memory, .model = model},
                 .check = check,
                 .context = context};
    const bool ok = !first_unsettled(&job.cache) || fetch_model(&job);
    hub_client_close(&job.client);
    return ok ? hub_cache_snapshot(&job.cache) : NULL;
}
