#include "cli/bench/inputs.h"

#include <xxhash.h>

/* SplitMix64, which can compute any word of its stream directly. */
uint64_t inputs_word(uint32_t seed, uint64_t index) {
    uint64_t word = (((uint64_t)seed << 48) + index + 1) * UINT64_C(0x9E3779B97F4A7C15);
    word = (word ^ word >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    word = (word ^ word >> 27) * UINT64_C(0x94D049BB133111EB);
    return word ^ word >> 31;
}

/* A sum of four 16-bit numbers, scaled by a power of two, so nothing is rounded. */
void inputs_fill(uint32_t seed, uint64_t first, size_t count, float *out_values) {
    for (size_t at = 0; at < count; at++) {
        const uint64_t word = inputs_word(seed, first + at);
        const uint64_t sum =
            (word & 0xFFFF) + (word >> 16 & 0xFFFF) + (word >> 32 & 0xFFFF) + (word >> 48);
        out_values[at] = (float)((int32_t)sum - 2 * 0xFFFF) * 0x1p-15F;
    }
}

uint64_t checksum_add(uint64_t checksum, const void *data, size_t bytes) {
    return XXH3_64bits_withSeed(data, bytes, checksum);
}
