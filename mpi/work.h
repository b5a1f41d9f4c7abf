/* What every rank does for a request, rank 0 included. */
#ifndef TRIVET_MPI_WORK_H
#define TRIVET_MPI_WORK_H

#include "mpi/request.h"

/* A rank's own objects, and for rank 0 what a request does not hold. */
typedef struct trivet_mpi_work {
    trivet_table *table;
    trivet_roster *roster;
    trivet_model *model;
    const float *inputs;
    float *outputs;
    uint64_t released;
} trivet_mpi_work;

trivet_status trivet_mpi_work_run(trivet_mpi_group *group, trivet_mpi_work *work,
                                  trivet_mpi_request *request, trivet_error *error);

#endif
