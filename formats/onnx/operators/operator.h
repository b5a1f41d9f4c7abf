/* The tables of supported operators, and the helpers that evaluate a node. */
#ifndef TRIVET_FORMATS_ONNX_OPERATORS_OPERATOR_H
#define TRIVET_FORMATS_ONNX_OPERATORS_OPERATOR_H

#include "formats/onnx/patterns/patterns.h"
#include "formats/onnx/value.h"

typedef struct onnx_call {
    onnx_import *import;
    const onnx_value *const *inputs; /* NULL for an optional one that is left out */
    size_t input_count;
    onnx_value *outputs; /* zeroed; at least one */
    int variant;
} onnx_call;

typedef struct onnx_operator {
    const char *name; /* with its domain first, unless that is the default */
    bool (*apply)(const onnx_call *call);
    int variant; /* distinguishes operators that share `apply` */
    size_t least_inputs, most_inputs;
    const char *attributes; /* the allowed names, with a space after each */
} onnx_operator;

/* Each table ends with an entry that has no name. */
extern const onnx_operator trivet_onnx_activations[], trivet_onnx_arithmetic[],
    trivet_onnx_choices[], trivet_onnx_layers[], trivet_onnx_normalisations[],
    trivet_onnx_reductions[], trivet_onnx_selections[], trivet_onnx_shapes[];

/* Finds the operator of import->node, and checks the node's attributes and inputs against it. */
const onnx_operator *trivet_onnx_operator(onnx_import *import);

/* Applies the `axis` of opset 6, which says where the second operand lines up with the first. */
bool trivet_onnx_align(onnx_import *import, const onnx_operator *known, const onnx_value **inputs);

/* Each reads an attribute of import->node. A wrong type fails the import, and gives `absent`. */
int64_t trivet_onnx_integer(onnx_import *import, const char *name, int64_t absent);
float trivet_onnx_real(onnx_import *import, const char *name, float absent);
const char *trivet_onnx_text(onnx_import *import, const char *name, const char *absent);

/* The length of an attribute that lists integers or strings; 0 if it is absent. */
size_t trivet_onnx_count(onnx_import *import, const char *name);

/* An attribute of numbers, as a constant. It has no `numbers` if it is absent. */
onnx_value trivet_onnx_attribute(onnx_import *import, const char *name);

/* A constant that is an input or, in older opsets, an attribute; `name` may be NULL. It has no
 * `numbers` if it is absent or the import has failed. */
onnx_value trivet_onnx_setting(const onnx_call *call, size_t input, const char *name);

typedef struct onnx_list {
    bool is_given;
    size_t count;
    const int64_t *items;
} onnx_list;

/* As trivet_onnx_setting, for a list of integers. */
onnx_list trivet_onnx_list(const onnx_call *call, size_t input, const char *name);

/* Sets a bit in `out_marks` for each listed axis. */
bool trivet_onnx_mark_axes(onnx_import *import, onnx_list axes, size_t rank, unsigned *out_marks);

/* Refuses a node in training mode, which is the default before opset 7. */
bool trivet_onnx_check_inference(onnx_import *import, bool trains);

/* Returns the first input's term. Fails if that input is a constant. */
const onnx_term *trivet_onnx_rows(const onnx_call *call);

/* Makes the output this term, in the first input's shape. False for NULL. */
bool trivet_onnx_yield(const onnx_call *call, const onnx_term *term);

/* Each refuses unless a row of the first input is exactly its axes from this one on, or this axis
 * alone. A negative number counts from the end. */
bool trivet_onnx_rest_is_row(const onnx_call *call, int64_t axis);
bool trivet_onnx_along_row(const onnx_call *call, int64_t axis);

/* Returns the number that a constant has for each value of a row, when both are broadcast to
 * `shape`. It has no `numbers` after a failure. */
onnx_row trivet_onnx_row_of(onnx_import *import, const onnx_value *constant,
                            const onnx_shape *shape, size_t width);

/* Returns the term for min(max(x, low), high). */
const onnx_term *trivet_onnx_clip(onnx_import *import, const onnx_term *x, float low, float high);

/* Returns `given`, as a constant if it is ONNX_FILLED and `other` is rows of the same shape. */
onnx_value trivet_onnx_as_operand(const onnx_value *given, const onnx_value *other);

enum { ONNX_AT_LEAST = 1, ONNX_LARGER, ONNX_SMALLER, ONNX_LOGARITHM };

/* Computes `a sign b`, with broadcasting. `sign` is one of + - * / ONNX_LARGER ONNX_SMALLER or,
 * between constants, ^ % > = ONNX_AT_LEAST ONNX_LOGARITHM (of `a`). `out_value` may be one of the
 * operands. */
bool trivet_onnx_combine(onnx_import *import, const onnx_value *a, int sign, const onnx_value *b,
                         onnx_value *out_value);

/* Combines `*value` with an operand that may be absent, which then changes nothing. */
bool trivet_onnx_then(onnx_import *import, onnx_value *value, int sign, onnx_value operand);

/* The attributes with which opset 6 asks for broadcasting. */
#define ONNX_OLD_BROADCAST "axis broadcast "

#endif
