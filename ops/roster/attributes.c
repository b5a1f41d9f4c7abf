#include "ops/roster/attributes.h"

#include <math.h>

static trivet_exact_attribute value_at(trivet_named_values given, size_t at) {
    if (at >= given.rounded_count) return given.exact[at - given.rounded_count];
    return (trivet_exact_attribute){given.rounded[at].name, given.rounded[at].value};
}

trivet_status trivet_roster_read_values(const trivet_roster *roster, trivet_named_values given,
                                        const char *what, double *values, trivet_error *error) {
    if ((given.rounded_count && !given.rounded) || (given.exact_count && !given.exact))
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "the list of %ss is NULL", what);
    bool seen[TRIVET_MAX_ATTRIBUTES] = {0};
    for (size_t at = 0; at < given.rounded_count || at - given.rounded_count < given.exact_count;
         at++) {
        const trivet_exact_attribute named = value_at(given, at);
        size_t attribute;
        TRIVET_TRY(trivet_attribute_find(&roster->collection, named.name, "", &attribute, error));
        const trivet_status status =
            seen[attribute] ? TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "its %s is repeated", what)
                            : trivet_check_magnitude(named.value, what, error);
        if (status != TRIVET_OK)
            return TRIVET_FAIL(error, status, "attribute \"%.200s\": %s", named.name,
                               error ? error->message : "");
        seen[attribute] = true;
        values[attribute] = named.value;
    }
    return TRIVET_OK;
}
