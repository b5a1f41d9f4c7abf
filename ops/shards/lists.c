#include "ops/shards/lists.h"

#include "ops/shards/shards.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/support.h"

#include <string.h>

enum { MOST_LIST_BYTES = 1 << 30 };

trivet_status trivet_offer_lists_open(trivet_offer_lists *lists, trivet_pool *pool, size_t count,
                                      size_t depth, size_t offer_bytes, trivet_error *error) {
    trivet_offer_lists_close(lists, pool);
    const size_t most = (MOST_LIST_BYTES - sizeof(trivet_offer_list)) / offer_bytes;
    if (depth > most)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT,
                           "%zu results for one query are past the limit of %zu over shards", depth,
                           most);
    lists->count = count;
    lists->list_bytes = sizeof(trivet_offer_list) + depth * offer_bytes;
    TRIVET_TRY(trivet_pool_acquire(pool, NULL, count * lists->list_bytes + 1, TRIVET_USE_SCRATCH,
                                   &lists->memory, error));
    lists->bytes = memset(lists->memory->host, 0, count * lists->list_bytes);
    for (size_t at = 0; at < count; at++)
        *trivet_offer_list_at(lists, at) =
            (trivet_offer_list){.depth = (uint32_t)depth, .offer_bytes = (uint32_t)offer_bytes};
    return TRIVET_OK;
}

void trivet_offer_lists_close(trivet_offer_lists *lists, trivet_pool *pool) {
    trivet_pool_release(pool, lists->memory);
    *lists = (trivet_offer_lists){0};
}

/* Across ranks, a free agent below the threshold outweighs busy ones, and a busy one the rest. */
trivet_outcome trivet_outcome_of_shards(unsigned outcomes) {
    if (outcomes & 1U << TRIVET_OUTCOME_BAD_INPUT) return TRIVET_OUTCOME_BAD_INPUT;
    if (outcomes & 1U << TRIVET_OUTCOME_BELOW_THRESHOLD) return TRIVET_OUTCOME_BELOW_THRESHOLD;
    return outcomes & 1U << TRIVET_OUTCOME_ALL_BUSY ? TRIVET_OUTCOME_ALL_BUSY
                                                    : TRIVET_OUTCOME_NONE_ELIGIBLE;
}

static trivet_offer *offer_at(const trivet_offer_list *list, size_t at) {
    return (void *)((char *)list->offers + at * list->offer_bytes);
}

static bool precedes(const trivet_offer *a, const trivet_offer *b) {
    return a->score != b->score ? a->score > b->score : a->tie_key < b->tie_key;
}

/* Merges in place from the worst offer to the best, so no offer is overwritten before it moves. */
static void merge_offers(const trivet_offer_list *from, trivet_offer_list *into) {
    size_t theirs = from->count;
    size_t ours = into->count;
    into->count = (uint32_t)trivet_min(theirs + ours, into->depth);
    while (theirs) {
        const bool ours_is_last =
            ours && precedes(offer_at(from, theirs - 1), offer_at(into, ours - 1));
        const trivet_offer *last = ours_is_last ? offer_at(into, --ours) : offer_at(from, --theirs);
        if (theirs + ours < into->depth)
            memcpy(offer_at(into, theirs + ours), last, into->offer_bytes);
    }
}

void trivet_shards_merge(const void *from, void *into, size_t count) {
    const trivet_float_mode mode = trivet_float_mode_enter();
    for (size_t offset = 0; count; count--) {
        const trivet_offer_list *theirs = (const void *)((const char *)from + offset);
        trivet_offer_list *ours = (void *)((char *)into + offset);
        const size_t bytes = sizeof *ours + (size_t)ours->depth * ours->offer_bytes;
        offset += bytes;
        if (theirs->prevails == ours->prevails) {
            ours->outcomes |= theirs->outcomes;
            merge_offers(theirs, ours);
        } else if (theirs->prevails) {
            memcpy(ours, theirs, bytes);
        }
    }
    trivet_float_mode_leave(mode);
}
