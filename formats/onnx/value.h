/* The tensors of a graph, as far as they are known before it runs.
 *
 * A tensor that depends on the input holds the batch's rows contiguously, whatever its shape. An
 * operator is accepted only if it preserves that, and treats each row separately and alike. */
#ifndef TRIVET_FORMATS_ONNX_VALUE_H
#define TRIVET_FORMATS_ONNX_VALUE_H

#include "formats/onnx/import.h"

enum { ONNX_MAX_RANK = 8 };

/* The size that stands for a variable batch. It is a prime that no real model contains, so a number
 * depends on the batch size exactly when it is a multiple of this. */
#define ONNX_ANY_BATCH 2147483629

typedef enum onnx_type {
    ONNX_FLOAT32 = 1,
    ONNX_INT32 = 6,
    ONNX_INT64 = 7,
    ONNX_STRING = 8,
    ONNX_BOOL = 9,
    ONNX_FLOAT16 = 10,
    ONNX_FLOAT64 = 11,
    ONNX_BFLOAT16 = 16
} onnx_type;

typedef struct onnx_shape {
    size_t rank;
    int64_t dims[ONNX_MAX_RANK];
} onnx_shape;

typedef struct onnx_value {
    onnx_shape shape;
    const struct onnx_term *term; /* the expression for each row; NULL for a constant */
    const double *numbers;        /* a constant's elements; otherwise NULL */
    bool is_integer;
} onnx_value;

static inline bool onnx_is_half(int64_t type) {
    return type == ONNX_FLOAT16 || type == ONNX_BFLOAT16;
}

static inline bool onnx_is_float(int64_t type) {
    return type == ONNX_FLOAT32 || type == ONNX_FLOAT64 || onnx_is_half(type);
}

/* Returns the product of the sizes from `axis` to the last. */
int64_t trivet_onnx_span(const onnx_shape *shape, size_t axis);

/* Appends an axis, and fails if the shape grows too large, so that no span can overflow. */
bool trivet_onnx_extend(onnx_import *import, onnx_shape *shape, int64_t size);

/* Checks an axis number against `rank`. A negative number counts from the end. */
bool trivet_onnx_axis(onnx_import *import, int64_t given, size_t rank, size_t *out_axis);

/* Refuses unless the axes from this one on are exactly one row. */
bool trivet_onnx_spans_row(onnx_import *import, const onnx_value *rows, size_t axis);

bool trivet_onnx_broadcast(onnx_import *import, const onnx_shape *a, const onnx_shape *b,
                           onnx_shape *out_shape);

bool trivet_onnx_depends_on_batch(double number);

/* Whether the value is one number throughout, whatever the input and the size of the batch. */
bool trivet_onnx_is_uniform(const onnx_value *value, double *out_number);

/* Whether broadcasting `operand` to `result` keeps rows apart: it needs no broadcast, or each of
 * its rows is one number that fills the same row of the result. */
bool trivet_onnx_keeps_rows(const onnx_value *operand, const onnx_shape *result);

/* Returns the term for `rows` after it is broadcast to `shape`. */
const struct onnx_term *trivet_onnx_widen(onnx_import *import, const onnx_value *rows,
                                          const onnx_shape *shape);

/* Makes a constant of zeros, and returns them to be filled. */
double *trivet_onnx_constant(onnx_import *import, const onnx_shape *shape, bool is_integer,
                             onnx_value *out_value);

/* Copies `numbers` into an array of `shape`, reading with the given stride for each axis. */
const double *trivet_onnx_rearrange(onnx_import *import, const double *numbers,
                                    const onnx_shape *shape, const int64_t *strides);

/* Returns a constant's numbers, broadcast to `shape`. */
const double *trivet_onnx_spread(onnx_import *import, const onnx_value *constant,
                                 const onnx_shape *shape);

#endif
