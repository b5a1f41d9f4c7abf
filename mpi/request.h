/* One of rank 0's calls, on its way to the other ranks. */
#ifndef TRIVET_MPI_REQUEST_H
#define TRIVET_MPI_REQUEST_H

#include "mpi/group.h"

typedef enum trivet_mpi_verb {
    TRIVET_MPI_DISMISS,
    TRIVET_MPI_SEARCH,
    TRIVET_MPI_SCORE,
    TRIVET_MPI_ASSIGN,
    TRIVET_MPI_RELEASE,
    TRIVET_MPI_PREDICT
} trivet_mpi_verb;

/* The model and the outputs in `call` do not travel: elsewhere they only say whether rank 0 has
 * one. */
typedef struct trivet_mpi_request {
    trivet_mpi_verb verb;
    trivet_shards_call call;
    /* Of rank 0's objects, which the others' must match. */
    trivet_metric metric;
    trivet_names attributes;
    size_t model_inputs, model_outputs;
} trivet_mpi_request;

/* If this fails, no rank is to carry the request out. */
trivet_status trivet_mpi_request_send(trivet_mpi_group *group, const trivet_mpi_request *request,
                                      trivet_error *error);

/* Waits for the next. It is one block, for the caller to free; or NULL if a rank had no room. */
trivet_status trivet_mpi_request_receive(trivet_mpi_group *group, trivet_mpi_request **out_request,
                                         trivet_error *error);

#endif
