/* Converts the chain of terms from the input to the output into a model's steps. */
#include "formats/onnx/term.h"

typedef struct chain_link {
    const onnx_term *term;
    bool is_added_later;
    size_t next_step; /* the step that takes this term as its input */
} chain_link;

typedef struct plan {
    onnx_import *import;
    chain_link *chain; /* by depth */
    trivet_step *steps;
    size_t count;
    size_t first_open; /* nothing may be folded into earlier steps: a later sum reads them */
} plan;

static bool refuse_term(onnx_import *import, const onnx_term *term) {
    import->node = term->node;
    if (term->kind == ONNX_SUM)
        return UNSUPPORTED(import, "it adds two branches; a sum is read only where one side is an "
                                   "earlier value of the other, as in a residual connection");
    if (term->kind == ONNX_REPEATED) return UNSUPPORTED(import, ONNX_MIXES_ROWS);
    if (term->kind == ONNX_COLUMNS) return UNSUPPORTED(import, ONNX_REORDERS);
    return UNSUPPORTED(import, "it is read only as a part of a known activation or of a layer "
                               "normalisation, and this is neither");
}

static bool follow_chain(plan *self, const onnx_term *output) {
    for (const onnx_term *term = output; term; term = term->from)
        self->chain[term->depth].term = term;
    for (const onnx_term *term = output; term; term = term->from) {
        if (term->kind > ONNX_SUM) return refuse_term(self->import, term);
        if (term->kind != ONNX_SUM) continue;
        chain_link *added = &self->chain[term->other->depth];
        if (added->term != term->other) return refuse_term(self->import, term);
        added->is_added_later = true;
    }
    return true;
}

/* The last step, if more can be folded into it. */
static trivet_step *open_step(const plan *self) {
    trivet_step *last = self->count > self->first_open ? &self->steps[self->count - 1] : NULL;
    return last && last->activation == TRIVET_ACTIVATION_NONE ? last : NULL;
}

static trivet_step *append(plan *self, const onnx_term *term, trivet_step_kind kind) {
    trivet_step *step = &self->steps[self->count++];
    *step = term->step;
    step->kind = kind;
    return step;
}

/* Multiplies or adds a term's row into a scale or a bias. */
static bool fold_row(onnx_import *import, const onnx_term *term, trivet_matrix *into) {
    const onnx_row old = {into->data, into->column_stride != 0};
    onnx_row row = term->row;
    if (old.numbers) {
        const size_t count = old.stride || row.stride ? term->width : 1;
        double *folded = trivet_onnx_alloc(import, count, sizeof *folded);
        if (!folded) return false;
        for (size_t at = 0; at < count; at++) {
            const double a = old.numbers[at * old.stride];
            const double b = row.numbers[at * row.stride];
            folded[at] = term->kind == ONNX_SCALE ? a * b : a + b;
        }
        row = (onnx_row){folded, count > 1};
    }
    *into = (trivet_matrix){.data = row.numbers,
                            .rows = 1,
                            .columns = term->width,
                            .column_stride = (ptrdiff_t)(row.stride * sizeof(double)),
                            .type = TRIVET_FLOAT64};
    return true;
}

static bool scales(const trivet_step *step) {
    return step && (step->kind == TRIVET_STEP_SCALE_SHIFT || step->kind == TRIVET_STEP_NORMALISE);
}

/* A scale is not folded into an earlier shift, because (x - mean) / deviation would then lose
 * precision when the mean is large. */
static bool add_scale(plan *self, const onnx_term *term) {
    trivet_step *step = open_step(self);
    if (!scales(step) || step->bias.data) step = append(self, term, TRIVET_STEP_SCALE_SHIFT);
    if (!fold_row(self->import, term, &step->scale)) return false;
    /* Drop a scale that has come to 1, as the constants around a GELU do. */
    if (step->kind == TRIVET_STEP_SCALE_SHIFT && !step->scale.column_stride &&
        (float)*(const double *)step->scale.data == 1)
        self->count--;
    return true;
}

static bool add_shift(plan *self, const onnx_term *term) {
    trivet_step *step = open_step(self);
    if (!step || !(step->kind == TRIVET_STEP_DENSE || (scales(step) && !step->bias.data)))
        step = append(self, term, TRIVET_STEP_SCALE_SHIFT);
    return fold_row(self->import, term, &step->bias);
}

static bool add_term(plan *self, const onnx_term *term) {
    if (term->kind == ONNX_SCALE) return add_scale(self, term);
    if (term->kind == ONNX_SHIFT) return add_shift(self, term);
    trivet_step *open = open_step(self);
    if (term->kind == ONNX_SUM) {
        append(self, term, TRIVET_STEP_ADD)->source = self->chain[term->other->depth].next_step;
    } else if (open && term->step.kind == TRIVET_STEP_ACTIVATION) {
        open->activation = term->step.activation;
        open->alpha = term->step.alpha;
    } else {
        append(self, term, term->step.kind);
    }
    return true;
}

bool trivet_onnx_build(onnx_import *import, const onnx_term *output, trivet_runtime *runtime,
                       const trivet_model_options *options, trivet_model **out_model) {
    plan self = {.import = import,
                 .chain = trivet_onnx_alloc(import, output->depth + 1, sizeof(chain_link)),
                 .steps = trivet_onnx_alloc(import, output->depth + 1, sizeof(trivet_step))};
    if (!self.chain || !self.steps || !follow_chain(&self, output)) return false;
    for (size_t depth = 1; depth <= output->depth; depth++) {
        chain_link *at = &self.chain[depth];
        if (!add_term(&self, at->term)) return false;
        at->next_step = self.count;
        if (at->is_added_later) self.first_open = self.count;
    }
    if (!self.count) append(&self, output, TRIVET_STEP_ACTIVATION);
    import->status = trivet_model_create(runtime, self.chain[0].term->width, self.steps, self.count,
                                         options, out_model, import->error);
    return import->status == TRIVET_OK;
}
