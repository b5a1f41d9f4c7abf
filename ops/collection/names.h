/* Checks names, and numbers a small set of them from 0. */
#ifndef TRIVET_OPS_COLLECTION_NAMES_H
#define TRIVET_OPS_COLLECTION_NAMES_H

#include "ops/ids/id_index.h"

#include <trivet/query.h>

enum { TRIVET_MAX_NAMES = 1024 };

/* Zeroed, it is empty. */
typedef struct trivet_name_set {
    size_t count;
    char *names[TRIVET_MAX_NAMES];
    uint16_t slots[2 * TRIVET_MAX_NAMES]; /* a number plus one, or 0 */
} trivet_name_set;

static inline trivet_names trivet_name_set_list(const trivet_name_set *set) {
    return (trivet_names){(const char *const *)set->names, set->count};
}

/* Refuses a NULL or overlong name. `what` is a word such as "tag". */
trivet_status trivet_name_check(const char *name, const char *what, trivet_error *error);

/* The same for a list, and refuses a list that has a count and no items. */
trivet_status trivet_names_check(trivet_names names, const char *what, trivet_error *error);

/* Returns the name's number, or TRIVET_NOWHERE. */
size_t trivet_name_set_find(const trivet_name_set *set, const char *name);

/* Adds a copy of a new name, numbered with the old count. The set must have room. */
trivet_status trivet_name_set_add(trivet_name_set *set, const char *name, trivet_error *error);

void trivet_name_set_clear(trivet_name_set *set);

#endif
