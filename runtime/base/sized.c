#include "runtime/base/sized.h"

#include "runtime/base/support.h"

#include <string.h>

enum { LARGEST_STRUCT = 16384 };

static size_t size_of(const void *sized) { return *(const size_t *)sized; }

static void copy_fields(void *target, const void *source, size_t size) {
    memcpy((size_t *)target + 1, (const size_t *)source + 1, size - sizeof(size_t));
}

void trivet_sized_init(void *target, size_t size, const void *defaults) {
    if (!target || size < sizeof(size_t)) return;
    const size_t shared = trivet_min(size, size_of(defaults));
    *(size_t *)target = size;
    copy_fields(target, defaults, shared);
    memset((char *)target + shared, 0, size - shared);
}

trivet_status trivet_sized_check(const void *given, const char *type, trivet_error *error) {
    if (!given) return TRIVET_OK;
    const size_t size = size_of(given);
    if (size <= sizeof(size_t) || size > LARGEST_STRUCT || size % sizeof(size_t))
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "a %s has size %zu: fill it with %s_init first", type, size, type);
    return TRIVET_OK;
}

trivet_status trivet_sized_read(void *known, const void *given, size_t index, const char *type,
                                trivet_error *error) {
    if (!given) return TRIVET_OK;
    TRIVET_TRY(trivet_sized_check(given, type, error));
    const size_t size = size_of(given);
    const char *element = (const char *)given + index * size;
    if (size_of(element) != size)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "%s %zu has size %zu and the first has %zu: fill each with %s_init",
                           type, index, size_of(element), size, type);
    /* The initialiser zeroes fields that this release lacks, so a non-zero byte was set later. */
    for (size_t at = size_of(known); at < size; at++)
        if (element[at])
            return TRIVET_FAIL(error, TRIVET_ERROR_UNSUPPORTED,
                               "a %s sets a field that Trivet %s does not have", type,
                               trivet_version());
    copy_fields(known, element, trivet_min(size, size_of(known)));
    return TRIVET_OK;
}

void trivet_sized_write(void *given, const void *known) {
    if (given) copy_fields(given, known, trivet_min(size_of(given), size_of(known)));
}
