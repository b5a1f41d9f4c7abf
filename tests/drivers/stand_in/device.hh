/* Comes before a CUDA kernel's text, so that the host's C++ compiler can build it. */
#include "threads.hh"

#define TRIVET_STAND_IN 1

#define __device__
#define __forceinline__ inline
#define __shared__ static /* one block runs at a time */

#define TRIVET_DYNAMIC_SHARED(type, name) \
    type *const name = (type *)stand_in::launch->dynamic_shared

#define TRIVET_KERNEL(name, threads, parameters) STAND_IN_KERNEL(name, threads, parameters)
#define STAND_IN_KERNEL(name, threads, parameters)                                           \
    static void name(const char *, const char *, char *, char *, const parameters &);        \
    extern "C" __attribute__((visibility("default")))                                        \
    const stand_in_kernel stand_in_kernel_##name = {threads, sizeof(parameters),             \
                                                    stand_in::run_kernel<parameters, name>}; \
    static void name(const char *resident, const char *input, char *scratch, char *output,   \
                     const parameters &p)

#define STAND_IN_VECTORS(name, type)                                 \
    struct alignas(2 * sizeof(type)) name##2 {                       \
        type x, y;                                                   \
    };                                                               \
    struct alignas(4 * sizeof(type)) name##4 {                       \
        type x, y, z, w;                                             \
    };                                                               \
    inline name##2 make_##name##2(type x, type y) { return {x, y}; } \
    inline name##4 make_##name##4(type x, type y, type z, type w) { return {x, y, z, w}; }
STAND_IN_VECTORS(float, float)
STAND_IN_VECTORS(uint, unsigned)

inline float sqrt(float a) { return __builtin_sqrtf(a); }
inline float fminf(float a, float b) { return __builtin_fminf(a, b); }
inline float fmaxf(float a, float b) { return __builtin_fmaxf(a, b); }
inline float fabs(float a) { return __builtin_fabsf(a); }
inline float fmin(float a, float b) { return a < b ? a : b; }
inline float fmax(float a, float b) { return a > b ? a : b; }
inline float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline float min(float a, float b) { return fminf(a, b); }
inline float max(float a, float b) { return fmaxf(a, b); }
template <class A, class B> inline auto min(A a, B b) { return a < b ? a : b; }
template <class A, class B> inline auto max(A a, B b) { return a > b ? a : b; }

inline unsigned __float_as_uint(float a) { return __builtin_bit_cast(unsigned, a); }
inline float __uint_as_float(unsigned a) { return __builtin_bit_cast(float, a); }
inline int __clz(int a) { return a ? __builtin_clz(a) : 32; }

inline unsigned __byte_perm(unsigned a, unsigned b, unsigned selectors) {
    const unsigned long bytes = (unsigned long)b << 32 | a;
    unsigned result = 0;
    for (unsigned i = 0; i < 4; i++)
        result |= (bytes >> (selectors >> 4 * i & 7) * 8 & 0xFF) << 8 * i;
    return result;
}

inline int trivet_dot4(unsigned a, unsigned b, int sum) {
    for (int shift = 0; shift < 32; shift += 8)
        sum += (signed char)(a >> shift) * (signed char)(b >> shift);
    return sum;
}

/* Fibres are never interrupted, so any update is atomic. */
#define STAND_IN_ATOMIC(name, result)                           \
    template <class T, class V> inline T name(T *at, V given) { \
        const T old = *at, value = (T)given;                    \
        *at = result;                                           \
        return old;                                             \
    }
STAND_IN_ATOMIC(atomicAdd, old + value)
STAND_IN_ATOMIC(atomicOr, old | value)
STAND_IN_ATOMIC(atomicMax, max(old, value))

inline void __syncthreads() { stand_in::sync_block(); }

