/* The results of one search, scoring or assignment, and ways to compare them. */
#ifndef CONFORMANCE_ANSWER_H
#define CONFORMANCE_ANSWER_H

#include "tests/conformance/support/case.h"

typedef struct answer {
    size_t queries;
    size_t k;
    size_t term_count; /* 0 for a table */
    trivet_results out;
    /* For a curious assignment, or NULL. An explanation with no agent is not checked. */
    bool *better_busy;
    trivet_explanation *explanations;
} answer;

/* The query's results are these ids, in this order, and no more. */
#define EXPECT_IDS(result, query, ...) \
    EXPECT(has_ids(result, query, (trivet_id[]){__VA_ARGS__}, COUNT(((trivet_id[]){__VA_ARGS__}))))

#define EXPECT_OUTCOME(result, query, name) \
    EXPECT((result).out.outcomes[query] == TRIVET_OUTCOME_##name)

/* With every array poisoned and guarded. */
answer new_answer(size_t queries, size_t k, size_t term_count);

/* A view of some of the queries. */
answer part_of(answer whole, size_t first, size_t count);

bool has_ids(answer result, size_t query, const trivet_id *ids, size_t count);
size_t count_outcomes(answer result, trivet_outcome outcome);

/* Every slot is the same, bit for bit. */
void expect_same_answer(answer got, answer due);
void expect_same_floats(const float *got, const float *due, size_t count);

/* As recall and remember, for the arrays of an answer. */
bool recall_answer(answer into);
void remember_answer(answer result);

#endif
