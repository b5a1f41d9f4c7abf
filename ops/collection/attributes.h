/* The names of a table's or roster's attributes, and the limit on their values. */
#ifndef TRIVET_OPS_COLLECTION_ATTRIBUTES_H
#define TRIVET_OPS_COLLECTION_ATTRIBUTES_H

#include "ops/collection/collection.h"

/* Fills an empty set. Refuses too many names, and a repeated one. */
trivet_status trivet_attributes_declare(trivet_name_set *set, trivet_names names,
                                        trivet_error *error);

/* Fails with TRIVET_ERROR_NOT_FOUND for an unknown name. `use` may be " for a range", or empty. */
trivet_status trivet_attribute_find(const trivet_collection *collection, const char *name,
                                    const char *use, size_t *out_attribute, trivet_error *error);

/* Refuses NaN, and a magnitude that rounds past TRIVET_MAX_MAGNITUDE. */
trivet_status trivet_check_magnitude(double value, const char *what, trivet_error *error);

#endif
