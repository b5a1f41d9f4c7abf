/* A benchmark's synthetic inputs and its checksums. Both are the same on every machine. */
#ifndef TRIVET_CLI_BENCH_INPUTS_H
#define TRIVET_CLI_BENCH_INPUTS_H

#include <stddef.h>
#include <stdint.h>

/* Word `index` of the random stream that `seed` names. */
uint64_t inputs_word(uint32_t seed, uint64_t index);

/* Values `first` onwards of a stream: bell-shaped, between -4 and 4, with a deviation of 1.15. */
void inputs_fill(uint32_t seed, uint64_t first, size_t count, float *out_values);

/* Adds bytes to a checksum, which starts as 0. */
uint64_t checksum_add(uint64_t checksum, const void *data, size_t bytes);

#endif
