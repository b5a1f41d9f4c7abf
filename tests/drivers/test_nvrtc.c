/* The real NVRTC compiles, without a warning, each text that the library makes for each generation
 * of card. The texts come from runs on the stand-in, whose answers are checked on the way.
 *
 * An argument is the one compute capability to try. .ci/nvrtc tries several, on older releases. */
#include "tests/drivers/target.h"
#include "tests/drivers/workload.h"
#include "tests/sample.h"

#include "backends/cuda/device.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

enum { MOST_OPTIONS = 16, MOST_TEXT_BYTES = 1 << 22 };

static const workload_shape shapes[] = {
    {.dimension = 3, .rows = 200, .queries = 1, .k = 150},
    {.dimension = 384, .rows = 200, .queries = 140, .k = 10},
    {.dimension = 1537, .rows = 70, .queries = 20, .k = 1},
};

/* One file for each distinct text. */
static void save_text(const char *text) {
    char path[32];
    (void)snprintf(path, sizeof path, "%016llx.cu",
                   (unsigned long long)XXH3_64bits(text, strlen(text)));
    FILE *file = fopen(path, "we");
    if (!file) abort();
    if (fputs(text, file) < 0 || fclose(file) != 0) abort();
}

/* The probe has no matrices, since their kernels are the models' and are already covered. */
/* Runs in a child, since a process can load only one NVRTC. */
static void collect_texts(const char *capability) {
    const pid_t child = fork();
    if (child == 0) {
        ck_assert(faults_use_stand_in() &&
                  setenv("TRIVET_STAND_IN_CAPABILITY", capability, 1) == 0);
        faults_watch_nvrtc(save_text);
        const sample some = sample_of(capability, TRIVET_COUNT(shapes), TRIVET_COUNT(shapes));
        for (size_t i = some.first; i < TRIVET_COUNT(shapes); i += some.stride)
            workload_assert_right("cuda", &shapes[i]);
        workload_build_probe("cuda");
        _exit(EXIT_SUCCESS);
    }
    assert_exits_cleanly(child);
}

static char ptx[MOST_TEXT_BYTES];

/* Returns NVRTC's log, which is empty only for a clean build. That also fills `ptx`. */
static const char *compile(const char *text, const trivet_cuda_target *chosen) {
    static char log[MOST_TEXT_BYTES];
    char words[TRIVET_CUDA_OPTIONS_BYTES];
    trivet_cuda_write_options(chosen, words);
    const char *options[MOST_OPTIONS];
    int count = 0;
    for (char *word, *rest = words; count < MOST_OPTIONS && (word = strtok_r(rest, " ", &rest));)
        options[count++] = word;

    nvrtcProgram program = NULL;
    size_t bytes = 0;
    ck_assert_int_eq(trivet_cuda.nvrtcCreateProgram(&program, text, "text.cu", 0, NULL, NULL),
                     NVRTC_SUCCESS);
    const nvrtcResult result = trivet_cuda.nvrtcCompileProgram(program, count, options);
    ck_assert(trivet_cuda.nvrtcGetProgramLogSize(program, &bytes) == NVRTC_SUCCESS &&
              bytes < sizeof log);
    ck_assert_int_eq(trivet_cuda.nvrtcGetProgramLog(program, log), NVRTC_SUCCESS);
    ck_assert(*log ||
              (result == NVRTC_SUCCESS &&
               trivet_cuda.nvrtcGetPTXSize(program, &bytes) == NVRTC_SUCCESS &&
               bytes < MOST_TEXT_BYTES && trivet_cuda.nvrtcGetPTX(program, ptx) == NVRTC_SUCCESS));
    (void)trivet_cuda.nvrtcDestroyProgram(&program);
    return log;
}

/* A driver that compiles PTX may fuse operations that name no rounding, and has nothing to link. */
static void assert_ptx_is_final(void) {
    const char *const banned[] = {"\tmul.f32", "\tadd.f32", "\tsub.f32", ".extern .func"};
    for (size_t i = 0; i < TRIVET_COUNT(banned); i++)
        ck_assert_msg(!strstr(ptx, banned[i]), "the PTX has %.200s", strstr(ptx, banned[i]));
}

