/* Reads one tensor of a safetensors file, and none of the others. */
#include <trivet/files.h>

#include "formats/arrays/safetensors.h"
#include "formats/io/support.h"

#include <string.h>

static trivet_status copy_tensor(trivet_source *source, const trivet_safetensors *file,
                                 const char *name, void *out_bytes, size_t room, size_t *out_count,
                                 trivet_error *error) {
    for (size_t at = 0; at < file->tensor_count; at++) {
        const trivet_tensor *tensor = &file->tensors[at];
        if (strcmp(tensor->name, name) != 0) continue;
        *out_count = tensor->end - tensor->begin;
        const size_t bytes = smaller(*out_count, room);
        if (!bytes) return TRIVET_OK;
        const trivet_status status =
            trivet_source_skip(source, tensor->begin, "the tensors", error);
        return status == TRIVET_OK
                   ? trivet_source_read(source, bytes, "the tensors", out_bytes, error)
                   : status;
    }
    return REFUSE(error, NOT_FOUND, "has no tensor \"%.200s\"", name);
}

trivet_status trivet_file_read_tensor(const char *path, const char *name, void *out_bytes,
                                      size_t room, size_t *out_count, trivet_error *error) {
    if (!path || !name || !out_count || (room && !out_bytes))
        return REFUSE(error, ARGUMENT, "path, name, out_bytes or out_count is NULL");
    *out_count = 0;
    trivet_source source = {0};
    trivet_safetensors file = {0};
    trivet_status status = trivet_source_open(&source, path, -1, error);
    if (status == TRIVET_OK && !trivet_is_safetensors(source.start, source.start_count))
        status = REFUSE(error, FORMAT, "is %s, not safetensors",
                        trivet_file_describe(source.start, source.start_count));
    if (status == TRIVET_OK) status = trivet_safetensors_read_header(&source, &file, error);
    if (status == TRIVET_OK)
        status = copy_tensor(&source, &file, name, out_bytes, room, out_count, error);
    trivet_safetensors_free(&file);
    trivet_source_close(&source);
    return trivet_prefix_path(path, status, error);
}
