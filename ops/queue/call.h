/* The arguments of any direct call, in one form that can be copied, compared and joined. */
#ifndef TRIVET_OPS_QUEUE_CALL_H
#define TRIVET_OPS_QUEUE_CALL_H

#include "runtime/memory/pool.h"

#include <trivet/queue.h>

typedef struct trivet_call trivet_call;
typedef struct trivet_entry trivet_entry;
typedef struct trivet_packer trivet_packer;

/* Hooks for a verb whose arguments are not rows of floats. The call's `argument` points to them. */
typedef struct trivet_own_arguments {
    /* Points the call at copies of its arguments, and at room for results; see packing.h. */
    void (*pack)(trivet_packer *packer, trivet_call *call, bool borrows_inputs, bool keeps_results);
    /* Whether two calls, each of which can be batched, can be in the same batch. */
    bool (*agree)(const trivet_call *a, const trivet_call *b);
    /* Makes one direct call for `count` requests, from `first` along their links. */
    trivet_status (*run_joined)(trivet_pool *pool, trivet_entry *first, size_t count,
                                trivet_report *report, trivet_error *error);
    /* Points a completion at results that were kept outside the call's `results`. May be NULL. */
    void (*show)(const trivet_call *call, trivet_completion *done);
} trivet_own_arguments;

/* All that the queue knows of a kind of call. */
typedef struct trivet_verb {
    /* Makes the direct call. Options are initialised by position, so that the compiler warns when a
     * release adds a field. */
    trivet_status (*make)(trivet_call *call, trivet_report *report, trivet_error *error);
    bool (*can_share)(const trivet_call *call); /* whether it can be batched; NULL for never */
    const trivet_own_arguments *own;            /* or NULL */
    bool changes;                               /* it writes to its object */
    bool is_exclusive; /* and so it waits even for reads that have pinned their versions */
    bool ranks;        /* its results have ids, counts and outcomes */
    bool takes_k;      /* a smaller k gives a prefix of the answer */
} trivet_verb;

/* After a release or a renewal has run, the call's `rows` is the number of holds that it found. */
extern const trivet_verb trivet_verb_predict, trivet_verb_cosine_pairs,
    trivet_verb_cosine_all_pairs, trivet_verb_search, trivet_verb_score, trivet_verb_assign,
    trivet_verb_release, trivet_verb_renew;

/* By trivet_function_kind. */
extern const trivet_verb trivet_function_verbs[TRIVET_FUNCTION_SAVES + 1];

/* A checked policy with attribute numbers for names, so that equal policies have equal bytes. */
typedef struct trivet_canonical_policy {
    trivet_policy rest; /* its lists are empty */
    float weights[TRIVET_MAX_ATTRIBUTES];
    double defaults[TRIVET_MAX_ATTRIBUTES]; /* NaN for none */
    uint8_t model_attributes[TRIVET_MAX_ATTRIBUTES];
    size_t model_attribute_count;
} trivet_canonical_policy;

enum { TRIVET_CALL_MATRICES = 2 };

/* What a verb does not use is zero. */
struct trivet_call {
    const trivet_verb *verb;
    bool include_busy;
    trivet_assign_options assigning; /* without a report. A renewal has only its `lease` */
    /* The model, encoder, runtime, table or roster; or what a function is ordered by. */
    void *object;
    size_t rows, columns; /* of the outputs */

    /* Inputs; queries; a and b; or the tasks' vectors and features. */
    trivet_matrix matrices[TRIVET_CALL_MATRICES];
    const trivet_text *texts; /* one for each row, or NULL */
    const trivet_filter *filters;
    size_t filter_count;
    /* Of tasks, one for each row. */
    const trivet_id *ids;
    const trivet_given_id *given_ids;
    const char *const *names;
    const trivet_hold_token *tokens;
    const trivet_canonical_policy *policy;

    trivet_results results; /* a model's outputs, and cosines, go to `scores` */
    size_t term_count;
    bool *accepted; /* of the tokens */

    trivet_queue_function *function;
    void *argument; /* a function's; or a verb's own arguments */
};

static inline trivet_texts trivet_call_texts(const trivet_call *call) {
    return (trivet_texts){call->texts, call->texts ? call->rows : 0};
}

static inline bool trivet_call_saves(const trivet_call *call) {
    return call->verb == &trivet_function_verbs[TRIVET_FUNCTION_SAVES];
}

static inline bool trivet_call_changes(const trivet_call *call) {
    return call->assigning.keep_holds || call->verb->changes;
}

#endif
