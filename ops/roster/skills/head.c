#include "ops/roster/skills/head.h"

#include "ops/collection/write/vectors.h"
#include "ops/roster/attributes.h"

trivet_status trivet_head_write_row(const trivet_head *head, size_t index, trivet_write *write,
                                    size_t item, trivet_error *error) {
    const trivet_new_vectors weights = {.matrix = trivet_matrix_slice(&head->weights, index, 1),
                                        .first_row = item,
                                        .noun = "its weights' row"};
    TRIVET_TRY(trivet_check_magnitude(head->biases[index], "its bias", error));
    TRIVET_TRY(trivet_write_vectors(write, &weights, error));
    const float inverse_norm = TRIVET_STORED(float, &write->version->store, INVERSE_NORMS, item);
    const float factor = TRIVET_STORED(float, &write->version->store, FACTORS, item);
    if (inverse_norm == 0) return TRIVET_OK;
    if (inverse_norm * factor < 1)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "its weights have a norm of over 1");
    TRIVET_SET_STORED(float, write, INVERSE_NORMS, item, 1 / factor);
    return TRIVET_OK;
}