namespace stand_in {

inline unsigned lane() { return threadIdx.x % WARP; }

template <class T> struct exchange {
    T value;
    unsigned source;
    T result;
};

template <class T> exchange<T> &exchange_of(fibre &lane) { return *(exchange<T> *)lane.operands; }

template <class T> void shuffle_step(fibre *lanes, unsigned mask) {
    for (unsigned rest = mask; rest; rest &= rest - 1) {
        exchange<T> &own = exchange_of<T>(lanes[__builtin_ctz(rest)]);
        /* What comes from a lane that takes no part is undefined. */
        own.result = mask >> own.source & 1 ? exchange_of<T>(lanes[own.source]).value : T(-77);
    }
}

template <class T> inline T shuffle(unsigned mask, T value, unsigned source) {
    exchange<T> own = {value, source, value};
    sync_warp(mask, shuffle_step<T>, &own);
    return own.result;
}

struct bfloat16 {
    unsigned short bits;
    operator float() const { return __uint_as_float((unsigned)bits << 16); }
};

template <class Sum> struct fragments {
    Sum *c;
    unsigned a[4], b[2];
};

/* Lane 4g + t holds, of A, rows g (a0, a2) and g + 8 (a1, a3) at bytes 4t.. (a0, a1) and
 * 16 + 4t.. (a2, a3); of B, column g at the same depths; of C, those two rows at columns 2t and
 * 2t + 1. */
template <class Factor, class Sum> void mma_step(fibre *lanes, unsigned mask) {
    constexpr unsigned DEPTH = 32 / sizeof(Factor);
    if (mask != ~0U) __builtin_trap();
    Factor a[16][DEPTH], b[8][DEPTH];
    for (unsigned i = 0; i < WARP; i++) {
        const auto &own = *(fragments<Sum> *)lanes[i].operands;
        for (unsigned r = 0; r < 4; r++)
            __builtin_memcpy(&a[i / 4 + r % 2 * 8][(r / 2 * 16 + i % 4 * 4) / sizeof(Factor)],
                             &own.a[r], 4);
        for (unsigned r = 0; r < 2; r++)
            __builtin_memcpy(&b[i / 4][(r * 16 + i % 4 * 4) / sizeof(Factor)], &own.b[r], 4);
    }
    for (unsigned i = 0; i < WARP; i++)
        for (unsigned r = 0; r < 4; r++) {
            Sum dot = 0;
            for (unsigned k = 0; k < DEPTH; k++)
                dot += a[i / 4 + r / 2 * 8][k] * b[i % 4 * 2 + r % 2][k];
            ((fragments<Sum> *)lanes[i].operands)->c[r] += dot;
        }
}

} // namespace stand_in

template <class T>
inline T __shfl_sync(unsigned mask, T value, unsigned lane, unsigned width = 32) {
    return stand_in::shuffle(mask, value, (stand_in::lane() & -width) + lane % width);
}
template <class T> inline T __shfl_xor_sync(unsigned mask, T value, unsigned bits) {
    return stand_in::shuffle(mask, value, stand_in::lane() ^ bits);
}

inline bool __all_sync(unsigned mask, bool own) {
    for (unsigned gap = 1; gap < stand_in::WARP; gap *= 2) own &= __shfl_xor_sync(mask, own, gap);
    return own;
}

/* mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 */
inline void trivet_mma_16x8x32(int (&c)[4], const uint4 &a, unsigned b0, unsigned b1) {
    stand_in::fragments<int> own = {c, {a.x, a.y, a.z, a.w}, {b0, b1}};
    stand_in::sync_warp(~0U, stand_in::mma_step<signed char, int>, &own);
}

/* mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 */
inline void trivet_mma_bfloat16(float (&c)[4], const uint4 &a, unsigned b0, unsigned b1) {
    stand_in::fragments<float> own = {c, {a.x, a.y, a.z, a.w}, {b0, b1}};
    stand_in::sync_warp(~0U, stand_in::mma_step<stand_in::bfloat16, float>, &own);
}

/* An asynchronous copy ends as late as it may, and spoils its target from the start. */
namespace stand_in {

constexpr unsigned MOST_COPIES = 64;

static struct copy_queue {
    struct {
        uint4 *to;
        const uint4 *from;
        unsigned commit;
    } copies[MOST_COPIES];
    unsigned begun, ended, commits;
} copy_queues[STAND_IN_MOST_THREADS];

inline void end_copy(copy_queue &own) {
    const auto &copy = own.copies[own.ended++ % MOST_COPIES];
    *copy.to = *copy.from;
}

} // namespace stand_in

inline void trivet_copy_async(void *to, const void *from) {
    auto &own = stand_in::copy_queues[threadIdx.x];
    if (own.begun - own.ended == stand_in::MOST_COPIES) stand_in::end_copy(own);
    own.copies[own.begun++ % stand_in::MOST_COPIES] = {(uint4 *)to, (const uint4 *)from,
                                                       own.commits};
    *(uint4 *)to = {~0U, ~0U, ~0U, ~0U};
}
inline void trivet_commit_copies() { stand_in::copy_queues[threadIdx.x].commits++; }
template <int PENDING> inline void trivet_await_commits() {
    auto &own = stand_in::copy_queues[threadIdx.x];
    while (own.ended != own.begun &&
           own.commits - own.copies[own.ended % stand_in::MOST_COPIES].commit > PENDING)
        stand_in::end_copy(own);
}
inline void trivet_await_copies() {
    trivet_commit_copies();
    trivet_await_commits<0>();
}

inline void trivet_count_done(unsigned *counter) { ++*counter; }
inline unsigned trivet_read_count(const unsigned *counter) { return *(volatile unsigned *)counter; }

