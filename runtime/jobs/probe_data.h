/* What probes copy and multiply, and how the results are checked. */
#ifndef TRIVET_RUNTIME_JOBS_PROBE_DATA_H
#define TRIVET_RUNTIME_JOBS_PROBE_DATA_H

#include "runtime/jobs/probe_job.h"
#include "runtime/os/workers.h"

/* Write and verify a test pattern. Patterns with different seeds differ in their first byte. */
void trivet_probe_fill(trivet_workers *workers, void *data, size_t bytes, uint8_t seed);
bool trivet_probe_holds(trivet_workers *workers, const void *data, size_t bytes, uint8_t seed);

/* Offsets, in floats, of a task's matrices in an array with room for three of the probe's order.
 * The task computes c = a * b transposed. For the models' kernel, b is packed in panels and the
 * first row of `a` is also the bias. */
typedef struct trivet_probe_matrices {
    size_t order;
    size_t a, b, c;
    bool in_panels;
} trivet_probe_matrices;

static inline size_t trivet_probe_matrix_floats(const trivet_probe_options *options) {
    return 3 * options->order * options->order;
}

trivet_probe_matrices trivet_probe_matrices_of(const trivet_probe_options *options,
                                               const trivet_probe_task *task);

/* Writes the factors, and fills the product with NaN. The factors are whole numbers small enough
 * that no sum is rounded, in any order of addition. */
void trivet_probe_fill_matrices(const trivet_probe_matrices *layout, float *floats);

bool trivet_probe_product_is_right(const trivet_probe_matrices *layout, const float *floats);

#endif
