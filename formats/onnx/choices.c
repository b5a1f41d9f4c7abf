/* Comparisons and Where, which spell out leaky ReLU and ELU. */
#include "formats/onnx/operator.h"

#include <math.h>

/* At 0 both sides of these activations agree, so > and >= are the same to them. */
static bool compare(const onnx_call *call) {
    const onnx_value *x = call->inputs[0];
    const onnx_value *bound = call->inputs[1];
    if (!x->term && !bound->term)
        return trivet_onnx_combine(call->import, x, call->variant, bound, call->outputs);
    onnx_shape shape;
    double number = NAN;
    if (!trivet_onnx_broadcast(call->import, &x->shape, &bound->shape, &shape)) return false;
    if (!x->term || !trivet_onnx_is_uniform(bound, &number) || number != 0 ||
        trivet_onnx_span(&shape, 0) != trivet_onnx_span(&x->shape, 0))
        return UNSUPPORTED(call->import, "it is read only where it compares a row with 0");
    *call->outputs = (onnx_value){.shape = shape,
                                  .term = trivet_onnx_term(call->import, ONNX_POSITIVE, x->term)};
    return call->outputs->term != NULL;
}

static bool is_x_below_zero(const onnx_term *term, const onnx_term *x) {
    return term == x || (term->kind == ONNX_STEP && term->step.kind == TRIVET_STEP_CLIP &&
                         term->from == x && term->step.low == -INFINITY && term->step.high == 0);
}

/* NULL if it is none of ours. */
static const onnx_term *by_sign(onnx_import *import, const onnx_term *x, const onnx_value *above,
                                const onnx_term *below) {
    double number = NAN;
    if (below == x && trivet_onnx_is_uniform(above, &number) && number == 0) {
        onnx_term *clip = trivet_onnx_step(import, TRIVET_STEP_CLIP, x);
        if (clip) clip->step.high = 0;
        return clip;
    }
    if (above->term != x || !below) return NULL;
    if (below->kind == ONNX_SCALE && !below->row.stride && below->from == x)
        return trivet_onnx_activate(import, x, TRIVET_ACTIVATION_LEAKY_RELU,
                                    (float)below->row.numbers[0]);
    const onnx_line line = trivet_onnx_line_of(below);
    if (line.base->kind == ONNX_EXP && line.offset == -line.slope &&
        is_x_below_zero(line.base->from, x))
        return trivet_onnx_activate(import, x, TRIVET_ACTIVATION_ELU, (float)line.slope);
    return NULL;
}

static bool where(const onnx_call *call) {
    onnx_import *import = call->import;
    const onnx_value *const *inputs = call->inputs;
    onnx_shape shape = {0};
    for (size_t at = 0; at < call->input_count; at++)
        if (!trivet_onnx_broadcast(import, &shape, &inputs[at]->shape, &shape)) return false;
    const onnx_value *like = inputs[0]; /* which must fill the result */
    double always = NAN;
    if (trivet_onnx_is_uniform(inputs[0], &always)) {
        like = inputs[always != 0 ? 1 : 2];
        *call->outputs = *like;
    } else if (like->term && like->term->kind == ONNX_POSITIVE) {
        call->outputs->term = by_sign(import, like->term->from, inputs[1], inputs[2]->term);
    }
    call->outputs->shape = shape;
    return ((call->outputs->term || call->outputs->numbers) &&
            trivet_onnx_span(&like->shape, 0) == trivet_onnx_span(&shape, 0)) ||
           UNSUPPORTED(import,
                       "it is read only as a part of leaky ReLU or ELU, and this is neither");
}

const onnx_operator trivet_onnx_choices[] = {
    {"Greater", compare, '>', 2, 2, ""},
    {"GreaterOrEqual", compare, ONNX_AT_LEAST, 2, 2, ""},
    {"Where", where, 0, 3, 3, ""},
    {0},
};
