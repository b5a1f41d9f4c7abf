#include "backends/gpu/model/model.h"

#include <stdio.h>

extern const char trivet_text_arithmetic_arithmetic_h[], trivet_text_arithmetic_activations_h[],
    trivet_text_gpu_model_parameters_h[];

/* Kernels cannot include the public header, so the constants that they need are defined here. */
static void write_constants(char *text, size_t size) {
#define CONSTANT(name) \
    { #name, name }
    static const struct {
        const char *name;
        int value;
    } constants[] = {
        CONSTANT(TRIVET_PANEL),
        CONSTANT(TRIVET_STEP_DENSE),
        CONSTANT(TRIVET_STEP_SCALE_SHIFT),
        CONSTANT(TRIVET_STEP_NORMALISE),
        CONSTANT(TRIVET_STEP_ADD),
        CONSTANT(TRIVET_STEP_CLIP),
        CONSTANT(TRIVET_STEP_ZERO_NAN),
        CONSTANT(TRIVET_STEP_REPLACE_INFINITY),
        CONSTANT(TRIVET_STEP_RMS_NORMALISE),
        CONSTANT(TRIVET_STEP_L2_NORMALISE),
        CONSTANT(TRIVET_STEP_MAX_NORMALISE),
        CONSTANT(TRIVET_STEP_MASK),
        CONSTANT(TRIVET_STEP_RECALL),
        CONSTANT(TRIVET_STEP_CONCATENATE),
        CONSTANT(TRIVET_STEP_MULTIPLY),
        CONSTANT(TRIVET_STEP_MAXIMUM),
        CONSTANT(TRIVET_STEP_MINIMUM),
        CONSTANT(TRIVET_ACTIVATION_NONE),
        CONSTANT(TRIVET_ACTIVATION_RELU),
        CONSTANT(TRIVET_ACTIVATION_LEAKY_RELU),
        CONSTANT(TRIVET_ACTIVATION_ELU),
        CONSTANT(TRIVET_ACTIVATION_GELU),
        CONSTANT(TRIVET_ACTIVATION_GELU_TANH),
        CONSTANT(TRIVET_ACTIVATION_SILU),
        CONSTANT(TRIVET_ACTIVATION_SIGMOID),
        CONSTANT(TRIVET_ACTIVATION_TANH),
        CONSTANT(TRIVET_ACTIVATION_SOFTMAX),
        CONSTANT(TRIVET_ACTIVATION_LOG_SOFTMAX),
        CONSTANT(TRIVET_ACTIVATION_SOFTPLUS),
        CONSTANT(TRIVET_ACTIVATION_SELU),
    };
#undef CONSTANT
    size_t length = 0;
    for (size_t at = 0; at < TRIVET_COUNT(constants) && length < size; at++)
        length += (size_t)snprintf(text + length, size - length, "#define %s %d\n",
                                   constants[at].name, constants[at].value);
}

trivet_status trivet_model_kernel_build(trivet_gpu *gpu, const char *name, size_t threads,
                                        const char *defines, const char *text,
                                        const char *second_text, trivet_model_kernel *kernel,
                                        trivet_error *error) {
    char constants[2048];
    write_constants(constants, sizeof constants);
    const char *const texts[] = {constants,
                                 trivet_text_arithmetic_arithmetic_h,
                                 trivet_text_arithmetic_activations_h,
                                 trivet_text_gpu_model_parameters_h,
                                 text,
                                 second_text,
                                 NULL};
    if (threads > trivet_gpu_limits_of(gpu)->group_threads)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%s needs %zu threads to a group", name,
                           threads);
    trivet_gpu_module *module = NULL;
    trivet_gpu_kernel *found = NULL;
    TRIVET_TRY(trivet_gpu_module_create(gpu, name, defines, texts, &module, error));
    const trivet_status status = trivet_gpu_module_kernel(module, name, threads, 0, &found, error);
    if (status != TRIVET_OK) {
        trivet_gpu_module_destroy(module);
        return status;
    }
    kernel->module = module;
    kernel->kernel = found;
    return TRIVET_OK;
}

static uint32_t slot_start(const trivet_program *program, size_t slot, size_t rows,
                           size_t padding) {
    return (uint32_t)(rows * (program->slot_starts[slot] + slot * padding));
}

trivet_kernel_step trivet_kernel_step_of(const trivet_program *program, size_t index, size_t rows,
                                         size_t padding) {
    const trivet_program_step *step = &program->steps[index];
    return (trivet_kernel_step){
        .weights = step->weights,
        .scale = step->scale,
        .bias = step->bias,
        .kind = step->kind,
        .activation = step->activation,
        .rows = (uint32_t)rows,
        .inputs = (uint32_t)step->inputs,
        .outputs = (uint32_t)step->outputs,
        .x = slot_start(program, step->from, rows, padding) + (uint32_t)step->first,
        .earlier = slot_start(program, step->earlier, rows, padding),
        .y = slot_start(program, step->to, rows, padding),
        .x_stride = (uint32_t)(trivet_program_stride(step->inputs) + padding),
        .earlier_stride = (uint32_t)(trivet_program_earlier_stride(program, step) + padding),
        .y_stride = (uint32_t)(trivet_program_stride(step->outputs) + padding),
        .alpha = step->alpha,
        .low = step->low,
        .high = step->high,
        .epsilon = step->epsilon,
        .least_magnitude = step->least_magnitude,
        .inverse_width = step->inverse_width};
}
