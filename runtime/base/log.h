/* Formats log messages and passes them to the application's callback. */
#ifndef TRIVET_RUNTIME_BASE_LOG_H
#define TRIVET_RUNTIME_BASE_LOG_H

#include <trivet/runtime.h>

typedef struct trivet_logger {
    trivet_log_callback *callback; /* may be NULL */
    void *user_data;
} trivet_logger;

void trivet_log(const trivet_logger *logger, trivet_log_level level, const char *format, ...)
    TRIVET_PRINTF(3, 4);

#endif
