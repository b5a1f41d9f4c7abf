/* Tables and rosters that Trivet saved, with the ids and names that their first files gave. */
#ifndef TRIVET_CLI_INPUT_SAVED_H
#define TRIVET_CLI_INPUT_SAVED_H

#include <trivet/files.h>

#include "cli/base/options.h"
#include "cli/input/catalogue.h"

/* Zeroed, it can be closed. */
typedef struct saved_file {
    const char *name;
    trivet_snapshot *snapshot; /* of this member's share */
    trivet_snapshot *outline;  /* of the whole, but maybe for its vectors */
} saved_file;

/* Whether a regular file begins as a saved one does. A pipe is left unread, and is not one. */
bool saved_is_at(const char *path);

bool saved_open(saved_file *file, const char *path);
void saved_close(saved_file *file);

/* Refuses an option that asks for another word than the one that the file was saved with. */
bool saved_check_choice(const saved_file *file, const char *option_name, choice asked,
                        const char *const *words, size_t found);

/* Lists its rows or agents in order of id, which is how they tie. The library must have restored
 * the snapshot, and so checked its own parts. */
bool saved_list(const saved_file *file, catalogue *entries);

/* A restored table's row, by the library's id. It is empty if another member has it. */
trivet_matrix saved_row(const saved_file *file, trivet_id id);

/* Writes the snapshot of an object that was filled from `entries`. "-" is standard output. */
bool saved_write(trivet_snapshot *snapshot, const catalogue *entries, const char *path);

#endif
