/* Status codes and error messages. */
#ifndef TRIVET_STATUS_H
#define TRIVET_STATUS_H

#include <trivet/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Any value but TRIVET_OK is a failure. */
typedef enum trivet_status {
    TRIVET_OK = 0,
    TRIVET_ERROR_ARGUMENT = 1,    /* an argument, or data in it, is wrong */
    TRIVET_ERROR_LIMIT = 2,       /* past a stated limit */
    TRIVET_ERROR_MEMORY = 3,      /* out of memory */
    TRIVET_ERROR_NOT_FOUND = 4,   /* no such id or name */
    TRIVET_ERROR_EXISTS = 5,      /* the id is taken */
    TRIVET_ERROR_IO = 6,          /* a file could not be read or written */
    TRIVET_ERROR_FORMAT = 7,      /* a file's content is wrong */
    TRIVET_ERROR_UNSUPPORTED = 8, /* valid, but this release does not do it */
    TRIVET_ERROR_UNAVAILABLE = 9, /* none of the devices that were asked for can be used */
    TRIVET_ERROR_DEVICE = 10,     /* a device failed, and no other was allowed */
    TRIVET_ERROR_TIMEOUT = 11,    /* a device did not answer, and no other was allowed */
    TRIVET_ERROR_BUSY = 12,       /* the queue is full for now */
    TRIVET_ERROR_CANCELLED = 13,  /* the call or request was ended, and changed nothing */
    TRIVET_ERROR_CLOSED = 14      /* the queue takes no more requests */
} trivet_status;

#define TRIVET_MESSAGE_BYTES 1024

/* The last argument of every call that can fail. It may be NULL, needs no initialiser, and means
 * something only after a failure. */
typedef struct trivet_error {
    trivet_status status;
    char message[TRIVET_MESSAGE_BYTES]; /* one line that names the cause */
} trivet_error;

/* Returns a static lower-case name for the status, such as "not_found". */
TRIVET_API const char *trivet_status_name(trivet_status status);

/* Fills `error`, unless it is NULL, and returns `status`. The arguments may point into `error`, so
 * a caller can put its own context before a message. */
TRIVET_API trivet_status trivet_error_set(trivet_error *error, trivet_status status,
                                          const char *format, ...) TRIVET_PRINTF(3, 4);

/* Writes the end of a message about an unknown name, such as `; did you mean "load"?`: the nearest
 * of `known`, or all of them if none is near and they are few, or else nothing. NULL items are
 * skipped. Returns `out_text`. */
TRIVET_API const char *trivet_suggest(const char *name, trivet_names known,
                                      char out_text[TRIVET_MESSAGE_BYTES]);

#ifdef __cplusplus
}
#endif

#endif
