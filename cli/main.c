#include "cli/commands/commands.h"
#include "cli/program.h"

static const command *const commands[] = {&route_command,   &evaluate_command, &fit_command,
                                          &search_command,  &embed_command,    &cosine_command,
                                          &predict_command, &grid_command,     &save_command,
                                          &bench_command,   &report_command,   &devices_command};

int main(int argc, char **argv) {
    const program trivet = {
        .usage = "usage: trivet COMMAND [OPTION]...\n\n"
                 "Routes tasks to agents, embeds and searches texts or vectors, and runs small\n"
                 "models, with the same answers on CUDA, OpenCL and the CPU.\n",
        .examples = "  trivet route --agents agents.jsonl --tasks tasks.jsonl --weight load=-0.2\n"
                    "  trivet search --table pages.jsonl --text 'how do I get a refund?'\n"
                    "  trivet search --table table.npy --queries queries.npy -k 10 --json\n",
        .commands = commands,
        .command_count = sizeof commands / sizeof(const command *)};
    program_run(&trivet, argv + (argc > 0));
}
