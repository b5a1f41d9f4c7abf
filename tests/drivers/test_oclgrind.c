/* Every operation on Oclgrind, which reports races, bad accesses and misuse of the API. */
#include "tests/drivers/rig.h"
#include "tests/drivers/workload.h"
#include "tests/encoder/tiny.h"
#include "tests/sample.h"

#include "ops/encoder/encoder.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#define LOG "oclgrind.log"

static const char *read_log(void) {
    static char text[3000];
    FILE *file = fopen(LOG, "re");
    ck_assert_ptr_nonnull(file);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    (void)fclose(file);
    return text;
}

START_TEST(a_race_is_noticed) {
    static const char *const texts[] = {
        "TRIVET_KERNEL(clash, 32, uint2) { *scratch = (char)get_local_id(0); }", NULL};
    rig self = rig_start();
    rig_job job = rig_job_create(1, 1);
    trivet_gpu_module *module = NULL;
    ASSERT_OK(trivet_gpu_module_create(self.gpu, "clash", "", texts, &module, NULL));
    ASSERT_OK(trivet_gpu_module_kernel(module, "clash", RIG_THREADS, 0, &self.add, NULL));
    ASSERT_OK(rig_run(&self, &rig_steps, &job, NULL));
    trivet_gpu_module_destroy(module);
    rig_job_destroy(&job);
    rig_stop(&self);
    const char *log = read_log();
    ASSERT_HOLDS(log, "data race");
}

/* NVIDIA's compiler refuses such things, and PoCL's lets them pass. */
START_TEST(an_extension_to_the_language_is_noticed) {
    static const char *const texts[] = {"#define ALL(...) __VA_ARGS__", NULL};
    set_faults((faults){.is_pedantic = true});
    rig self = rig_start();
    trivet_gpu_module *module = NULL;
    ck_assert_int_eq(trivet_gpu_module_create(self.gpu, "loose", "", texts, &module, &self.error),
                     TRIVET_ERROR_DEVICE);
    ASSERT_HOLDS(self.error.message, "variadic");
    rig_stop(&self);
}

/* At this dimension the wide model is too large to be fused, and takes a kernel for each step. */
START_TEST(every_operation_is_clean) {
    set_faults((faults){.is_pedantic = true});
    workload_assert_right(
        "opencl", &(workload_shape){
                      .dimension = 260, .rows = 70, .queries = 3, .k = 4, .skips_encoder = true});
    const char *log = read_log();
    ck_assert_msg(!*log, "%s", log);
}

/* An encoder's known-answer test would take many minutes here, so this job goes straight to the
 * backend. Its first text has two tiles of queries, which share their keys. */
START_TEST(an_encoder_is_clean) {
    enum { WIDTH = 32, TOKENS = 18 };
    set_faults((faults){.is_pedantic = true, .group_threads = 64});
    trivet_runtime_options options;
    trivet_runtime_options_init(&options, sizeof options);
    options.backend = "cpu";
    trivet_runtime *runtime = NULL;
    ASSERT_OK(trivet_runtime_create(&options, &runtime, NULL));
    const tiny_options shape = {.model_type = "mpnet", .layers = 1, .width = WIDTH};
    trivet_encoder *encoder = tiny_encoder(runtime, &shape, TRIVET_PRECISION_INT8);
    trivet_token tokens[TOKENS];
    for (uint32_t at = 0; at < TOKENS; at++) tokens[at] = (trivet_token){3 * at, at};
    const size_t starts[] = {0, TOKENS - 1, TOKENS};
    float expected[2 * WIDTH];
    float found[2 * WIDTH];
    trivet_encode_job job = trivet_encode_job_of(encoder->network, tokens, starts, 2, expected);
    ASSERT_OK(trivet_dispatch(encoder->resident, &job.job, NULL, NULL));
    job.vectors = found;
    job.kernels = TRIVET_KERNELS_FOR_FEW;

    rig self = rig_start();
    const trivet_backend_operation *encode = on->backend->operations[TRIVET_OPERATION_ENCODE];
    void *replica = NULL;
    void *ticket = NULL;
    ASSERT_OK(encode->create_replica(self.gpu, encoder->network, &replica, NULL));
    ASSERT_OK(encode->update_replica(self.gpu, replica, encoder->network, NULL));
    ASSERT_OK(encode->start(self.gpu, replica, &job.job, &ticket, NULL));
    ASSERT_OK(on->backend->wait(ticket, RIG_TIMEOUT_NS, NULL));
    encode->destroy_replica(self.gpu, replica);
    rig_stop(&self);
    trivet_encoder_destroy(encoder);
    trivet_runtime_destroy(runtime);
    ck_assert_mem_eq(found, expected, sizeof found);
    const char *log = read_log();
    ck_assert_msg(!*log, "%s", log);
}

/* Its package installs a driver, and does not tell the ICD loader of it. */
static bool choose_oclgrind(void) {
    glob_t found;
    if (glob("/usr/{,local/}lib{,64}{,/oclgrind}/liboclgrind-rt-icd.so", GLOB_BRACE, NULL,
             &found) != 0)
        return false;
    const bool is_set = !setenv("OCL_ICD_VENDORS", found.gl_pathv[0], 1) &&
                        !setenv("OCLGRIND_LOG", LOG, 1) && !setenv("OCLGRIND_DATA_RACES", "1", 1) &&
                        !setenv("OCLGRIND_CHECK_API", "1", 1) &&
                        /* It cannot run all that its compiler makes by optimising or inlining. */
                        !setenv("OCLGRIND_BUILD_OPTIONS", "-cl-opt-disable -Dalways_inline=", 1);
    globfree(&found);
    return is_set;
}

int main(void) {
    const TTest *const tests[] = {a_race_is_noticed, an_extension_to_the_language_is_noticed,
                                  an_encoder_is_clean, every_operation_is_clean};
    if (sample_is_short()) {
        puts("skipped: Oclgrind is slow, and the kernels are the same in every build");
        return EXIT_SKIP;
    }
    if (!choose_oclgrind()) return skip_for_lack_of("Oclgrind");
    const char *sampled = getenv("TRIVET_TEST_OPENCL_DEVICES");
    const bool has_turn = !sampled || strstr(sampled, "oclgrind");
    if (!has_turn) puts("0 passed, 0 failed, 2 skipped: this sample has another OpenCL device");
    return run_on_targets(TARGET_OPENCL, tests, TRIVET_COUNT(tests) - (has_turn ? 0 : 2));
}
