/* The CPU backend's vtable, and the choice of kernels for this machine. */
#include "backends/cpu/operations.h"
#include "backends/cpu/screens/screen.h"
#include "backends/list.h"
#include "runtime/base/support.h"
#include "runtime/os/platform.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Fastest first. */
static const trivet_cpu_screen *const screens[] = {
#if defined(__x86_64__)
    &trivet_screen_amx,      &trivet_screen_vnni,     &trivet_screen_avx2,
#else
    &trivet_screen_neon,
#endif
    &trivet_screen_openblas, &trivet_screen_portable,
};

trivet_simd trivet_best_simd(void) {
#if defined(__x86_64__)
    /* F16C, which these builds use too, is older than AVX2 on every maker's processors. */
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return TRIVET_SIMD_PORTABLE;
    const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    return avx512 ? TRIVET_SIMD_AVX512 : TRIVET_SIMD_AVX2;
#else
    return TRIVET_SIMD_PORTABLE;
#endif
}

static trivet_simd simd_beside(const trivet_cpu_screen *screen) {
    return screen && screen->simd < trivet_best_simd() ? screen->simd : trivet_best_simd();
}

static const trivet_host_arithmetic *arithmetic(const trivet_services *services) {
    const trivet_cpu_screen *named = NULL;
    for (size_t at = 0; services->cpu_kernel && at < TRIVET_COUNT(screens); at++)
        if (strcmp(screens[at]->name, services->cpu_kernel) == 0) named = screens[at];
    return &trivet_cpu_vectors_for(simd_beside(named))->host;
}

const char *trivet_cpu_kernel_name(size_t index) {
    for (size_t at = 0; at < TRIVET_COUNT(screens); at++)
        if (screens[at]->is_supported() && index-- == 0) return screens[at]->name;
    return NULL;
}

const trivet_cpu_screen *trivet_cpu_screen_of(const trivet_cpu *cpu) {
    if (cpu->screen) return cpu->screen;
    return trivet_screen_openblas.is_supported() ? &trivet_screen_openblas
                                                 : &trivet_screen_portable;
}

/* Returns NULL if there is none, so that OpenBLAS is not loaded before a search needs it. */
static const trivet_cpu_screen *fastest_int8_screen(const trivet_services *services) {
    for (const trivet_cpu_screen *const *screen = screens; *screen != &trivet_screen_openblas;
         screen++)
        if ((!(*screen)->request || services->use_amx) && (*screen)->is_supported() &&
            (!(*screen)->request || (*screen)->request()))
            return *screen;
    return NULL;
}

static trivet_status choose_screen(const trivet_services *services,
                                   const trivet_cpu_screen **out_screen, trivet_error *error) {
    const char *name = services->cpu_kernel;
    if (!name) {
        *out_screen = fastest_int8_screen(services);
        return TRIVET_OK;
    }
    char known[128] = "";
    for (size_t at = 0; at < TRIVET_COUNT(screens); at++) {
        const trivet_cpu_screen *screen = screens[at];
        const size_t length = strlen(known);
        (void)snprintf(known + length, sizeof known - length, "%s%s", at ? ", " : "", screen->name);
        if (strcmp(screen->name, name) != 0) continue;
        if (!screen->is_supported() || (screen->request && !screen->request()))
            return TRIVET_FAIL(error, TRIVET_ERROR_UNAVAILABLE,
                               "the CPU kernel %s cannot run here: it needs %s", name,
                               screen->needs);
        *out_screen = screen;
        return TRIVET_OK;
    }
    return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                       "there is no CPU kernel \"%s\"; the kernels are %s", name, known);
}

static trivet_status discover(const trivet_services *services, bool named,
                              trivet_candidate out_candidates[TRIVET_MAX_BACKEND_DEVICES],
                              size_t *out_count, trivet_error *error) {
    (void)named;
    const trivet_cpu_screen *screen = NULL;
    TRIVET_TRY(choose_screen(services, &screen, error));
    trivet_candidate *cpu = &out_candidates[0];
    *cpu = (trivet_candidate){.is_host = true,
                              .memory_bytes = trivet_host_memory_bytes(),
                              .compute_units = trivet_workers_threads(services->workers)};
    trivet_processor_name(cpu->description, sizeof cpu->description);
    (void)snprintf(cpu->driver, sizeof cpu->driver, "%s",
                   screen ? screen->name : trivet_screen_openblas.name);
    *out_count = 1;
    return TRIVET_OK;
}

static trivet_status open_cpu(const trivet_services *services, const trivet_candidate *candidate,
                              uint64_t timeout_ns, void **out_device, trivet_error *error) {
    (void)candidate;
    (void)timeout_ns;
    const trivet_cpu_screen *screen = NULL;
    TRIVET_TRY(choose_screen(services, &screen, error));
    trivet_cpu *cpu = malloc(sizeof *cpu);
    if (!cpu) return trivet_out_of_memory(error);
    *cpu = (trivet_cpu){.services = services, .screen = screen, .simd = simd_beside(screen)};
    cpu->suits_blas = cpu->simd == TRIVET_SIMD_PORTABLE || screen == &trivet_screen_openblas;
    *out_device = cpu;
    return TRIVET_OK;
}

const trivet_backend trivet_cpu_backend = {
    .name = "cpu",
    .discover = discover,
    .open = open_cpu,
    .close = free,
    .arithmetic = arithmetic,
    .operations =
        {
            [TRIVET_OPERATION_SEARCH] = &trivet_cpu_search,
            [TRIVET_OPERATION_PREDICT] = &trivet_cpu_predict,
            [TRIVET_OPERATION_COSINE] = &trivet_cpu_cosine,
            [TRIVET_OPERATION_GRID] = &trivet_cpu_grid,
            [TRIVET_OPERATION_PROBE] = &trivet_cpu_probe,
        },
};
