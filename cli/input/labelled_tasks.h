/* A file of tasks that say which agent should take them, read whole. */
#ifndef TRIVET_CLI_INPUT_LABELLED_TASKS_H
#define TRIVET_CLI_INPUT_LABELLED_TASKS_H

#include "cli/base/session.h"
#include "cli/input/agents.h"
#include "cli/input/records.h"

/* Zeroed, it has no file. Close it with records_close on its `input`. */
typedef struct labelled_file {
    const char *path;
    records input;
    /* These stay NULL if there is no file, which is how the library takes that. */
    const trivet_json_tasks *read;
    const trivet_tasks *tasks;
    const trivet_given_id *labels;
    trivet_text_verdict *verdicts; /* for the library to fill */
} labelled_file;

/* Stops at the first bad record, and loads the roster's encoder if a task needs it. */
bool labelled_read(labelled_file *file, session *run, agent_file *agents,
                   const trivet_policy *policy);

/* After the library's call: warns of texts that were cut or bad, and of the other `bad_inputs`.
 * `fate` says what became of those. */
void labelled_warn(const labelled_file *file, const agent_file *agents, size_t bad_inputs,
                   const char *fate);

#endif
