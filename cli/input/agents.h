/* Loads a roster from a file of agents, or from a saved roster. */
#ifndef TRIVET_CLI_INPUT_AGENTS_H
#define TRIVET_CLI_INPUT_AGENTS_H

#include <trivet/roster.h>

#include "cli/input/encoder_source.h"
#include "cli/input/keys.h"

/* A zeroed agent_file is safe to free. */
typedef struct agent_file {
    const char *path; /* set these five before agents_read */
    file_keys keys;
    choice storage;
    optional_number blend;
    encoder_source *encoder; /* or NULL, if "text" is only a label */
    const char *name;
    trivet_roster *roster;     /* this rank's shard */
    trivet_roster *all_agents; /* on rank 0 of several: every agent's id; or NULL */
    size_t count;              /* on rank 0: in all the shards */
} agent_file;

#define BLEND_OPTION(agents)                                                                      \
    OPTION("--blend", "B", AMOUNT, &(agents)->blend,                                              \
           "how far each skill is drawn towards the mean of its agent's (default: 0.5 for text, " \
           "0 for embeddings, or as saved)")

typedef enum agents_use {
    AGENTS_BY_SIMILARITY,
    AGENTS_BY_ATTRIBUTES, /* texts and embeddings are neither needed nor read */
    AGENTS_TO_SAVE        /* they are optional */
} agents_use;

bool agents_read(agent_file *agents, trivet_runtime *runtime, agents_use use);

/* Gives a saved roster its encoder, unless it has it. Only texts need it, so it is loaded late. */
bool agents_load_encoder(agent_file *agents, trivet_runtime *runtime);

void agents_free(agent_file *agents);

/* In the roster's order: by name, unless it was saved. */
trivet_names agents_attributes(const agent_file *agents, arena *memory);

#endif
