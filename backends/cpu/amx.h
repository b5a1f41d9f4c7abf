/* AMX's instructions, on eight tile registers of 16 rows of 64 bytes. They are written as assembly,
 * since GCC's intrinsics do not say that they read memory. */
#ifndef TRIVET_BACKENDS_CPU_AMX_H
#define TRIVET_BACKENDS_CPU_AMX_H

#include "runtime/base/float_bits.h"

#include <stddef.h>

enum { TRIVET_TILE_SIDE = 16 };

#define TRIVET_TILE_LOAD(tile, from, stride)                                               \
    __asm__ volatile("tileloadd (%0,%1,1), %%tmm" #tile ::"r"(from), "r"((size_t)(stride)) \
                     : "memory")
#define TRIVET_TILE_STORE(tile, to, stride)                                                  \
    __asm__ volatile("tilestored %%tmm" #tile ", (%0,%1,1)" ::"r"(to), "r"((size_t)(stride)) \
                     : "memory")
/* Adds left x right to `sums`. Each word of `right` has four successive inputs of one output. */
#define TRIVET_TILE_MULTIPLY(instruction, sums, left, right) \
    __asm__ volatile(#instruction " %%tmm" #right ", %%tmm" #left ", %%tmm" #sums ::)

/* A thread calls these two before and after it uses the registers. */
static inline void trivet_tiles_begin(void) {
    static const struct {
        uint8_t palette, start_row, reserved[14];
        uint16_t row_bytes[16];
        uint8_t rows[16];
    } shapes = {.palette = 1,
                .row_bytes = {64, 64, 64, 64, 64, 64, 64, 64},
                .rows = {16, 16, 16, 16, 16, 16, 16, 16}};
    __asm__ volatile("ldtilecfg %0" ::"m"(shapes));
}

static inline void trivet_tiles_end(void) { __asm__ volatile("tilerelease" ::); }

/* Zeroes registers 0 to 3, which hold the sums. */
TRIVET_INLINE void trivet_tiles_clear(void) {
    __asm__ volatile("tilezero %%tmm0\n\ttilezero %%tmm1\n\ttilezero %%tmm2\n\ttilezero %%tmm3" ::);
}

#endif
