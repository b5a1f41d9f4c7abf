/* Memory that is freed all at once. When there is none left, the program says so and exits. */
#ifndef TRIVET_CLI_BASE_ARENA_H
#define TRIVET_CLI_BASE_ARENA_H

#include <trivet/base.h>

#include <jansson.h>

/* Zeroed, it is empty. */
typedef struct arena {
    struct arena_block *blocks;
    json_t *values;
} arena;

/* `count` zeroed elements. */
void *arena_take(arena *memory, size_t count, size_t size);

/* Returns `array`, which holds `count` elements, or a copy of it, with room for one more. It must
 * have come from this function, or be NULL with `count` 0. */
void *arena_extend(arena *memory, void *array, size_t count, size_t size);

char *arena_copy(arena *memory, const char *text, size_t length);
char *arena_format(arena *memory, const char *format, ...) TRIVET_PRINTF(2, 3);

/* Takes over a new JSON value, and returns it. */
json_t *arena_keep(arena *memory, json_t *value);

void arena_free(arena *memory);

/* Returns the result of an allocation, or exits if it is NULL. */
void *allocated(void *pointer);

#endif
