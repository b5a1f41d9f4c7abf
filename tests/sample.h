/* Long tests run a sample of their cases, chosen by the number in TRIVET_TEST_SAMPLE, so that runs
 * with different numbers add up. Without a number they run every case. See sample.sh. */
#ifndef TRIVET_TESTS_SAMPLE_H
#define TRIVET_TESTS_SAMPLE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/* Whether this build only repeats the tests, as under a sanitizer, and so takes a thinner sample.
 */
static inline bool sample_is_short(void) { return getenv("TRIVET_TEST_SHORT"); }

static inline bool sample_is_drawn(void) {
    const char *number = getenv("TRIVET_TEST_SAMPLE");
    return number && *number >= '0' && *number <= '9';
}

/* Draws a number under `count`. Draws with different names are independent. */
static inline size_t sample_draw(const char *name, size_t count) {
    const char *number = getenv("TRIVET_TEST_SAMPLE");
    uint64_t bits = number ? strtoull(number, NULL, 10) : 0;
    for (; *name; name++) {
        bits = (bits + (unsigned char)*name) * UINT64_C(0x9E3779B97F4A7C15);
        bits ^= bits >> 32;
    }
    return (size_t)(bits % count);
}

/* The indices to visit: first, first + stride, and so on. */
typedef struct sample {
    size_t first, stride;
} sample;

/* One index in `stride`, or in `short_stride` in a short run. With no number it is every index, but
 * a short run still thins the longest loops. */
static inline sample sample_of(const char *name, size_t stride, size_t short_stride) {
    enum { LONG_LOOP_STRIDE = 7 };
    if (sample_is_short()) stride = short_stride;
    if (sample_is_drawn()) return (sample){sample_draw(name, stride), stride};
    return (sample){0, sample_is_short() && stride > LONG_LOOP_STRIDE ? LONG_LOOP_STRIDE : 1};
}

#endif
