#include <trivet/status.h>

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *trivet_version(void) { return PACKAGE_VERSION; }

const char *trivet_status_name(trivet_status status) {
    static const char *const names[] = {
        [TRIVET_OK] = "ok",
        [TRIVET_ERROR_ARGUMENT] = "argument",
        [TRIVET_ERROR_LIMIT] = "limit",
        [TRIVET_ERROR_MEMORY] = "memory",
        [TRIVET_ERROR_NOT_FOUND] = "not_found",
        [TRIVET_ERROR_EXISTS] = "exists",
        [TRIVET_ERROR_IO] = "io",
        [TRIVET_ERROR_FORMAT] = "format",
        [TRIVET_ERROR_UNSUPPORTED] = "unsupported",
        [TRIVET_ERROR_UNAVAILABLE] = "unavailable",
        [TRIVET_ERROR_DEVICE] = "device",
        [TRIVET_ERROR_TIMEOUT] = "timeout",
        [TRIVET_ERROR_BUSY] = "busy",
        [TRIVET_ERROR_CANCELLED] = "cancelled",
        [TRIVET_ERROR_CLOSED] = "closed",
    };
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "unknown";
}

trivet_status trivet_error_set(trivet_error *error, trivet_status status, const char *format, ...) {
    if (!error) return status;
    /* Format into a temporary, since an argument may be the old message. */
    char message[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    error->status = status;
    memcpy(error->message, message, strlen(message) + 1);
    return status;
}
