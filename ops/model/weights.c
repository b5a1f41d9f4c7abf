/* Guards a model's weights, and replaces them with another's. Its steps and compiled kernels stay
 * as they are. */
#include "ops/model/model.h"
#include "ops/model/step.h"
#include "runtime/base/float_mode.h"

#include <math.h>
#include <string.h>

enum { MOST_NESTED_READS = 16 };

/* The models that this thread is reading, outermost first. */
static _Thread_local struct {
    size_t depth;
    const trivet_model *models[MOST_NESTED_READS];
} reading;

static bool is_reading(const trivet_model *model) {
    for (size_t at = 0; at < trivet_min(reading.depth, MOST_NESTED_READS); at++)
        if (reading.models[at] == model) return true;
    return false;
}

void trivet_model_begin_read(trivet_model *model) {
    if (!model) return;
    if (!is_reading(model)) trivet_resident_begin_read(model->resident);
    if (reading.depth < MOST_NESTED_READS) reading.models[reading.depth] = model;
    reading.depth++;
}

void trivet_model_end_read(trivet_model *model) {
    if (!model) return;
    reading.depth--;
    if (!is_reading(model)) trivet_resident_end_read(model->resident);
}

static bool same_bound(float a, float b) { return a == b || (isnan(a) && isnan(b)); }

/* What differs between two steps, or NULL. */
static const char *difference(const trivet_program_step *a, const trivet_program_step *b) {
    if (a->kind != b->kind) return "kind";
    if (a->inputs != b->inputs || a->outputs != b->outputs) return "widths";
    if (a->activation != b->activation) return "activation";
    if (a->source != b->source || a->first != b->first) return "source or slice";
    if (a->alpha != b->alpha || a->epsilon != b->epsilon || !same_bound(a->low, b->low) ||
        !same_bound(a->high, b->high))
        return "alpha, epsilon or bounds";
    return NULL;
}

static trivet_status check_alike(const trivet_program *ours, const trivet_program *theirs,
                                 trivet_error *error) {
    if (ours->step_count != theirs->step_count)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "the model has %zu steps, and the one with the new weights has %zu",
                           ours->step_count, theirs->step_count);
    for (size_t at = 0; at < ours->step_count; at++) {
        const char *what = difference(&ours->steps[at], &theirs->steps[at]);
        if (what)
            return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                               "step %zu of the two models differs in its %s", at, what);
    }
    return TRIVET_OK;
}

trivet_status trivet_model_set_weights(trivet_model *model, trivet_model *from,
                                       trivet_error *error) {
    TRIVET_REQUIRE(model, error);
    TRIVET_REQUIRE(from, error);
    if (is_reading(model))
        return TRIVET_FAIL(
            error, TRIVET_ERROR_BUSY,
            "the weights cannot change now: the call that this one interrupted is using them");
    const trivet_program *program = model->program;
    const trivet_float_mode mode = trivet_float_mode_enter();
    const trivet_status status = check_alike(program, from->program, error);
    trivet_float_mode_leave(mode);
    if (status != TRIVET_OK || !program->number_count) return status;

    /* Go through a temporary copy, so that the two models' locks are never held together. */
    trivet_pool *pool = trivet_runtime_services(model->runtime)->pool;
    const size_t bytes = program->number_count * sizeof(float);
    trivet_block *memory = NULL;
    TRIVET_TRY(trivet_pool_acquire(pool, NULL, bytes, TRIVET_USE_SCRATCH, &memory, error));
    float *numbers = memset(memory->host, 0, bytes);
    trivet_model_begin_read(from);
    memcpy(numbers, from->program->numbers, program->defined_count * sizeof *numbers);
    trivet_model_end_read(from);
    for (size_t at = 0; at < program->step_count; at++) {
        const trivet_program_step *step = &program->steps[at];
        if (step->blas_weights) trivet_step_unpack(step, numbers, numbers + step->blas_weights);
    }
    trivet_resident_begin_write(model->resident);
    memcpy(program->numbers, numbers, bytes);
    trivet_resident_end_write(model->resident);
    trivet_pool_release(pool, memory);
    return TRIVET_OK;
}
