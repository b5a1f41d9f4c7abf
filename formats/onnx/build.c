/* Converts the terms that the output needs into a model's steps, in the order that they were made.
 * A step works on the output of the step before it, so a recall step starts each further branch. */
#include "formats/onnx/term.h"

/* A term takes up to this many steps, and may later give one back. */
enum { MOST_TERM_STEPS = 4, STEP_ROOM = TRIVET_MAX_STEPS + 1 + MOST_TERM_STEPS };

typedef struct needed_term {
    const onnx_term *term; /* NULL if the output does not need it */
    size_t readers;
    size_t next_step; /* the step that takes this term as its input */
} needed_term;

typedef struct plan {
    onnx_import *import;
    needed_term *terms; /* by number */
    const onnx_term *input;
    const onnx_term *latest; /* what the steps so far compute */
    trivet_step *steps;
    size_t count;
    size_t first_open; /* nothing may be folded into earlier steps: a later step reads them */
} plan;

static bool refuse_term(onnx_import *import, const onnx_term *term) {
    import->node = term->node;
    if (term->kind == ONNX_COLUMNS) return UNSUPPORTED(import, ONNX_REORDERS);
    if (term->kind == ONNX_PERMUTED)
        return UNSUPPORTED(import,
                           "it reorders a row, which is read only just before a dense layer");
    return UNSUPPORTED(import, "it is read only as a part of a known activation or normalisation, "
                               "and this is neither");
}

static void need(plan *self, const onnx_term *term) {
    self->terms[term->number].term = term;
    self->terms[term->number].readers++;
}

static bool find_needed(plan *self, const onnx_term *output) {
    need(self, output);
    for (size_t number = output->number + 1; number--;) {
        const onnx_term *term = self->terms[number].term;
        if (!term) continue;
        if (term->kind > ONNX_CENTRED) return refuse_term(self->import, term);
        if (term->kind == ONNX_INPUT) self->input = term;
        if (term->from) need(self, term->from);
        if (term->other) need(self, term->other);
    }
    return true;
}

/* The last step, if more can be folded into it. */
static trivet_step *open_step(const plan *self) {
    trivet_step *last = self->count > self->first_open ? &self->steps[self->count - 1] : NULL;
    return last && last->activation == TRIVET_ACTIVATION_NONE ? last : NULL;
}

static trivet_step *append(plan *self, trivet_step_kind kind) {
    trivet_step *step = &self->steps[self->count++];
    trivet_step_init(step, sizeof *step);
    step->kind = kind;
    return step;
}

/* Makes `operand` the input of the next step. */
static void continue_from(plan *self, const onnx_term *operand) {
    const needed_term *known = &self->terms[operand->number];
    if (operand != self->latest || known->readers > 1) self->first_open = self->count;
    if (operand != self->latest) append(self, TRIVET_STEP_RECALL)->source = known->next_step;
}

/* Multiplies or adds a term's row into a scale or a bias. */
static bool fold_row(onnx_import *import, const onnx_term *term, trivet_matrix *into) {
    const onnx_row old = onnx_row_in(*into);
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
    *into = trivet_onnx_matrix_of(row, term->width);
    return true;
}

static bool scales(const trivet_step *step) {
    return step &&
           (step->kind == TRIVET_STEP_SCALE_SHIFT || step->kind == TRIVET_STEP_NORMALISE ||
            (step->kind >= TRIVET_STEP_RMS_NORMALISE && step->kind <= TRIVET_STEP_MAX_NORMALISE));
}

/* A scale is not folded into an earlier shift, because (x - mean) / deviation would then lose
 * precision when the mean is large. */
static bool add_scale(plan *self, const onnx_term *term) {
    trivet_step *step = open_step(self);
    if (!scales(step) || step->bias.data) step = append(self, TRIVET_STEP_SCALE_SHIFT);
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
        step = append(self, TRIVET_STEP_SCALE_SHIFT);
    return fold_row(self->import, term, &step->bias);
}

