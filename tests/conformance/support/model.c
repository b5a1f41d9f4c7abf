#include "tests/conformance/support/model.h"

#include "tests/conformance/support/sharing.h"

#include "tests/conformance/oracle/arithmetic.h"

model *new_model(size_t input_width) {
    model *made = NEW(model, 1);
    made->net = (network){input_width, input_width, NEW(trivet_step, TRIVET_MAX_STEPS + 1), 0};
    made->tolerance = 1e-5;
    return made;
}

trivet_step *add_step(model *to, trivet_step_kind kind, trivet_activation activation) {
    trivet_step *step = &to->net.steps[to->net.step_count++];
    trivet_step_init(step, sizeof *step);
    step->kind = kind;
    step->activation = activation;
    return step;
}

trivet_step *add_dense(model *to, size_t width, trivet_activation activation) {
    const size_t inputs = to->net.output_width;
    trivet_step *step = add_step(to, TRIVET_STEP_DENSE, activation);
    step->weights = scaled_by(gaussians(width, inputs), 1 / sqrtf((float)inputs));
    step->bias = gaussians(1, width);
    to->net.output_width = width;
    return step;
}

trivet_step *add_slice(model *to, size_t first, size_t count) {
    trivet_step *step = add_step(to, TRIVET_STEP_SLICE, TRIVET_ACTIVATION_NONE);
    step->first = first;
    step->count = count;
    to->net.output_width = count;
    return step;
}

model *perceptron(trivet_activation last, const size_t *widths, size_t count) {
    model *made = new_model(widths[0]);
    for (size_t index = 1; index < count; index++)
        add_dense(made, widths[index], index + 1 < count ? TRIVET_ACTIVATION_RELU : last);
    return made;
}

model *reference_model(void) { return PERCEPTRON(TRIVET_ACTIVATION_SOFTMAX, 32, 64, 32, 16, 8); }

model *every_activation(size_t width) {
    model *net = new_model(width);
    for (trivet_activation kind = 0; kind <= TRIVET_ACTIVATION_LOG_SOFTMAX; kind++) {
        /* Adding the input back keeps a later step from hiding what an earlier one did. */
        add_dense(net, width, kind);
        add_step(net, TRIVET_STEP_ADD, TRIVET_ACTIVATION_NONE)->source = 2 * (size_t)kind;
    }
    net->tolerance = 1e-4;
    return net;
}

model *every_kind_of_step(size_t width) {
    model *net = new_model(width);
    trivet_step *step = add_step(net, TRIVET_STEP_SCALE_SHIFT, TRIVET_ACTIVATION_NONE);
    step->scale = gaussians(1, width);
    step->bias = gaussians(1, width);
    add_dense(net, 2 * width + 1, TRIVET_ACTIVATION_GELU)->bias = (trivet_matrix){0};
    step = add_step(net, TRIVET_STEP_NORMALISE, TRIVET_ACTIVATION_LEAKY_RELU);
    step->scale = gaussians(1, 2 * width + 1);
    step->bias = gaussians(1, 2 * width + 1);
    step->epsilon = 0.1F;
    add_slice(net, 3, width)->activation = TRIVET_ACTIVATION_ELU;
    add_step(net, TRIVET_STEP_ADD, TRIVET_ACTIVATION_NONE)->source = 0;
    step = add_step(net, TRIVET_STEP_CLIP, TRIVET_ACTIVATION_SILU);
    step->low = -1.5F;
    step->high = 2;
    add_step(net, TRIVET_STEP_ADD, TRIVET_ACTIVATION_NONE)->source = 1;
    add_step(net, TRIVET_STEP_ADD, TRIVET_ACTIVATION_NONE)->source = 7; /* itself */
    add_step(net, TRIVET_STEP_NORMALISE, TRIVET_ACTIVATION_NONE);
    add_step(net, TRIVET_STEP_ACTIVATION, TRIVET_ACTIVATION_TANH);
    add_step(net, TRIVET_STEP_ADD, TRIVET_ACTIVATION_NONE)->source = 4;
    return net;
}

static trivet_step *add_scaled(model *to, trivet_step_kind kind, trivet_activation activation,
                               size_t width) {
    trivet_step *step = add_step(to, kind, activation);
    step->scale = gaussians(1, width);
    step->bias = gaussians(1, width);
    return step;
}

