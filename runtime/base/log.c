#include "runtime/base/log.h"

#include <stdarg.h>
#include <stdio.h>

void trivet_log(const trivet_logger *logger, trivet_log_level level, const char *format, ...) {
    if (!logger->callback) return;
    char message[2 * TRIVET_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    logger->callback(logger->user_data, level, message);
}
