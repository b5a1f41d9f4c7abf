/* Admission notices a device on which one kernel is wrong. The fault layer makes it so, by altering
 * the kernel's parameters. */
#include "tests/drivers/target.h"
#include "tests/drivers/workload.h"

#include "backends/gpu/encoder/parameters.h"
#include "backends/gpu/model/model.h"
#include "backends/gpu/search/parameters.h"

#include <trivet/trivet.h>

static const char *wrong_kernel;
static trivet_error error;

static trivet_status create(const char *backends, trivet_runtime **out_runtime) {
    trivet_runtime_options options;
    trivet_runtime_options_init(&options, sizeof options);
    options.backend = backends;
    options.timeout_ms = 300000;
    return trivet_runtime_create(&options, out_runtime, &error);
}

static trivet_status start(faults setting, trivet_device_info *out_info) {
    set_faults(setting);
    trivet_runtime *runtime = NULL;
    TRIVET_TRY(create("opencl", &runtime));
    *out_info = (trivet_device_info){.size = sizeof *out_info};
    for (size_t at = 0; out_info->state != TRIVET_DEVICE_READY; at++)
        ASSERT_OK(trivet_runtime_device(runtime, at, out_info, NULL));
    trivet_runtime_destroy(runtime);
    return TRIVET_OK;
}

static void assert_only_screens(faults setting, const char *operation) {
    trivet_device_info info = {0};
    ck_assert_msg(start(setting, &info) == TRIVET_OK, "%s", error.message);
    ck_assert_msg(info.screens_only, "a wrong %s passed", wrong_kernel);
    ASSERT_HOLDS(info.reason, operation);
}

static void take_dot_for_cosine(const char *name, uintptr_t kernel, void *parameters) {
    (void)kernel;
    if (strcmp(name, wrong_kernel) != 0) return;
    trivet_frame *frame = &((trivet_search_parameters *)parameters)->frame;
    if (frame->metric == TRIVET_METRIC_DOT) frame->metric = TRIVET_METRIC_COSINE;
}

START_TEST(a_device_with_no_wrong_kernel_runs_everything) {
    trivet_device_info info = {0};
    wrong_kernel = "";
    ASSERT_OK(start((faults){.alter_parameters = take_dot_for_cosine}, &info));
    ck_assert(!info.screens_only);
}

START_TEST(wrong_bounds_of_dot_products_set_the_device_aside) {
    trivet_device_info info;
    wrong_kernel = "prepare";
    ck_assert_int_eq(start((faults){.alter_parameters = take_dot_for_cosine}, &info),
                     TRIVET_ERROR_UNAVAILABLE);
    ASSERT_HOLDS(error.message, "set_aside");
    ASSERT_HOLDS(error.message, "wrong answers");
}

START_TEST(wrong_dot_products_leave_the_scoring_to_the_cpu) {
    const char *const kernels[] = {"select_hits", "score_all"};
    for (size_t at = 0; at < TRIVET_COUNT(kernels); at++) {
        wrong_kernel = kernels[at];
        assert_only_screens((faults){.alter_parameters = take_dot_for_cosine}, "search");
    }
}

/* The dense kernels have one name, and are told apart by the order of their first launches. */
static uintptr_t seen[TRIVET_DENSE_TILES];
static size_t wrong_place;

static void leave_out_the_last_row(const char *name, uintptr_t kernel, void *parameters) {
    if (strcmp(name, wrong_kernel) != 0) return;
    size_t place = 0;
    while (seen[place] && seen[place] != kernel) place++;
    seen[place] = kernel;
    if (place == wrong_place) ((trivet_kernel_step *)parameters)->rows--;
}

static void assert_models_go_elsewhere(const char *kernel, size_t place) {
    wrong_kernel = kernel;
    wrong_place = place;
    memset(seen, 0, sizeof seen);
    assert_only_screens((faults){.alter_parameters = leave_out_the_last_row}, "predict");
}

START_TEST(any_wrong_kernel_of_wide_models_keeps_models_off_the_device) {
    assert_models_go_elsewhere("model_map", 0);
    assert_models_go_elsewhere("model_normalise", 0);
    assert_models_go_elsewhere("model_softmax", 0);
    for (size_t tile = 0; tile < TRIVET_DENSE_TILES; tile++)
        assert_models_go_elsewhere("model_dense", tile);
}

/* Each kernel depends on one of these, and none of them takes it outside its memory. */
static void spoil_encoding(const char *name, uintptr_t kernel, void *parameters) {
    (void)kernel;
    if (strcmp(name, wrong_kernel) != 0) return;
    trivet_encoder_parameters *p = parameters;
    p->word_scales = p->positions;
    p->inverse_width *= 2;
    p->heads--;
    if (strcmp(name, "encode_embed") != 0) p->tokens--;
}

/* The call's own job would reach only one of the dense kernels. */
START_TEST(any_wrong_kernel_of_an_encoder_keeps_it_off_the_device) {
    const char *const kernels[] = {"",
                                   "encode_embed",
                                   "encode_norm",
                                   "encode_dense",
                                   "encode_dense_few",
                                   "encode_attend",
                                   "encode_round_heads",
                                   "encode_round_inner",
                                   "encode_pool"};
    const workload_shape shape = {.dimension = 2, .rows = 2, .queries = 1, .k = 1};
    set_faults((faults){.alter_parameters = spoil_encoding});
    for (size_t at = 0; at < TRIVET_COUNT(kernels); at++) {
        wrong_kernel = kernels[at];
        trivet_runtime *runtime = NULL;
        ASSERT_OK(create("opencl,cpu", &runtime));
        const workload_result result = workload_run(runtime, WORKLOAD_ENCODE, &shape);
        ASSERT_OK(result.status);
        ck_assert_msg(result.is_on_cpu == (at > 0), "\"%s\" was misjudged", wrong_kernel);
        trivet_runtime_destroy(runtime);
    }
}

TARGETS_MAIN(TARGET_OPENCL, a_device_with_no_wrong_kernel_runs_everything,
             wrong_bounds_of_dot_products_set_the_device_aside,
             wrong_dot_products_leave_the_scoring_to_the_cpu,
             any_wrong_kernel_of_wide_models_keeps_models_off_the_device,
             any_wrong_kernel_of_an_encoder_keeps_it_off_the_device)
