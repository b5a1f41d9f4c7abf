/* A roster's state, for the files that make it up. The collection's lock guards all of it. */
#ifndef TRIVET_OPS_ROSTER_ROSTER_H
#define TRIVET_OPS_ROSTER_ROSTER_H

#include "ops/collection/lookup.h"
#include "ops/roster/holds/expired.h"
#include "runtime/base/support.h"

typedef struct trivet_agent_state {
    size_t capacity;
    size_t held;
    struct trivet_skill_set *skills; /* NULL if its rows say all that there is to say of them */
    float bias;                      /* under a head */
} trivet_agent_state;

/* The line that takes a least score from a head's scale to that of cosines, when it is dropped. */
typedef struct trivet_head_scale {
    float score, cosine, slope;
} trivet_head_scale;

struct trivet_roster {
    trivet_collection collection;
    trivet_runtime *runtime;
    trivet_name_set attributes;
    float blend;   /* NaN for the default; this and the next never change */
    bool has_head; /* see head.h */
    bool has_min_scores;
    /* A fit sets these two, before any other thread has the roster. */
    float fitted_min_score; /* for an agent that is inserted without one, or -infinity */
    trivet_head_scale head_scale;

    trivet_holds holds;
    trivet_expired expired;
    trivet_hold_token next_token;
    /* These two are read without the lock. */
    _Atomic double given_time; /* NaN for the system's */
    _Atomic double next_expiry;

    size_t row_room, item_room;
    trivet_agent_state *agents;
    /* By row, so that a call's terms are made in one vector pass. */
    float *held;
    float *biases;        /* NULL without a head */
    uint64_t *busy;       /* at its capacity */
    uint64_t *vectorless; /* the zero row of an agent with no vectors */
    uint64_t *following;  /* not its agent's first */
};

/* Also keeps the arrays by row up to date. */
void trivet_roster_set_held(trivet_roster *roster, size_t item, size_t held);

/* Finds the agent with the first of `ids`, or fails with TRIVET_ERROR_NOT_FOUND. */
trivet_status trivet_roster_find_agent(const trivet_roster *roster, trivet_id_list ids,
                                       size_t *out_item, trivet_error *error);

#endif
