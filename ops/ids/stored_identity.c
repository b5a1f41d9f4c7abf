#include "ops/ids/stored_identity.h"

#include <stdlib.h>

trivet_stored_identity *trivet_stored_identity_create(const trivet_given_id *id, const char *name,
                                                      uint64_t position) {
    const size_t id_bytes = trivet_id_is_text(id) ? id->length + 1 : 0;
    const size_t name_bytes = name && *name ? strlen(name) + 1 : 0;
    trivet_stored_identity *identity =
        trivet_shared_init(malloc(sizeof *identity + id_bytes + name_bytes), free);
    if (!identity) return NULL;
    identity->position = position;
    identity->id = (trivet_given_id){.kind = id->kind};
    if (id->kind == TRIVET_ID_NUMBER) identity->id.number = id->number;
    if (id_bytes) {
        identity->id.text = memcpy(identity->text, id->text, id->length);
        identity->id.length = id->length;
        identity->text[id->length] = '\0';
    }
    identity->name = name_bytes ? memcpy(identity->text + id_bytes, name, name_bytes) : NULL;
    return identity;
}
