/* A set of ids, at 11 to 22 bytes each. */
#ifndef TRIVET_CLI_INPUT_ID_SET_H
#define TRIVET_CLI_INPUT_ID_SET_H

#include <trivet/base.h>

/* A zeroed set is empty. */
typedef struct id_set {
    uint64_t *slots; /* each id plus one, so that 0 is a free slot */
    size_t capacity, count;
} id_set;

/* Returns false if the id was already in the set. `id` must not be TRIVET_NO_ID. */
bool id_set_add(id_set *set, trivet_id id);

void id_set_free(id_set *set);

#endif
