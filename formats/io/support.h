/* Small helpers for the formats, which see the library only through its public headers. */
#ifndef TRIVET_FORMATS_IO_SUPPORT_H
#define TRIVET_FORMATS_IO_SUPPORT_H

#include <trivet/status.h>

/* Sets the error and is its status, in a way that static analysis can follow. */
#define REFUSE(error, cause, ...) \
    ((void)trivet_error_set(error, TRIVET_ERROR_##cause, __VA_ARGS__), TRIVET_ERROR_##cause)

#define NO_MEMORY(error) REFUSE(error, MEMORY, "the host is out of memory")

/* An I/O failure: `action` and the meaning of errno. */
#define REFUSE_ERRNO(error, action) (trivet_explain_errno(error, action), TRIVET_ERROR_IO)

void trivet_explain_errno(trivet_error *error, const char *action);

/* Returns `status`, having put `path` before the message if it is a failure. */
trivet_status trivet_blame_file(const char *path, trivet_status status, trivet_error *error);

/* Lays a caller's options, which may be NULL or another release's, over initialised ones. */
trivet_status trivet_options_take(void *known, const void *given, trivet_error *error);

/* Appends to a list for a message, with a comma between items. A long list ends in "...". */
void trivet_list_append(char *list, size_t capacity, const char *item);

static inline size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

static inline uint64_t little_endian(const unsigned char *bytes, size_t count) {
    uint64_t value = 0;
    while (count--) value = value << 8 | bytes[count];
    return value;
}

/* Safetensors' numbers are used where they lie, and .npy is written from memory as '<f4'. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "only little-endian hosts are served");

#endif
