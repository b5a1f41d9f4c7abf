/* An allocator whose blocks are freed all at once. Running out of memory ends the program. */
#ifndef TRIVET_CLI_BASE_ARENA_H
#define TRIVET_CLI_BASE_ARENA_H

#include <trivet/base.h>

#include <jansson.h>

/* A zeroed arena is empty. */
typedef struct arena {
    struct arena_block *blocks;
    json_t *values;
} arena;

/* Allocates `count` zeroed elements. */
void *arena_take(arena *memory, size_t count, size_t size);

/* Returns `array`, which holds `count` elements, or a copy of it, with room for one more. `array`
 * must have come from this function, or be NULL with `count` 0. */
void *arena_extend(arena *memory, void *array, size_t count, size_t size);

char *arena_copy(arena *memory, const char *text, size_t length);
char *arena_format(arena *memory, const char *format, ...) TRIVET_PRINTF(2, 3);

/* Takes ownership of a new JSON value, and returns the value. */
json_t *arena_keep(arena *memory, json_t *value);

void arena_free(arena *memory);

/* Returns the result of an allocation, or exits if it is NULL. */
void *allocated(void *pointer);

#endif
