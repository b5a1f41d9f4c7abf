#include "cli/base/options.h"

#include "cli/base/message.h"
#include "cli/base/ranks.h"
#include "cli/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HELP_INDENT = 28, HELP_WIDTH = 80, MAX_OPTIONS = 64 };

typedef struct parser {
    const command *command;
    arena *memory;
    option *options[MAX_OPTIONS];
    const char *names[MAX_OPTIONS];
    size_t count;
    bool input_taken;
} parser;

void usage_error(const command *self, const char *format, ...) {
    char message[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    say("%s", message);
    (void)snprintf(message, sizeof message, "Try '%s %s%s--help'.", program_name,
                   self ? self->name : "", self ? " " : "");
    ranks_print_message(message);
    ranks_exit(EXIT_USAGE);
}

bool option_given(const option *options, const char *name) {
    while (options->name && strcmp(options->name, name) != 0) options++;
    return options->given;
}

static void print_options(const char *heading, const option *options) {
    if (options->name) printf("\n%s:\n", heading);
    for (; options->name; options++) {
        int column = printf("  %s %s", options->name, options->value ? options->value : "");
        for (const char *word = options->help; *word; word += strspn(word, " ")) {
            const int length = (int)strcspn(word, " ");
            if (column + 1 + length > HELP_WIDTH) column = printf("\n") - 1;
            column += printf("%*s%.*s", column < HELP_INDENT ? HELP_INDENT - column : 1, "", length,
                             word);
            word += length;
        }
        putchar('\n');
    }
}

static _Noreturn void print_help(const command *self, const option *own, const option *shared) {
    printf("usage: %s %s %s\n\n%s.\n", program_name, self->name, self->synopsis, self->summary);
    print_options("options", own);
    print_options("options of every command", shared);
    printf("\n%s", self->details);
    ranks_exit(flush_output() ? EXIT_SUCCESS : EXIT_FAILURE);
}

static uint64_t parse_whole(const parser *parse, const option *entry, const char *text) {
    char *end;
    errno = 0;
    const uint64_t value = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || errno)
        usage_error(parse->command, "%s takes a whole number from 0 to %" PRIu64 ", not \"%s\"",
                    entry->name, UINT64_MAX, text);
    return value;
}

static size_t parse_bytes(const parser *parse, const option *entry, const char *text) {
    static const char units[] = "KMGT";
    char *end;
    double bytes = strtod(text, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        bytes = ldexp(bytes, 10 * (int)(unit - units + 1));
        end += 1 + (strcasecmp(end + 1, "iB") == 0);
    }
    end += toupper((unsigned char)*end) == 'B';
    if (*end || !(bytes >= 1 && bytes < (double)SIZE_MAX))
        usage_error(parse->command, "%s takes a size such as 512M or 1.5G, not \"%s\"", entry->name,
                    text);
    return (size_t)bytes;
}

static double parse_number(const parser *parse, const option *entry, const char *text) {
    char *end;
    const double value = strtod(text, &end);
    if (end == text || *end || !(fabsf((float)value) <= TRIVET_MAX_MAGNITUDE))
        usage_error(parse->command,
                    "%s takes a number such as 0.25, at most %g in size, not \"%s\"", entry->name,
                    TRIVET_MAX_MAGNITUDE, text);
    return value;
}

static optional_number parse_amount(const parser *parse, const option *entry, const char *text) {
    const float value = (float)parse_number(parse, entry, text);
    if (value < 0) usage_error(parse->command, "%s must not be negative", entry->name);
    return (optional_number){true, value};
}

static void add_name(arena *memory, trivet_names *names, const char *name) {
    const char **items = arena_extend(memory, (void *)names->items, names->count, sizeof *items);
    items[names->count++] = name;
    names->items = items;
}

static void add_list(arena *memory, trivet_names *names, const char *text) {
    for (bool more = *text; more;) {
        text += strspn(text, " ");
        size_t length = strcspn(text, ",");
        const char *end = text + length;
        while (length && text[length - 1] == ' ') length--;
        add_name(memory, names, arena_copy(memory, text, length));
        more = *end;
        text = end + 1;
    }
}

