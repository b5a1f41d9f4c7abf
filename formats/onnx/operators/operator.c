#include "formats/onnx/operators/operator.h"

#include "formats/onnx/tensor.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { REAL = 1, INTEGER = 2, TEXT = 3, TENSOR = 4, REALS = 6, INTEGERS = 7, TEXTS = 8 };

static bool is_listed(const char *list, const char *name) {
    for (; *list; list = strchr(list, ' ') + 1)
        if (strcspn(list, " ") == strlen(name) && strncmp(list, name, strlen(name)) == 0)
            return true;
    return false;
}

static bool fits(onnx_import *import, const onnx_operator *known) {
    const onnx_node *node = import->node;
    for (size_t at = 0; at < node->n_attributes; at++)
        if (!is_listed(known->attributes, node->attributes[at]->name))
            return UNSUPPORTED(import, "its attribute \"%.40s\" is not read",
                               node->attributes[at]->name);
    if (node->n_inputs < known->least_inputs || node->n_inputs > known->most_inputs)
        return MALFORMED(import, "it cannot have %zu inputs", node->n_inputs);
    for (size_t at = 0; at < node->n_inputs; at++)
        if (!node->inputs[at][0] && (at < known->least_inputs || known->most_inputs == SIZE_MAX))
            return MALFORMED(import, "its input %zu has no name", at);
    return true;
}

const onnx_operator *trivet_onnx_operator(onnx_import *import) {
    static const onnx_operator *const tables[] = {
        trivet_onnx_activations, trivet_onnx_arithmetic,     trivet_onnx_choices,
        trivet_onnx_layers,      trivet_onnx_normalisations, trivet_onnx_reductions,
        trivet_onnx_selections,  trivet_onnx_shapes,         NULL};
    const char *domain = strcmp(import->node->domain, "ai.onnx") ? import->node->domain : "";
    char name[128];
    (void)snprintf(name, sizeof name, "%.60s%s%.60s", domain, domain[0] ? "." : "",
                   import->node->op);
    for (size_t table = 0; tables[table]; table++)
        for (const onnx_operator *known = tables[table]; known->name; known++)
            if (strcmp(known->name, name) == 0) return fits(import, known) ? known : NULL;
    trivet_onnx_fail(import, TRIVET_ERROR_UNSUPPORTED,
                     "%s is not among the operators of a feed-forward model that are read", name);
    return NULL;
}

/* `types` has a bit set for each acceptable attribute type. */
static const TrivetOnnx__Attribute *find(onnx_import *import, const char *name, unsigned types) {
    for (size_t at = 0; at < import->node->n_attributes; at++) {
        const TrivetOnnx__Attribute *attribute = import->node->attributes[at];
        if (strcmp(attribute->name, name) != 0) continue;
        if ((unsigned)attribute->type <= TEXTS && types >> attribute->type & 1) return attribute;
        trivet_onnx_fail(import, TRIVET_ERROR_FORMAT, "its attribute \"%s\" has the wrong type",
                         name);
    }
    return NULL;
}

int64_t trivet_onnx_integer(onnx_import *import, const char *name, int64_t absent) {
    const TrivetOnnx__Attribute *found = find(import, name, 1U << INTEGER);
    return found ? found->integer : absent;
}

float trivet_onnx_real(onnx_import *import, const char *name, float absent) {
    const TrivetOnnx__Attribute *found = find(import, name, 1U << REAL);
    if (found && !isfinite(found->real))
        trivet_onnx_fail(import, TRIVET_ERROR_FORMAT, "its attribute \"%s\" is not finite", name);
    return found ? found->real : absent;
}

const char *trivet_onnx_text(onnx_import *import, const char *name, const char *absent) {
    const TrivetOnnx__Attribute *found = find(import, name, 1U << TEXT);
    return found ? found->text : absent;
}

size_t trivet_onnx_count(onnx_import *import, const char *name) {
    const TrivetOnnx__Attribute *found = find(import, name, 1U << INTEGERS | 1U << TEXTS);
    return found ? found->n_integers + found->n_texts : 0;
}

bool trivet_onnx_align(onnx_import *import, const onnx_operator *known, const onnx_value **inputs) {
    if (strcmp(known->attributes, ONNX_OLD_BROADCAST) != 0 ||
        !trivet_onnx_integer(import, "broadcast", 0))
        return true;
    const int64_t given = trivet_onnx_integer(import, "axis", -1);
    const size_t rank = inputs[0]->shape.rank;
    size_t axis = 0;
    if (given == -1 || trivet_onnx_span(&inputs[1]->shape, 0) == 1) return true;
    if (!trivet_onnx_axis(import, given, rank, &axis)) return false;
    if (axis + inputs[1]->shape.rank > rank)
        return MALFORMED(import, "its second operand does not fit from axis %zu on", axis);
    onnx_value *aligned = trivet_onnx_alloc(import, 1, sizeof *aligned);
    if (!aligned) return false;
    *aligned = *inputs[1];
    while (axis + aligned->shape.rank < rank) aligned->shape.dims[aligned->shape.rank++] = 1;
    inputs[1] = aligned;
    return true;
}

