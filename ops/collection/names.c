#include "ops/collection/names.h"

#include "runtime/base/support.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

trivet_status trivet_name_check(const char *name, const char *what, trivet_error *error) {
    if (!name) return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "%s is NULL", what);
    if (strnlen(name, TRIVET_MAX_NAME_BYTES + 1) > TRIVET_MAX_NAME_BYTES)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%s is longer than the limit of %d bytes",
                           what, TRIVET_MAX_NAME_BYTES);
    return TRIVET_OK;
}

trivet_status trivet_names_check(trivet_names names, const char *what, trivet_error *error) {
    for (size_t at = 0; at < names.count; at++)
        TRIVET_TRY(trivet_name_check(names.items ? names.items[at] : NULL, what, error));
    return TRIVET_OK;
}

static size_t probe(const trivet_name_set *set, const char *name) {
    size_t slot = XXH3_64bits(name, strlen(name)) % TRIVET_COUNT(set->slots);
    while (set->slots[slot] && strcmp(set->names[set->slots[slot] - 1], name) != 0)
        slot = (slot + 1) % TRIVET_COUNT(set->slots);
    return slot;
}

size_t trivet_name_set_find(const trivet_name_set *set, const char *name) {
    return (size_t)set->slots[probe(set, name)] - 1;
}

trivet_status trivet_name_set_add(trivet_name_set *set, const char *name, trivet_error *error) {
    char *copy = strdup(name);
    if (!copy) return trivet_out_of_memory(error);
    set->names[set->count++] = copy;
    set->slots[probe(set, name)] = (uint16_t)set->count;
    return TRIVET_OK;
}

void trivet_name_set_clear(trivet_name_set *set) {
    while (set->count) free(set->names[--set->count]);
    memset(set->slots, 0, sizeof set->slots);
}
