#include "formats/encoders/folder.h"

#include <trivet/files.h>

#include "formats/io/support.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* The largest vocabularies in use take 17 MB. */
enum { MAX_JSON_BYTES = 64 << 20 };

trivet_path trivet_path_in(const char *folder, const char *name) {
    const bool needs_slash = *folder && *name && folder[strlen(folder) - 1] != '/';
    trivet_path path;
    if (snprintf(path.text, sizeof path.text, "%s%s%s", folder, needs_slash ? "/" : "", name) < 0)
        path.text[0] = '\0';
    return path;
}

bool trivet_folder_has(const char *folder, const char *name) {
    const trivet_path path = trivet_path_in(folder, name);
    struct stat file;
    return lstat(path.text, &file) == 0 || errno != ENOENT;
}

trivet_status trivet_folder_open(const char *path, trivet_source *source, trivet_error *error) {
    *source = (trivet_source){0};
    struct stat file;
    if (stat(path, &file) != 0) {
        if (errno == ENOENT && lstat(path, &file) == 0)
            return REFUSE(error, IO, "is a symbolic link to a file that is missing");
        return REFUSE_ERRNO(error, "cannot open");
    }
    if (!S_ISREG(file.st_mode)) return REFUSE(error, IO, "is not a regular file");
    return trivet_source_open(source, path, -1, error);
}

static trivet_status read_json(trivet_source *source, trivet_bytes *bytes, size_t *out_count,
                               trivet_error *error) {
    static const unsigned char mark[] = {0xEF, 0xBB, 0xBF};
    if (source->size > MAX_JSON_BYTES)
        return REFUSE(error, LIMIT, "is %" PRIu64 " bytes long; the limit is %d", source->size,
                      MAX_JSON_BYTES);
    if (source->start_count >= sizeof mark && memcmp(source->start, mark, sizeof mark) == 0)
        source->position = sizeof mark;
    const unsigned char *start = source->start + source->position;
    const size_t start_count = source->start_count - source->position;
    if (!start_count || !*start || !strchr("{[ \t\r\n", *start))
        return REFUSE(error, FORMAT, "is %s, not JSON", trivet_file_describe(start, start_count));
    *out_count = source->size - smaller(source->position, source->size);
    return trivet_source_fill(source, *out_count, "its text", bytes, error);
}

trivet_status trivet_folder_read_json(const char *path, trivet_bytes *bytes, size_t *out_count,
                                      trivet_error *error) {
    trivet_source source;
    trivet_status status = trivet_folder_open(path, &source, error);
    if (status == TRIVET_OK) status = read_json(&source, bytes, out_count, error);
    trivet_source_close(&source);
    return status;
}

static void parse(trivet_config *config, const trivet_bytes *bytes, size_t count, bool is_list) {
    /* A tokeniser with no limit of its own saves a model_max_length of 10^30. */
    json_error_t fault;
    config->root = json_loadb((const char *)bytes->data, count, JSON_DECODE_INT_AS_REAL, &fault);
    if (!config->root)
        TRIVET_CONFIG_REFUSE(config, FORMAT, "is damaged at line %d, column %d: %s", fault.line,
                             fault.column, fault.text);
    else if (json_is_array(config->root) != is_list)
        TRIVET_CONFIG_REFUSE(config, FORMAT, "must hold a JSON %s", is_list ? "array" : "object");
}

void trivet_config_open(trivet_config *config, const char *folder, const char *name,
                        trivet_config_kind kind, trivet_error *error) {
    *config = (trivet_config){.path = trivet_path_in(folder, name), .error = error};
    if (kind == TRIVET_CONFIG_OPTIONAL && !trivet_folder_has(folder, name)) return;
    trivet_bytes bytes = {0};
    size_t count = 0;
    config->status = trivet_folder_read_json(config->path.text, &bytes, &count, error);
    if (config->status == TRIVET_OK) parse(config, &bytes, count, kind == TRIVET_CONFIG_LIST);
    free(bytes.data);
}

trivet_status trivet_config_close(trivet_config *config) {
    json_decref(config->root);
    return trivet_prefix_path(config->path.text, config->status, config->error);
}

static const json_t *member(trivet_config *config, const char *key, json_type type,
                            const char *wanted) {
    const json_t *value = json_object_get(config->root, key);
    if (!value || json_is_null(value)) return NULL;
    if ((json_is_false(value) ? JSON_TRUE : json_typeof(value)) == type) return value;
    TRIVET_CONFIG_REFUSE(config, FORMAT, "%s must be %s", key, wanted);
    return NULL;
}

double trivet_config_number(trivet_config *config, const char *key, double fallback) {
    const json_t *value = member(config, key, JSON_REAL, "a number");
    return value ? json_real_value(value) : fallback;
}

size_t trivet_config_count(trivet_config *config, const char *key, size_t fallback) {
    const double value = trivet_config_number(config, key, (double)fallback);
    if (value >= 0 && value == floor(value)) return (size_t)fmin(value, UINT32_MAX);
    TRIVET_CONFIG_REFUSE(config, FORMAT, "%s must be a whole number that is not negative", key);
    return fallback;
}

bool trivet_config_flag(trivet_config *config, const char *key, bool fallback) {
    const json_t *value = member(config, key, JSON_TRUE, "true or false");
    return value ? json_is_true(value) : fallback;
}

const char *trivet_config_string(trivet_config *config, const char *key, const char *fallback) {
    const json_t *value = member(config, key, JSON_STRING, "a string");
    return value ? json_string_value(value) : fallback;
}

void trivet_config_expect(trivet_config *config, const char *key, const char *supported) {
    const char *value = trivet_config_string(config, key, supported);
    if (strcmp(value, supported) != 0)
        TRIVET_CONFIG_REFUSE(config, UNSUPPORTED, "%s is \"%s\"; only \"%s\" is supported", key,
                             value, supported);
}

void trivet_config_expect_unset(trivet_config *config, const char *key) {
    const json_t *value = json_object_get(config->root, key);
    if (json_is_true(value) || json_is_number(value) || json_string_length(value) ||
        json_object_size(value) || json_array_size(value))
        TRIVET_CONFIG_REFUSE(config, UNSUPPORTED, "%s is set, which is not supported", key);
}
