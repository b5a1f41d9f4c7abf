/* Lays a call's inputs and results out in one block. What does not fit is only measured, so a first
 * pass with no block, or with one of a guessed size, gives the size for a second. */
#ifndef TRIVET_OPS_QUEUE_PACKING_H
#define TRIVET_OPS_QUEUE_PACKING_H

#include "ops/queue/call.h"

/* More than any block may have. Sizes stop growing here, and so never wrap. */
#define TRIVET_TOO_MANY_BYTES (SIZE_MAX / 4)

struct trivet_packer {
    char *block;
    size_t room, bytes;
};

static inline bool trivet_packer_has_all(const trivet_packer *packer) {
    return packer->block && packer->bytes <= packer->room;
}

/* Room for an array of `rows` x `columns`. NULL while measuring. */
static inline void *trivet_pack(trivet_packer *packer, size_t rows, size_t columns, size_t size) {
    const size_t start = (packer->bytes + 15) & ~(size_t)15;
    size_t bytes = 0;
    const bool fits = !__builtin_mul_overflow(rows, columns, &bytes) &&
                      !__builtin_mul_overflow(bytes, size, &bytes) &&
                      bytes < TRIVET_TOO_MANY_BYTES && start < TRIVET_TOO_MANY_BYTES;
    packer->bytes = fits ? start + bytes : TRIVET_TOO_MANY_BYTES;
    return trivet_packer_has_all(packer) ? packer->block + start : NULL;
}

/* Points the call at copies of its inputs. Fails only for a filter that cannot be read. Any other
 * mistake in a filter is copied too, for the direct call to refuse. */
trivet_status trivet_pack_inputs(trivet_packer *packer, trivet_call *call, bool borrows,
                                 trivet_error *error);

/* A part of that. If it borrows, only the list of texts is copied, and not their bytes. */
void trivet_pack_texts(trivet_packer *packer, trivet_call *call, bool borrows);

/* Points the call at room for its results. */
void trivet_pack_results(trivet_packer *packer, trivet_call *call, bool with_terms);

/* Does the same for those of an assignment's own outputs that have none yet. */
void trivet_pack_rulings(trivet_packer *packer, trivet_call *call, bool with_tokens,
                         bool with_better_busy);

#endif
