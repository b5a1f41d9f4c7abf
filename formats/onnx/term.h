/* A term is a node of an expression over one row of the model's input, and `from` is its operand. A
 * function that is given NULL for a term returns NULL, so failures propagate. */
#ifndef TRIVET_FORMATS_ONNX_TERM_H
#define TRIVET_FORMATS_ONNX_TERM_H

#include <trivet/model.h>

#include "formats/onnx/import.h"

#define ONNX_MIXES_ROWS "it repeats a row's values, or mixes the rows of a batch"
#define ONNX_DEPENDS_ON_BATCH "its result depends on the size of the batch"
#define ONNX_TOO_MANY_STEPS "the model is past the limit of %d steps"
#define ONNX_REORDERS "it reorders the values of the batch"

typedef enum onnx_term_kind {
    ONNX_INPUT,
    ONNX_STEP,
    ONNX_SCALE,
    ONNX_SHIFT,
    /* In these four, an operand of one value stands for a row of it. */
    ONNX_SUM,
    ONNX_PRODUCT,
    ONNX_MAXIMUM, /* NaN if either operand is */
    ONNX_MINIMUM,
    ONNX_JOINED,   /* `other`, followed by `from` */
    ONNX_REPEATED, /* a one-value row, broadcast to a wider row */
    ONNX_MEAN,
    ONNX_CENTRED, /* x minus its mean */
    /* No steps compute the rest. They must be absorbed into an activation or a layer. */
    ONNX_ERF,
    ONNX_EXP,
    ONNX_LOG,
    ONNX_ROOT,
    ONNX_RECIPROCAL,
    ONNX_POSITIVE,      /* whether x > 0 */
    ONNX_AT_LEAST_ZERO, /* whether x >= 0. Like x > 0, it is false for NaN */
    ONNX_EQUAL,         /* whether x is the one number in `row` */
    ONNX_MASKED,        /* `other` where `from` holds, and 0 elsewhere even for NaN or infinity */
    ONNX_VARIANCE,
    ONNX_LARGEST,
    ONNX_MINUS_LARGEST, /* x minus its largest value */
    ONNX_PERMUTED,      /* x in the order that `row` lists, which only a dense layer may take */
    ONNX_COLUMNS,       /* the batch transposed, which only a Gather of one column may take */
    ONNX_FILLED         /* a constant row for a batch of any size; no `from` */
} onnx_term_kind;

/* A constant for each value of a row. With a stride of 0, one number serves them all. */
typedef struct onnx_row {
    const double *numbers;
    size_t stride;
} onnx_row;

typedef struct onnx_term {
    onnx_term_kind kind;
    const onnx_node *node;
    size_t width;
    size_t number;                        /* in the order of making, so operands have lower ones */
    size_t depth;                         /* the number of `from` links back to the input */
    const struct onnx_term *from, *other; /* `other` is the second operand, if any */
    onnx_row row;                         /* the constant, if the kind has one */
    trivet_step step;
} onnx_term;

/* Returns a term with no operand: ONNX_INPUT or ONNX_FILLED. */
onnx_term *trivet_onnx_leaf(onnx_import *import, onnx_term_kind kind, size_t width);

/* Returns a new term that is as wide as `from`, with a default step. */
onnx_term *trivet_onnx_term(onnx_import *import, onnx_term_kind kind, const onnx_term *from);

onnx_term *trivet_onnx_step(onnx_import *import, trivet_step_kind kind, const onnx_term *from);

/* `kind` is one with two operands. The term is as wide as the wider. No pattern is matched. */
onnx_term *trivet_onnx_pair(onnx_import *import, onnx_term_kind kind, const onnx_term *from,
                            const onnx_term *other);

/* `alpha` is NaN for an activation that has none. */
const onnx_term *trivet_onnx_activate(onnx_import *import, const onnx_term *from,
                                      trivet_activation activation, float alpha);

static inline bool onnx_is_activation(const onnx_term *term, trivet_activation activation) {
    return term->kind == ONNX_STEP && term->step.activation == activation;
}

/* |x| is a leaky ReLU with a slope of -1. */
const onnx_term *trivet_onnx_absolute(onnx_import *import, const onnx_term *from);

/* The row as a step's scale or bias. */
trivet_matrix trivet_onnx_matrix_of(onnx_row row, size_t width);

/* The inverse of trivet_onnx_matrix_of. */
static inline onnx_row onnx_row_in(trivet_matrix matrix) {
    return (onnx_row){matrix.data, matrix.column_stride != 0};
}

/* A dense step with no bias. The weights are inputs x outputs, unless `is_transposed`. */
const onnx_term *trivet_onnx_dense(onnx_import *import, const onnx_term *from,
                                   const double *weights, int64_t outputs, bool is_transposed);

/* A mask step: from * scale + bias, but the bias alone where the scale is 0. */
const onnx_term *trivet_onnx_mask(onnx_import *import, const onnx_term *from, onnx_row scale,
                                  onnx_row bias);

/* `kind` is ONNX_SCALE or ONNX_SHIFT. A shift of some values by minus infinity becomes a mask. */
const onnx_term *trivet_onnx_by_row(onnx_import *import, onnx_term_kind kind, const onnx_term *from,
                                    onnx_row row);
const onnx_term *trivet_onnx_by_number(onnx_import *import, onnx_term_kind kind,
                                       const onnx_term *from, double number);

/* A term as `slope * base + offset`, where `base` is below all its uniform scales and shifts. */
typedef struct onnx_line {
    const onnx_term *base;
    double slope, offset;
} onnx_line;

onnx_line trivet_onnx_line_of(const onnx_term *term);

/* Makes the model whose output is this term. */
bool trivet_onnx_build(onnx_import *import, const onnx_term *output, trivet_runtime *runtime,
                       const trivet_model_options *options, trivet_model **out_model);

#endif
