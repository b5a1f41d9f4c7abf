/* Builds an encoder's host copy from a model's float32 weights. */
#ifndef TRIVET_OPS_ENCODER_NETWORK_H
#define TRIVET_OPS_ENCODER_NETWORK_H

#include "runtime/backend.h"
#include "runtime/jobs/network.h"

/* A model's arrays. Those from TRIVET_WEIGHTS_QUERY on exist once for each layer. */
typedef enum trivet_weights_kind {
    TRIVET_WEIGHTS_WORDS,     /* vocabulary x width */
    TRIVET_WEIGHTS_POSITIONS, /* positions x width, with the first token type's row added */
    /* heads x (2 most_tokens - 1), at most_tokens - 1 + query - key. Only if the shape has it. */
    TRIVET_WEIGHTS_DISTANCES,
    TRIVET_WEIGHTS_EMBEDDED_NORM, /* 1 x width, as are the other two normalisations */
    TRIVET_WEIGHTS_QUERY,         /* outputs x inputs, as are the other dense layers */
    TRIVET_WEIGHTS_KEY,
    TRIVET_WEIGHTS_VALUE,
    TRIVET_WEIGHTS_MERGE,
    TRIVET_WEIGHTS_ATTENDED_NORM,
    TRIVET_WEIGHTS_EXPAND,
    TRIVET_WEIGHTS_CONTRACT,
    TRIVET_WEIGHTS_FINISHED_NORM,
    TRIVET_WEIGHTS_KINDS
} trivet_weights_kind;

typedef struct trivet_weights_request {
    trivet_weights_kind kind;
    size_t layer;
    bool is_bias; /* the bias of a dense layer or normalisation, as one row */
    size_t first_row, rows, columns;
} trivet_weights_request;

typedef struct trivet_weights_source {
    /* Writes the rows with no gaps. Several threads call it at once, in no particular order, for a
     * few hundred kilobytes at most. Each row is asked for once. It must fail for a value that
     * trivet_is_fit_parameter refuses, since only it can name the array. `error` is not NULL. */
    trivet_status (*read)(void *context, const trivet_weights_request *request, float *out_rows,
                          trivet_error *error);
    void *context;
} trivet_weights_source;

static inline bool trivet_is_fit_parameter(float value) {
    return (value >= -TRIVET_MAX_PARAMETER) & (value <= TRIVET_MAX_PARAMETER);
}

/* Fails, naming the size at fault, if the shape is inconsistent or past the limits. */
trivet_status trivet_network_check(const trivet_network_shape *shape, trivet_error *error);

/* Checks the shape, then reads and rounds the weights on the runtime's workers. */
trivet_status trivet_network_create(const trivet_services *services,
                                    const trivet_network_shape *shape,
                                    const trivet_weights_source *source,
                                    trivet_network **out_network, trivet_error *error);

/* NULL is ignored. */
void trivet_network_destroy(trivet_network *network);

/* The job for all of one or more texts, with its work estimated. */
trivet_encode_job trivet_encode_job_of(const trivet_network *network, const trivet_token *tokens,
                                       const size_t *starts, size_t texts, float *vectors);

#endif
