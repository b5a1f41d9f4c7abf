/* The CPU's screens. Each multiplies queries by one tile of rows, in its own instructions. */
#ifndef TRIVET_BACKENDS_CPU_SCREENS_SCREEN_H
#define TRIVET_BACKENDS_CPU_SCREENS_SCREEN_H

#include "backends/cpu/vectors/vectors.h"
#include "runtime/base/support.h"

enum {
    TRIVET_BLOCK_QUERIES = 192, /* the most queries that scan a tile together */
    TRIVET_SCREEN_QUERIES = 48, /* the most in one call */
    TRIVET_CODE_STEP = 64       /* a query's codes have zeros up to a multiple of this */
};

typedef struct trivet_screen_call {
    size_t stride; /* of the store */
    size_t tile;
    const int8_t *tile_codes;
    /* The codes of a block of queries, with room for one more call's worth after the last. */
    const uint8_t *codes;
    size_t code_stride;
    /* The indices of the block's queries to multiply, ascending. */
    const uint8_t *chosen;
    size_t count;
    /* This call's share of the next tile's codes, to prefetch as it goes. */
    const int8_t *ahead;
    size_t ahead_bytes;
    /* One row for each chosen query, and room for a whole call. */
    int32_t (*products)[TRIVET_TILE_ROWS];
} trivet_screen_call;

typedef struct trivet_cpu_screen {
    const char *name;
    trivet_simd simd; /* for the float32 kernels used with it; TRIVET_SIMD_COUNT for the best */
    bool (*is_supported)(void);
    const char *needs;     /* for the message if it is not supported */
    bool (*request)(void); /* optional; changes a process-wide setting, so is opt-in */
    trivet_code_format format;
    size_t queries;  /* in one call, at most */
    bool contiguous; /* the chosen queries must follow one another */
    /* Each product includes an extra format.offset times the row's code sum. */
    void (*multiply)(const trivet_screen_call *call);
    /* Optional. A thread calls these before and after a series of calls to `multiply`. */
    void (*begin)(void);
    void (*end)(void);
} trivet_cpu_screen;

extern const trivet_cpu_screen trivet_screen_amx, trivet_screen_vnni, trivet_screen_avx2,
    trivet_screen_neon, trivet_screen_openblas, trivet_screen_portable;

static inline size_t trivet_tile_lines(const trivet_screen_call *call) {
    return call->stride * TRIVET_TILE_ROWS / TRIVET_LINE_BYTES;
}

static inline const uint8_t *trivet_screen_codes(const trivet_screen_call *call, size_t at) {
    return call->codes + call->chosen[at] * call->code_stride;
}

/* Prefetches are spread evenly through a call: in a burst they would stall it. */
typedef struct trivet_prefetcher {
    const int8_t *next;
    size_t step;
} trivet_prefetcher;

/* `times` is how often the call will prefetch, which must be at least once for each line. */
static inline trivet_prefetcher trivet_prefetcher_for(const trivet_screen_call *call,
                                                      size_t times) {
    return (trivet_prefetcher){call->ahead, trivet_divide_up(call->ahead_bytes, times)};
}

TRIVET_INLINE void trivet_prefetch(trivet_prefetcher *ahead) {
    __builtin_prefetch(ahead->next, 0, 2);
    ahead->next += ahead->step;
}

#endif
