/* What ranks send each other: for each query, a list of the shard's best rows or agents. */
#ifndef TRIVET_OPS_SHARDS_LISTS_H
#define TRIVET_OPS_SHARDS_LISTS_H

#include "ops/search/queries.h"
#include "ops/shards/shards.h"

/* Each entry of a list begins with this. */
typedef struct trivet_offer {
    uint64_t tie_key;
    float score;
} trivet_offer;

typedef struct trivet_offer_list {
    uint32_t count, depth, offer_bytes;
    uint16_t outcomes; /* a bit for each reason that a rank had for offering nothing */
    uint16_t prevails; /* over any list that does not, as for a task that has a hold */
    trivet_offer offers[];
} trivet_offer_list;

/* Gives every rank the first rank's failure, if any failed. */
static inline trivet_status trivet_shards_agree(const trivet_exchange *exchange,
                                                trivet_status status, trivet_error *error) {
    return exchange->agree(exchange->context, status, &(uint64_t){0}, error);
}

/* A zeroed struct is safe to close. */
typedef struct trivet_offer_lists {
    trivet_block *memory;
    char *bytes;
    size_t count, list_bytes;
} trivet_offer_lists;

/* Frees any earlier lists, and makes `count` empty ones with room for `depth` offers each. */
trivet_status trivet_offer_lists_open(trivet_offer_lists *lists, trivet_pool *pool, size_t count,
                                      size_t depth, size_t offer_bytes, trivet_error *error);
void trivet_offer_lists_close(trivet_offer_lists *lists, trivet_pool *pool);

static inline trivet_offer_list *trivet_offer_list_at(const trivet_offer_lists *lists, size_t at) {
    return (void *)(lists->bytes + at * lists->list_bytes);
}

/* The reason that a query had no answer on any rank, given a bit for each rank's reason. */
trivet_outcome trivet_outcome_of_shards(unsigned outcomes);

#endif
