/* The state of one import. It records the first failure and owns all allocations, so a function
 * that fails need only return NULL or false. */
#ifndef TRIVET_FORMATS_ONNX_IMPORT_H
#define TRIVET_FORMATS_ONNX_IMPORT_H

#include <trivet/status.h>

#include "onnx.pb-c.h"

typedef TrivetOnnx__Node onnx_node;

typedef struct onnx_import {
    const char *path; /* NULL if the model was piped in */
    int64_t opset;
    int64_t batch;         /* the batch size that shapes assume; see ONNX_ANY_BATCH */
    double rounding;       /* the relative precision of the coarsest constant so far */
    bool has_float64;      /* whether a constant so far is of that type */
    bool has_halves;       /* the model has 16-bit weights, which are run in float32 */
    const onnx_node *node; /* the node being evaluated, which a failure names; or NULL */
    size_t term_count;
    size_t bytes_left;
    struct onnx_block *blocks;
    trivet_status status;
    trivet_error *error;
} onnx_import;

__attribute__((format(printf, 3, 4))) void
trivet_onnx_fail(onnx_import *import, trivet_status status, const char *format, ...);

/* Each records a failure and evaluates to false: invalid ONNX, or ONNX that Trivet cannot run. */
#define MALFORMED(import, ...) (trivet_onnx_fail(import, TRIVET_ERROR_FORMAT, __VA_ARGS__), false)
#define UNSUPPORTED(import, ...) \
    (trivet_onnx_fail(import, TRIVET_ERROR_UNSUPPORTED, __VA_ARGS__), false)

/* Fails if the call has been cancelled. Every allocation asks this too. */
bool trivet_onnx_may_go_on(onnx_import *import);

/* Raises the import's memory limit in proportion to the bytes that were read from a file. */
void trivet_onnx_allow_for(onnx_import *import, size_t file_bytes);

/* Returns zeroed memory that lasts until trivet_onnx_free. Fails past the import's memory limit. */
void *trivet_onnx_alloc(onnx_import *import, size_t count, size_t size);

void trivet_onnx_free(onnx_import *import);

#endif
