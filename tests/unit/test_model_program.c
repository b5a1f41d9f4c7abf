/* From the caller's steps to the host copy: what is refused and in what words, and the layout. */
#include "ops/model/program.h"
#include "tests/unit/unit.h"

#include <math.h>
#include <string.h>

enum { WIDTH = 3 };

static const float ones[WIDTH * WIDTH] = {1, 1, 1, 1, 1, 1, 1, 1, 1};
static trivet_pool *pool;
static trivet_error error;

static trivet_step of_kind(trivet_step_kind kind) {
    trivet_step step;
    trivet_step_init(&step, sizeof step);
    step.kind = kind;
    return step;
}

/* Every weight is the one value, however many there are. */
static trivet_step dense(size_t outputs, size_t inputs) {
    trivet_step step = of_kind(TRIVET_STEP_DENSE);
    step.weights = (trivet_matrix){.data = ones, .rows = outputs, .columns = inputs};
    return step;
}

static trivet_status create(size_t width, const trivet_step *steps, size_t count, bool allow_blas,
                            trivet_program **out_program) {
    if (!pool) ASSERT_OK(trivet_pool_create(0, &pool, NULL));
    return trivet_program_create(pool, width, steps, count, allow_blas, out_program, &error);
}

static void assert_refusal(size_t width, const trivet_step *steps, size_t count,
                           trivet_status status, const char *words) {
    trivet_program *program = NULL;
    ck_assert_int_eq(create(width, steps, count, false, &program), status);
    ck_assert_ptr_null(program);
    ck_assert_msg(strstr(error.message, words), "\"%s\" lacks \"%s\"", error.message, words);
    ck_assert_int_eq(trivet_program_create(pool, width, steps, count, false, &program, NULL),
                     status);
}

/* As the second step of a model. */
static void assert_bad_step(trivet_step step, const char *words) {
    const trivet_step steps[] = {dense(WIDTH, 5), step};
    assert_refusal(5, steps, 2, TRIVET_ERROR_ARGUMENT, words);
    ck_assert_msg(strstr(error.message, "step 1: ") == error.message, "%s", error.message);
}

START_TEST(sizes_past_the_limits_are_refused) {
    const trivet_step step = dense(TRIVET_MAX_WIDTH + 1, WIDTH);
    assert_refusal(0, &step, 1, TRIVET_ERROR_ARGUMENT, "input width is 0");
    assert_refusal(TRIVET_MAX_WIDTH + 1, &step, 1, TRIVET_ERROR_LIMIT, "limit of 65536");
    assert_refusal(WIDTH, &step, 0, TRIVET_ERROR_ARGUMENT, "at least one step");
    assert_refusal(WIDTH, &step, TRIVET_MAX_STEPS + 1, TRIVET_ERROR_LIMIT, "limit of 1024");
    assert_refusal(WIDTH, &step, 1, TRIVET_ERROR_LIMIT, "step 0: 65537 outputs");
    assert_refusal(WIDTH, NULL, 1, TRIVET_ERROR_ARGUMENT, "steps is NULL");
    assert_refusal(WIDTH, &(trivet_step){0}, 1, TRIVET_ERROR_ARGUMENT, "trivet_step_init");
}

START_TEST(a_shape_that_does_not_fit_is_named) {
    assert_bad_step(of_kind(TRIVET_STEP_DENSE), "needs weights");
    assert_bad_step(dense(2, 4), "2 x 4 (outputs x inputs), but the step is given 3");
    assert_bad_step(dense(WIDTH, 4), "transposed?");
    trivet_step step = dense(2, WIDTH);
    step.bias = trivet_matrix_of(ones, 2, 1);
    assert_bad_step(step, "bias is 2 x 1, where 1 x 2 is needed");

    step = of_kind(TRIVET_STEP_ADD);
    assert_bad_step(step, "step 0 has width 5");
    step.source = 2;
    assert_bad_step(step, "a later step");

    step = of_kind(TRIVET_STEP_SLICE);
    assert_bad_step(step, "count 0");
    step.first = 2;
    step.count = SIZE_MAX;
    assert_bad_step(step, "does not fit in width 3");
}

