/* What ops/ asks of a backend. A job only reads, and writes its outputs whole, so it can be run
 * again on another device, or cut into ranges, with the same result. */
#ifndef TRIVET_RUNTIME_JOBS_JOB_H
#define TRIVET_RUNTIME_JOBS_JOB_H

#include "runtime/jobs/operation.h"

#include <trivet/matrix.h>

enum { TRIVET_MAX_JOB_BYTES = 512 }; /* of any operation's job */

/* The first member of each operation's job. */
typedef struct trivet_job {
    trivet_operation operation;
    const void *host_copy;
    /* The queries, input rows or tokens to do. There is at least one. */
    size_t first;
    size_t count;
    /* The estimated multiply-adds. Dispatch assumes that jobs on one host copy take about the same
     * time if their counts and work are about the same. */
    double work;
    /* Set by dispatch for a device that lacks the defined arithmetic. See can_screen. */
    bool screen_only;
    /* Dispatch leaves the job out of the statistics, since ops/ counts the whole call. */
    bool is_uncounted;
    /* Where calls may move: the CPU does it with far less work than a device would ... */
    bool suits_host;
    /* ... or the host copy is so large that it should not wait for a device to catch up. */
    bool skips_updates;
} trivet_job;

/* Returns `rows`, raised as far as it takes for the job to be cut that far after row `first`. */
static inline size_t trivet_job_whole_rows(const trivet_job *job, size_t first, size_t rows) {
    const trivet_operation_descriptor *operation = trivet_operations[job->operation];
    return operation->next_cut ? operation->next_cut(job, first + rows) - first : rows;
}

typedef struct trivet_predict_job {
    trivet_job job;
    trivet_matrix inputs;
    float *outputs; /* for row 0 of the inputs */
    /* Where a backend has several kernels for a step, successive steps take them in turn, and not
     * the fastest. So a small known-answer test reaches those that only large jobs would. */
    bool takes_kernels_in_turn;
} trivet_predict_job;

/* The range is of the rows of `a`. A vector with NaN or infinity gives NaN, for ops/ to refuse. */
typedef struct trivet_cosine_job {
    trivet_job job;
    trivet_matrix a, b;
    bool all_pairs;
    float *scores; /* for row 0 of `a` */
} trivet_cosine_job;

static inline trivet_cosine_job trivet_cosine_job_of(const trivet_matrix *a, const trivet_matrix *b,
                                                     bool all_pairs, float *scores) {
    const double work = (double)a->rows * (double)a->columns * (double)(all_pairs ? b->rows : 1);
    return (trivet_cosine_job){
        {.operation = TRIVET_OPERATION_COSINE, .count = a->rows, .work = work},
        *a,
        *b,
        all_pairs,
        scores};
}

#endif
