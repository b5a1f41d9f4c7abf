#include "cli/commands.h"
#include "cli/message.h"
#include "cli/text.h"

#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const command *const commands[] = {&route_command,   &search_command, &cosine_command,
                                          &predict_command, &grid_command,   &save_command,
                                          &report_command,  &devices_command};

enum { COMMAND_COUNT = sizeof commands / sizeof(const command *) };

static void print_help(FILE *stream) {
    (void)fputs("usage: trivet COMMAND [OPTION]...\n\n"
                "Routes tasks to agents, searches vectors and runs small models, with the same\n"
                "answers on CUDA, OpenCL and the CPU.\n\ncommands:\n",
                stream);
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        (void)fprintf(stream, "  %-9s%s\n", commands[i]->name, commands[i]->summary);
    (void)fputs("\n'trivet COMMAND --help' lists a command's options, with examples, and\n"
                "'trivet --version' gives the version. The exit status is 0, 1 for a failure,\n"
                "or 2 for wrong usage.\n\nexamples:\n"
                "  trivet route --agents agents.jsonl --tasks tasks.jsonl --weight load=-0.2\n"
                "  trivet search --table table.npy --queries queries.npy -k 10 --json\n",
                stream);
}

static const command *find_command(const char *name) {
    const char *names[COMMAND_COUNT];
    for (size_t i = 0; i < COMMAND_COUNT; i++) names[i] = commands[i]->name;
    const trivet_names known = {names, COMMAND_COUNT};
    const size_t index = text_find(name, known);
    if (index < COMMAND_COUNT) return commands[index];
    arena memory = {0};
    if (*name == '-') usage_error(NULL, "the command comes first, before %s", name);
    usage_error(NULL, "unknown command \"%s\"%s", name, text_suggest(&memory, name, known));
}

static bool run(char **words) {
    const bool help = strcmp(*words, "help") == 0;
    if (help && words[1]) {
        const command *chosen = find_command(words[1]);
        return chosen->run(chosen, (char *[]){"--help", NULL});
    }
    if (help || strcmp(*words, "--help") == 0 || strcmp(*words, "-h") == 0) {
        print_help(stdout);
    } else if (strcmp(*words, "--version") == 0) {
        printf("trivet %s\n", trivet_version());
    } else {
        const command *chosen = find_command(*words);
        return chosen->run(chosen, words + 1);
    }
    return true;
}

int main(int argc, char **argv) {
    /* The files are UTF-8 whatever the user's locale is, and numbers keep their decimal point. */
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    /* A closed pipe or a limit on file size then fails the write, which is reported. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    const int status = run(argv + 1) && flush_output() ? EXIT_SUCCESS : EXIT_FAILURE;
#ifdef __SANITIZE_ADDRESS__
    return status; /* leaks are looked for on a normal exit */
#else
    /* A normal exit would wait for a GPU that is still starting, and is no longer needed. */
    _Exit(status);
#endif
}
