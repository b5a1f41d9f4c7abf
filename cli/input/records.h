/* A file of records, which the library reads. This prints its warnings, faults and progress.
 */
#ifndef TRIVET_CLI_INPUT_RECORDS_H
#define TRIVET_CLI_INPUT_RECORDS_H

#include <trivet/json.h>

#include "cli/input/keys.h"

/* A zeroed one is safe to close. It must not move while it is open. */
typedef struct records {
    const char *name; /* of the file */
    trivet_json_reader *reader;
    int descriptor;
} records;

/* "-" is standard input. */
bool records_open(records *input, const char *path, file_keys keys);

/* Options that print the warnings and progress of the file whose name is at `name`. */
trivet_json_reader_options records_printing_options(const char **name,
                                                    const trivet_file_options *file_options);

void records_close(records *input);

/* Options for reading every record, with the vectors or texts of this rank's share. */
trivet_json_options records_shared_options(void);

/* Returns what to add to the message of a fault, which may be nothing. `fault` may be NULL. */
const char *records_hint(const trivet_json_fault *fault);

/* Returns whether a read succeeded, and prints the error if not. */
bool records_succeeded(const char *name, const trivet_json_reader *reader, trivet_status status,
                       const trivet_error *error);

/* Warns if any of a file's vectors are zero. Each rank gives the counts of its own share. */
bool warn_of_zero_vectors(const char *file_name, size_t zeros, size_t total);

#endif
