/* The structs of the Arrow C data and stream interfaces. Their layout is a stable ABI, which the
 * specification has each consumer declare for itself:
 * https://arrow.apache.org/docs/format/CDataInterface.html
 *
 * A struct whose `release` is NULL has been released. Releasing one releases its children. */
#ifndef TRIVET_PY_ARROW_H
#define TRIVET_PY_ARROW_H

#include <stdint.h>

typedef struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
} ArrowSchema;

typedef struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
} ArrowArray;

/* The first two functions return 0 or an errno. A released array marks the end of the stream. */
typedef struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
} ArrowArrayStream;

#endif
