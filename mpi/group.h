/* The group of ranks, and the collectives on which libtrivet-mpi is built. Inside the library,
 * `error` is never NULL. */
#ifndef TRIVET_MPI_GROUP_H
#define TRIVET_MPI_GROUP_H

#include <trivet/mpi.h>

#include "ops/shards/shards.h"
#include "runtime/base/support.h"

struct trivet_mpi_group {
    MPI_Comm all;
    int rank, size;
    MPI_Op merge;
    trivet_exchange exchange;
    trivet_device_info device; /* the one that this rank was placed on */
};

/* Yields the caller's `error` or, for NULL, a temporary that lasts to the end of the block. */
#define TRIVET_MPI_ERROR(error) ((error) ? (error) : &(trivet_error){0})

/* Converts an MPI return code to a status. */
trivet_status trivet_mpi_check(int code, trivet_error *error);

/* As trivet_mpi_agree, and also sums `*count` over the ranks. */
trivet_status trivet_mpi_agree_on(trivet_mpi_group *group, trivet_status status, uint64_t *count,
                                  trivet_error *error);

/* As trivet_mpi_agree, written so that static analysis sees that a local failure is returned. */
static inline trivet_status trivet_mpi_settle(trivet_mpi_group *group, trivet_status status,
                                              trivet_error *error) {
    const trivet_status agreed = trivet_mpi_agree_on(group, status, &(uint64_t){0}, error);
    return agreed != TRIVET_OK ? agreed : status;
}

/* Broadcasts from rank 0. */
trivet_status trivet_mpi_broadcast(const trivet_mpi_group *group, void *bytes, size_t count,
                                   trivet_error *error);

#endif
