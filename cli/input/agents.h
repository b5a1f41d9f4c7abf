/* Loads a roster from a JSON file of agents, or from a saved roster. */
#ifndef TRIVET_CLI_INPUT_AGENTS_H
#define TRIVET_CLI_INPUT_AGENTS_H

#include <trivet/roster.h>

#include "cli/base/options.h"
#include "cli/input/catalogue.h"

#define EMBED_HINT "scripts/embed makes one from \"text\", and --weight similarity=0 needs none"

/* A zeroed agent_file is safe to free. */
typedef struct agent_file {
    const char *path; /* set this and `storage` before agents_read */
    choice storage;
    const char *name;
    catalogue entries;
    trivet_names attributes; /* in the roster's order: by name, unless it was saved */
    size_t dimension;
    trivet_roster *roster;
} agent_file;

typedef enum agents_use {
    AGENTS_BY_SIMILARITY,
    AGENTS_BY_ATTRIBUTES, /* embeddings are neither needed nor read */
    AGENTS_TO_SAVE        /* embeddings are optional, and the roster also stores the names */
} agents_use;

bool agents_read(agent_file *agents, trivet_runtime *runtime, agents_use use);

void agents_free(agent_file *agents);

/* Returns NULL if some agent has the attribute, or else an error message. */
const char *agents_attribute_error(agent_file *agents, const char *name);

#endif
