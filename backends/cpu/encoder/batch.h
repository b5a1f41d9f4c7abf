/* Takes a batch of whole texts through an encoder, on one thread or several. */
#ifndef TRIVET_BACKENDS_CPU_ENCODER_BATCH_H
#define TRIVET_BACKENDS_CPU_ENCODER_BATCH_H

#include "backends/cpu/encoder/kernels.h"

enum { TRIVET_MAX_SHARES = 64 }; /* the most threads that divide a dense layer's outputs */

/* What the batches of a job have in common. */
typedef struct trivet_cpu_batch_plan {
    const trivet_encode_job *job;
    const trivet_network *network;
    const trivet_cpu_tokens *tokens;
    const trivet_cpu_attention *attention;
    const trivet_cpu_products *products;
    trivet_workers *workers;
    size_t most_tokens; /* of a batch */
    /* Between two attentions, a batch's tokens go through the dense layers in chunks. Its threads
     * either take a chunk each or divide each step, so one of the two counts is 1. */
    size_t chunk_tokens;
    size_t chunk_threads, step_threads;
} trivet_cpu_batch_plan;

size_t trivet_cpu_batch_scratch_bytes(const trivet_cpu_batch_plan *plan);

/* Encodes the job's texts from `first_text` up to `end_text`, which is larger. It stops early if
 * the call is cancelled. */
void trivet_cpu_batch_run(const trivet_cpu_batch_plan *plan, size_t first_text, size_t end_text,
                          void *scratch);

#endif
