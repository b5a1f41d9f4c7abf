#include "formats/io/support.h"

#include <errno.h>
#include <locale.h>
#include <string.h>

void trivet_explain_errno(trivet_error *error, const char *action) {
    const int number = errno;
    /* strerror is not thread-safe, and strerror_r has two signatures. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    trivet_error_set(error, TRIVET_ERROR_IO, "%s: %s", action,
                     plain ? strerror_l(number, plain) : "unknown error");
    if (plain) freelocale(plain);
}
