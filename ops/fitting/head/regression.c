#include "ops/fitting/head/regression.h"

#include "ops/fitting/head/minimise.h"
#include "runtime/base/support.h"

#include <math.h>

/* The gradient is summed block by block, so this is part of what defines its bits. */
enum { BLOCK_EXAMPLES = 1024 };
/* Smaller residuals change nothing, and their products would be denormals, which are slow. */
#define LEAST_RESIDUAL 1e-12F

static size_t block_count(const trivet_regression *regression) {
    return trivet_divide_up(regression->count, BLOCK_EXAMPLES);
}

static trivet_matrix block_of(const trivet_regression *regression, size_t block) {
    const trivet_matrix all =
        trivet_matrix_of(regression->features, regression->count, regression->width);
    return trivet_matrix_slice(&all, block * BLOCK_EXAMPLES, BLOCK_EXAMPLES);
}

static trivet_matrix transpose(trivet_matrix matrix) {
    return (trivet_matrix){.data = matrix.data,
                           .rows = matrix.columns,
                           .columns = matrix.rows,
                           .row_stride = matrix.column_stride,
                           .column_stride = matrix.row_stride};
}

static trivet_status make_layer(trivet_runtime *runtime, trivet_matrix weights,
                                trivet_activation activation, trivet_model **out_model,
                                trivet_error *error) {
    trivet_step step;
    trivet_step_init(&step, sizeof step);
    step.weights = weights;
    step.activation = activation;
    return trivet_model_create(runtime, weights.columns, &step, 1, NULL, out_model, error);
}

trivet_status trivet_regression_open(trivet_regression *regression, trivet_error *error) {
    trivet_arena *memory = &regression->memory;
    const size_t size = regression->classes * regression->width;
    regression->transposes =
        trivet_arena_take_zeroed(memory, block_count(regression), sizeof(trivet_model *));
    regression->coefficients = trivet_arena_take_zeroed(memory, size, sizeof(float));
    regression->block_gradient = trivet_arena_take(memory, size, sizeof(float));
    regression->residuals = trivet_arena_take(
        memory, trivet_min(regression->count, BLOCK_EXAMPLES) * regression->classes, sizeof(float));
    if (!regression->transposes || !regression->coefficients || !regression->block_gradient ||
        !regression->residuals)
        return trivet_out_of_memory(error);
    for (size_t block = 0; block < block_count(regression); block++)
        TRIVET_TRY(make_layer(regression->runtime, transpose(block_of(regression, block)),
                              TRIVET_ACTIVATION_NONE, &regression->transposes[block], error));
    return TRIVET_OK;
}

void trivet_regression_close(trivet_regression *regression) {
    for (size_t block = 0; regression->transposes && block < block_count(regression); block++)
        trivet_model_destroy(regression->transposes[block]);
    trivet_arena_clear(&regression->memory);
}

/* An example's residuals are its weight times its probabilities, less 1 for its own class. The
 * gradient is the residuals' transpose times the features. */
static trivet_status add_block(const trivet_regression *regression, trivet_model *classifier,
                               size_t block, float *gradient, trivet_error *error) {
    const size_t classes = regression->classes;
    const trivet_matrix features = block_of(regression, block);
    TRIVET_TRY(trivet_model_predict(classifier, &features, NULL, regression->residuals, error));
    for (size_t row = 0; row < features.rows; row++) {
        const size_t example = block * BLOCK_EXAMPLES + row;
        const float weight = regression->weights[example];
        float *residuals = regression->residuals + row * classes;
        residuals[regression->targets[example]] -= 1;
        for (size_t at = 0; at < classes; at++)
            residuals[at] = fabsf(residuals[at]) < LEAST_RESIDUAL ? 0 : residuals[at] * weight;
    }
    const trivet_matrix by_class =
        transpose(trivet_matrix_of(regression->residuals, features.rows, classes));
    TRIVET_TRY(trivet_model_predict(regression->transposes[block], &by_class, NULL,
                                    regression->block_gradient, error));
    for (size_t at = 0; at < classes * regression->width; at++)
        gradient[at] += regression->block_gradient[at];
    return TRIVET_OK;
}

static trivet_status find_gradient(void *context, const float *coefficients, float *out_gradient,
                                   trivet_error *error) {
    const trivet_regression *regression = context;
    for (size_t at = 0; at < regression->classes * regression->width; at++)
        out_gradient[at] = regression->regularisation * coefficients[at];
    trivet_model *classifier = NULL;
    trivet_status status = make_layer(
        regression->runtime, trivet_matrix_of(coefficients, regression->classes, regression->width),
        TRIVET_ACTIVATION_SOFTMAX, &classifier, error);
    for (size_t block = 0; status == TRIVET_OK && block < block_count(regression); block++)
        status = add_block(regression, classifier, block, out_gradient, error);
    trivet_model_destroy(classifier);
    return status;
}

trivet_status trivet_regression_solve(trivet_regression *regression, float regularisation,
                                      trivet_error *error) {
    regression->regularisation = regularisation;
    const trivet_objective objective = {regression->classes * regression->width, regularisation,
                                        find_gradient, regression};
    return trivet_minimise(&objective, regression->coefficients, error);
}
