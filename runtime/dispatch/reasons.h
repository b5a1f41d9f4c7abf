/* Ranks the reasons why a call ran where it did. */
#ifndef TRIVET_RUNTIME_DISPATCH_REASONS_H
#define TRIVET_RUNTIME_DISPATCH_REASONS_H

#include <trivet/runtime.h>

/* How far a reason is from a call's first choice. */
static inline int trivet_reason_distance(trivet_reason reason) {
    static const int distances[] = {
        [TRIVET_REASON_PREFERRED] = 0, [TRIVET_REASON_FASTER] = 1,  [TRIVET_REASON_MEASURING] = 2,
        [TRIVET_REASON_WARMING] = 3,   [TRIVET_REASON_INEXACT] = 4, [TRIVET_REASON_SET_ASIDE] = 5,
        [TRIVET_REASON_NO_MEMORY] = 6, [TRIVET_REASON_FAILED] = 7,  [TRIVET_REASON_TIMEOUT] = 8,
    };
    return distances[reason];
}

static inline trivet_reason trivet_further(trivet_reason a, trivet_reason b) {
    return trivet_reason_distance(a) >= trivet_reason_distance(b) ? a : b;
}

/* Whether it fails a call that may not fall back. */
static inline bool trivet_reason_is_failure(trivet_reason reason) {
    return trivet_reason_distance(reason) >= trivet_reason_distance(TRIVET_REASON_SET_ASIDE);
}

#endif
