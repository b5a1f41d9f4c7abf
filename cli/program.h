/* Runs the command that the arguments name, or prints the program's help or version. */
#ifndef TRIVET_CLI_PROGRAM_H
#define TRIVET_CLI_PROGRAM_H

#include "cli/base/options.h"

typedef struct program {
    const char *usage; /* what --help prints before the commands */
    const char *examples;
    const command *const *commands;
    size_t command_count;
} program;

/* `words` are the arguments after the program's name, NULL-terminated. */
_Noreturn void program_run(const program *self, char **words);

#endif
