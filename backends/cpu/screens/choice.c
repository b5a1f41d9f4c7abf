/* Lists the screens, and chooses one for this machine, with the float32 kernels that suit it. */
#include "backends/cpu/operations.h"
#include "backends/cpu/screens/screen.h"

#include <stdio.h>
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

static trivet_simd simd_beside(const trivet_cpu_screen *screen) {
    return screen && screen->simd < trivet_best_simd() ? screen->simd : trivet_best_simd();
}

const trivet_host_arithmetic *trivet_cpu_arithmetic(const trivet_services *services) {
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

trivet_status trivet_cpu_choose_kernels(const trivet_services *services, trivet_cpu *out_cpu,
                                        trivet_error *error) {
    const trivet_cpu_screen *screen = NULL;
    TRIVET_TRY(choose_screen(services, &screen, error));
    const trivet_simd simd = simd_beside(screen);
    *out_cpu = (trivet_cpu){.services = services,
                            .simd = simd,
                            .screen = screen,
                            .screen_name = screen ? screen->name : trivet_screen_openblas.name,
                            .suits_blas =
                                simd == TRIVET_SIMD_PORTABLE || screen == &trivet_screen_openblas};
    return TRIVET_OK;
}
