/* The host copy of a model, as backends read it. ops/ builds it, and only its numbers change.
 *
 * A row's values live in slots. Each step reads one slot, or two, and writes another; a slot is
 * used again once nothing needs its value. The input begins in slot 0. */
#ifndef TRIVET_RUNTIME_JOBS_PROGRAM_H
#define TRIVET_RUNTIME_JOBS_PROGRAM_H

#include "runtime/base/support.h"

#include <trivet/model.h>

/* Weights are packed in panels of this many outputs, [panel][input][output], so that a kernel
 * reads them in the order of the defined sum. Every array by output is padded to a whole panel,
 * with zeros. */
enum { TRIVET_PANEL = 16 };

typedef struct trivet_program_step {
    trivet_step_kind kind;
    trivet_activation activation;
    size_t inputs, outputs;
    size_t from, to; /* slots */
    size_t source;   /* the step whose input this one reads too, if its kind has a source */
    size_t earlier;  /* the slot that holds that input */
    size_t first;    /* of a slice */
    /* Offsets into the numbers, where the kind has such an array. Defaults are filled in. */
    size_t weights, scale, bias;
    /* The weights again as outputs x inputs, if BLAS may run this step; otherwise 0. */
    size_t blas_weights;
    float alpha, low, high;
    /* Of a normalisation. A row is scaled as if its largest magnitude were at least the second. */
    float epsilon, least_magnitude, inverse_width;
} trivet_program_step;

typedef struct trivet_program {
    size_t input_width, output_width;
    size_t step_count; /* at least 1 */
    trivet_program_step *steps;
    bool input_is_source; /* a step has the model's input as its source */
    double row_work;      /* about how many multiply-adds a row takes */

    float *numbers;
    size_t defined_count; /* the numbers that our own kernels read, which come first */
    size_t number_count;  /* with those for BLAS */

    /* Where each slot starts in one row's scratch, in floats, and last the size of that scratch.
     * With room for n rows, a slot starts n times as far in. */
    size_t slot_count;
    size_t *slot_starts;
} trivet_program;

/* The floats from one row to the next in a slot: whole panels, and never a large power of two,
 * which would put all the rows in one set of a cache. */
static inline size_t trivet_program_stride(size_t width) {
    const size_t padded = trivet_round_up(width, TRIVET_PANEL);
    return padded % 256 ? padded : padded + TRIVET_PANEL;
}

/* Where the weight from `input` to `output` is in a step's panels. */
static inline size_t trivet_program_weight_at(size_t inputs, size_t output, size_t input) {
    return (output / TRIVET_PANEL * inputs + input) * TRIVET_PANEL + output % TRIVET_PANEL;
}

/* Whether the kind divides each row by a statistic of that row. */
static inline bool trivet_step_normalises(trivet_step_kind kind) {
    return kind == TRIVET_STEP_NORMALISE ||
           (kind >= TRIVET_STEP_RMS_NORMALISE && kind <= TRIVET_STEP_MAX_NORMALISE);
}

/* The floats from one row to the next in the slot `earlier` of this step. */
static inline size_t trivet_program_earlier_stride(const trivet_program *program,
                                                   const trivet_program_step *step) {
    return trivet_program_stride(program->steps[step->source].inputs);
}

/* Whether each result of the activation depends on the whole row. */
static inline bool trivet_activation_spans_row(trivet_activation activation) {
    return activation == TRIVET_ACTIVATION_SOFTMAX || activation == TRIVET_ACTIVATION_LOG_SOFTMAX;
}

#endif
