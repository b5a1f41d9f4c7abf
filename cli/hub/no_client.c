/* client.h for a build without libcurl, which takes models from folders and from the cache. */
#include "cli/hub/client.h"

hub_answer hub_client_describe(hub_client *client, const char *revision, hub_file *file) {
    (void)revision, (void)file;
    client->failure = "this program was configured --without-curl";
    return HUB_FAILED;
}

bool hub_client_download(hub_client *client, const hub_file *file, FILE *stream, const char *path) {
    return (void)client, (void)file, (void)stream, (void)path, false;
}

void hub_client_close(hub_client *client) { (void)client; }
