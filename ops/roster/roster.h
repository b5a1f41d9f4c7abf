/* A roster's state, for the files that make it up. Its agents are in the collection's versions.
 * Its holds change far more often, so they are kept apart, under the collection's lock. */
#ifndef TRIVET_OPS_ROSTER_ROSTER_H
#define TRIVET_OPS_ROSTER_ROSTER_H

#include "ops/collection/lookup.h"
#include "ops/roster/holds/expired.h"
#include "ops/roster/holds/loads.h"
#include "runtime/base/support.h"

/* The line that takes a least score from a head's scale to that of cosines, when it is dropped. */
typedef struct trivet_head_scale {
    float score, cosine, slope;
} trivet_head_scale;

struct trivet_roster {
    trivet_collection collection;
    trivet_runtime *runtime;
    float blend;   /* NaN for the default; this and the next never change */
    bool has_head; /* see head.h */
    /* A fit sets these two, before any other thread has the roster. */
    float fitted_min_score; /* for an agent that is inserted without one, or -infinity */
    trivet_head_scale head_scale;

    trivet_holds holds;
    trivet_loads loads; /* of the latest version */
    trivet_expired expired;
    bool keeps_room; /* an assignment has made room for its holds, and counts on it */
    trivet_hold_token next_token;
    /* These two are read without the lock. */
    _Atomic double given_time; /* NaN for the system's */
    _Atomic double next_expiry;
};

/* Finds the agent with the first of `ids`, or fails with TRIVET_ERROR_NOT_FOUND. */
trivet_status trivet_find_agent(const trivet_store_version *version, trivet_id_list ids,
                                size_t *out_item, trivet_error *error);

#endif
