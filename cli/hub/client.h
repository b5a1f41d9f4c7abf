/* Requests to a hub over HTTP. client.c uses libcurl, and no_client.c is for builds without it. */
#ifndef TRIVET_CLI_HUB_CLIENT_H
#define TRIVET_CLI_HUB_CLIENT_H

#include "cli/base/arena.h"

#include <stdio.h>

/* Set `memory` and `model`, and zero the rest. */
typedef struct hub_client {
    arena *memory;
    const char *model;   /* its hub name */
    const char *failure; /* why the last request failed */
    struct hub_connection *connection;
} hub_client;

/* What the hub says of a file. Both hashes have been checked with hub_is_hash. */
typedef struct hub_file {
    const char *name;
    const char *commit;
    const char *hash; /* SHA-256 for a large file, and otherwise git's SHA-1 */
    uint64_t bytes;   /* 0 if the hub does not say */
} hub_file;

typedef enum hub_answer {
    HUB_FOUND,
    HUB_NO_FILE,  /* the model has no such file, or a mirror does not say which is missing */
    HUB_NO_MODEL, /* or none that this user may see */
    HUB_FAILED
} hub_answer;

/* Asks about `file->name` at a revision: "main" or a commit. Prints nothing. */
hub_answer hub_client_describe(hub_client *client, const char *revision, hub_file *file);

/* Writes the file's content, showing progress, and checks its hash. `path` names the stream. */
bool hub_client_download(hub_client *client, const hub_file *file, FILE *stream, const char *path);

void hub_client_close(hub_client *client);

#endif
