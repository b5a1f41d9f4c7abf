/* Loads saved tables and rosters, of which each rank takes a shard, and reads from their files what
 * those objects cannot tell. */
#ifndef TRIVET_CLI_INPUT_SAVED_H
#define TRIVET_CLI_INPUT_SAVED_H

#include <trivet/files.h>

#include "cli/base/options.h"

#include <sys/stat.h>

/* A zeroed saved_file is safe to close. */
typedef struct saved_file {
    const char *name; /* NULL unless it is open */
    struct stat as_loaded;
    size_t count;             /* on rank 0: the rows or agents of all the shards */
    trivet_snapshot *outline; /* on rank 0 of several: the whole file, without its vectors */
} saved_file;

/* Whether the path is a regular file with a saved file's header. A pipe is never read. */
bool saved_is_at(const char *path);

bool saved_load_table(saved_file *file, const char *path, trivet_runtime *runtime,
                      const trivet_table_options *options, trivet_table **out_table);
bool saved_load_roster(saved_file *file, const char *path, trivet_runtime *runtime,
                       const trivet_roster_options *options, trivet_roster **out_roster);
void saved_close(saved_file *file);

/* Refuses an option whose value differs from the one that the file was saved with. */
bool saved_check_choice(const saved_file *file, const char *option_name, choice asked,
                        const char *const *words, size_t found);

/* The next four are for rank 0. They trust the file, which the library checked as it was loaded. */

/* Gives the position of each row or agent, in the file's order. */
bool saved_read_positions(const saved_file *file, arena *memory, const uint64_t **out_positions);

/* Gives every tag. */
bool saved_read_tags(const saved_file *file, arena *memory, trivet_names *out_tags);

/* Copies a table's rows at these positions, which may repeat, in one pass over the file. */
bool saved_read_rows(const saved_file *file, const uint64_t *positions, size_t count,
                     float *out_rows);

/* With several ranks: the whole file, with a zero in place of each row's vector and with none for
 * an agent. Restored, it can look up any id. The caller destroys it. */
trivet_snapshot *saved_without_vectors(const saved_file *file);

/* The path at which to save, where "-" is standard output. */
const char *saved_output_path(const char *given);

#endif
