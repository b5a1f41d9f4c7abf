/* Memory that is all freed at once, such as what one read gives. */
#ifndef TRIVET_RUNTIME_BASE_ARENA_H
#define TRIVET_RUNTIME_BASE_ARENA_H

#include <trivet/base.h>

/* For what must not move. Zeroed, it is empty. */
typedef struct trivet_arena {
    struct trivet_arena_block *blocks;
    size_t used, room; /* of the newest block */
} trivet_arena;

/* Room for `count` elements, not zeroed, or NULL. */
void *trivet_arena_take(trivet_arena *arena, size_t count, size_t size);
void *trivet_arena_take_zeroed(trivet_arena *arena, size_t count, size_t size);
char *trivet_arena_copy_string(trivet_arena *arena, const char *string);
/* Points `names` at a copy of itself, in which NULL is "". */
bool trivet_arena_copy_names(trivet_arena *arena, trivet_names *names);
void trivet_arena_clear(trivet_arena *arena);

/* An array that grows, and so moves. Zeroed, it is empty. */
typedef struct trivet_list {
    void *items;
    size_t count;
    size_t bytes; /* of room */
} trivet_list;

/* Makes room for `more` elements and returns the first of them, or NULL. The caller counts them. */
void *trivet_list_reserve(trivet_list *list, size_t more, size_t size);

#endif
