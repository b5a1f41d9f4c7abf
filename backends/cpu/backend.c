/* The CPU backend's vtable. */
#include "backends/cpu/operations.h"
#include "backends/list.h"
#include "runtime/base/support.h"
#include "runtime/os/platform.h"

#include <stdio.h>
#include <stdlib.h>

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

static trivet_status discover(const trivet_services *services, bool named,
                              trivet_candidate out_candidates[TRIVET_MAX_BACKEND_DEVICES],
                              size_t *out_count, trivet_error *error) {
    (void)named;
    trivet_cpu chosen;
    TRIVET_TRY(trivet_cpu_choose_kernels(services, &chosen, error));
    trivet_candidate *cpu = &out_candidates[0];
    *cpu = (trivet_candidate){.is_host = true,
                              .memory_bytes = trivet_host_memory_bytes(),
                              .compute_units = trivet_workers_threads(services->workers)};
    trivet_processor_name(cpu->description, sizeof cpu->description);
    (void)snprintf(cpu->driver, sizeof cpu->driver, "%s", chosen.screen_name);
    *out_count = 1;
    return TRIVET_OK;
}

static trivet_status open_cpu(const trivet_services *services, const trivet_candidate *candidate,
                              uint64_t timeout_ns, void **out_device, trivet_error *error) {
    (void)candidate;
    (void)timeout_ns;
    trivet_cpu chosen;
    TRIVET_TRY(trivet_cpu_choose_kernels(services, &chosen, error));
    trivet_cpu *cpu = malloc(sizeof *cpu);
    if (!cpu) return trivet_out_of_memory(error);
    *cpu = chosen;
    *out_device = cpu;
    return TRIVET_OK;
}

const trivet_backend trivet_cpu_backend = {
    .name = "cpu",
    .discover = discover,
    .open = open_cpu,
    .close = free,
    .arithmetic = trivet_cpu_arithmetic,
    .coder = trivet_cpu_coder,
    .rescore = trivet_cpu_rescore,
    .operations =
        {
            [TRIVET_OPERATION_SEARCH] = &trivet_cpu_search,
            [TRIVET_OPERATION_PREDICT] = &trivet_cpu_predict,
            [TRIVET_OPERATION_COSINE] = &trivet_cpu_cosine,
            [TRIVET_OPERATION_GRID] = &trivet_cpu_grid,
            [TRIVET_OPERATION_ENCODE] = &trivet_cpu_encode,
            [TRIVET_OPERATION_PROBE] = &trivet_cpu_probe,
        },
};
