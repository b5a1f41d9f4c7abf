/* Hugging Face's environment variables, read as its own clients read them. */
#ifndef TRIVET_CLI_HUB_ENVIRONMENT_H
#define TRIVET_CLI_HUB_ENVIRONMENT_H

#include "cli/base/arena.h"

/* Returns NULL for a variable that is unset or empty. */
const char *hub_variable(const char *name);

/* Returns the folder of all cached models, or NULL if the user has no home. */
const char *hub_cache_folder(arena *memory);

/* Returns the hub's address, with no slash at its end. */
const char *hub_endpoint(arena *memory);

/* Returns the user's access token, or NULL. It must never be printed. */
const char *hub_token(arena *memory);

/* Returns the name of the variable that forbids the network, or NULL if none does. */
const char *hub_offline_variable(void);

#endif
