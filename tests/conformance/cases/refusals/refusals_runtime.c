/* Bad arguments to the runtime and its pool, and the fixed words that name what happened. */
#include "tests/conformance/support/target.h"

static trivet_status try_create(const char *backend, const char *device, const char *cpu_kernel) {
    DEFAULT(trivet_runtime_options, options);
    options.backend = backend;
    options.device = device;
    options.cpu_kernel = cpu_kernel;
    trivet_runtime *made = NULL;
    const trivet_status status = trivet_runtime_create(&options, &made, &why);
    trivet_runtime_destroy(made);
    return status;
}

CASE(a_runtime_is_not_created_from_bad_choices, small) {
    REFUSED(trivet_runtime_create(NULL, NULL, &why), ARGUMENT, "out_runtime");
    REFUSED(try_create("metal", NULL, NULL), ARGUMENT, "metal");
    REFUSED(try_create("cpu,metal", NULL, NULL), ARGUMENT, "metal");
    REFUSED(try_create("auto,cpu", NULL, NULL), ARGUMENT, "auto");
    REFUSED(try_create("cpu,cpu", NULL, NULL), ARGUMENT, "cpu");
    REFUSED(try_create("cpu", "fastest", NULL), ARGUMENT, "fastest");
    REFUSED(try_create("cpu", "cuda:0", NULL), ARGUMENT, "cuda:0");
    REFUSED(try_create("cpu", NULL, "mmx"), ARGUMENT, "mmx");
    EXPECT(strstr(why.message, trivet_cpu_kernel_name(0)));
}

CASE(the_pool_needs_its_arguments, small) {
    void *buffer = NULL;
    DEFAULT(trivet_pool_stats, before);
    DEFAULT(trivet_pool_stats, after);
    OK(trivet_runtime_pool_stats(here->runtime, &before, &why));
    REFUSED(trivet_buffer_create(NULL, 1, &buffer, &why), ARGUMENT, "runtime");
    REFUSED(trivet_buffer_create(here->runtime, 1, NULL, &why), ARGUMENT, "out_buffer");
    REFUSED(trivet_buffer_create(here->runtime, SIZE_MAX, &buffer, &why), MEMORY, "memory");
    REFUSED(trivet_runtime_pool_stats(NULL, &after, &why), ARGUMENT, "runtime");
    REFUSED(trivet_runtime_pool_stats(here->runtime, NULL, &why), ARGUMENT, "out_stats");
    trivet_buffer_destroy(here->runtime, NULL);
    OK(trivet_runtime_pool_stats(here->runtime, &after, &why));
    EXPECT(!buffer && after.used_bytes <= before.used_bytes);
}

CASE(outcomes_and_activations_have_their_words, small) {
    const char *outcomes[] = {"ok", "bad_input", "none_eligible", "all_busy", "below_threshold"};
    const char *activations[] = {"none",        "relu",     "leaky_relu", "elu",  "gelu",
                                 "gelu_tanh",   "silu",     "sigmoid",    "tanh", "softmax",
                                 "log_softmax", "softplus", "selu"};
    for (trivet_outcome outcome = 0; outcome < COUNT(outcomes); outcome++)
        EXPECT(strcmp(trivet_outcome_name(outcome), outcomes[outcome]) == 0);
    for (trivet_activation kind = 0; kind < COUNT(activations); kind++)
        EXPECT(strcmp(trivet_activation_name(kind), activations[kind]) == 0);
    EXPECT(!trivet_activation_name(COUNT(activations)));
}