START_TEST(a_bad_number_is_named) {
    float values[WIDTH * 2] = {[WIDTH + 2] = NAN};
    trivet_step step = of_kind(TRIVET_STEP_DENSE);
    step.weights = trivet_matrix_of(values, 2, WIDTH);
    assert_bad_step(step, "weights: row 1, column 2 is NaN");

    const double too_large = 1e39;
    step = of_kind(TRIVET_STEP_NORMALISE);
    step.scale =
        (trivet_matrix){.data = &too_large, .rows = 1, .columns = WIDTH, .type = TRIVET_FLOAT64};
    assert_bad_step(step, "scale: row 0, column 0 is infinite");
    step.epsilon = -1;
    assert_bad_step(step, "epsilon is -1");

    step = of_kind(TRIVET_STEP_CLIP);
    step.low = 2;
    step.high = 1;
    assert_bad_step(step, "between low, 2, and high, 1");
    step.high = NAN;
    assert_bad_step(step, "between low, 2, and high, nan");
}

START_TEST(a_field_that_would_be_ignored_is_named) {
    assert_bad_step(of_kind((trivet_step_kind)19), "19 is not a trivet_step_kind");
    trivet_step step = dense(WIDTH, WIDTH);
    step.activation = (trivet_activation)13;
    assert_bad_step(step, "13 is not a trivet_activation");
    step.activation = TRIVET_ACTIVATION_RELU;
    step.alpha = 0.2F;
    assert_bad_step(step, "alpha is set, which the activation \"relu\"");
    step.kind = TRIVET_STEP_SCALE_SHIFT;
    assert_bad_step(step, "weights is set, which a step of kind \"scale and shift\"");
}

START_TEST(a_slot_is_kept_until_its_last_add) {
    trivet_step steps[40];
    for (size_t at = 0; at < TRIVET_COUNT(steps); at++) {
        steps[at] = at % 4 == 3 ? of_kind(TRIVET_STEP_ADD) : dense(WIDTH, WIDTH);
        if (at % 4 == 3) steps[at].source = at - 3;
    }
    trivet_program *program = NULL;
    ASSERT_OK(create(WIDTH, steps, TRIVET_COUNT(steps), false, &program));
    ck_assert_uint_eq(program->slot_count, 3);
    for (size_t at = 0; at < TRIVET_COUNT(steps); at++) {
        const size_t kept = program->steps[at / 4 * 4].from;
        ck_assert_uint_ne(program->steps[at].to, kept);
        ck_assert_uint_ne(program->steps[at].to, program->steps[at].from);
        if (at % 4 == 3) ck_assert_uint_eq(program->steps[at].earlier, kept);
    }
    trivet_program_destroy(program);
}

START_TEST(only_wide_layers_that_opt_in_are_kept_for_blas) {
    const trivet_step steps[] = {dense(128, 200), dense(127, 128)};
    for (int allow = 0; allow <= 1; allow++) {
        trivet_program *program = NULL;
        ASSERT_OK(create(200, steps, 2, allow, &program));
        ck_assert_uint_eq(program->number_count - program->defined_count, allow ? 128 * 200 : 0);
        ck_assert_uint_eq(program->steps[0].blas_weights, allow ? program->defined_count : 0);
        ck_assert_uint_eq(program->steps[1].blas_weights, 0);
        trivet_program_destroy(program);
    }
}

UNIT_MAIN("model program", sizes_past_the_limits_are_refused, a_shape_that_does_not_fit_is_named,
          a_bad_number_is_named, a_field_that_would_be_ignored_is_named,
          a_slot_is_kept_until_its_last_add, only_wide_layers_that_opt_in_are_kept_for_blas)
