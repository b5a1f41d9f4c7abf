/* `trivet-mpi bench`. Every rank measures, and rank 0 records. */
#ifndef TRIVET_MPI_PROGRAM_BENCH_H
#define TRIVET_MPI_PROGRAM_BENCH_H

#include "cli/base/session.h"
#include "cli/bench/run_file.h"

typedef struct cluster_bench {
    session run;
    run_settings settings;
    size_t rows, dimension, batch, k, rounds;
    size_t *sweep; /* the numbers of ranks that search, rising from 1 */
    size_t sweep_count;
    json_t *file;
} cluster_bench;

extern const command cluster_bench_command;

void bench_collectives(cluster_bench *bench);

/* In weak scaling, each rank has as many rows as in strong scaling over the most ranks. Run weak
 * scaling first, since a process's peak memory never falls. */
bool bench_scaling(cluster_bench *bench, bool is_weak);

#endif
