/* The CPU as a device: the kernels that this machine runs, chosen when it is opened.
 *
 * A file named *_simd.c is compiled once for each instruction set, with TRIVET_SIMD(name) giving
 * its symbols that set's suffix. */
#ifndef TRIVET_BACKENDS_CPU_CPU_H
#define TRIVET_BACKENDS_CPU_CPU_H

#include "runtime/backend.h"

typedef enum trivet_simd {
    TRIVET_SIMD_PORTABLE, /* the compiler's baseline, which is NEON on aarch64 */
    TRIVET_SIMD_AVX2,     /* with FMA */
    TRIVET_SIMD_AVX512,   /* F, BW, DQ and VL */
    TRIVET_SIMD_COUNT
} trivet_simd;

/* Declares, and then lists by trivet_simd, the builds of an object that a *_simd.c file defines. */
#if defined(__x86_64__)
#define TRIVET_DECLARE_SIMD(type, name) \
    extern const type name##_portable, name##_avx2, name##_avx512
#define TRIVET_LIST_SIMD(name) \
    { &name##_portable, &name##_avx2, &name##_avx512 }
#else
#define TRIVET_DECLARE_SIMD(type, name) extern const type name##_portable
#define TRIVET_LIST_SIMD(name) \
    { &name##_portable }
#endif

typedef struct trivet_cpu {
    const trivet_services *services;
    trivet_simd simd;                       /* for float32 kernels */
    const struct trivet_cpu_screen *screen; /* NULL if no int8 kernel runs and none is named */
    const char *screen_name;
    /* Whether a model that allows OpenBLAS uses it. Within our thread budget it is slower than the
     * AVX2 and AVX-512 kernels, so where those run it must be named as the CPU kernel. */
    bool suits_blas;
} trivet_cpu;

/* Returns the widest instruction set that this machine runs. */
trivet_simd trivet_best_simd(void);

#endif
