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

/* Weak scaling keeps the shard that the most ranks have in strong scaling. A rank's peak memory
 * only rises, so weak comes first. */
bool bench_scaling(cluster_bench *bench, bool is_weak);

#endif
