/* Comes before every CUDA kernel. It gives NVRTC the part of OpenCL C that shared kernels use, and
 * the macros of backends/opencl/dialect.cl. Contraction is turned off by --fmad=false. */
#define TRIVET_DEVICE 1
#define TRIVET_INLINE static __device__ __forceinline__
#define TRIVET_SHARED __shared__
#define TRIVET_WARP_IS_TEAM 1

/* Redefine this to limit the next kernels' registers, so that this many work-groups fit a unit. */
#define TRIVET_GROUPS_PER_UNIT 0

/* The tests' stand-in for CUDA, which builds kernels for the host, has its own form of these. */
#ifndef TRIVET_STAND_IN

/* Declares `name` as the array of the launch's dynamic shared memory. */
#define TRIVET_DYNAMIC_SHARED(type, name) extern __shared__ __align__(128) type name[]

/* NVRTC has had this since 11.7. It spares a copy where a kernel takes its parameters' address. */
#if __CUDACC_VER_MAJOR__ == 11 && __CUDACC_VER_MINOR__ < 7
#define __grid_constant__
#endif

/* From compute capability 9.0, a kernel is launched as the previous one ends, and waits here for
 * its writes. Starting it earlier (griddepcontrol.launch_dependents) measured slower. */
TRIVET_INLINE void trivet_await_turn() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/* NVRTC before 12.3 declares __dp4a, and has no body for it. */
TRIVET_INLINE int trivet_dot4(unsigned a, unsigned b, int sum) {
    asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
}

#define TRIVET_ARRAYS \
    const char *__restrict__ resident, const char *__restrict__ input, char *scratch, char *output

/* The body after the macro defines an overload, which the kernel calls after trivet_await_turn. */
#define TRIVET_KERNEL(name, threads, parameters)                                        \
    TRIVET_INLINE void name(const parameters &p, TRIVET_ARRAYS);                        \
    extern "C" __global__ __launch_bounds__(threads, TRIVET_GROUPS_PER_UNIT) void name( \
        TRIVET_ARRAYS, const __grid_constant__ parameters p) {                          \
        __builtin_assume(blockDim.x == (threads));                                      \
        trivet_await_turn();                                                            \
        name(p, resident, input, scratch, output);                                      \
    }                                                                                   \
    TRIVET_INLINE void name(const parameters &p, TRIVET_ARRAYS)

#endif

#define TRIVET_PRAGMA(text) _Pragma(#text)
#define TRIVET_UNROLL TRIVET_PRAGMA(unroll)
#define TRIVET_UNROLL_BY(count) TRIVET_PRAGMA(unroll count)

typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef int int32_t;
typedef unsigned int uint32_t;
typedef long int64_t;
typedef unsigned long uint64_t;
typedef unsigned int uint;
typedef unsigned long ulong;

#define trivet_swap_bits(value, distance) __shfl_xor_sync(~0U, value, distance)

#define __global
#define __local
#define restrict __restrict__

#define INFINITY __uint_as_float(0x7F800000U)

#define CLK_LOCAL_MEM_FENCE 1
#define CLK_GLOBAL_MEM_FENCE 2
#define barrier(fences) __syncthreads()

#define get_local_id(axis) threadIdx.x
#define get_local_size(axis) blockDim.x
#define clz __clz
#define get_group_id(axis) ((axis) == 0 ? blockIdx.x : blockIdx.y)
#define get_num_groups(axis) ((axis) == 0 ? gridDim.x : gridDim.y)

#define atomic_add atomicAdd
#define atomic_or atomicOr
#define atomic_max atomicMax
#define as_uint __float_as_uint  /* of a float only */
#define as_float __uint_as_float /* of a uint only */

/* Tensor cores, and copies to shared memory that pass no register. The stand-in has its own. */
#ifndef TRIVET_STAND_IN

TRIVET_INLINE void trivet_mma_16x8x32(int (&c)[4], const uint4 &a, uint b0, uint b1) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+r"(c[0]), "+r"(c[1]), "+r"(c[2]), "+r"(c[3])
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
#else
    /* Turing's largest product is a quarter of that, with the same fragments. */
    const auto quarter = [](int &low, int &high, uint left, uint right) {
        asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0,%1}, {%2}, {%3}, {%0,%1};"
            : "+r"(low), "+r"(high)
            : "r"(left), "r"(right));
    };
    quarter(c[0], c[1], a.x, b0);
    quarter(c[2], c[3], a.y, b0);
    quarter(c[0], c[1], a.z, b1);
    quarter(c[2], c[3], a.w, b1);
#endif
}

#if __CUDA_ARCH__ >= 800
/* 16 x 8 x 16, with the same fragments in bytes. How it rounds is not specified. */
TRIVET_INLINE void trivet_mma_bfloat16(float (&c)[4], const uint4 &a, uint b0, uint b1) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, "
        "{%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
}
#endif

TRIVET_INLINE uint shared_address(const void *pointer) {
    return (uint)__cvta_generic_to_shared(pointer);
}

/* Starts to copy 16 bytes. Turing has no such instruction, and copies them at once. */
TRIVET_INLINE void trivet_copy_async(void *to, const void *from) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)), "l"(from)
                 : "memory");
#else
    *(uint4 *)to = *(const uint4 *)from;
#endif
}

TRIVET_INLINE void trivet_commit_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/* Waits for all but the last PENDING of the thread's commits. */
template <int PENDING> TRIVET_INLINE void trivet_await_commits() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
}

/* Waits for all the thread's copies. */
TRIVET_INLINE void trivet_await_copies() {
    trivet_commit_copies();
    trivet_await_commits<0>();
}

/* After a barrier, counts a work-group's task as done. Once a thread of another group has read a
 * count that includes it, and after a barrier there, that group sees what the task wrote. */
TRIVET_INLINE void trivet_count_done(uint *counter) {
    asm volatile("fence.acq_rel.gpu;\nred.relaxed.gpu.global.add.u32 [%0], 1;" ::"l"(counter)
                 : "memory");
}

TRIVET_INLINE uint trivet_read_count(const uint *counter) {
    uint count;
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(count) : "l"(counter) : "memory");
    return count;
}

#endif
