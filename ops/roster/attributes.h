/* Reads the values, weights and defaults that callers give by an attribute's name. */
#ifndef TRIVET_OPS_ROSTER_ATTRIBUTES_H
#define TRIVET_OPS_ROSTER_ATTRIBUTES_H

#include "ops/collection/attributes.h"
#include "ops/roster/roster.h"

/* A caller's two lists, which apply together. */
typedef struct trivet_named_values {
    const trivet_attribute *rounded;
    size_t rounded_count;
    const trivet_exact_attribute *exact;
    size_t exact_count;
} trivet_named_values;

/* Reads named values into `values`, by attribute, and leaves the others alone. Refuses an unknown
 * or repeated name, and a value past the limit. `what` is a word such as "weight". */
trivet_status trivet_roster_read_values(const trivet_roster *roster, trivet_named_values given,
                                        const char *what, double *values, trivet_error *error);

#endif
