/* Small helpers for the formats, which see the library only through its public headers. */
#ifndef TRIVET_FORMATS_IO_SUPPORT_H
#define TRIVET_FORMATS_IO_SUPPORT_H

#include <trivet/status.h>

/* Sets the error and evaluates to its status, in a way that static analysis can follow. */
#define REFUSE(error, cause, ...) \
    ((void)trivet_error_set(error, TRIVET_ERROR_##cause, __VA_ARGS__), TRIVET_ERROR_##cause)

#define NO_MEMORY(error) REFUSE(error, MEMORY, "the host is out of memory")

/* As REFUSE, for an I/O failure. The message is `action` and the text for errno. */
#define REFUSE_ERRNO(error, action) (trivet_explain_errno(error, action), TRIVET_ERROR_IO)

void trivet_explain_errno(trivet_error *error, const char *action);

/* Returns `status`. If it is a failure, first puts `path` before the message. */
trivet_status trivet_prefix_path(const char *path, trivet_status status, trivet_error *error);

/* Copies `given` over the defaults in `known`. It may be NULL, or have another release's size. */
trivet_status trivet_options_take(void *known, const void *given, trivet_error *error);

/* Appends to a list for a message, with a comma between items. A long list ends in "...". */
void trivet_list_append(char *list, size_t capacity, const char *item);

static inline size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

static inline uint64_t little_endian(const unsigned char *bytes, size_t count) {
    uint64_t value = 0;
    while (count--) value = value << 8 | bytes[count];
    return value;
}

/* Safetensors' numbers are used in place, and .npy is written from memory as '<f4'. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "only little-endian hosts are served");

#endif