/* Hopper's asynchronous products, done at once. */
inline void trivet_show_copies() {}
inline void trivet_give_registers() {}
inline void trivet_take_registers() {}
inline void trivet_begin_products() {}
inline void trivet_commit_products() {}
template <int PENDING> inline void trivet_await_products() {}
inline void trivet_pin_sums(int (&)[64]) {}

/* An mbarrier: the high word is the arrivals per phase, and the low word counts all arrivals. */
inline void trivet_mbarrier_init(unsigned long *mbarrier, unsigned arrivals) {
    *mbarrier = (unsigned long)arrivals << 32;
}
inline void trivet_mbarrier_arrive(unsigned long *mbarrier) { ++*mbarrier; }
inline void trivet_mbarrier_arrive_after_copies(unsigned long *mbarrier) {
    trivet_await_copies();
    ++*mbarrier;
}

/* A bulk copy spoils its target, and ends only when a thread waits for its barrier. The arrival
 * that expects it counts then too. No other fibre runs between an expectation and its copies. */
namespace stand_in {

static struct bulk_phase {
    unsigned long *mbarrier; /* null if this one is free */
    unsigned expected, count;
    struct {
        uint4 *to;
        const uint4 *from;
        unsigned vectors;
    } copies[16];
} bulk_phases[16];

inline bulk_phase *phase_of(const unsigned long *mbarrier) {
    for (bulk_phase &phase : bulk_phases)
        if (phase.mbarrier == mbarrier) return &phase;
    return nullptr;
}

inline void end_phase(bulk_phase &phase) {
    for (unsigned i = 0; i < phase.count; i++) {
        __builtin_memcpy(phase.copies[i].to, phase.copies[i].from,
                         phase.copies[i].vectors * sizeof(uint4));
        phase.expected -= phase.copies[i].vectors;
    }
    if (phase.expected) __builtin_trap(); /* a card would hang, or go on too soon */
    ++*phase.mbarrier;
    phase = {};
}

} // namespace stand_in

inline void trivet_mbarrier_expect(unsigned long *mbarrier, unsigned vectors) {
    if (stand_in::phase_of(mbarrier)) __builtin_trap();
    *stand_in::phase_of(nullptr) = {mbarrier, vectors};
}
inline void trivet_copy_in_bulk(uint4 *to, const uint4 *from, unsigned vectors,
                                unsigned long *mbarrier) {
    stand_in::bulk_phase &phase = *stand_in::phase_of(mbarrier);
    phase.copies[phase.count++] = {to, from, vectors};
    __builtin_memset(to, 0xFF, vectors * sizeof *to);
}
inline void trivet_mbarrier_await(unsigned long *mbarrier, unsigned parity) {
    while ((unsigned)*mbarrier / (*mbarrier >> 32) % 2 == parity) {
        if (stand_in::bulk_phase *phase = stand_in::phase_of(mbarrier)) {
            stand_in::end_phase(*phase);
            continue;
        }
        stand_in::ready.append(stand_in::current, stand_in::current);
        stand_in::yield();
    }
}

/* wgmma.mma_async.m64n128k32.s32.s8.s8 with no swizzle: a matrix is slabs of 8 rows, each 8 x 16
 * bytes and then the next 16. Sums are laid out as in mma, a warp to each 16 rows. */
inline void trivet_wgmma_64x128x32(int (&d)[64], const uint4 *a, unsigned a_slab_vectors,
                                   const uint4 *b, unsigned b_slab_vectors, unsigned adds,
                                   unsigned chunk = 0) {
    /* Rows of 32 shorts let the compiler vectorise the dot products. */
    const auto widen = [chunk](const uint4 *matrix, unsigned slab_vectors, unsigned row,
                               short *to) {
        const uint4 *from = matrix + row / 8 * slab_vectors + chunk * 8 + row % 8;
        for (unsigned k = 0; k < 16; k++) to[k] = ((const signed char *)from)[k];
        for (unsigned k = 0; k < 16; k++) to[16 + k] = ((const signed char *)(from + 8))[k];
    };
    const unsigned m = threadIdx.x / stand_in::WARP % 4 * 16 + stand_in::lane() / 4;
    short x[2][32], y[32];
    widen(a, a_slab_vectors, m, x[0]);
    widen(a, a_slab_vectors, m + 8, x[1]);
    for (unsigned column = 0; column < 32; column++) {
        widen(b, b_slab_vectors, column / 2 * 8 + stand_in::lane() % 4 * 2 + column % 2, y);
        for (unsigned upper = 0; upper < 2; upper++) {
            int &sum = d[column / 2 * 4 + upper * 2 + column % 2];
            int dot = 0;
            for (unsigned k = 0; k < 32; k++) dot += x[upper][k] * y[k];
            sum = (adds ? sum : 0) + dot;
        }
    }
}