onnx_value trivet_onnx_attribute(onnx_import *import, const char *name) {
    const TrivetOnnx__Attribute *found = find(
        import, name, 1U << REAL | 1U << INTEGER | 1U << TENSOR | 1U << REALS | 1U << INTEGERS);
    onnx_value value = {0};
    if (!found) return value;
    if (found->type == TENSOR) {
        if (found->tensor) (void)trivet_onnx_read_tensor(import, found->tensor, &value);
        return value;
    }
    const bool is_list = found->type >= REALS;
    const bool is_integer = found->type == INTEGER || found->type == INTEGERS;
    const size_t listed = is_integer ? found->n_integers : found->n_reals;
    const onnx_shape shape = {is_list, {(int64_t)listed}};
    double *numbers = trivet_onnx_constant(import, &shape, is_integer, &value);
    if (numbers && !is_list) *numbers = is_integer ? (double)found->integer : found->real;
    for (size_t at = 0; numbers && is_list && at < listed; at++)
        numbers[at] = is_integer ? (double)found->integers[at] : found->reals[at];
    return value;
}

onnx_value trivet_onnx_setting(const onnx_call *call, size_t input, const char *name) {
    const onnx_value *given = input < call->input_count ? call->inputs[input] : NULL;
    if (!given) return name ? trivet_onnx_attribute(call->import, name) : (onnx_value){0};
    if (given->term)
        trivet_onnx_fail(call->import, TRIVET_ERROR_UNSUPPORTED,
                         "\"%.80s\" must be a constant, and depends on the model's input",
                         call->import->node->inputs[input]);
    return *given;
}

onnx_list trivet_onnx_list(const onnx_call *call, size_t input, const char *name) {
    const onnx_value given = trivet_onnx_setting(call, input, name);
    if (!given.numbers) return (onnx_list){0};
    const size_t count = (size_t)trivet_onnx_span(&given.shape, 0);
    int64_t *items = trivet_onnx_alloc(call->import, count, sizeof *items);
    if (!given.is_integer && count)
        trivet_onnx_fail(call->import, TRIVET_ERROR_FORMAT, "it has floats where integers belong");
    if (!items || call->import->status != TRIVET_OK) return (onnx_list){0};
    /* Exporters write the extremes of int64 for "to the end". */
    for (size_t at = 0; at < count; at++)
        items[at] = (int64_t)fmax(-0x1p60, fmin(given.numbers[at], 0x1p60));
    return (onnx_list){true, count, items};
}

bool trivet_onnx_mark_axes(onnx_import *import, onnx_list axes, size_t rank, unsigned *out_marks) {
    if (rank > ONNX_MAX_RANK)
        return UNSUPPORTED(import, "a tensor has more than %d axes", ONNX_MAX_RANK);
    *out_marks = 0;
    for (size_t at = 0, axis = 0; at < axes.count; at++) {
        if (!trivet_onnx_axis(import, axes.items[at], rank, &axis)) return false;
        if (*out_marks >> axis & 1) return MALFORMED(import, "it names an axis twice");
        *out_marks |= 1U << axis;
    }
    return true;
}

bool trivet_onnx_check_inference(onnx_import *import, bool trains) {
    return (!trains && trivet_onnx_integer(import, "is_test", import->opset >= 7)) ||
           UNSUPPORTED(import, "it is in training mode; export the model for evaluation");
}

const onnx_term *trivet_onnx_rows(const onnx_call *call) {
    if (!call->inputs[0]->term)
        trivet_onnx_fail(call->import, TRIVET_ERROR_UNSUPPORTED,
                         "it is read only where its first input depends on the model's input");
    return call->inputs[0]->term;
}

bool trivet_onnx_yield(const onnx_call *call, const onnx_term *term) {
    call->outputs[0] = (onnx_value){.shape = call->inputs[0]->shape, .term = term};
    return term != NULL;
}

static bool row_from(const onnx_call *call, int64_t given_axis, size_t *out_axis) {
    const onnx_value *x = call->inputs[0];
    return trivet_onnx_rows(call) &&
           trivet_onnx_axis(call->import, given_axis, x->shape.rank, out_axis) &&
           trivet_onnx_spans_row(call->import, x, *out_axis);
}

bool trivet_onnx_rest_is_row(const onnx_call *call, int64_t axis) {
    return row_from(call, axis, &(size_t){0});
}

bool trivet_onnx_along_row(const onnx_call *call, int64_t axis) {
    size_t found = 0;
    return row_from(call, axis, &found) &&
           (trivet_onnx_span(&call->inputs[0]->shape, found + 1) == 1 ||
            UNSUPPORTED(call->import, "it works along an axis that is not the whole of a row"));
}
