/* Comes before every OpenCL kernel. Shared kernels are OpenCL C 1.2 with the macros below, kept to
 * what backends/cuda/dialect.cuh also provides.
 *
 * Some drivers go through LLVM's translator to SPIR-V, whose output is invalid for three things.
 * Kernels avoid them, which .ci/opencl-compilers checks:
 *   - an unroll pragma before `do`;
 *   - an array or struct whose initialiser is all zeros;
 *   - a struct in shared memory, unless it is in an array, if only of one. */
#pragma OPENCL FP_CONTRACT OFF

#define TRIVET_DEVICE 1
/* PoCL 3.1 crashes on a function that is left out of line and is given shared memory. */
#define TRIVET_INLINE static inline __attribute__((always_inline))
#define TRIVET_SHARED __local /* declares a work-group's variable; __local qualifies a pointer */

#define TRIVET_KERNEL(name, threads, parameters)                                     \
    __kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void name(         \
        __global const char *restrict resident, __global const char *restrict input, \
        __global char *scratch, __global char *output, const parameters p)

/* On a CPU, unrolled kernels only take longer to compile. */
#define TRIVET_PRAGMA(text) _Pragma(#text)
#if defined(__x86_64__) || defined(__aarch64__)
#define TRIVET_OPENCL_ON_CPU 1
#define TRIVET_UNROLL TRIVET_PRAGMA(unroll 1)
#define TRIVET_UNROLL_BY(count) TRIVET_PRAGMA(unroll 1)
#else
#define TRIVET_UNROLL TRIVET_PRAGMA(unroll)
#define TRIVET_UNROLL_BY(count) TRIVET_PRAGMA(unroll count)
#endif

/* Kernels are tuned for NVIDIA's compilers. A loop on which others spill has a second form. */
#if !defined(TRIVET_PTX) && !defined(__NV_CL_C_VERSION)
#define TRIVET_SAVES_REGISTERS 1
#endif

typedef char int8_t;
typedef uchar uint8_t;
typedef int int32_t;
typedef uint uint32_t;
typedef long int64_t;
typedef ulong uint64_t;

#define make_float4(x, y, z, w) ((float4)(x, y, z, w))
#define make_uint4(x, y, z, w) ((uint4)(x, y, z, w))
#define make_uint2(x, y) ((uint2)(x, y))

/* CUDA's copies from global to shared memory, of one vector. Here they end at once. */
#define trivet_copy_async(to, from) (*(to) = *(from))
#define trivet_await_copies()

/* NVIDIA's compiler takes PTX, and so has CUDA's shuffles. */
#ifdef TRIVET_PTX
#define TRIVET_WARP_IS_TEAM 1
TRIVET_INLINE uint trivet_swap_bits(uint value, uint distance) {
    uint other;
    __asm__ volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;"
                     : "=r"(other)
                     : "r"(value), "r"(distance));
    return other;
}
#endif

/* sum + a . b modulo 2^32, each word being four signed bytes. The host says which extension the
 * device has, since some compilers define the macros of them all. */
TRIVET_INLINE int trivet_dot4(uint a, uint b, int sum) {
#if defined(TRIVET_PTX)
    int result;
    __asm__("dp4a.s32.s32 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(sum));
    return result;
#elif defined(__gfx906__) || defined(__gfx908__) || defined(__gfx90a__) || defined(__gfx942__) || \
    defined(__gfx1030__) || defined(__gfx1031__) || defined(__gfx1032__) ||                       \
    defined(__gfx1034__) || defined(__gfx1035__)
    return __builtin_amdgcn_sdot4((int)a, (int)b, sum, false);
#elif defined(__gfx1100__) || defined(__gfx1101__) || defined(__gfx1102__) || \
    defined(__gfx1103__) || defined(__gfx1150__) || defined(__gfx1151__) ||   \
    defined(__gfx1200__) || defined(__gfx1201__)
    return __builtin_amdgcn_sudot4(true, (int)a, true, (int)b, sum, false);
#elif defined(TRIVET_KHRONOS_DOT4) && defined(__opencl_c_integer_dot_product_input_4x8bit_packed)
    return as_int(as_uint(sum) + dot_4x8packed_ss_int(a, b));
#elif defined(TRIVET_ARM_DOT4)
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
    return as_int(as_uint(sum) + arm_dot(as_char4(a), as_char4(b)));
#else
    const int4 products = convert_int4(as_char4(a)) * convert_int4(as_char4(b));
    return as_int(as_uint(sum) + products.x + products.y + products.z + products.w);
#endif
}
