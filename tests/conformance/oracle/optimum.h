/* The optimal assignment of a few tasks, by trying every way to place them. */
#ifndef CONFORMANCE_ORACLE_OPTIMUM_H
#define CONFORMANCE_ORACLE_OPTIMUM_H

#include "tests/conformance/oracle/pair.h"

typedef struct placing {
    member *member; /* or NULL */
    size_t unit;    /* how many of the call's tasks that agent takes before this one */
    bool better_busy;
} placing;

/* What the task would get if no agent had a capacity. Its member is NULL for none. */
pair best_of(const mirror *copy, const task *work, pair *pairs);

/* One for each task. */
const placing *find_optimum(const mirror *copy, const request *asked);

#endif
