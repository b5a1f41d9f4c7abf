/* A program of commands, from its arguments to its exit status. */
#ifndef TRIVET_CLI_PROGRAM_H
#define TRIVET_CLI_PROGRAM_H

#include "cli/base/options.h"

typedef struct program {
    const char *usage; /* what --help prints before the commands */
    const char *examples;
    const command *const *commands;
    size_t command_count;
} program;

/* `words` follow the program's name, and end with NULL. */
_Noreturn void program_run(const program *self, char **words);

#endif