static void add_setting(const parser *parse, const option *entry, const char *text) {
    const char *equals = strrchr(text, '=');
    if (!equals || equals == text)
        usage_error(parse->command, "%s takes NAME=NUMBER, not \"%s\"", entry->name, text);
    const char *name = arena_copy(parse->memory, text, (size_t)(equals - text));
    settings *list = entry->target;
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i].name, name) == 0)
            usage_error(parse->command, "%s is given twice for \"%s\"", entry->name, name);
    list->items = arena_extend(parse->memory, list->items, list->count, sizeof *list->items);
    list->items[list->count++] =
        (trivet_exact_attribute){name, parse_number(parse, entry, equals + 1)};
}

static void add_range(const parser *parse, const option *entry, const char *text) {
    const char *equals = strrchr(text, '=');
    /* Whoever writes year>=2000 must not be told that there is no attribute "year>". */
    if (!equals || equals == text || strchr("<>!=", equals[-1]))
        usage_error(parse->command,
                    "%s takes NAME=LOW:HIGH, such as year=2000:2009 or year=2000:, not \"%s\"",
                    entry->name, text);
    const char *colon = strchr(equals, ':');
    const char *low = arena_copy(parse->memory, equals + 1, strcspn(equals + 1, ":"));
    const char *high = colon ? colon + 1 : low;
    const trivet_exact_range range = {arena_copy(parse->memory, text, (size_t)(equals - text)),
                                      *low || !colon ? parse_number(parse, entry, low) : -INFINITY,
                                      *high ? parse_number(parse, entry, high) : INFINITY};
    if (range.low > range.high)
        usage_error(parse->command, "%s: in \"%s\", the low end is above the high one", entry->name,
                    text);
    ranges *list = entry->target;
    list->items = arena_extend(parse->memory, list->items, list->count, sizeof *list->items);
    list->items[list->count++] = range;
}

static void set_input(parser *parse, const option *entry, const char *path) {
    if (entry->given) usage_error(parse->command, "%s is given twice", entry->name);
    if (strcmp(path, "-") == 0) {
        if (parse->input_taken) usage_error(parse->command, "only one file can be standard input");
        parse->input_taken = true;
    }
    *(const char **)entry->target = path;
}

static choice parse_choice(const parser *parse, const option *entry, const char *text) {
    trivet_names words = {entry->choices, 0};
    while (words.items[words.count]) words.count++;
    const size_t index = text_find(text, words);
    if (index == words.count)
        usage_error(parse->command, "%s does not take \"%s\"%s", entry->name, text,
                    text_suggest(parse->memory, text, words));
    return (choice){.given = true, .index = index};
}

static void set_option(parser *parse, option *entry, const char *text) {
    switch (entry->kind) {
    case OPTION_FLAG:
        *(bool *)entry->target = true;
        break;
    case OPTION_TEXT:
    case OPTION_OUTPUT:
        *(const char **)entry->target = text;
        break;
    case OPTION_INPUT:
        set_input(parse, entry, text);
        break;
    case OPTION_COUNT:
        *(size_t *)entry->target = parse_whole(parse, entry, text);
        break;
    case OPTION_BYTES:
        *(size_t *)entry->target = parse_bytes(parse, entry, text);
        break;
    case OPTION_SEED:
        *(uint64_t *)entry->target = parse_whole(parse, entry, text);
        break;
    case OPTION_NUMBER:
        *(float *)entry->target = (float)parse_number(parse, entry, text);
        break;
    case OPTION_AMOUNT:
        *(optional_number *)entry->target = parse_amount(parse, entry, text);
        break;
    case OPTION_EACH:
    case OPTION_INPUTS:
        add_name(parse->memory, entry->target, text);
        break;
    case OPTION_LIST:
        add_list(parse->memory, entry->target, text);
        break;
    case OPTION_SETTING:
        add_setting(parse, entry, text);
        break;
    case OPTION_RANGE:
        add_range(parse, entry, text);
        break;
    case OPTION_CHOICE:
        *(choice *)entry->target = parse_choice(parse, entry, text);
        break;
    }
    entry->given = true;
}

