/* A block's threads, as fibres on the calling thread. A fibre runs until it must wait for others.
 * Blocks and their threads run in varying orders, so that a missing barrier shows. */
#include "launch.h"

struct dim3 {
    unsigned x, y, z;
};
static dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace stand_in {

constexpr unsigned WARP = 32;

struct fibre {
    void *stack_pointer;
    fibre *next;
    unsigned index;
    void *operands; /* of the warp-wide step that it is in */
};

struct fibre_list {
    fibre *first, *last;

    void append(fibre *from, fibre *to) {
        to->next = nullptr;
        (first ? last->next : first) = from;
        last = to;
    }
};

/* Does a warp-wide step for all the lanes in `mask`. */
using warp_step = void(fibre *lanes, unsigned mask);

struct barrier_state {
    fibre_list waiting;
    unsigned arrived; /* a count for the block, a mask for a warp */
    unsigned mask;
    warp_step *step;
};

static const stand_in_launch *launch;
static void (*kernel_body)();
static fibre fibres[STAND_IN_MOST_THREADS], scheduler, *current;
static fibre_list ready;
static unsigned living, living_lanes[STAND_IN_MOST_THREADS / WARP];
static unsigned waiting_lanes[STAND_IN_MOST_THREADS / WARP];
static barrier_state block_barrier;
/* Subsets of a warp may synchronise separately. Each is identified by its lowest lane. */
static barrier_state warp_barriers[STAND_IN_MOST_THREADS / WARP][WARP];

/* Saves the callee-saved registers, and switches to another stack. */
extern "C" void stand_in_switch(void **save, void *resume);
#if defined(__x86_64__)
constexpr unsigned FRAME_WORDS = 8, RETURN_WORD = 6;
asm(".pushsection .text; .hidden stand_in_switch; stand_in_switch:"
    "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15;"
    "mov %rsp, (%rdi); mov %rsi, %rsp;"
    "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret; .popsection");
#else
constexpr unsigned FRAME_WORDS = 20, RETURN_WORD = 11;
asm(".pushsection .text; .balign 4; .hidden stand_in_switch; stand_in_switch: sub sp, sp, 160;"
    "stp x19, x20, [sp]; stp x21, x22, [sp, 16]; stp x23, x24, [sp, 32]; stp x25, x26, [sp, 48];"
    "stp x27, x28, [sp, 64]; stp x29, x30, [sp, 80]; stp d8, d9, [sp, 96];"
    "stp d10, d11, [sp, 112]; stp d12, d13, [sp, 128]; stp d14, d15, [sp, 144];"
    "mov x2, sp; str x2, [x0]; mov sp, x1;"
    "ldp x19, x20, [sp]; ldp x21, x22, [sp, 16]; ldp x23, x24, [sp, 32]; ldp x25, x26, [sp, 48];"
    "ldp x27, x28, [sp, 64]; ldp x29, x30, [sp, 80]; ldp d8, d9, [sp, 96];"
    "ldp d10, d11, [sp, 112]; ldp d12, d13, [sp, 128]; ldp d14, d15, [sp, 144];"
    "add sp, sp, 160; ret; .popsection");
#endif

/* Switches to the next runnable fibre or, if there is none, back to the scheduler. */
static __attribute__((noinline)) void yield() {
    fibre *self = current;
    current = ready.first ? ready.first : &scheduler;
    if (ready.first) ready.first = ready.first->next;
    threadIdx.x = current->index;
    if (current != self) stand_in_switch(&self->stack_pointer, current->stack_pointer);
    /* Other fibres have changed shared memory, whatever the compiler can prove. */
    asm volatile("" ::: "memory");
}

static void release(barrier_state &state) {
    ready.append(state.waiting.first, state.waiting.last);
    state = {};
}

/* As on a card, nobody waits for a thread that has returned. */
static void check_block() {
    if (block_barrier.arrived && block_barrier.arrived == living) release(block_barrier);
}

static void check_warp(unsigned warp, barrier_state &state) {
    if (!state.arrived || state.arrived != (state.mask & living_lanes[warp])) return;
    if (state.step) state.step(&fibres[warp * WARP], state.arrived);
    waiting_lanes[warp] &= ~state.arrived;
    release(state);
}

static __attribute__((noinline)) void sync_block() {
    block_barrier.waiting.append(current, current);
    block_barrier.arrived++;
    check_block();
    yield();
}

static __attribute__((noinline)) void sync_warp(unsigned mask, warp_step *step, void *operands) {
    const unsigned warp = current->index / WARP;
    barrier_state &state = warp_barriers[warp][__builtin_ctz(mask)];
    if (state.arrived && (state.mask != mask || state.step != step)) __builtin_trap();
    current->operands = operands;
    state.waiting.append(current, current);
    state.arrived |= 1U << current->index % WARP;
    waiting_lanes[warp] |= state.arrived;
    state.mask = mask;
    state.step = step;
    check_warp(warp, state);
    yield();
}

static void run_fibre() {
    kernel_body();
    const unsigned warp = current->index / WARP;
    living--;
    living_lanes[warp] &= ~(1U << current->index % WARP);
    check_block();
    if (waiting_lanes[warp])
        for (barrier_state &state : warp_barriers[warp]) check_warp(warp, state);
    yield();
}

static bool run_block(bool backwards) {
    living = launch->threads;
    for (unsigned &lanes : living_lanes) lanes = 0;
    for (unsigned i = 0; i < living; i++) {
        const unsigned index = backwards ? living - 1 - i : i;
        void **frame =
            (void **)(launch->stacks + (index + 1L) * STAND_IN_STACK_BYTES) - FRAME_WORDS;
        frame[RETURN_WORD] = (void *)run_fibre;
        fibres[index] = {frame, nullptr, index, nullptr};
        living_lanes[index / WARP] |= 1U << index % WARP;
        ready.append(&fibres[index], &fibres[index]);
    }
    current = &scheduler;
    yield();
    return living == 0;
}

static int run_grid(const stand_in_launch *grid, void (*body)()) {
    launch = grid;
    kernel_body = body;
    blockDim = {grid->threads, 1, 1};
    gridDim = {grid->groups[0], grid->groups[1], 1};
    const unsigned long blocks = (unsigned long)gridDim.x * gridDim.y;
    for (unsigned long i = 0; i < blocks; i++) {
        const unsigned long block = i % 2 ? i / 2 : blocks - 1 - i / 2;
        blockIdx = {unsigned(block % gridDim.x), unsigned(block / gridDim.x), 0};
        if (!run_block(i % 2 == 0)) return 1;
    }
    return 0;
}

template <class P, void (*Kernel)(const char *, const char *, char *, char *, const P &)>
int run_kernel(const stand_in_launch *grid) {
    return run_grid(grid, [] {
        char *const *arrays = launch->arrays;
        Kernel(arrays[0], arrays[1], arrays[2], arrays[3], *(const P *)launch->parameters);
    });
}

} // namespace stand_in
