/* The arguments of any direct call, in one form that can be copied, compared and joined. */
#ifndef TRIVET_OPS_QUEUE_CALL_H
#define TRIVET_OPS_QUEUE_CALL_H

#include <trivet/queue.h>

typedef enum trivet_verb {
    TRIVET_VERB_PREDICT,
    TRIVET_VERB_COSINE_PAIRS,
    TRIVET_VERB_COSINE_ALL_PAIRS,
    TRIVET_VERB_SEARCH,
    TRIVET_VERB_SCORE,
    TRIVET_VERB_ASSIGN,
    TRIVET_VERB_RELEASE,
    TRIVET_VERB_FUNCTION
} trivet_verb;

/* A checked policy, with numbers for names, so that policies that mean the same are the same. */
typedef struct trivet_settled_policy {
    trivet_policy rest; /* its lists are empty */
    float weights[TRIVET_MAX_ATTRIBUTES];
    float defaults[TRIVET_MAX_ATTRIBUTES]; /* NaN for none */
    uint8_t model_attributes[TRIVET_MAX_ATTRIBUTES];
    size_t model_attribute_count;
} trivet_settled_policy;

enum { TRIVET_CALL_MATRICES = 2 };

/* What a verb does not use is zero. */
typedef struct trivet_call {
    trivet_verb verb;
    bool include_busy, keep_holds;
    void *object; /* the model, runtime, table or roster; or what a function is ordered by */
    size_t rows, columns; /* of the outputs */

    /* Inputs; queries; a and b; or the tasks' vectors and features. */
    trivet_matrix matrices[TRIVET_CALL_MATRICES];
    const trivet_filter *filters;
    size_t filter_count;
    const trivet_id *ids; /* of tasks, one for each row */
    const trivet_settled_policy *policy;

    trivet_results results; /* a model's outputs, and cosines, go to `scores` */
    size_t term_count;
    bool *replayed;

    trivet_queue_function *function;
    void *argument;
} trivet_call;

static inline bool trivet_call_ranks(const trivet_call *call) {
    return call->verb == TRIVET_VERB_SEARCH || call->verb == TRIVET_VERB_SCORE ||
           call->verb == TRIVET_VERB_ASSIGN;
}

/* Whether it must have its object to itself. */
static inline bool trivet_call_changes(const trivet_call *call) {
    return call->keep_holds || call->verb == TRIVET_VERB_RELEASE ||
           call->verb == TRIVET_VERB_FUNCTION;
}

/* Makes the direct call. A release leaves the units that it freed in `rows`. */
trivet_status trivet_call_make(trivet_call *call, trivet_report *report, trivet_error *error);

#endif
