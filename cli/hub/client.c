#include "cli/hub/client.h"

#include <trivet/runtime.h>

#include "cli/base/message.h"
#include "cli/base/progress.h"
#include "cli/hub/cache.h"
#include "cli/hub/environment.h"

#include <curl/curl.h>
#include <errno.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    CONNECT_SECONDS = 15,
    STALL_SECONDS = 30,
    MOST_REDIRECTS = 10,
    MOST_GIT_FILE_BYTES = 256 << 20, /* the hub keeps files over 10 MB in LFS */
    MEGABYTE = 1000000
};

typedef struct hub_connection {
    CURL *curl;
    struct curl_slist *headers;
    const char *endpoint;
    const char *host; /* for messages: the endpoint may hold a password */
    bool has_token;
    char error[CURL_ERROR_SIZE];
} hub_connection;

/* The headers of the last response. */
typedef struct response {
    arena *memory;
    const char *commit, *etag, *bytes, *linked_etag, *linked_bytes, *error_code;
    bool is_complete;
} response;

typedef struct transfer {
    const hub_file *file;
    FILE *stream;
    EVP_MD_CTX *digest;
    FILE *held; /* a git file's content, since its hash begins with its length; or NULL */
    uint64_t bytes;
    int write_error;
} transfer;

static hub_connection *connect_once(hub_client *client) {
    if (client->connection) return client->connection;
    arena *memory = client->memory;
    hub_connection *hub = client->connection = arena_take(memory, 1, sizeof *hub);
    hub->endpoint = hub_endpoint(memory);
    const char *after = strrchr(hub->endpoint, '@');
    hub->host = after ? after + 1 : hub->endpoint;
    CURL *curl = hub->curl = allocated(curl_easy_init());
    const char *token = hub_token(memory);
    hub->has_token = token;
    /* libcurl drops this header when a redirect leads to another host. */
    if (token)
        hub->headers = allocated(
            curl_slist_append(NULL, arena_format(memory, "Authorization: Bearer %s", token)));
    const char *stall = hub_variable("HF_HUB_DOWNLOAD_TIMEOUT");
    const long stall_seconds = stall ? strtol(stall, NULL, 10) : 0;
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, hub->headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, arena_format(memory, "trivet/%s", trivet_version()));
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, (long)MOST_REDIRECTS);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, hub->error);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME,
                     stall_seconds > 0 ? stall_seconds : STALL_SECONDS);
    if (hub_variable("SSL_CERT_FILE"))
        curl_easy_setopt(curl, CURLOPT_CAINFO, hub_variable("SSL_CERT_FILE"));
    return hub;
}

void hub_client_close(hub_client *client) {
    if (!client->connection) return;
    curl_easy_cleanup(client->connection->curl);
    curl_slist_free_all(client->connection->headers);
    client->connection = NULL;
}

/* Takes the header's value, without an ETag's quotes and weak mark, if the line has that name. */
static void take_header(arena *memory, const char *line, const char *name, const char **out_value) {
    if (strncasecmp(line, name, strlen(name)) != 0) return;
    const char *value = line + strlen(name);
    value += strspn(value, " \t");
    if (strncmp(value, "W/", 2) == 0) value += 2;
    value += *value == '"';
    *out_value = arena_copy(memory, value, strcspn(value, "\" \t\r\n"));
}

/* A redirect to where a file is stored describes the file, so the request stops there. */
static size_t on_header(char *data, size_t size, size_t count, void *context) {
    response *last = context;
    arena *memory = last->memory;
    const char *line = arena_copy(memory, data, size * count);
    if (strncmp(line, "HTTP/", strlen("HTTP/")) == 0)
        *last = (response){.memory = memory, .commit = last->commit};
    take_header(memory, line, "X-Repo-Commit:", &last->commit);
    take_header(memory, line, "ETag:", &last->etag);
    take_header(memory, line, "Content-Length:", &last->bytes);
    take_header(memory, line, "X-Linked-Etag:", &last->linked_etag);
    take_header(memory, line, "X-Linked-Size:", &last->linked_bytes);
    take_header(memory, line, "X-Error-Code:", &last->error_code);
    last->is_complete = last->linked_etag && strchr("\r\n", *line);
    return last->is_complete ? 0 : size * count;
}

static size_t on_content(char *data, size_t size, size_t count, void *context) {
    transfer *now = context;
    const hub_file *file = now->file;
    const size_t bytes = size * count;
    now->bytes += bytes;
    if ((file->bytes && now->bytes > file->bytes) ||
        (now->held && now->bytes > MOST_GIT_FILE_BYTES))
        return 0;
    if (fwrite(data, 1, bytes, now->stream) != bytes ||
        (now->held && fwrite(data, 1, bytes, now->held) != bytes)) {
        now->write_error = errno;
        return 0;
    }
    if (!now->held) EVP_DigestUpdate(now->digest, data, bytes);
    char line[TRIVET_MESSAGE_BYTES];
    (void)snprintf(line, sizeof line, file->bytes ? "%s: %.1f of %.1f MB" : "%s: %.1f MB",
                   file->name, (double)now->bytes / MEGABYTE, (double)file->bytes / MEGABYTE);
    progress_show_text(line);
    return bytes;
}

