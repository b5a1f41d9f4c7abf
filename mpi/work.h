/* Runs a request on one rank's shard. Every rank does this, including rank 0. */
#ifndef TRIVET_MPI_WORK_H
#define TRIVET_MPI_WORK_H

#include "mpi/request.h"

/* A rank's own objects and, on rank 0, the buffers that a request does not carry. */
typedef struct trivet_mpi_work {
    trivet_table *table;
    trivet_roster *roster;
    trivet_model *model;
    const float *inputs;
    float *outputs;
    uint64_t released;
    bool *accepted; /* or NULL */
} trivet_mpi_work;

trivet_status trivet_mpi_work_run(trivet_mpi_group *group, trivet_mpi_work *work,
                                  trivet_mpi_request *request, trivet_error *error);

/* The fingerprint of the origin of the object that the verb is for, or 0. */
uint64_t trivet_mpi_fingerprint(const trivet_mpi_work *work, trivet_mpi_verb verb);

#endif
