/* A command's options, described once for both parsing and --help. */
#ifndef TRIVET_CLI_BASE_OPTIONS_H
#define TRIVET_CLI_BASE_OPTIONS_H

#include <trivet/roster.h>

#include "cli/base/arena.h"

typedef enum option_kind {
    OPTION_FLAG,    /* bool */
    OPTION_TEXT,    /* const char * */
    OPTION_INPUT,   /* const char *: a path, or "-", which only one option may take */
    OPTION_INPUTS,  /* trivet_names: a path for each use of the option */
    OPTION_OUTPUT,  /* const char *: the path of a file to write, or "-" */
    OPTION_COUNT,   /* size_t */
    OPTION_BYTES,   /* size_t, over 0, written as 4096, 512M or 1.5G */
    OPTION_SEED,    /* uint64_t */
    OPTION_NUMBER,  /* float, finite */
    OPTION_AMOUNT,  /* optional_number, not negative */
    OPTION_EACH,    /* trivet_names: one for each use of the option */
    OPTION_LIST,    /* trivet_names: separated by commas */
    OPTION_SETTING, /* settings: one NAME=NUMBER for each use of the option */
    OPTION_RANGE,   /* ranges: one NAME=LOW:HIGH or NAME=NUMBER for each use of the option */
    OPTION_CHOICE,  /* choice: one of the entry's `choices` */
} option_kind;

typedef struct settings {
    trivet_exact_attribute *items;
    size_t count;
} settings;

typedef struct ranges {
    trivet_exact_range *items;
    size_t count;
} ranges;

typedef struct optional_number {
    bool given;
    float value;
} optional_number;

typedef struct choice {
    bool given;
    size_t index; /* the first word is the default */
} choice;

typedef struct option {
    const char *name;  /* "--table", "-k", or a name such as "A.npy" for a positional argument */
    const char *value; /* what --help calls its value */
    option_kind kind;
    void *target; /* receives the value, and starts with the default */
    const char *help;
    bool required;
    bool replaceable;           /* an input that the output may overwrite */
    const char *needs;          /* another option that must be given with this one */
    const char *const *choices; /* NULL-terminated */
    bool given;
} option;

/* An entry of an options table, which ends with a zeroed entry. Designated fields, such as
 * .required, may follow the help text. */
#define OPTION(its_name, its_value, its_kind, its_target, ...)               \
    {                                                                        \
        .name = (its_name), .value = (its_value), .kind = OPTION_##its_kind, \
        .target = (its_target), .help = __VA_ARGS__                          \
    }

typedef struct command {
    const char *name;
    const char *summary;
    const char *synopsis;
    const char *details; /* follows the options in --help */
    /* `words` are the arguments after the command's name, NULL-terminated. */
    bool (*run)(const struct command *self, char **words);
} command;

/* Fills the targets of the command's own options and of the shared ones. Exits after --help, or on
 * wrong usage. */
void options_parse(const command *self, char **words, option *own, option *shared, arena *memory);

/* Exits if the output is the same file as an input that is not `replaceable`. The message calls the
 * input `noun`. A command calls this among its other checks of usage, after parsing. */
void options_refuse_overwrite(const command *self, const option *options, const char *noun);

bool option_given(const option *options, const char *name);

/* Prints the message and a pointer to --help, and exits with EXIT_USAGE. `self` may be NULL. */
_Noreturn void usage_error(const command *self, const char *format, ...) TRIVET_PRINTF(2, 3);

#endif