/* A dense step whose weights are all one number, which takes a mean or repeats a value. */
static bool add_even_weights(plan *self, size_t inputs, size_t outputs, double weight) {
    double *kept = trivet_onnx_alloc(self->import, 1, sizeof *kept);
    if (!kept) return false;
    *kept = weight;
    trivet_matrix *weights = &append(self, TRIVET_STEP_DENSE)->weights;
    *weights = trivet_onnx_matrix_of((onnx_row){kept, 0}, inputs);
    weights->rows = outputs;
    return true;
}

static bool add_centring(plan *self, size_t width) {
    const size_t source = self->count;
    if (!add_even_weights(self, width, 1, -1 / (double)width) ||
        !add_even_weights(self, 1, width, 1))
        return false;
    append(self, TRIVET_STEP_ADD)->source = source;
    return true;
}

static void add_step(plan *self, const trivet_step *step) {
    trivet_step *open = open_step(self);
    if (open && step->kind == TRIVET_STEP_ACTIVATION) {
        open->activation = step->activation;
        open->alpha = step->alpha;
    } else {
        self->steps[self->count++] = *step;
    }
}

/* Where the order does not matter, it goes on from the narrower operand, or else the latest. */
static bool add_pair(plan *self, const onnx_term *term) {
    static const trivet_step_kind kinds[] = {[ONNX_SUM] = TRIVET_STEP_ADD,
                                             [ONNX_PRODUCT] = TRIVET_STEP_MULTIPLY,
                                             [ONNX_MAXIMUM] = TRIVET_STEP_MAXIMUM,
                                             [ONNX_MINIMUM] = TRIVET_STEP_MINIMUM,
                                             [ONNX_JOINED] = TRIVET_STEP_CONCATENATE};
    const bool joins = term->kind == ONNX_JOINED;
    const bool swaps = !joins && (term->other->width == term->from->width
                                      ? term->other == self->latest
                                      : term->other->width < term->from->width);
    const onnx_term *first = swaps ? term->other : term->from;
    const onnx_term *second = swaps ? term->from : term->other;
    continue_from(self, first);
    if (!joins && first->width < term->width && !add_even_weights(self, 1, term->width, 1))
        return false;
    append(self, kinds[term->kind])->source = self->terms[second->number].next_step;
    return true;
}

static bool add_term(plan *self, const onnx_term *term) {
    if (term->other) return add_pair(self, term);
    continue_from(self, term->from);
    switch (term->kind) {
    case ONNX_SCALE:
        return add_scale(self, term);
    case ONNX_SHIFT:
        return add_shift(self, term);
    case ONNX_REPEATED:
        return add_even_weights(self, 1, term->width, 1);
    case ONNX_MEAN:
        return add_even_weights(self, term->from->width, 1, 1 / (double)term->from->width);
    case ONNX_CENTRED:
        return add_centring(self, term->width);
    default:
        add_step(self, &term->step);
        return true;
    }
}

bool trivet_onnx_build(onnx_import *import, const onnx_term *output, trivet_runtime *runtime,
                       const trivet_model_options *options, trivet_model **out_model) {
    plan self = {.import = import,
                 .terms = trivet_onnx_alloc(import, output->number + 1, sizeof(needed_term)),
                 .steps = trivet_onnx_alloc(import, STEP_ROOM, sizeof(trivet_step))};
    if (!self.terms || !self.steps || !find_needed(&self, output) || !self.input) return false;
    self.latest = self.input;
    for (size_t number = self.input->number + 1; number <= output->number; number++) {
        needed_term *at = &self.terms[number];
        if (!at->term) continue;
        if (self.count + MOST_TERM_STEPS > STEP_ROOM) {
            trivet_onnx_fail(import, TRIVET_ERROR_LIMIT, ONNX_TOO_MANY_STEPS, TRIVET_MAX_STEPS);
            return false;
        }
        if (!add_term(&self, at->term)) return false;
        at->next_step = self.count;
        self.latest = at->term;
    }
    if (!self.count) append(&self, TRIVET_STEP_ACTIVATION);
    import->status = trivet_model_create(runtime, self.input->width, self.steps, self.count,
                                         options, out_model, import->error);
    return import->status == TRIVET_OK;
}
