#include "cli/program.h"

#include "cli/base/message.h"
#include "cli/base/ranks.h"
#include "cli/base/text.h"

#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_help(const program *self, FILE *stream) {
    (void)fprintf(stream, "%s\ncommands:\n", self->usage);
    for (size_t i = 0; i < self->command_count; i++)
        (void)fprintf(stream, "  %-9s%s\n", self->commands[i]->name, self->commands[i]->summary);
    (void)fprintf(stream,
                  "\n'%s COMMAND --help' lists a command's options, with examples, and\n"
                  "'%s --version' gives the version. The exit status is 0, 1 for a failure,\n"
                  "or 2 for wrong usage.\n\nexamples:\n%s",
                  program_name, program_name, self->examples);
}

static const command *find_command(const program *self, const char *name) {
    arena memory = {0};
    const char **names = arena_take(&memory, self->command_count, sizeof *names);
    for (size_t i = 0; i < self->command_count; i++) names[i] = self->commands[i]->name;
    const trivet_names known = {names, self->command_count};
    const size_t index = text_find(name, known);
    if (*name == '-') usage_error(NULL, "the command comes first, before %s", name);
    if (index == known.count)
        usage_error(NULL, "unknown command \"%s\"%s", name, text_suggest(&memory, name, known));
    arena_free(&memory);
    return self->commands[index];
}

static bool run(const program *self, char **words) {
    const bool help = strcmp(*words, "help") == 0;
    if (help && words[1]) {
        const command *chosen = find_command(self, words[1]);
        return chosen->run(chosen, (char *[]){"--help", NULL});
    }
    if (help || strcmp(*words, "--help") == 0 || strcmp(*words, "-h") == 0) {
        print_help(self, stdout);
    } else if (strcmp(*words, "--version") == 0) {
        printf("%s %s\n", program_name, trivet_version());
    } else {
        const command *chosen = find_command(self, *words);
        return chosen->run(chosen, words + 1);
    }
    return true;
}

void program_run(const program *self, char **words) {
    /* The files are UTF-8 whatever the user's locale is, and numbers keep their decimal point. */
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    /* Make a closed pipe or a file size limit fail the write, so that the error is reported. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    if (*words) ranks_exit(run(self, words) && flush_output() ? EXIT_SUCCESS : EXIT_FAILURE);
    if (!ranks_self()) print_help(self, stderr);
    ranks_exit(EXIT_USAGE);
}
