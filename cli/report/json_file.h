/* A small file that holds one JSON value. */
#ifndef TRIVET_CLI_REPORT_JSON_FILE_H
#define TRIVET_CLI_REPORT_JSON_FILE_H

#include "cli/base/arena.h"

/* Every number is a real, so that 10 equals 10.0. NULL on a failure, which has been explained. */
json_t *json_file_read(arena *memory, const char *path, const char **out_name);

#endif
