/* The predict operation's descriptor and known-answer test. A GPU fuses the test's first model into
 * one kernel. The second has too many steps for that, so it runs on the kernels of wide models. */
#include "ops/known_answers.h"
#include "ops/model/model.h"
#include "ops/model/program.h"

#include <stdlib.h>

enum {
    ROWS = 70,
    WIDTH = 8,
    /* Each of the wide model's layers has more inputs than its kernel takes at a time, and more
     * outputs than one work-group computes. */
    WIDE_INPUTS = 133,
    WIDE_HIDDEN = 36,
    WIDE_OUTPUTS = 67,
    /* Softplus and SELU are made of the same functions as these. */
    ACTIVATIONS = TRIVET_ACTIVATION_LOG_SOFTMAX,
    MOST_STEPS = 2 * ACTIVATIONS + 7,
    MOST_NUMBERS = (WIDE_INPUTS + WIDE_HIDDEN + 2) * WIDE_HIDDEN +
                   (WIDE_HIDDEN + 2) * WIDE_OUTPUTS + (WIDE_OUTPUTS + 1) * WIDTH
};

_Static_assert(2 * ROWS * WIDTH <= TRIVET_ANSWER_ROOM(values), "room for the outputs");

typedef struct questions {
    float inputs[ROWS * WIDE_INPUTS];
    trivet_step steps[MOST_STEPS];
    size_t number_count, step_count;
    uint64_t seed;
    float numbers[MOST_NUMBERS];
} questions;

static trivet_matrix draw_numbers(questions *self, size_t rows, size_t columns, float scale) {
    float *numbers = self->numbers + self->number_count;
    self->number_count += rows * columns;
    return trivet_draw(&self->seed, numbers, rows, columns, scale);
}

static trivet_step *add_step(questions *self, trivet_step_kind kind) {
    trivet_step *step = &self->steps[self->step_count++];
    trivet_step_init(step, sizeof *step);
    step->kind = kind;
    return step;
}

static void add_dense(questions *self, size_t inputs, size_t outputs, float weights, float bias) {
    trivet_step *step = add_step(self, TRIVET_STEP_DENSE);
    step->weights = draw_numbers(self, outputs, inputs, weights);
    step->bias = draw_numbers(self, 1, outputs, bias);
}

/* Each activation's output is added to its input, so that none flattens what came before it. */
static void add_activations(questions *self) {
    add_step(self, TRIVET_STEP_NORMALISE);
    for (int activation = ACTIVATIONS; activation > 0; activation--) {
        const size_t source = self->step_count;
        /* Log-softmax comes last, since it would leave the others only negative inputs. */
        add_step(self, TRIVET_STEP_ACTIVATION)->activation =
            (trivet_activation)(activation > 1 ? activation - 1 : ACTIVATIONS);
        add_step(self, TRIVET_STEP_ADD)->source = source;
    }
}

/* The first layer's sums are denormal, and are then scaled back up. */
static trivet_matrix describe_narrow_model(questions *self) {
    add_dense(self, WIDTH, WIDTH, 0x1p-64F, 0x1p-130F);
    add_step(self, TRIVET_STEP_SCALE_SHIFT)->scale = draw_numbers(self, 1, WIDTH, 0x1p127F);
    add_dense(self, WIDTH, WIDTH, 1.0F, 0.1F);
    add_activations(self);
    return trivet_draw(&self->seed, self->inputs, ROWS, WIDTH, 0x1p-64F);
}

/* The first three layers take a kernel each. Their sums are denormal in every other row. The other
 * rows show a multiply-add that is not fused, which denormal sums would hide. */
static trivet_matrix describe_wide_model(questions *self) {
    add_dense(self, WIDE_INPUTS, WIDE_HIDDEN, 0x1p-66F, 0x1p-130F);
    add_dense(self, WIDE_HIDDEN, WIDE_HIDDEN, 0.25F, 0x1p-130F);
    add_dense(self, WIDE_HIDDEN, WIDE_OUTPUTS, 0.25F, 0x1p-130F);
    add_step(self, TRIVET_STEP_SCALE_SHIFT)->scale = draw_numbers(self, 1, WIDE_OUTPUTS, 0x1p127F);
    add_step(self, TRIVET_STEP_NORMALISE);
    add_dense(self, WIDE_OUTPUTS, WIDTH, 1.0F, 0.1F);
    add_activations(self);
    for (size_t row = 0; row < ROWS; row++)
        trivet_draw(&self->seed, self->inputs + row * WIDE_INPUTS, 1, WIDE_INPUTS,
                    row % 2 ? 0x1p-64F : 0x1p-40F);
    return trivet_matrix_of(self->inputs, ROWS, WIDE_INPUTS);
}

static trivet_status predict(trivet_tester *tester, const questions *self, trivet_matrix inputs,
                             float *outputs, trivet_error *error) {
    trivet_program *program = NULL;
    TRIVET_TRY(trivet_program_create(tester->services->pool, inputs.columns, self->steps,
                                     self->step_count, false, &program, error));
    trivet_predict_job job = trivet_predict_job_of(program, &inputs, outputs);
    job.takes_kernels_in_turn = true;
    const trivet_status status = tester->run(tester, &job.job, error);
    tester->drop_replica(tester);
    trivet_program_destroy(program);
    return status;
}

static trivet_status ask(trivet_tester *tester, trivet_answers *out_answers, trivet_error *error) {
    trivet_matrix (*const describers[])(questions *) = {describe_narrow_model, describe_wide_model};
    questions *self = calloc(1, sizeof *self);
    if (!self) return trivet_out_of_memory(error);
    trivet_status status = TRIVET_OK;
    for (size_t at = 0; at < TRIVET_COUNT(describers) && status == TRIVET_OK; at++) {
        self->number_count = self->step_count = 0;
        status = predict(tester, self, describers[at](self),
                         out_answers->values + at * ROWS * WIDTH, error);
    }
    free(self);
    return status;
}

const trivet_operation_descriptor trivet_predict_operation = {
    .name = "predict", .job_bytes = sizeof(trivet_predict_job), .has_host_copy = true, .ask = ask};