/* Makes a HEAD request or, with `download`, a GET. */
static CURLcode request(hub_client *client, const char *revision, const char *file,
                        response *out_response, transfer *download) {
    hub_connection *hub = connect_once(client);
    curl_easy_setopt(hub->curl, CURLOPT_URL,
                     arena_format(client->memory, "%s/%s/resolve/%s/%s", hub->endpoint,
                                  client->model, revision, file));
    curl_easy_setopt(hub->curl, download ? CURLOPT_HTTPGET : CURLOPT_NOBODY, 1L);
    curl_easy_setopt(hub->curl, CURLOPT_HEADERFUNCTION, download ? NULL : on_header);
    curl_easy_setopt(hub->curl, CURLOPT_HEADERDATA, out_response);
    curl_easy_setopt(hub->curl, CURLOPT_WRITEFUNCTION, on_content);
    curl_easy_setopt(hub->curl, CURLOPT_WRITEDATA, download);
    return curl_easy_perform(hub->curl);
}

static bool has_code(const response *last, const char *code) {
    return last->error_code && strcmp(last->error_code, code) == 0;
}

/* The hub's own words are not repeated, since they could quote the token. */
static hub_answer explain(hub_client *client, CURLcode code, const response *last) {
    const hub_connection *hub = client->connection;
    if (code != CURLE_HTTP_RETURNED_ERROR) {
        client->failure = arena_format(client->memory, "the connection to %s failed: %s", hub->host,
                                       *hub->error ? hub->error : curl_easy_strerror(code));
        return HUB_FAILED;
    }
    long status = 0;
    curl_easy_getinfo(hub->curl, CURLINFO_RESPONSE_CODE, &status);
    const bool is_denied = status == 401 || status == 403;
    const char *advice = status == 429 || status >= 500 ? "; try again later" : "";
    if (has_code(last, "GatedRepo"))
        advice = "; the model is gated: accept its terms on its page, and set HF_TOKEN";
    else if (is_denied && hub->has_token)
        advice = "; either there is no such model, or your token gives no access to it";
    else if (is_denied)
        advice = "; either there is no such model, or it is private and needs HF_TOKEN";
    client->failure =
        arena_format(client->memory, "%s answered with status %ld%s", hub->host, status, advice);
    if (status == 404 && (!last->error_code || has_code(last, "EntryNotFound"))) return HUB_NO_FILE;
    return status == 404 || (is_denied && !has_code(last, "GatedRepo")) ? HUB_NO_MODEL : HUB_FAILED;
}

hub_answer hub_client_describe(hub_client *client, const char *revision, hub_file *file) {
    /* With no scheme, libcurl would send the token unencrypted. */
    const char *endpoint = connect_once(client)->endpoint;
    if (strncasecmp(endpoint, "https://", strlen("https://")) != 0 &&
        strncasecmp(endpoint, "http://", strlen("http://")) != 0) {
        client->failure = "HF_ENDPOINT must begin with https:// or http://";
        return HUB_FAILED;
    }
    response last = {.memory = client->memory};
    const CURLcode code = request(client, revision, file->name, &last, NULL);
    if (code != CURLE_OK && !last.is_complete) return explain(client, code, &last);
    const char *bytes = last.linked_etag ? last.linked_bytes : last.bytes;
    file->bytes = bytes ? strtoull(bytes, NULL, 10) : 0;
    file->commit = last.commit;
    file->hash = last.linked_etag ? last.linked_etag : last.etag;
    const char *fault = NULL;
    if (!file->commit || !hub_is_hash(file->commit, SHA1_DIGITS))
        fault = "no commit";
    else if (strcmp(revision, "main") != 0 && strcmp(revision, file->commit) != 0)
        fault = "another commit";
    else if (!file->hash ||
             !(hub_is_hash(file->hash, SHA1_DIGITS) || hub_is_hash(file->hash, SHA256_DIGITS)))
        fault = "no hash";
    if (!fault) return HUB_FOUND;
    client->failure =
        arena_format(client->memory, "%s names %s for %s; check HF_ENDPOINT and any proxy",
                     client->connection->host, fault, file->name);
    return HUB_FAILED;
}

static bool has_hash(EVP_MD_CTX *digest, const char *hash) {
    unsigned char bytes[EVP_MAX_MD_SIZE];
    unsigned count = 0;
    char text[2 * EVP_MAX_MD_SIZE + 1] = "";
    EVP_DigestFinal_ex(digest, bytes, &count);
    for (size_t i = 0; i < count; i++) (void)snprintf(text + 2 * i, 3, "%02x", bytes[i]);
    return strcmp(text, hash) == 0;
}

bool hub_client_download(hub_client *client, const hub_file *file, FILE *stream, const char *path) {
    const bool is_in_git = strlen(file->hash) == SHA1_DIGITS;
    char *content = NULL;
    size_t bytes = 0;
    transfer now = {.file = file, .stream = stream, .digest = allocated(EVP_MD_CTX_new())};
    EVP_DigestInit_ex(now.digest, is_in_git ? EVP_sha1() : EVP_sha256(), NULL);
    if (is_in_git) now.held = allocated(open_memstream(&content, &bytes));
    const CURLcode code = request(client, file->commit, file->name, NULL, &now);
    if (now.held && fclose(now.held) == 0) {
        const char *header = arena_format(client->memory, "blob %zu", bytes);
        EVP_DigestUpdate(now.digest, header, strlen(header) + 1);
        EVP_DigestUpdate(now.digest, content, bytes);
    }
    const bool is_right = code == CURLE_OK && has_hash(now.digest, file->hash);
    free(content);
    EVP_MD_CTX_free(now.digest);
    progress_clear();
    if (is_right) return true;
    if (now.write_error)
        return FAIL("%s: cannot write: %s; HF_HOME chooses another folder for models", path,
                    strerror(now.write_error));
    if (code == CURLE_OK || code == CURLE_WRITE_ERROR)
        client->failure = "what arrived does not have the hash that the hub gives; try again";
    else
        explain(client, code, &(response){0});
    return FAIL("%s: cannot fetch %s: %s", client->model, file->name, client->failure);
}
