/* The user's choice among a file's keys, columns or arrays, and the messages about it. */
#ifndef TRIVET_FORMATS_IO_KEY_OPTION_H
#define TRIVET_FORMATS_IO_KEY_OPTION_H

#include <trivet/file_options.h>

/* Names in quotes, with commas between them. Zeroed, it is empty. A long list ends in "...". */
typedef struct trivet_name_list {
    char text[TRIVET_MESSAGE_BYTES / 2];
    size_t count;
} trivet_name_list;

void trivet_name_list_add(trivet_name_list *list, const char *name);

/* Records that the file has one of the option's keys, so that it need not have another. */
void trivet_key_option_found(trivet_key_option *option, size_t key);

/* Fails if the option needs a key that has not been found. `known` are the file's. */
trivet_status trivet_key_option_check(const trivet_key_option *option,
                                      const trivet_name_list *known, trivet_error *error);

/* Writes the message for several `candidates` to be the `noun`, such as "vector". */
trivet_status trivet_key_option_ask(const trivet_key_option *option, const char *noun,
                                    const trivet_name_list *candidates, trivet_error *error);

#endif
