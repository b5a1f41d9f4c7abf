/* A file of JSON records, which the library reads. This prints its warnings, faults and progress.
 */
#ifndef TRIVET_CLI_INPUT_RECORDS_H
#define TRIVET_CLI_INPUT_RECORDS_H

#include <trivet/json.h>

/* A zeroed one is safe to close. It must not move while it is open. */
typedef struct records {
    const char *name; /* of the file */
    trivet_json_reader *reader;
    int descriptor;
} records;

/* "-" is standard input. */
bool records_open(records *input, const char *path);

/* For a descriptor from which `taken_bytes` were read already. records_close closes it. */
void records_resume(records *input, const char *name, int descriptor, const char *taken,
                    size_t taken_bytes);

void records_close(records *input);

/* Options for reading every record, with the vectors or texts of this rank's share. */
trivet_json_options records_shared_options(void);

/* Returns what to add to the message of a fault, which may be nothing. `fault` may be NULL. */
const char *records_hint(const trivet_json_fault *fault);

/* Returns whether a read succeeded, and prints the error if not. */
bool records_succeeded(const records *input, trivet_status status, const trivet_error *error);

/* Warns if any of a file's vectors are zero. Each rank gives the counts of its own share. */
bool warn_of_zero_vectors(const char *file_name, size_t zeros, size_t total);

#endif
