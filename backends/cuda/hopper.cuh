/* Hopper's barriers, bulk copies and products. The tests' stand-in for CUDA has its own. */
#if defined(__CUDA_ARCH_FEAT_SM90_ALL) && !defined(TRIVET_STAND_IN)

/* A barrier in shared memory. Each of its phases ends after `arrivals` arrivals. */
TRIVET_INLINE void trivet_mbarrier_init(ulong *mbarrier, uint arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(mbarrier)), "r"(arrivals)
                 : "memory");
}

TRIVET_INLINE void trivet_mbarrier_arrive(ulong *mbarrier) {
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(mbarrier)) : "memory");
}

TRIVET_INLINE void trivet_mbarrier_arrive_after_copies(ulong *mbarrier) {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(shared_address(mbarrier))
                 : "memory");
}

/* Arrives, and keeps the phase from ending until the copy engine has placed so many vectors. */
TRIVET_INLINE void trivet_mbarrier_expect(ulong *mbarrier, uint vectors) {
    asm volatile(
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(mbarrier)),
        "r"(16 * vectors)
        : "memory");
}

/* The tensor cores see the copy once the barrier's phase has ended. */
TRIVET_INLINE void trivet_copy_in_bulk(uint4 *to, const uint4 *from, uint vectors,
                                       ulong *mbarrier) {
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
            "r"(shared_address(to)),
        "l"(__cvta_generic_to_global(from)), "r"(16 * vectors), "r"(shared_address(mbarrier))
        : "memory");
}

/* Waits for the last phase of this parity to end. A new barrier has just ended an odd phase. */
TRIVET_INLINE void trivet_mbarrier_await(ulong *mbarrier, uint parity) {
    asm volatile("{\n.reg .pred ended;\nagain:\n"
                 "mbarrier.try_wait.parity.shared.b64 ended, [%0], %1;\n"
                 "@!ended bra again;\n}" ::"r"(shared_address(mbarrier)),
                 "r"(parity)
                 : "memory");
}

/* Lets the tensor cores and the copy engine see what the thread copied or wrote. */
TRIVET_INLINE void trivet_show_copies() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

/* A warp group that only copies gives its registers to those that multiply. */
TRIVET_INLINE void trivet_give_registers() { asm volatile("setmaxnreg.dec.sync.aligned.u32 40;"); }
TRIVET_INLINE void trivet_take_registers() { asm volatile("setmaxnreg.inc.sync.aligned.u32 232;"); }

/* Returns the descriptor of a matrix with no swizzle: its address, then the bytes between chunks
 * and between slabs, all in units of 16. */
TRIVET_INLINE ulong describe(const uint4 *start, uint slab_vectors, uint chunk) {
    return ((shared_address(start) >> 4 | 8 << 16) + 8 * chunk) | (ulong)slab_vectors << 32;
}

#define EIGHT_SUMS(at)                                                               \
    "+r"(d[at]), "+r"(d[at + 1]), "+r"(d[at + 2]), "+r"(d[at + 3]), "+r"(d[at + 4]), \
        "+r"(d[at + 5]), "+r"(d[at + 6]), "+r"(d[at + 7])
#define ALL_SUMS                                                                                  \
    EIGHT_SUMS(0), EIGHT_SUMS(8), EIGHT_SUMS(16), EIGHT_SUMS(24), EIGHT_SUMS(32), EIGHT_SUMS(40), \
        EIGHT_SUMS(48), EIGHT_SUMS(56)

/* Begins the product of 64 rows of a and 128 of b over two chunks from `chunk`, into d or, if
 * `adds`, onto it. */
TRIVET_INLINE void trivet_wgmma_64x128x32(int (&d)[64], const uint4 *a, uint a_slab_vectors,
                                          const uint4 *b, uint b_slab_vectors, uint adds,
                                          uint chunk = 0) {
    asm volatile("{\n.reg .pred adds;\nsetp.ne.u32 adds, %66, 0;\n"
                 "wgmma.mma_async.sync.aligned.m64n128k32.s32.s8.s8 {"
                 "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,"
                 "%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,%32,%33,%34,%35,%36,%37,%38,%39,%40,"
                 "%41,%42,%43,%44,%45,%46,%47,%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,"
                 "%60,%61,%62,%63}, %64, %65, adds;\n}"
                 : ALL_SUMS
                 : "l"(describe(a, a_slab_vectors, chunk)), "l"(describe(b, b_slab_vectors, chunk)),
                   "r"(adds));
}

TRIVET_INLINE void trivet_begin_products() {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

TRIVET_INLINE void trivet_commit_products() {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

/* Waits for all but the last PENDING commits. */
template <int PENDING> TRIVET_INLINE void trivet_await_products() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

/* Keeps the compiler from moving uses of the sums across this point. */
TRIVET_INLINE void trivet_pin_sums(int (&d)[64]) { asm volatile("" : ALL_SUMS::"memory"); }

#endif
