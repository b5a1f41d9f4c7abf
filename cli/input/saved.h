/* Reads and writes saved tables and rosters, with the ids and names from their source files. */
#ifndef TRIVET_CLI_INPUT_SAVED_H
#define TRIVET_CLI_INPUT_SAVED_H

#include <trivet/files.h>

#include "cli/base/options.h"
#include "cli/input/catalogue.h"

/* A zeroed saved_file is safe to close. */
typedef struct saved_file {
    const char *name;
    trivet_snapshot *snapshot; /* this rank's shard */
    trivet_snapshot *outline;  /* on rank 0: the whole file, possibly without its vectors */
} saved_file;

/* Whether the path is a regular file with a saved file's header. A pipe is never read. */
bool saved_is_at(const char *path);

bool saved_open(saved_file *file, const char *path);
void saved_close(saved_file *file);

/* Refuses an option whose value differs from the one that the file was saved with. */
bool saved_check_choice(const saved_file *file, const char *option_name, choice asked,
                        const char *const *words, size_t found);

/* Fills `entries` with the rows or agents in order of id, which is the order that breaks ties. The
 * snapshot must have been restored already, so that the library has validated it. */
bool saved_list(const saved_file *file, catalogue *entries);

/* Returns a restored table's row by the library's id, or no rows if another rank has it. */
trivet_matrix saved_row(const saved_file *file, trivet_id id);

/* Writes the snapshot of an object that was filled from `entries`. "-" is standard output. */
bool saved_write(trivet_snapshot *snapshot, const catalogue *entries, const char *path);

#endif