static option *find_option(const parser *parse, const char *name) {
    const trivet_names names = {parse->names, parse->count};
    const size_t index = text_find(name, names);
    if (index == parse->count)
        usage_error(parse->command, "unknown option %s%s", name,
                    text_suggest(parse->memory, name, names));
    return parse->options[index];
}

/* Parses "--name value", "--name=value", "-k 3" or "-k3". Returns the last word consumed. */
static char **take_option(parser *parse, char **words) {
    const char *word = *words;
    const size_t length =
        word[1] == '-' || strlen(word) < 3 || word[2] >= 'a' ? strcspn(word, "=") : 2;
    option *entry = find_option(parse, arena_copy(parse->memory, word, length));
    const char *value = word[length] ? word + length + (word[length] == '=') : NULL;
    if (entry->kind == OPTION_FLAG && value)
        usage_error(parse->command, "%s takes no value", entry->name);
    if (entry->kind != OPTION_FLAG && !value) {
        value = *++words;
        if (!value || strncmp(value, "--", 2) == 0)
            usage_error(parse->command, "%s needs a value", entry->name);
    }
    set_option(parse, entry, value ? value : "");
    return words;
}

static void take_argument(parser *parse, const char *word) {
    for (size_t i = 0; i < parse->count; i++) {
        const bool filled = parse->options[i]->given && parse->options[i]->kind != OPTION_INPUTS;
        if (parse->names[i][0] == '-' || filled) continue;
        set_option(parse, parse->options[i], word);
        return;
    }
    usage_error(parse->command, "unexpected argument \"%s\"", word);
}

static void add_options(parser *parse, option *options) {
    for (; options->name && parse->count < MAX_OPTIONS; options++) {
        parse->options[parse->count] = options;
        parse->names[parse->count++] = options->name;
    }
}

void options_parse(const command *self, char **words, option *own, option *shared, arena *memory) {
    parser parse = {.command = self, .memory = memory};
    add_options(&parse, own);
    add_options(&parse, shared);
    for (bool options_ended = false; *words; words++) {
        if (options_ended || **words != '-' || !(*words)[1])
            take_argument(&parse, *words);
        else if (strcmp(*words, "--") == 0)
            options_ended = true;
        else if (strcmp(*words, "--help") == 0 || strcmp(*words, "-h") == 0)
            print_help(self, own, shared);
        else
            words = take_option(&parse, words);
    }
    for (size_t i = 0; i < parse.count; i++) {
        const option *entry = parse.options[i];
        if (entry->required && !entry->given) usage_error(self, "%s is missing", entry->name);
        if (entry->needs && entry->given && !find_option(&parse, entry->needs)->given)
            usage_error(self, "%s needs %s", entry->name, entry->needs);
    }
}

/* A path of "-" stands for the descriptor `standard`, which a shell may have opened on a file. */
static bool is_regular_file(const char *path, int standard, struct stat *out_file) {
    return path &&
           (strcmp(path, "-") == 0 ? fstat(standard, out_file) : stat(path, out_file)) == 0 &&
           S_ISREG(out_file->st_mode);
}

static bool is_same_file(const char *output, const char *input) {
    struct stat written;
    struct stat source;
    return is_regular_file(output, STDOUT_FILENO, &written) &&
           is_regular_file(input, STDIN_FILENO, &source) && written.st_dev == source.st_dev &&
           written.st_ino == source.st_ino;
}

void options_refuse_overwrite(const command *self, const option *options, const char *noun) {
    const char *output = NULL;
    for (const option *entry = options; entry->name; entry++)
        if (entry->kind == OPTION_OUTPUT) output = *(const char **)entry->target;
    for (const option *entry = options; entry->name; entry++) {
        const bool is_list = entry->kind == OPTION_INPUTS;
        if (entry->replaceable || (!is_list && entry->kind != OPTION_INPUT)) continue;
        const trivet_names paths =
            is_list ? *(trivet_names *)entry->target : (trivet_names){entry->target, 1};
        for (size_t i = 0; i < paths.count; i++)
            if (is_same_file(output, paths.items[i]))
                usage_error(self, "--output would replace the %s %s", noun,
                            strcmp(paths.items[i], "-") == 0 ? output : paths.items[i]);
    }
}
