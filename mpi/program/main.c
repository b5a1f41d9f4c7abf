#include "cli/commands/commands.h"
#include "cli/program.h"
#include "mpi/program/bench.h"
#include "mpi/program/ranks.h"

static const command *const commands[] = {&route_command, &search_command, &predict_command,
                                          &cluster_bench_command};

int main(int argc, char **argv) {
    const program trivet_mpi = {
        .usage = "usage: mpirun -n RANKS trivet-mpi COMMAND [OPTION]...\n\n"
                 "Runs trivet's commands over several processes or machines, each with a share of\n"
                 "the table, the agents or the rows, and prints what trivet would.\n",
        .examples = "  mpirun -n 4 trivet-mpi search --table table.npy --queries queries.npy\n"
                    "  mpirun -n 4 trivet-mpi bench --output cluster.json\n",
        .commands = commands,
        .command_count = sizeof commands / sizeof(const command *)};
    ranks_start(&argc, &argv);
    program_run(&trivet_mpi, argv + (argc > 0));
}
