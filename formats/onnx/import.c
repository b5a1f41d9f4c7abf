#include "formats/onnx/import.h"

#include "formats/io/support.h"
#include "runtime/os/cancel.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Constants are held as float64, and some are copied as they are folded. */
enum { BYTES_PER_FILE_BYTE = 32 };

typedef struct onnx_block {
    struct onnx_block *earlier;
    max_align_t data[];
} onnx_block;

void trivet_onnx_fail(onnx_import *import, trivet_status status, const char *format, ...) {
    if (import->status != TRIVET_OK) return;
    import->status = status;
    char cause[sizeof import->error->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    const onnx_node *node = import->node;
    if (!node)
        trivet_error_set(import->error, status, "%s", cause);
    else if (node->name[0])
        trivet_error_set(import->error, status, "node \"%.80s\" (%.40s): %s", node->name, node->op,
                         cause);
    else
        trivet_error_set(import->error, status, "the node that makes \"%.80s\" (%.40s): %s",
                         node->n_outputs ? node->outputs[0] : "", node->op, cause);
}

bool trivet_onnx_may_go_on(onnx_import *import) {
    trivet_error cause;
    if (trivet_check_cancelled(&cause) == TRIVET_OK) return true;
    trivet_onnx_fail(import, cause.status, "%s", cause.message);
    return false;
}

void trivet_onnx_allow_for(onnx_import *import, size_t file_bytes) {
    import->bytes_left += file_bytes * BYTES_PER_FILE_BYTE;
}

void *trivet_onnx_alloc(onnx_import *import, size_t count, size_t size) {
    if (!trivet_onnx_may_go_on(import)) return NULL;
    if (count > import->bytes_left / size) {
        trivet_onnx_fail(import, TRIVET_ERROR_LIMIT,
                         "it would take over %d times the memory that the model's files do",
                         BYTES_PER_FILE_BYTE);
        return NULL;
    }
    onnx_block *block = calloc(1, sizeof *block + count * size);
    if (!block) {
        trivet_onnx_fail(import, TRIVET_ERROR_MEMORY, "the host is out of memory");
        return NULL;
    }
    import->bytes_left -= count * size;
    block->earlier = import->blocks;
    import->blocks = block;
    return block->data;
}

void trivet_onnx_free(onnx_import *import) {
    while (import->blocks) {
        onnx_block *block = import->blocks;
        import->blocks = block->earlier;
        free(block);
    }
}
