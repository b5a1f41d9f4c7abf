/* Serialises one of rank 0's calls, and broadcasts it to the other ranks. */
#ifndef TRIVET_MPI_REQUEST_H
#define TRIVET_MPI_REQUEST_H

#include "mpi/group.h"

typedef enum trivet_mpi_verb {
    TRIVET_MPI_DISMISS,
    TRIVET_MPI_SEARCH,
    TRIVET_MPI_SCORE,
    TRIVET_MPI_ASSIGN,
    TRIVET_MPI_RELEASE, /* from here on, tasks have no vectors */
    TRIVET_MPI_RELEASE_TOKENS,
    TRIVET_MPI_RENEW,
    TRIVET_MPI_PREDICT
} trivet_mpi_verb;

/* The model and the outputs in `call` are not sent. On other ranks, those pointers only show
 * whether rank 0's are NULL. */
typedef struct trivet_mpi_request {
    trivet_mpi_verb verb;
    trivet_shards_call call;
    const trivet_hold_token *tokens; /* one for each task, or NULL */
    double lease;                    /* of a renewal */
    /* These describe rank 0's objects, which the other ranks' must match. */
    trivet_metric metric;
    trivet_names attributes;
    uint64_t fingerprint; /* of the table's or roster's origin; 0 if that is unknown */
    size_t model_inputs, model_outputs;
} trivet_mpi_request;

/* If this fails, no rank may run the request. */
trivet_status trivet_mpi_request_send(trivet_mpi_group *group, const trivet_mpi_request *request,
                                      trivet_error *error);

/* Waits for a request: one block for the caller to free, or NULL if any rank ran out of memory. */
trivet_status trivet_mpi_request_receive(trivet_mpi_group *group, trivet_mpi_request **out_request,
                                         trivet_error *error);

#endif
