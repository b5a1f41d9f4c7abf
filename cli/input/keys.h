/* The options that name a key or column where a file leaves doubt. They serve all of a command's
 * files: each takes the first of an option's keys that it has, trying first those that no earlier
 * file took. Some file must have one. */
#ifndef TRIVET_CLI_INPUT_KEYS_H
#define TRIVET_CLI_INPUT_KEYS_H

#include <trivet/file_options.h>

#include "cli/base/options.h"

enum { MOST_KEYS = 8 };

typedef struct key_choice {
    trivet_names keys;
    bool is_taken[MOST_KEYS]; /* for each of `order` */
    const char *order[MOST_KEYS];
} key_choice;

typedef struct key_choices {
    key_choice id, text, vector, label;
} key_choices;

enum { KEY_ID = 1, KEY_TEXT = 2, KEY_VECTOR = 4, KEY_LABEL = 8, KEY_ALL = 15 };

/* How one file is read. Zeroed, the reader chooses every key. */
typedef struct file_keys {
    key_choices *choices;
    unsigned later; /* the options that a later file may still answer to */
} file_keys;

#define ID_KEY_OPTION(choices)                           \
    OPTION("--id-key", "KEY", EACH, &(choices)->id.keys, \
           "the key or column with the ids, or '' for none")
#define TEXT_KEY_OPTION(choices) \
    OPTION("--text-key", "KEY", EACH, &(choices)->text.keys, "the key or column with the texts")
#define VECTOR_KEY_OPTION(choices)                               \
    OPTION("--vector-key", "KEY", EACH, &(choices)->vector.keys, \
           "the key, column or array with the vectors, or the columns FIRST:LAST")
#define LABEL_KEY_OPTION(choices)                              \
    OPTION("--label-key", "KEY", EACH, &(choices)->label.keys, \
           "the key or column that says which agent a text is for")
#define ROW_KEY_OPTIONS(choices) \
    ID_KEY_OPTION(choices), TEXT_KEY_OPTION(choices), VECTOR_KEY_OPTION(choices)
#define KEY_OPTIONS(choices) ROW_KEY_OPTIONS(choices), LABEL_KEY_OPTION(choices)

trivet_file_options keys_file_options(file_keys keys, const char *name);

#endif
