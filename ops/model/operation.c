#include "ops/known_answers.h"
#include "ops/model/model.h"
#include "ops/model/program.h"

enum {
    WIDTH = 8,
    INPUTS = 70,
    ACTIVATIONS = TRIVET_ACTIVATION_LOG_SOFTMAX,
    STEPS = 2 * ACTIVATIONS + 4
};

_Static_assert(INPUTS *WIDTH <= TRIVET_ANSWER_ROOM(values), "room for the outputs");

typedef struct questions {
    float inputs[INPUTS][WIDTH];
    float weights[2][WIDTH][WIDTH];
    float gain[WIDTH], bias[WIDTH];
    trivet_step steps[STEPS];
    uint64_t seed;
} questions;

/* The first layer's sums are denormal, and are then scaled back up. Each activation's output is
 * added to its input, so that none flattens what came before it. */
static void describe_steps(questions *self) {
    trivet_step *step = self->steps;
    for (size_t at = 0; at < STEPS; at++) trivet_step_init(&step[at], sizeof *step);
    step->weights = trivet_draw(&self->seed, self->weights[0], WIDTH, WIDTH, 0x1p-64F);
    (++step)->kind = TRIVET_STEP_SCALE_SHIFT;
    step->scale = trivet_draw(&self->seed, self->gain, 1, WIDTH, 0x1p127F);
    (++step)->weights = trivet_draw(&self->seed, self->weights[1], WIDTH, WIDTH, 1.0F);
    step->bias = trivet_draw(&self->seed, self->bias, 1, WIDTH, 0.1F);
    (++step)->kind = TRIVET_STEP_NORMALISE;
    for (int activation = ACTIVATIONS; activation > 0; activation--) {
        (++step)->kind = TRIVET_STEP_ACTIVATION;
        /* Log-softmax comes last, since it would leave the others only negative inputs. */
        step->activation = (trivet_activation)(activation > 1 ? activation - 1 : ACTIVATIONS);
        const size_t source = (size_t)(step - self->steps);
        (++step)->kind = TRIVET_STEP_ADD;
        step->source = source;
    }
}

static trivet_status ask(trivet_tester *tester, trivet_answers *out_answers, trivet_error *error) {
    questions self = {0};
    describe_steps(&self);
    const trivet_matrix inputs = trivet_draw(&self.seed, self.inputs, INPUTS, WIDTH, 0x1p-64F);
    trivet_program *program = NULL;
    trivet_status status = trivet_program_create(tester->services->pool, WIDTH, self.steps, STEPS,
                                                 false, &program, error);
    if (status == TRIVET_OK) {
        trivet_predict_job job = trivet_predict_job_of(program, &inputs, out_answers->values);
        status = tester->run(tester, &job.job, error);
    }
    tester->drop_replica(tester);
    trivet_program_destroy(program);
    return status;
}

const trivet_operation_descriptor trivet_predict_operation = {
    .name = "predict", .job_bytes = sizeof(trivet_predict_job), .has_host_copy = true, .ask = ask};