model *branches_and_norms(size_t width) {
    const trivet_activation none = TRIVET_ACTIVATION_NONE;
    model *net = new_model(width);
    add_dense(net, width + 3, TRIVET_ACTIVATION_SELU);
    add_scaled(net, TRIVET_STEP_RMS_NORMALISE, TRIVET_ACTIVATION_SOFTPLUS, width + 3);
    add_step(net, TRIVET_STEP_RECALL, TRIVET_ACTIVATION_TANH)->source = 0;
    add_scaled(net, TRIVET_STEP_MAX_NORMALISE, none, width)->epsilon = 0.5F;
    add_step(net, TRIVET_STEP_CONCATENATE, none)->source = 2;
    add_scaled(net, TRIVET_STEP_L2_NORMALISE, none, 2 * width + 3)->low = 0.1F;
    net->net.output_width = 2 * width + 3;
    add_dense(net, width, TRIVET_ACTIVATION_SOFTPLUS)->alpha = 1;
    add_step(net, TRIVET_STEP_MULTIPLY, none)->source = 0;
    add_step(net, TRIVET_STEP_MAXIMUM, none)->source = 3;
    add_step(net, TRIVET_STEP_MINIMUM, TRIVET_ACTIVATION_SELU)->source = 4;
    add_step(net, TRIVET_STEP_L1_NORMALISE, none);
    add_step(net, TRIVET_STEP_ADD, none)->source = 10;
    const trivet_step *mask = add_scaled(net, TRIVET_STEP_MASK, TRIVET_ACTIVATION_SOFTMAX, width);
    row_of(mask->scale, 0)[width - 1] = 0;
    row_of(mask->bias, 0)[width - 1] = -INFINITY;
    add_step(net, TRIVET_STEP_ADD, none)->source = 7;
    return net;
}

model *new_unfused_model(size_t input_width) {
    enum { MOST_FUSED_STEPS = 24 };
    model *net = new_model(input_width);
    while (net->net.step_count < MOST_FUSED_STEPS)
        add_step(net, TRIVET_STEP_ACTIVATION, TRIVET_ACTIVATION_NONE);
    return net;
}

static void destroy(void *handle) { trivet_model_destroy(handle); }

static trivet_status build_on(trivet_runtime *runtime, const model *from,
                              trivet_model **out_handle) {
    DEFAULT(trivet_model_options, options);
    options.allow_blas = from->allow_blas;
    const trivet_status status =
        trivet_model_create(runtime, from->net.input_width, from->net.steps, from->net.step_count,
                            &options, out_handle, &why);
    if (status == TRIVET_OK) defer(destroy, *out_handle);
    return status;
}

trivet_status try_build(model *from) { return build_on(here->runtime, from, &from->handle); }

static void destroy_runtime(void *runtime) { trivet_runtime_destroy(runtime); }

trivet_model *built_on_another_runtime(const model *from) {
    DEFAULT(trivet_runtime_options, options);
    options.backend = "cpu";
    options.threads = 1;
    trivet_runtime *runtime = NULL;
    trivet_model *handle = NULL;
    OK(trivet_runtime_create(&options, &runtime, &why));
    defer(destroy_runtime, runtime);
    OK(build_on(runtime, from, &handle));
    return handle;
}

trivet_model *built(model *from) {
    if (!from->handle) OK(try_build(from));
    EXPECT(trivet_model_input_width(from->handle) == from->net.input_width);
    EXPECT(trivet_model_output_width(from->handle) == from->net.output_width);
    return from->handle;
}

void reload_model(model *net) {
    const char *path = temporary_file();
    OK(trivet_model_save(built(net), path, &why));
    OK(trivet_model_load(here->runtime, path, NULL, &net->handle, &why));
    defer(destroy, net->handle);
}

static bool is_close(float got, double due, double tolerance) {
    if (isnan(due)) return isnan(got);
    if (isinf((float)due)) return got == (float)due;
    return fabs(got - due) <= tolerance * (1 + fabs(due));
}

static void expect_oracle(const model *with, trivet_matrix inputs, const float *outputs) {
    const size_t width = with->net.output_width;
    const trivet_matrix dense = scaled_by(inputs, 1);
    double *plain = NEW(double, width);
    float *defined = NEW(float, width);
    for (size_t row = 0; row < inputs.rows; row++) {
        const float *got = outputs + row * width;
        float64_forward(&with->net, row_of(dense, row), plain);
        for (size_t at = 0; at < width; at++) {
            EXPECT_THAT(is_close(got[at], plain[at], with->tolerance),
                        "row %zu of %zu, output %zu: %.9g, and float64 gives %.9g", row,
                        inputs.rows, at, got[at], plain[at]);
            EXPECT(bits_of(got[at]) == bits_of(canonical(got[at])));
        }
        if (with->allow_blas || !has_defined_bits(&with->net)) continue;
        defined_forward(&with->net, row_of(dense, row), defined);
        expect_same_floats(got, defined, width);
    }
}

/* They come from the CPU even if no CPU target is selected, so a GPU is never its own reference. */
static const float *due_outputs(const model *with, trivet_matrix inputs, size_t count) {
    const float *known = recall(count * sizeof(float));
    if (known) return known;
    float *due = OUTPUT(float, count);
    OK(trivet_model_predict(built_on_another_runtime(with), &inputs, NULL, due, &why));
    expect_oracle(with, inputs, due);
    remember(due, count * sizeof(float));
    return due;
}

const float *predict(model *with, trivet_matrix inputs) {
    const size_t count = inputs.rows * with->net.output_width;
    float *outputs = OUTPUT(float, count);
    DEFAULT(trivet_predict_options, options);
    options.report = new_report();
    OK(trivet_model_predict(built(with), &inputs, &options, outputs, &why));
    expect_ran_here(options.report, count > 0);
    expect_shared(options.report, inputs.rows, NULL);
    if (with->allow_blas)
        expect_oracle(with, inputs, outputs);
    else
        expect_same_floats(outputs, due_outputs(with, inputs, count), count);
    return outputs;
}
