/* The CPU backend's operations and choice of kernels, which its sub-folders define. */
#ifndef TRIVET_BACKENDS_CPU_OPERATIONS_H
#define TRIVET_BACKENDS_CPU_OPERATIONS_H

#include "backends/cpu/cpu.h"
#include "runtime/jobs/search_job.h"

extern const trivet_backend_operation trivet_cpu_search, trivet_cpu_predict, trivet_cpu_cosine,
    trivet_cpu_probe, trivet_cpu_grid, trivet_cpu_encode;

/* The `rescore` of the vtable. */
trivet_status trivet_cpu_rescore(const trivet_services *services, const trivet_search_job *job,
                                 size_t first, size_t count, const uint32_t *summaries,
                                 size_t stride, trivet_error *error);

/* Fills in a device with the kernel that the services name, or else the fastest. */
trivet_status trivet_cpu_choose_kernels(const trivet_services *services, trivet_cpu *out_cpu,
                                        trivet_error *error);

/* The trivet_backend entry `arithmetic`. */
const struct trivet_host_arithmetic *trivet_cpu_arithmetic(const trivet_services *services);

/* The trivet_backend entry `coder`. */
trivet_row_coder trivet_cpu_coder(const trivet_services *services);

/* Returns the device's screen. If it has no int8 screen, that is OpenBLAS or else plain C. */
const struct trivet_cpu_screen *trivet_cpu_screen_of(const trivet_cpu *cpu);

#endif