static bool builds_warp_groups(void) {
    trivet_cuda_compiler compiler;
    trivet_cuda_target chosen;
    return trivet_cuda_load_nvrtc(NULL, NULL) == TRIVET_OK &&
           trivet_cuda_read_compiler(&compiler, NULL) == TRIVET_OK &&
           trivet_cuda_choose_target(&compiler, INT_MAX, 90, &chosen, NULL) == TRIVET_OK &&
           chosen.has_warp_groups;
}

/* The texts depend on a card only through its shared memory and its warp groups, so like cards
 * share a run. Of those without warp groups, 8.0 has the most shared memory. */
static const char *stand_in_for(int capability) {
    if (capability == 90 && holds_in_a_child(builds_warp_groups)) return "90";
    if (capability == 80 || capability == 90 || capability / 10 == 10) return "80";
    return capability == 75 ? "75" : "86";
}

static void assert_all_compile(int capability) {
    static char text[MOST_TEXT_BYTES];
    collect_texts(stand_in_for(capability));
    trivet_cuda_compiler compiler;
    trivet_cuda_target chosen;
    ASSERT_OK(trivet_cuda_load_nvrtc(NULL, NULL));
    ASSERT_OK(trivet_cuda_read_compiler(&compiler, NULL));
    ASSERT_OK(trivet_cuda_choose_target(&compiler, INT_MAX, capability, &chosen, NULL));
    DIR *folder = opendir(".");
    if (!folder) abort();
    size_t texts = 0;
    bool has_hopper_kernel = false;
    bool has_encoder = false;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (!strstr(entry->d_name, ".cu")) continue;
        FILE *file = fopen(entry->d_name, "re");
        if (!file) abort();
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        (void)fclose(file);
        const char *log = compile(text, &chosen);
        ck_assert_msg(!*log, "%.3000s", log);
        assert_ptx_is_final();
        has_hopper_kernel |= strstr(ptx, ".entry screen_hopper") != NULL;
        if (strstr(ptx, ".entry encode_layers")) {
            has_encoder = true;
            ASSERT_HOLDS(ptx, (chosen.has_warp_groups ? "wgmma.mma_async" : "mma.sync"));
        }
        texts++;
    }
    closedir(folder);
    trivet_cuda_write_options(&chosen, text);
    printf("NVRTC %d.%d, %zu texts: %s\n", compiler.version / 1000, compiler.version % 1000 / 10,
           texts, text);
    ck_assert_uint_ge(texts, 4);
    ck_assert(has_encoder);
    ck_assert_int_eq(has_hopper_kernel, chosen.has_warp_groups);
}

START_TEST(a_warning_is_noticed) {
    ASSERT_OK(trivet_cuda_load_nvrtc(NULL, NULL));
    const char *log = compile("__global__ void idle() { int unused; }",
                              &(trivet_cuda_target){.architecture = 80});
    ASSERT_HOLDS(log, "warning");
}

static int named_capability;

START_TEST(named_card) { assert_all_compile(named_capability); }

START_TEST(turing) { assert_all_compile(75); }

START_TEST(ampere) { assert_all_compile(80); }

START_TEST(hopper) { assert_all_compile(90); }

static bool has_tools(void) {
    return trivet_cuda_load_nvrtc(NULL, NULL) == TRIVET_OK && faults_use_stand_in();
}

int main(int argc, char **argv) {
    const TTest *tests[] = {a_warning_is_noticed, hopper, ampere, turing};
    size_t count = TRIVET_COUNT(tests);
    /* Hopper has the most kernels, so every sample has it. They are the same in every build. */
    if (sample_is_drawn()) {
        const size_t other = 2 + sample_draw("architecture", 4);
        if (other < count) tests[2] = tests[other];
        count = sample_is_short() ? 1 : 2 + (other < count);
    }
    if (argc > 1) {
        named_capability = (int)strtol(argv[1], NULL, 10);
        tests[1] = named_card;
        count = 2;
    }
    if (!holds_in_a_child(has_tools)) return skip_for_lack_of("NVRTC and a C++ compiler");
    allow_long_tests();
    return run_tests("nvrtc", tests, count);
}
