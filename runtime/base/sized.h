/* Reads and writes public structs that begin with their size, which differs between releases. */
#ifndef TRIVET_RUNTIME_BASE_SIZED_H
#define TRIVET_RUNTIME_BASE_SIZED_H

#include <trivet/status.h>

#include <stdbool.h>
#include <string.h>

/* Defines `type`_init from designated initialisers. Being static, the defaults have zero padding.
 */
#define TRIVET_DEFINE_INIT(type, ...)                                                      \
    void type##_init(type *target, size_t size) { /* NOLINT(bugprone-macro-parentheses) */ \
        static const type defaults = {.size = sizeof(type), __VA_ARGS__};                  \
        trivet_sized_init(target, size, &defaults);                                        \
    }

/* Fills `*known` with its defaults, and then with what the caller gave, which may be NULL. */
#define TRIVET_READ_SIZED(type, known, given, error) \
    TRIVET_READ_SIZED_AT(type, known, given, 0, error)

/* The same for one element of an array. */
#define TRIVET_READ_SIZED_AT(type, known, array, index, error) \
    (trivet_sized_copy(known, array, index, sizeof(type))      \
         ? TRIVET_OK                                           \
         : (type##_init(known, sizeof(type)),                  \
            trivet_sized_read(known, array, index, #type, error)))

/* Returns a pointer to the element if the array's structs have this release's size, or NULL. */
static inline const void *trivet_sized_in_place(const void *array, size_t index, size_t size) {
    if (*(const size_t *)array != size) return NULL;
    const void *element = (const char *)array + index * size;
    return *(const size_t *)element == size ? element : NULL;
}

/* The inline fast path: copies an element of this release's size. False for any other, or NULL. */
static inline bool trivet_sized_copy(void *known, const void *array, size_t index, size_t size) {
    const void *element = array ? trivet_sized_in_place(array, index, size) : NULL;
    if (element) memcpy(known, element, size);
    return element;
}

void trivet_sized_init(void *target, size_t size, const void *defaults);

trivet_status trivet_sized_read(void *known, const void *given, size_t index, const char *type,
                                trivet_error *error);

/* Refuses a struct that its initialiser has not filled. NULL passes. */
trivet_status trivet_sized_check(const void *given, const char *type, trivet_error *error);

/* Copies as much of `known` as the caller's checked struct holds. NULL is ignored. */
void trivet_sized_write(void *given, const void *known);

#endif
