/* The real NVRTC compiles, without a warning, each text that the library makes for each generation
 * of card. The texts come from runs on the stand-in, whose answers are checked on the way. */
#include "tests/drivers/target.h"
#include "tests/drivers/workload.h"
#include "tests/sample.h"

#include "backends/cuda/api.h"
#include "runtime/os/platform.h"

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

/* One file for each distinct text; its first line holds the options. */
static void save_text(const char *text, int count, const char *const *options) {
    char path[32];
    (void)snprintf(path, sizeof path, "%016llx.cu",
                   (unsigned long long)XXH3_64bits(text, strlen(text)));
    FILE *file = fopen(path, "we");
    if (!file) abort();
    for (int i = 0; i < count; i++) (void)fprintf(file, "%s ", options[i]);
    if (fprintf(file, "\n%s", text) < 0 || fclose(file) != 0) abort();
}

/* The probe has no matrices, since their kernels are the models' and are already covered. */
static void build_probe(void) {
    trivet_runtime_options options;
    trivet_runtime_options_init(&options, sizeof options);
    options.backend = "cuda";
    options.fallback = false;
    const trivet_probe_options room = {.size = sizeof room};
    trivet_runtime *runtime = NULL;
    trivet_probe *probe = NULL;
    ASSERT_OK(trivet_runtime_create(&options, &runtime, NULL));
    ASSERT_OK(trivet_probe_create(runtime, &room, &probe, NULL));
    trivet_probe_destroy(probe);
    trivet_runtime_destroy(runtime);
}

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
        build_probe();
        _exit(EXIT_SUCCESS);
    }
    assert_exits_cleanly(child);
}

/* Returns NVRTC's log, which is empty only for a clean build. It modifies `file`. */
static const char *compile(char *file, const char *architecture) {
    static char log[MOST_TEXT_BYTES];
    char *text = strchr(file, '\n');
    *text++ = '\0';
    ASSERT_HOLDS(file, architecture);
    const char *options[MOST_OPTIONS];
    int count = 0;
    for (char *word; count < MOST_OPTIONS && (word = strtok_r(file, " ", &file));)
        options[count++] = word;

    nvrtcProgram program = NULL;
    size_t bytes = 0;
    ck_assert_int_eq(trivet_cuda.nvrtcCreateProgram(&program, text, "text.cu", 0, NULL, NULL),
                     NVRTC_SUCCESS);
    const nvrtcResult result = trivet_cuda.nvrtcCompileProgram(program, count, options);
    ck_assert(trivet_cuda.nvrtcGetProgramLogSize(program, &bytes) == NVRTC_SUCCESS &&
              bytes < sizeof log);
    ck_assert_int_eq(trivet_cuda.nvrtcGetProgramLog(program, log), NVRTC_SUCCESS);
    ck_assert(*log || result == NVRTC_SUCCESS);
    (void)trivet_cuda.nvrtcDestroyProgram(&program);
    return log;
}

static void assert_all_compile(const char *capability) {
    static char text[MOST_TEXT_BYTES];
    collect_texts(capability);
    ASSERT_OK(trivet_cuda_load_nvrtc(TRIVET_ANY_VERSION, NULL));
    DIR *folder = opendir(".");
    if (!folder) abort();
    size_t texts = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (!strstr(entry->d_name, ".cu")) continue;
        FILE *file = fopen(entry->d_name, "re");
        if (!file) abort();
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        (void)fclose(file);
        const char *log = compile(text, capability);
        ck_assert_msg(!*log, "%.3000s", log);
        texts++;
    }
    closedir(folder);
    printf("sm_%s: %zu texts\n", capability, texts);
    ck_assert_uint_ge(texts, 4);
}

START_TEST(a_warning_is_noticed) {
    char text[] = "--gpu-architecture=sm_80\n__global__ void idle() { int unused; }";
    ASSERT_OK(trivet_cuda_load_nvrtc(TRIVET_ANY_VERSION, NULL));
    const char *log = compile(text, "80");
    ASSERT_HOLDS(log, "warning");
}

START_TEST(turing) { assert_all_compile("75"); }

START_TEST(ampere) { assert_all_compile("80"); }

START_TEST(hopper) { assert_all_compile("90"); }

static bool has_tools(void) {
    return trivet_cuda_load_nvrtc(TRIVET_ANY_VERSION, NULL) == TRIVET_OK && faults_use_stand_in();
}

int main(void) {
    const TTest *tests[] = {a_warning_is_noticed, hopper, ampere, turing};
    size_t count = TRIVET_COUNT(tests);
    /* Hopper has the most kernels, so every sample has it. They are the same in every build. */
    if (sample_is_drawn()) {
        const size_t other = 2 + sample_draw("architecture", 4);
        if (other < count) tests[2] = tests[other];
        count = sample_is_short() ? 1 : 2 + (other < count);
    }
    if (!holds_in_a_child(has_tools)) return skip_for_lack_of("NVRTC and a C++ compiler");
    allow_long_tests();
    return run_tests("nvrtc", tests, count);
}
