/* Small helpers for all of the library. */
#ifndef TRIVET_RUNTIME_BASE_SUPPORT_H
#define TRIVET_RUNTIME_BASE_SUPPORT_H

#include <trivet/status.h>

#include <string.h>

#define TRIVET_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Returns from the enclosing function on failure. Only where it has nothing to clean up. */
#define TRIVET_TRY(call)                        \
    do {                                        \
        const trivet_status tried_ = (call);    \
        if (tried_ != TRIVET_OK) return tried_; \
    } while (0)

/* trivet_error_set, written so that static analysis can see which status comes back. */
#define TRIVET_FAIL(error, status, ...) \
    ((void)trivet_error_set(error, status, __VA_ARGS__), (trivet_status)(status))

#define TRIVET_REQUIRE(pointer, error)                                                            \
    do {                                                                                          \
        if (!(pointer)) return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "%s is NULL", #pointer); \
    } while (0)

static inline trivet_status trivet_out_of_memory(trivet_error *error) {
    return TRIVET_FAIL(error, TRIVET_ERROR_MEMORY, "the host is out of memory");
}

static inline size_t trivet_min(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t trivet_max(size_t a, size_t b) { return a > b ? a : b; }
static inline size_t trivet_divide_up(size_t value, size_t unit) {
    return (value + unit - 1) / unit;
}
static inline size_t trivet_round_up(size_t value, size_t unit) {
    return trivet_divide_up(value, unit) * unit;
}

/* For qsort, on an array of pointers to strings. */
static inline int trivet_compare_strings(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* For qsort, on an array of uint64_t. */
static inline int trivet_compare_numbers(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* Lays arrays out in one block: returns the next one's offset and moves `*end` past it. */
static inline size_t trivet_place(size_t *end, size_t bytes) {
    const size_t offset = trivet_round_up(*end, 256);
    *end = offset + bytes;
    return offset;
}

enum { TRIVET_LINE_BYTES = 64 }; /* of the cache */

/* Starts to bring in a line for each TRIVET_LINE_BYTES from `start`. */
static inline void trivet_prefetch_bytes(const void *start, size_t bytes) {
    for (size_t at = 0; at < bytes; at += TRIVET_LINE_BYTES)
        __builtin_prefetch((const char *)start + at);
}

#endif
