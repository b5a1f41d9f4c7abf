/* Reads a small file that holds one JSON value. */
#ifndef TRIVET_CLI_REPORT_JSON_FILE_H
#define TRIVET_CLI_REPORT_JSON_FILE_H

#include "cli/base/arena.h"

/* Every number is read as a real, so 10 equals 10.0. On failure, prints why and returns NULL. */
json_t *json_file_read(arena *memory, const char *path, const char **out_name);

#endif
