/* The integer products of an encoder's dense layers, for each of the CPU's kernels. */
#ifndef TRIVET_BACKENDS_CPU_PRODUCTS_PRODUCT_H
#define TRIVET_BACKENDS_CPU_PRODUCTS_PRODUCT_H

#include "backends/cpu/screens/screen.h"
#include "runtime/jobs/network.h"

enum {
    TRIVET_STRIP = 2 * TRIVET_CODE_PANEL, /* the outputs of one call */
    TRIVET_STRIP_ROWS = 96,               /* the most tokens in one call */
    /* A call may read the codes, and write the sums, of tokens up to a multiple of this. */
    TRIVET_ROW_STEP = 32
};

typedef struct trivet_strip {
    const int8_t *codes; /* the tokens' rows, as a trivet_row_rounder writes them */
    size_t code_stride;  /* in bytes */
    size_t rows, inputs;
    const int8_t *weights; /* the first of two panels */
    size_t panel_bytes;
    const int8_t *ahead; /* the next call's weights, which this one prefetches */
    int32_t (*sums)[TRIVET_STRIP];
} trivet_strip;

typedef void trivet_strip_product(const trivet_strip *strip);

typedef struct trivet_cpu_products {
    trivet_code_form int16_form;
    trivet_strip_product *multiply[2]; /* by trivet_precision */
    size_t least_rows;                 /* a call works on a multiple of this many tokens */
    /* Optional. Changes a token's int8 codes into what `multiply` reads. */
    void (*recode_int8)(int8_t *codes, size_t inputs);
    /* Optional. A thread calls these before and after a series of products. */
    void (*begin)(void);
    void (*end)(void);
} trivet_cpu_products;

extern const trivet_cpu_products trivet_products_amx, trivet_products_vnni, trivet_products_avx2,
    trivet_products_neon, trivet_products_portable;

/* Spreads the next weights evenly over `times` prefetches. */
static inline trivet_prefetcher trivet_next_strip(const trivet_strip *strip, size_t times) {
    return (trivet_prefetcher){strip->ahead, trivet_divide_up(2 * strip->panel_bytes, times)};
}

/* How many of the rows that are `left` the next tile takes, so that tiles differ by at most one. */
static inline size_t trivet_tile_rows(size_t left, size_t most) {
    return trivet_divide_up(left, trivet_divide_up(left, most));
}

TRIVET_INLINE int32_t trivet_code_word(const int8_t *codes) {
    int32_t word;
    memcpy(&word, codes, sizeof word);
    return word;
}

#endif
