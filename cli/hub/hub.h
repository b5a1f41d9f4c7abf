/* Finds a sentence encoder's folder, fetching it from Hugging Face's hub if need be. */
#ifndef TRIVET_CLI_HUB_HUB_H
#define TRIVET_CLI_HUB_HUB_H

#include "cli/base/arena.h"

/* Called before weights are fetched, with a folder that has the small files. To stop the fetch, it
 * prints why and returns false. */
typedef bool hub_check(void *context, const char *folder);

/* Returns `model` if that is a folder, and otherwise the folder in the cache of the model with that
 * hub name. One that is whole in the cache causes no request. Returns NULL on failure. */
const char *hub_find(arena *memory, const char *model, hub_check *check, void *context);

#endif
