/* Compiles kernel source to a cubin with NVRTC. */
#include "backends/cuda/device.h"

#include "backends/gpu/library.h"
#include "runtime/base/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_ARCHITECTURES = 128,
    MOST_OPTIONS = 8,
    HOPPER = 90, /* compiled as sm_90a, for its matrix instructions, which needs NVRTC 12 */
};

static trivet_status check(nvrtcResult result, trivet_error *error) {
    if (result == NVRTC_SUCCESS) return TRIVET_OK;
    if (result == NVRTC_ERROR_OUT_OF_MEMORY) return trivet_out_of_memory(error);
    return TRIVET_FAIL(error, TRIVET_ERROR_DEVICE, "NVRTC failed with %s",
                       trivet_cuda.nvrtcGetErrorString(result));
}

/* A cubin runs on cards of its major version whose minor version is no lower. */
trivet_status trivet_cuda_choose_architecture(const trivet_cuda_card *card, int *out_architecture,
                                              trivet_error *error) {
    int major = 0;
    int minor = 0;
    int count = 0;
    int known[MOST_ARCHITECTURES] = {0};
    TRIVET_TRY(check(trivet_cuda.nvrtcVersion(&major, &minor), error));
    TRIVET_TRY(check(trivet_cuda.nvrtcGetNumSupportedArchs(&count), error));
    if (count > MOST_ARCHITECTURES) return check(NVRTC_ERROR_INTERNAL_ERROR, error);
    TRIVET_TRY(check(trivet_cuda.nvrtcGetSupportedArchs(known), error));

    const int capability = card->major * 10 + card->minor;
    int best = 0;
    for (int i = 0; i < count; i++)
        if (known[i] / 10 == card->major && known[i] <= capability && known[i] > best)
            best = known[i];
    *out_architecture = best;
    if (best && (best != HOPPER || major >= 12)) return TRIVET_OK;
    return TRIVET_FAIL(error, TRIVET_ERROR_UNAVAILABLE,
                       "NVRTC %d.%d cannot compile for compute capability %d.%d; install %s one",
                       major, minor, card->major, card->minor,
                       capability < known[0] ? "an older" : "a newer");
}

void trivet_cuda_write_options(int architecture, char out_options[TRIVET_CUDA_OPTIONS_BYTES]) {
    (void)snprintf(out_options, TRIVET_CUDA_OPTIONS_BYTES,
                   "--gpu-architecture=sm_%d%s --std=c++17 --fmad=false --ftz=false", architecture,
                   architecture == HOPPER ? "a" : "");
}

static trivet_status fail_with_log(nvrtcProgram program, nvrtcResult result, trivet_error *error) {
    size_t bytes = 0;
    char *log = trivet_cuda.nvrtcGetProgramLogSize(program, &bytes) == NVRTC_SUCCESS
                    ? calloc(bytes + 1, 1)
                    : NULL;
    if (log) (void)trivet_cuda.nvrtcGetProgramLog(program, log);
    const trivet_status status =
        trivet_gpu_fail_with_log(trivet_cuda.nvrtcGetErrorString(result), log, error);
    free(log);
    return status;
}

static trivet_status build(nvrtcProgram program, const char *options, trivet_error *error) {
    char words[TRIVET_CUDA_OPTIONS_BYTES];
    const char *list[MOST_OPTIONS];
    int count = 0;
    char *rest = NULL;
    (void)snprintf(words, sizeof words, "%s", options);
    for (char *word = strtok_r(words, " ", &rest); word && count < MOST_OPTIONS;
         word = strtok_r(NULL, " ", &rest))
        list[count++] = word;
    const nvrtcResult result = trivet_cuda.nvrtcCompileProgram(program, count, list);
    if (result == NVRTC_SUCCESS || result == NVRTC_ERROR_OUT_OF_MEMORY) return check(result, error);
    return fail_with_log(program, result, error);
}

static trivet_status read_cubin(nvrtcProgram program, void **out_cubin, size_t *out_bytes,
                                trivet_error *error) {
    TRIVET_TRY(check(trivet_cuda.nvrtcGetCUBINSize(program, out_bytes), error));
    char *cubin = malloc(*out_bytes);
    if (!cubin) return trivet_out_of_memory(error);
    const trivet_status status = check(trivet_cuda.nvrtcGetCUBIN(program, cubin), error);
    if (status == TRIVET_OK)
        *out_cubin = cubin;
    else
        free(cubin);
    return status;
}

trivet_status trivet_cuda_compile(const char *source, const char *options, void **out_cubin,
                                  size_t *out_bytes, trivet_error *error) {
    nvrtcProgram program = NULL;
    TRIVET_TRY(
        check(trivet_cuda.nvrtcCreateProgram(&program, source, "trivet.cu", 0, NULL, NULL), error));
    trivet_status status = build(program, options, error);
    if (status == TRIVET_OK) status = read_cubin(program, out_cubin, out_bytes, error);
    (void)trivet_cuda.nvrtcDestroyProgram(&program);
    return status;
}
