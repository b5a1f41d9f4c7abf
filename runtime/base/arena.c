#include "runtime/base/arena.h"

#include "runtime/base/support.h"

#include <stdlib.h>

enum { BLOCK_BYTES = 16 << 10 };

struct trivet_arena_block {
    struct trivet_arena_block *next;
    uint64_t words[];
};

void *trivet_arena_take(trivet_arena *arena, size_t count, size_t size) {
    if (count > PTRDIFF_MAX / 2 / size) return NULL;
    const size_t bytes = trivet_round_up(count * size, sizeof(uint64_t));
    if (!arena->blocks || bytes > arena->room - arena->used) {
        const size_t room = trivet_max(bytes, BLOCK_BYTES);
        struct trivet_arena_block *block = malloc(sizeof *block + room);
        if (!block) return NULL;
        block->next = arena->blocks;
        *arena = (trivet_arena){.blocks = block, .room = room};
    }
    arena->used += bytes;
    return (char *)arena->blocks->words + arena->used - bytes;
}

void *trivet_arena_take_zeroed(trivet_arena *arena, size_t count, size_t size) {
    void *room = trivet_arena_take(arena, count, size);
    return room ? memset(room, 0, count * size) : NULL;
}

char *trivet_arena_copy_string(trivet_arena *arena, const char *string) {
    const size_t bytes = strlen(string) + 1;
    char *copy = trivet_arena_take(arena, bytes, 1);
    return copy ? memcpy(copy, string, bytes) : NULL;
}

bool trivet_arena_copy_names(trivet_arena *arena, trivet_names *names) {
    const char **copies = trivet_arena_take(arena, names->count, sizeof *copies);
    for (size_t at = 0; copies && at < names->count; at++) {
        copies[at] = trivet_arena_copy_string(arena, names->items[at] ? names->items[at] : "");
        if (!copies[at]) return false;
    }
    names->items = copies;
    return copies;
}

void trivet_arena_clear(trivet_arena *arena) {
    while (arena->blocks) {
        struct trivet_arena_block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
}

void *trivet_list_reserve(trivet_list *list, size_t more, size_t size) {
    if (more > PTRDIFF_MAX / 2 / size - list->count) return NULL;
    const size_t wanted = (list->count + more) * size + 1;
    if (wanted > list->bytes) {
        const size_t bytes = trivet_max(wanted, list->bytes + list->bytes / 2);
        void *items = realloc(list->items, bytes);
        if (!items) return NULL;
        list->items = items;
        list->bytes = bytes;
    }
    return (char *)list->items + list->count * size;
}
