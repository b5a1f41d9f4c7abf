#include "cli/hub/environment.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define SPACE " \t\r\n"

enum { MOST_TOKEN_BYTES = 8192 };

const char *hub_variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool is_true(const char *name) {
    const char *value = hub_variable(name);
    return value && (strcmp(value, "1") == 0 || strcasecmp(value, "on") == 0 ||
                     strcasecmp(value, "yes") == 0 || strcasecmp(value, "true") == 0);
}

static const char *join(arena *memory, const char *folder, const char *rest) {
    return folder ? arena_format(memory, "%s%s", folder, rest) : NULL;
}

static const char *user_home(void) {
    if (hub_variable("HOME")) return hub_variable("HOME");
    const struct passwd *user = getpwuid(getuid());
    return user ? user->pw_dir : NULL;
}

/* A service's or a container's settings pass through no shell that would expand the "~". */
static const char *path_variable(arena *memory, const char *name) {
    const char *path = hub_variable(name);
    const bool is_in_home = path && path[0] == '~' && (!path[1] || path[1] == '/');
    return is_in_home ? join(memory, user_home(), path + 1) : path;
}

static const char *in_hub_home(arena *memory, const char *rest) {
    const char *home = path_variable(memory, "HF_HOME");
    if (!home) home = join(memory, path_variable(memory, "XDG_CACHE_HOME"), "/huggingface");
    if (!home) home = join(memory, user_home(), "/.cache/huggingface");
    return join(memory, home, rest);
}

const char *hub_cache_folder(arena *memory) {
    const char *folder = path_variable(memory, "HF_HUB_CACHE");
    if (!folder) folder = path_variable(memory, "HUGGINGFACE_HUB_CACHE");
    return folder ? folder : in_hub_home(memory, "/hub");
}

const char *hub_endpoint(arena *memory) {
    const char *endpoint = hub_variable("HF_ENDPOINT");
    if (!endpoint) return "https://huggingface.co";
    size_t length = strlen(endpoint);
    while (length && endpoint[length - 1] == '/') length--;
    return arena_copy(memory, endpoint, length);
}

/* What follows white space is dropped, so that a token cannot add a header to a request. */
static const char *first_word(arena *memory, const char *text) {
    if (!text) return NULL;
    text += strspn(text, SPACE);
    return *text ? arena_copy(memory, text, strcspn(text, SPACE)) : NULL;
}

const char *hub_token(arena *memory) {
    if (is_true("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return NULL;
    const char *token = first_word(memory, hub_variable("HF_TOKEN"));
    if (!token) token = first_word(memory, hub_variable("HUGGING_FACE_HUB_TOKEN"));
    if (token) return token;
    const char *path = path_variable(memory, "HF_TOKEN_PATH");
    if (!path) path = in_hub_home(memory, "/token");
    FILE *file = path ? fopen(path, "re") : NULL;
    if (!file) return NULL;
    char text[MOST_TOKEN_BYTES];
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    (void)fclose(file);
    return first_word(memory, text);
}

const char *hub_offline_variable(void) {
    const char *name = hub_variable("HF_HUB_OFFLINE") ? "HF_HUB_OFFLINE" : "TRANSFORMERS_OFFLINE";
    return is_true(name) ? name : NULL;
}
