#include "formats/arrays/safetensors.h"

#include "formats/io/support.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_HEADER_BYTES = 16 << 20 };

static const struct {
    const char *name;
    trivet_type type;
    size_t bytes;
} float_types[] = {
    {"F32", TRIVET_FLOAT32, 4},
    {"F16", TRIVET_FLOAT16, 2},
    {"BF16", TRIVET_BFLOAT16, 2},
    {"F64", TRIVET_FLOAT64, 8},
};

static bool get_size(const json_t *array, size_t index, size_t *out_size) {
    const json_t *value = json_array_get(array, index);
    *out_size = (size_t)json_integer_value(value);
    return json_is_integer(value) && json_integer_value(value) >= 0;
}

static trivet_status parse_tensor(const char *name, const json_t *entry, trivet_tensor *tensor,
                                  trivet_error *error) {
    const json_t *shape = json_object_get(entry, "shape");
    const json_t *offsets = json_object_get(entry, "data_offsets");
    *tensor = (trivet_tensor){.name = name,
                              .dtype = json_string_value(json_object_get(entry, "dtype")),
                              .rank = json_array_size(shape),
                              .columns = 1};
    bool valid = tensor->dtype && json_is_array(shape) && get_size(offsets, 0, &tensor->begin) &&
                 get_size(offsets, 1, &tensor->end) && tensor->begin <= tensor->end;
    for (size_t axis = 0; valid && axis < tensor->rank; axis++) {
        tensor->rows = tensor->columns;
        valid = get_size(shape, axis, &tensor->columns);
    }
    if (valid) return TRIVET_OK;
    return REFUSE(error, FORMAT, "tensor \"%s\" lacks a sound dtype, shape or data_offsets", name);
}

static int compare_offsets(const void *first, const void *second) {
    const trivet_tensor *a = first;
    const trivet_tensor *b = second;
    if (a->begin != b->begin) return a->begin < b->begin ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

/* The format requires tensors to be contiguous, with no gap or overlap. */
static trivet_status measure_data(trivet_safetensors *file, trivet_error *error) {
    qsort(file->tensors, file->tensor_count, sizeof *file->tensors, compare_offsets);
    for (size_t i = 0; i < file->tensor_count; i++) {
        const trivet_tensor *tensor = &file->tensors[i];
        if (tensor->begin != file->data_bytes)
            return REFUSE(error, FORMAT, "tensor \"%s\" begins at offset %zu, where %zu is next",
                          tensor->name, tensor->begin, file->data_bytes);
        file->data_bytes = tensor->end;
    }
    return TRIVET_OK;
}

static trivet_status parse_header(trivet_safetensors *file, size_t length, trivet_error *error) {
    json_error_t fault;
    file->header =
        json_loadb((const char *)file->data.data, length, JSON_REJECT_DUPLICATES, &fault);
    if (!file->header)
        return REFUSE(error, FORMAT, "its header is damaged at byte %d: %s", fault.position + 8,
                      fault.text);
    file->tensors = calloc(json_object_size(file->header) + 1, sizeof *file->tensors);
    if (!file->tensors) return NO_MEMORY(error);
    for (void *at = json_object_iter(file->header); at;
         at = json_object_iter_next(file->header, at)) {
        const char *name = json_object_iter_key(at);
        if (strcmp(name, TRIVET_METADATA) == 0) continue;
        const trivet_status status = parse_tensor(name, json_object_iter_value(at),
                                                  &file->tensors[file->tensor_count++], error);
        if (status != TRIVET_OK) return status;
    }
    return measure_data(file, error);
}

trivet_status trivet_safetensors_read_header(trivet_source *source, trivet_safetensors *out_file,
                                             trivet_error *error) {
    *out_file = (trivet_safetensors){0};
    unsigned char prefix[8];
    trivet_status status = trivet_source_read(source, sizeof prefix, "the header", prefix, error);
    if (status != TRIVET_OK) return status;
    const uint64_t length = little_endian(prefix, sizeof prefix);
    if (length > MAX_HEADER_BYTES)
        return REFUSE(error, LIMIT,
                      "its header claims to be %" PRIu64 " bytes long; the limit is %d", length,
                      MAX_HEADER_BYTES);
    status = trivet_source_fill(source, length, "the header", &out_file->data, error);
    if (status == TRIVET_OK) status = parse_header(out_file, length, error);
    if (status != TRIVET_OK) return status;
    return trivet_source_expect(source, out_file->data_bytes, "the tensors", error);
}

trivet_status trivet_safetensors_read_data(trivet_source *source, trivet_safetensors *file,
                                           trivet_error *error) {
    const trivet_status status =
        trivet_source_fill(source, file->data_bytes, "the tensors", &file->data, error);
    return status == TRIVET_OK ? trivet_safetensors_expect_end(source, error) : status;
}

trivet_status trivet_safetensors_expect_end(trivet_source *source, trivet_error *error) {
    bool has_ended = false;
    const trivet_status status = trivet_source_ended(source, &has_ended, error);
    if (status != TRIVET_OK || has_ended) return status;
    return REFUSE(error, FORMAT, "more follows its last tensor, from byte %" PRIu64,
                  source->position);
}

void trivet_safetensors_free(trivet_safetensors *file) {
    json_decref(file->header);
    free(file->tensors);
    free(file->data.data);
}

const char *trivet_safetensors_metadata(const trivet_safetensors *file, const char *key) {
    return json_string_value(json_object_get(json_object_get(file->header, TRIVET_METADATA), key));
}

trivet_status trivet_tensor_check_bytes(const trivet_tensor *tensor, size_t item_bytes,
                                        trivet_error *error) {
    size_t row_bytes;
    size_t bytes;
    if (!__builtin_mul_overflow(tensor->columns, item_bytes, &row_bytes) &&
        !__builtin_mul_overflow(tensor->rows, row_bytes, &bytes) &&
        bytes == tensor->end - tensor->begin)
        return TRIVET_OK;
    return REFUSE(error, FORMAT, "tensor \"%s\" has %zu bytes, which is not %zu x %zu %s",
                  tensor->name, tensor->end - tensor->begin, tensor->rows, tensor->columns,
                  tensor->dtype);
}

trivet_status trivet_tensor_describe(const trivet_tensor *tensor, trivet_matrix *out_layout,
                                     trivet_error *error) {
    for (size_t i = 0; i < sizeof float_types / sizeof *float_types; i++) {
        if (strcmp(tensor->dtype, float_types[i].name) != 0) continue;
        const trivet_status status = trivet_tensor_check_bytes(tensor, float_types[i].bytes, error);
        if (status != TRIVET_OK) return status;
        const size_t row_bytes = tensor->columns * float_types[i].bytes;
        *out_layout = (trivet_matrix){.rows = tensor->rows,
                                      .columns = tensor->columns,
                                      .row_stride = (ptrdiff_t)row_bytes,
                                      .column_stride = (ptrdiff_t)float_types[i].bytes,
                                      .type = float_types[i].type};
        return TRIVET_OK;
    }
    return REFUSE(error, UNSUPPORTED, "tensor \"%s\" is %s; only F32, F16, BF16 and F64 are read",
                  tensor->name, tensor->dtype);
}

trivet_status trivet_safetensors_view(const trivet_safetensors *file, const trivet_tensor *tensor,
                                      trivet_matrix *out_view, trivet_error *error) {
    const trivet_status status = trivet_tensor_describe(tensor, out_view, error);
    if (status == TRIVET_OK) out_view->data = file->data.data + tensor->begin;
    return status;
}
