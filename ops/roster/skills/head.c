#include "ops/roster/skills/head.h"

#include "ops/roster/attributes.h"

trivet_status trivet_head_write_row(const trivet_head *head, size_t index,
                                    trivet_insertion *insertion, trivet_error *error) {
    const trivet_matrix weights = trivet_matrix_slice(&head->weights, index, 1);
    TRIVET_TRY(trivet_check_magnitude(head->biases[index], "its bias", error));
    TRIVET_TRY(trivet_insertion_write_rows(insertion, &weights, "its weights' row", error));
    const trivet_store *store = &insertion->collection->store;
    float *inverse_norm = &store->inverse_norms[insertion->next_row];
    const float factor = store->factors[insertion->next_row];
    if (*inverse_norm == 0) return TRIVET_OK;
    if (*inverse_norm * factor < 1)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "its weights have a norm of over 1");
    *inverse_norm = 1 / factor;
    return TRIVET_OK;
}
