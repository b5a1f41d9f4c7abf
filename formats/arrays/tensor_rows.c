#include "formats/arrays/tensor_rows.h"

#include "formats/arrays/safetensors.h"
#include "formats/io/key_option.h"
#include "formats/io/support.h"

#include <string.h>

static const struct {
    const char *dtype;
    char kind;
    size_t item_bytes;
} types[] = {{"F32", 'f', 4}, {"F16", 'f', 2}, {"BF16", 'b', 2}, {"F64", 'f', 8}, {"I8", 'i', 1},
             {"I16", 'i', 2}, {"I32", 'i', 4}, {"I64", 'i', 8},  {"U8", 'u', 1},  {"U16", 'u', 2},
             {"U32", 'u', 4}, {"U64", 'u', 8}, {"BOOL", 'u', 1}};

static trivet_status choose(const trivet_safetensors *file, trivet_key_option *option,
                            const trivet_tensor **out_tensor, trivet_error *error) {
    for (size_t key = 0; key < option->keys.count; key++)
        for (*out_tensor = file->tensors; *out_tensor < file->tensors + file->tensor_count;
             ++*out_tensor)
            if (strcmp(option->keys.items[key], (*out_tensor)->name) == 0) {
                trivet_key_option_found(option, key);
                return TRIVET_OK;
            }
    char names[512] = "";
    for (size_t i = 0; i < file->tensor_count; i++)
        trivet_list_append(names, sizeof names, file->tensors[i].name);
    if (!file->tensor_count) return REFUSE(error, FORMAT, "holds no tensors");
    if (option->keys.count && !option->is_optional)
        return REFUSE(error, NOT_FOUND, "has no tensor \"%s\"; it holds %s", option->keys.items[0],
                      names);
    *out_tensor = file->tensors;
    if (file->tensor_count == 1) return TRIVET_OK;
    return REFUSE(error, ARGUMENT, "holds %zu tensors, so name the one to read (%s): %s",
                  file->tensor_count, option->name, names);
}

static trivet_status lay_out(const trivet_tensor *tensor, trivet_array *array,
                             trivet_error *error) {
    if (tensor->rank < 1 || tensor->rank > 2)
        return REFUSE(error, FORMAT,
                      "tensor \"%s\" has %zu dimensions, where (rows, columns) or one vector is "
                      "needed",
                      tensor->name, tensor->rank);
    if (!tensor->columns)
        return REFUSE(error, FORMAT, "tensor \"%s\" has no columns", tensor->name);
    *array = (trivet_array){.rows = tensor->rows, .columns = tensor->columns, .is_tensor = true};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        if (strcmp(tensor->dtype, types[i].dtype) != 0) continue;
        array->kind = types[i].kind;
        array->item_bytes = types[i].item_bytes;
    }
    if (!array->kind)
        return REFUSE(error, UNSUPPORTED,
                      "tensor \"%s\" is %s; only F32, F16, BF16, F64 and integers are read",
                      tensor->name, tensor->dtype);
    if (!trivet_array_shape_fits(array->rows, array->columns))
        return REFUSE(error, LIMIT, "tensor \"%s\" claims to be %zu x %zu, which is too large",
                      tensor->name, array->rows, array->columns);
    return trivet_tensor_check_bytes(tensor, array->item_bytes, error);
}

trivet_status trivet_tensor_rows_find(trivet_source *source, trivet_key_option *option,
                                      trivet_array *out_array, trivet_error *error) {
    trivet_safetensors file;
    const trivet_tensor *tensor = NULL;
    trivet_status status = trivet_safetensors_read_header(source, &file, error);
    if (status == TRIVET_OK) status = choose(&file, option, &tensor, error);
    if (status == TRIVET_OK) status = lay_out(tensor, out_array, error);
    if (status == TRIVET_OK) {
        out_array->bytes_after = file.data_bytes - tensor->end;
        status = trivet_source_skip(source, tensor->begin, "the tensors", error);
    }
    trivet_safetensors_free(&file);
    return status;
}
