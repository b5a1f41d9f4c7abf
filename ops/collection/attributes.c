#include "ops/collection/attributes.h"

#include "runtime/base/support.h"

trivet_status trivet_attributes_declare(trivet_name_set *set, trivet_names names,
                                        trivet_error *error) {
    if (names.count > TRIVET_MAX_ATTRIBUTES)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu attributes are past the limit of %d",
                           names.count, TRIVET_MAX_ATTRIBUTES);
    TRIVET_TRY(trivet_names_check(names, "an attribute's name", error));
    for (size_t at = 0; at < names.count; at++) {
        if (trivet_name_set_find(set, names.items[at]) != TRIVET_NOWHERE)
            return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "attribute \"%.200s\" is repeated",
                               names.items[at]);
        TRIVET_TRY(trivet_name_set_add(set, names.items[at], error));
    }
    return TRIVET_OK;
}

trivet_status trivet_attribute_find(const trivet_collection *collection, const char *name,
                                    const char *use, size_t *out_attribute, trivet_error *error) {
    TRIVET_TRY(
        trivet_name_check(name, *use ? "a range's attribute" : "an attribute's name", error));
    *out_attribute = trivet_name_set_find(&collection->attributes, name);
    if (*out_attribute != TRIVET_NOWHERE) return TRIVET_OK;
    char hint[TRIVET_MESSAGE_BYTES];
    return TRIVET_FAIL(error, TRIVET_ERROR_NOT_FOUND, "the %s has no attribute \"%.200s\"%s%s",
                       trivet_collection_noun(&collection->shape), name, use,
                       trivet_suggest(name, trivet_name_set_list(&collection->attributes), hint));
}

trivet_status trivet_check_magnitude(double value, const char *what, trivet_error *error) {
    if (!isfinite(value))
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "%s is NaN or infinite", what);
    if (fabsf((float)value) > TRIVET_MAX_MAGNITUDE)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%s is %g, past the limit of %g", what, value,
                           TRIVET_MAX_MAGNITUDE);
    return TRIVET_OK;
}
