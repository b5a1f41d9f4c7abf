#include "cli/base/arena.h"

#include "cli/base/message.h"
#include "cli/base/ranks.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct arena_block {
    struct arena_block *next;
    alignas(max_align_t) char bytes[];
};

void *allocated(void *pointer) {
    if (pointer) return pointer;
    say("out of memory");
    ranks_exit(EXIT_FAILURE);
}

void *arena_take(arena *memory, size_t count, size_t size) {
    const bool fits = !size || count <= PTRDIFF_MAX / size;
    struct arena_block *block = allocated(fits ? calloc(1, sizeof *block + count * size) : NULL);
    block->next = memory->blocks;
    memory->blocks = block;
    return block->bytes;
}

void *arena_extend(arena *memory, void *array, size_t count, size_t size) {
    /* Capacities are powers of two, so the array is full only at 0 or a power of two. */
    if (count & (count - 1)) return array;
    void *larger = arena_take(memory, count ? 2 * count : 1, size);
    return count ? memcpy(larger, array, count * size) : larger;
}

char *arena_copy(arena *memory, const char *text, size_t length) {
    return memcpy(arena_take(memory, length + 1, 1), text, length);
}

char *arena_format(arena *memory, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const size_t bytes = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_take(memory, bytes, 1);
    va_start(arguments, format);
    (void)vsnprintf(text, bytes, format, arguments);
    va_end(arguments);
    return text;
}

json_t *arena_keep(arena *memory, json_t *value) {
    if (!memory->values) memory->values = json_array();
    return allocated(json_array_append_new(memory->values, value) == 0 ? value : NULL);
}

void arena_free(arena *memory) {
    while (memory->blocks) {
        struct arena_block *block = memory->blocks;
        memory->blocks = block->next;
        free(block);
    }
    json_decref(memory->values);
    memory->values = NULL;
}
