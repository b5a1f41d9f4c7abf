/* Reads external weight files. A model is untrusted, so it may read only from its own folder. */
#include "formats/onnx/tensor.h"

#include <trivet/files.h>

#include "formats/io/source.h"
#include "formats/io/support.h"

#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char *entry_of(const TrivetOnnx__Tensor *tensor, const char *key) {
    for (size_t at = 0; at < tensor->n_external; at++)
        if (strcmp(tensor->external[at]->key, key) == 0) return tensor->external[at]->value;
    return NULL;
}

/* Leaves `*number` as it is if the entry is absent. */
static trivet_status read_count(const char *text, uint64_t *number, trivet_error *error) {
    if (!text) return TRIVET_OK;
    if (!text[0] || text[strspn(text, "0123456789")] || strlen(text) > 18)
        return REFUSE(error, FORMAT, "\"%.40s\" is no offset or length", text);
    *number = strtoull(text, NULL, 10);
    return TRIVET_OK;
}

static bool is_within(const char *path, const char *folder) {
    const size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/';
}

static trivet_status resolve(const char *model, const char *location, char out_path[PATH_MAX],
                             trivet_error *error) {
    if (!model) return REFUSE(error, UNSUPPORTED, "a model that is piped in has no folder");
    char given[PATH_MAX];
    char folder[PATH_MAX];
    char real_model[PATH_MAX];
    char joined[2 * PATH_MAX];
    (void)snprintf(given, sizeof given, "%s", model);
    if (!realpath(dirname(given), folder) || !realpath(model, real_model))
        return REFUSE_ERRNO(error, "cannot find the model's folder");
    (void)snprintf(joined, sizeof joined, "%s/%.*s/", folder, PATH_MAX - 2, location);
    const bool leaves = location[0] == '/' || strstr(joined, "/../");
    joined[strlen(joined) - 1] = '\0';
    if (!leaves && !realpath(joined, out_path)) return REFUSE_ERRNO(error, "cannot open");
    /* In Hugging Face's cache, both files are links into one other folder. */
    if (leaves || !(is_within(out_path, folder) || is_within(out_path, dirname(real_model))))
        return REFUSE(error, FORMAT, "it is outside the model's folder");
    struct stat about;
    if (stat(out_path, &about) != 0) return REFUSE_ERRNO(error, "cannot open");
    return S_ISREG(about.st_mode) ? TRIVET_OK : REFUSE(error, FORMAT, "it is not a plain file");
}

static trivet_status open_at_tensor(const char *model, const TrivetOnnx__Tensor *tensor,
                                    const char *location, size_t bytes, trivet_source *out_source,
                                    trivet_error *error) {
    char path[PATH_MAX];
    uint64_t length = bytes;
    trivet_status status = resolve(model, location, path, error);
    if (status == TRIVET_OK) status = trivet_source_open(out_source, path, -1, error);
    if (status == TRIVET_OK) status = read_count(entry_of(tensor, "length"), &length, error);
    if (status == TRIVET_OK)
        status = read_count(entry_of(tensor, "offset"), &out_source->position, error);
    if (status != TRIVET_OK) return status;
    if (!out_source->seekable) return REFUSE(error, FORMAT, "it is empty");
    const char *kind = trivet_file_describe(out_source->start, out_source->start_count);
    if (strstr(kind, "Git LFS")) return REFUSE(error, FORMAT, "it is %s", kind);
    if (length != bytes)
        return REFUSE(error, FORMAT, "the tensor has %" PRIu64 " bytes, and its shape needs %zu",
                      length, bytes);
    return trivet_source_expect(out_source, bytes, "the tensor", error);
}

const void *trivet_onnx_read_external(onnx_import *import, const TrivetOnnx__Tensor *tensor,
                                      size_t bytes) {
    const char *location = entry_of(tensor, "location");
    if (!location) location = "";
    trivet_source source = {0};
    trivet_error cause;
    void *data = NULL;
    trivet_status status = open_at_tensor(import->path, tensor, location, bytes, &source, &cause);
    if (status == TRIVET_OK) {
        trivet_onnx_allow_for(import, bytes);
        data = trivet_onnx_alloc(import, bytes, 1);
        if (data) status = trivet_source_read(&source, bytes, "the tensor", data, &cause);
    }
    trivet_source_close(&source);
    if (status == TRIVET_OK) return data;
    trivet_onnx_fail(import, status, "tensor \"%.80s\" is in the file \"%.120s\": %s", tensor->name,
                     location, cause.message);
    return NULL;
}
