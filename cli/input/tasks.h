/* Reads a file of tasks, a batch at a time. */
#ifndef TRIVET_CLI_INPUT_TASKS_H
#define TRIVET_CLI_INPUT_TASKS_H

#include "cli/input/agents.h"
#include "cli/input/id_set.h"

typedef struct task_label {
    given_id id;
    const char *text; /* its "text", or else its "name", or NULL */
} task_label;

/* A zeroed task_file is safe to close. */
typedef struct task_file {
    records input;
    agent_file *agents;
    size_t feature_count; /* that each task must have */
    size_t capacity;      /* of a batch */
    id_set seen;

    arena memory; /* of the arrays */
    trivet_id *ids;
    float *vectors, *features;
    trivet_filter *filters;
    task_label *labels;

    arena batch_memory; /* of what the arrays point to */
    trivet_tasks batch;
} task_file;

bool tasks_open(task_file *tasks, const char *path, agent_file *agents, size_t feature_count,
                size_t capacity);

/* Fills tasks->batch and tasks->labels. A batch is empty only at the end, and is cut short when no
 * more input has arrived. */
bool tasks_read(task_file *tasks);

void tasks_close(task_file *tasks);

#endif
