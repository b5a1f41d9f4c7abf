/* Reads the files of a model's folder. Every message begins with the file's path. */
#ifndef TRIVET_FORMATS_ENCODERS_FOLDER_H
#define TRIVET_FORMATS_ENCODERS_FOLDER_H

#include "formats/io/source.h"

#include <jansson.h>
#include <limits.h>

/* It has room for more than any path that can be opened, so one that was cut names no file. */
typedef struct trivet_path {
    char text[PATH_MAX + 2];
} trivet_path;

/* An empty `name` gives the folder. */
trivet_path trivet_path_in(const char *folder, const char *name);

/* A symbolic link counts even if it leads nowhere, so that it is refused and not passed over. */
bool trivet_folder_has(const char *folder, const char *name);

/* Opens a regular file. Close the source even if this fails. The caller adds the path. */
trivet_status trivet_folder_open(const char *path, trivet_source *source, trivet_error *error);

/* Reads a JSON file's text, without its byte order mark. Free `bytes` even if this fails. The
 * caller adds the path. */
trivet_status trivet_folder_read_json(const char *path, trivet_bytes *bytes, size_t *out_count,
                                      trivet_error *error);

/* A small JSON file. It keeps its first fault, so a reader may go on and check once, on closing. */
typedef struct trivet_config {
    trivet_path path;
    json_t *root; /* NULL if the file is absent or at fault */
    trivet_status status;
    trivet_error *error;
} trivet_config;

typedef enum trivet_config_kind {
    TRIVET_CONFIG_OPTIONAL, /* an object, which reads as empty if the file is absent */
    TRIVET_CONFIG_REQUIRED,
    TRIVET_CONFIG_LIST /* a required array */
} trivet_config_kind;

void trivet_config_open(trivet_config *config, const char *folder, const char *name,
                        trivet_config_kind kind, trivet_error *error);

trivet_status trivet_config_close(trivet_config *config);

#define TRIVET_CONFIG_REFUSE(config, cause, ...)                                            \
    ((config)->status == TRIVET_OK                                                          \
         ? (void)((config)->status =                                                        \
                      trivet_error_set((config)->error, TRIVET_ERROR_##cause, __VA_ARGS__)) \
         : (void)0)

/* Each gives `fallback` for a member that is absent or null, or whose type is a fault. A count
 * that is too large for any model reads as UINT32_MAX. */
size_t trivet_config_count(trivet_config *config, const char *key, size_t fallback);
double trivet_config_number(trivet_config *config, const char *key, double fallback);
bool trivet_config_flag(trivet_config *config, const char *key, bool fallback);
const char *trivet_config_string(trivet_config *config, const char *key, const char *fallback);

/* Refuses, as unsupported, a string other than `supported`. */
void trivet_config_expect(trivet_config *config, const char *key, const char *supported);

/* Refuses, as unsupported, a member that is anything but null, false or empty. */
void trivet_config_expect_unset(trivet_config *config, const char *key);

#endif
