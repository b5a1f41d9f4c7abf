/* What a fit learns from: the agents' skills and the labelled tasks, weighted and split into folds.
 */
#ifndef TRIVET_OPS_FITTING_FIT_EXAMPLES_H
#define TRIVET_OPS_FITTING_FIT_EXAMPLES_H

#include "ops/fitting/subject.h"

/* In place of a fold: for an example that is never held out, or to train on every example. */
#define TRIVET_NO_FOLD SIZE_MAX

typedef struct trivet_example {
    const float *vector; /* as the roster stores it; never zero */
    uint64_t hash;       /* of the vector */
    size_t agent;        /* or TRIVET_NO_AGENT, for a task that none should take */
    size_t order;        /* as given: the skills, and then the tasks */
    bool is_task;
    bool is_new;                 /* a task that its agent does not have as a skill yet */
    const trivet_text *text;     /* of a task that was given as text */
    const trivet_filter *filter; /* of a task, or NULL */
    double weight;               /* how many tasks it stands for */
    size_t fold;
} trivet_example;

/* The arrays are in the subject's memory. */
typedef struct trivet_examples {
    /* By agent, with the null tasks last. An agent's own are in the order of their hashes, which
     * shuffles them and brings duplicates together. */
    trivet_example *items;
    size_t count;
    size_t *starts; /* agent i has those from starts[i] to starts[i + 1] */
    size_t skill_count, added_count, null_count, bad_inputs;

    /* From trivet_examples_split. */
    size_t folds;    /* to be scored */
    size_t held_out; /* in those folds, with the null tasks */
    double null_share;
} trivet_examples;

/* Encodes the tasks' texts, and gathers the examples. `labels` has each task's agent. */
trivet_status trivet_examples_gather(trivet_examples *examples, trivet_subject *subject,
                                     const trivet_tasks *tasks, const size_t *labels,
                                     trivet_text_verdict *out_verdicts, trivet_error *error);

/* In folds.c. Gives each example its weight and its fold. `null_share` may be NaN, to estimate it.
 */
void trivet_examples_split(trivet_examples *examples, size_t agent_count, float null_share);

static inline bool trivet_example_trains(const trivet_example *example, size_t fold) {
    return fold == TRIVET_NO_FOLD || example->fold != fold;
}

#endif
