/* One task against one agent: whether it may be chosen, and what it scores. */
#ifndef CONFORMANCE_ORACLE_PAIR_H
#define CONFORMANCE_ORACLE_PAIR_H

#include "tests/conformance/oracle/ranking.h"

enum { MAX_TERMS = TRIVET_TERM_ATTRIBUTES + TRIVET_MAX_ATTRIBUTES };

typedef struct task {
    const request *asked;
    trivet_metric metric;
    trivet_type storage;
    float blend;
    trivet_names attributes; /* the roster's */
    trivet_id id;
    const trivet_filter *filter;
    const vector *query;    /* NULL if similarity has no weight */
    const vector *features; /* NULL if no model takes any */
} task;

typedef struct pair {
    member *member;
    float score;
    uint64_t tie_key;
    size_t skill; /* the first that gave its similarity, or TRIVET_NO_SKILL */
    float terms[MAX_TERMS];
} pair;

/* As it was given, or NaN. */
double attribute_of(const trivet_agent *agent, const char *name);

task task_at(const mirror *copy, const request *asked, size_t index);
bool is_bad_input(const task *work);
bool is_eligible(const task *work, const trivet_agent *agent);

/* Whether a task that has the hold gets TRIVET_OUTCOME_ALREADY_HELD. */
bool rules_out(const task *work, const hold *held);

/* Scores an eligible agent by every term but the model's. */
pair pair_of(const task *work, member *candidate);
void add_model_term(const task *work, pair *scored);
bool reaches_least_scores(const task *work, const pair *scored);

/* For qsort. */
int best_first(const void *left, const void *right);

/* In ranking.c. Leaves in `pairs`, best first, all that the task could be given. */
trivet_outcome rank(const mirror *copy, const task *work, pair *pairs, size_t *out_count);
void write_answer(const mirror *copy, trivet_outcome outcome, const pair *pairs, size_t count,
                  answer into);

#endif
