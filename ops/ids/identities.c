#include "ops/ids/identities.h"

#include "runtime/base/support.h"

#include <stdlib.h>

trivet_status trivet_identities_create(trivet_identities **out_list, trivet_error *error) {
    TRIVET_REQUIRE(out_list, error);
    *out_list = calloc(1, sizeof **out_list);
    return *out_list ? TRIVET_OK : trivet_out_of_memory(error);
}

static void empty(trivet_identities *list) {
    for (size_t at = 0; list->traits.has_stored && at < list->count; at++)
        trivet_release(list->stored[at]);
    list->count = 0;
    list->traits = (trivet_id_traits){0};
}

void trivet_identities_clear(trivet_identities *list) {
    empty(list);
    free(list->positions);
    *list = (trivet_identities){0};
}

void trivet_identities_destroy(trivet_identities *list) {
    if (list) trivet_identities_clear(list);
    free(list);
}

trivet_status trivet_identities_reserve(trivet_identities *list, size_t count,
                                        trivet_error *error) {
    if (!list) return TRIVET_OK;
    empty(list);
    if (count <= list->room) return TRIVET_OK;
    trivet_identities_clear(list);
    list->positions = reallocarray(NULL, count, sizeof(uint64_t) + sizeof(void *));
    if (!list->positions) return trivet_out_of_memory(error);
    list->stored = (void *)(list->positions + count);
    list->room = count;
    return TRIVET_OK;
}

void trivet_identities_keep(trivet_identities *list, size_t count, trivet_id_traits traits) {
    list->count = count;
    list->traits = traits;
    for (size_t at = 0; traits.has_stored && at < count; at++) trivet_retain(list->stored[at]);
}

void trivet_identities_add_task(trivet_identities *list, trivet_id hash,
                                trivet_stored_identity *stored) {
    list->traits.has_stored = true;
    list->traits.has_names |= stored && stored->name;
    list->traits.has_text |= stored && trivet_id_is_text(&stored->id);
    list->positions[list->count] = hash;
    list->stored[list->count++] = trivet_retain(stored);
}

void trivet_identities_append(trivet_identities *list, const trivet_identities *from, size_t first,
                              size_t count) {
    list->traits = from->traits;
    for (size_t at = first; at < first + count; at++, list->count++) {
        list->positions[list->count] = from->positions[at];
        if (from->traits.has_stored) list->stored[list->count] = trivet_retain(from->stored[at]);
    }
}

size_t trivet_identities_count(const trivet_identities *list) { return list ? list->count : 0; }

trivet_identity trivet_identities_at(const trivet_identities *list, size_t index) {
    if (!list || index >= list->count)
        return (trivet_identity){.plain_id = TRIVET_NO_ID, .position = TRIVET_NO_ID};
    const uint64_t position = list->positions[index];
    const trivet_stored_identity *stored = list->traits.has_stored ? list->stored[index] : NULL;
    trivet_identity identity = {.plain_id =
                                    trivet_plain_id(stored, position, list->traits.ids_differ),
                                .position = position};
    if (stored) {
        identity.id = stored->id;
        identity.name = stored->name;
    } else if (position != TRIVET_NO_ID) {
        identity.id = trivet_id_of_number(position);
    }
    return identity;
}

bool trivet_identities_has_names(const trivet_identities *list) {
    return list && list->traits.has_names;
}

bool trivet_identities_has_text(const trivet_identities *list) {
    return list && list->traits.has_text;
}
