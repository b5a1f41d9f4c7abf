#include "tests/conformance/support/answer.h"

#include "tests/conformance/oracle/arithmetic.h"

#include <inttypes.h>

enum { ARRAYS = 5 };

typedef struct array {
    void *data;
    size_t bytes;
} array;

answer new_answer(size_t queries, size_t k, size_t term_count) {
    const size_t slots = queries * k;
    DEFAULT(trivet_results, out);
    out.ids = OUTPUT(trivet_id, slots);
    out.scores = OUTPUT(float, slots);
    out.counts = OUTPUT(size_t, queries);
    out.outcomes = OUTPUT(trivet_outcome, queries);
    if (term_count) out.terms = OUTPUT(float, term_count *slots);
    return (answer){.queries = queries, .k = k, .term_count = term_count, .out = out};
}

answer part_of(answer whole, size_t first, size_t count) {
    answer part = whole;
    part.queries = count;
    part.out.ids += first * whole.k;
    part.out.scores += first * whole.k;
    part.out.counts += first;
    part.out.outcomes += first;
    if (whole.term_count) part.out.terms += first * whole.k * whole.term_count;
    if (whole.better_busy) part.better_busy += first;
    if (whole.explanations) part.explanations += first;
    return part;
}

bool has_ids(answer result, size_t query, const trivet_id *ids, size_t count) {
    return result.out.counts[query] == count &&
           memcmp(result.out.ids + query * result.k, ids, count * sizeof *ids) == 0;
}

size_t count_outcomes(answer result, trivet_outcome outcome) {
    size_t count = 0;
    for (size_t query = 0; query < result.queries; query++)
        count += result.out.outcomes[query] == outcome;
    return count;
}

static void expect_same_slot(answer got, answer due, size_t slot) {
    const float score = got.out.scores[slot];
    const float due_score = due.out.scores[slot];
    EXPECT_THAT(got.out.ids[slot] == due.out.ids[slot] && bits_of(score) == bits_of(due_score),
                "query %zu of %zu, slot %zu of %zu: id %" PRIu64 " at %.9g, not %" PRIu64
                " at %.9g",
                slot / due.k, due.queries, slot % due.k, due.k, got.out.ids[slot], score,
                due.out.ids[slot], due_score);
    for (size_t term = 0; term < got.term_count; term++) {
        const size_t at = slot * due.term_count + term;
        EXPECT_THAT(bits_of(got.out.terms[at]) == bits_of(due.out.terms[at]),
                    "query %zu, slot %zu, term %zu: %.9g, not %.9g", slot / due.k, slot % due.k,
                    term, got.out.terms[at], due.out.terms[at]);
    }
}

void expect_same_answer(answer got, answer due) {
    EXPECT(got.queries == due.queries && got.k == due.k);
    for (size_t query = 0; query < due.queries; query++) {
        EXPECT_THAT(got.out.outcomes[query] == due.out.outcomes[query] &&
                        got.out.counts[query] == due.out.counts[query],
                    "query %zu of %zu, k %zu: %s with %zu results, not %s with %zu", query,
                    due.queries, due.k, trivet_outcome_name(got.out.outcomes[query]),
                    got.out.counts[query], trivet_outcome_name(due.out.outcomes[query]),
                    due.out.counts[query]);
        for (size_t slot = 0; slot < due.k; slot++)
            expect_same_slot(got, due, query * due.k + slot);
    }
}

void expect_same_floats(const float *got, const float *due, size_t count) {
    for (size_t at = 0; at < count; at++)
        EXPECT_THAT(bits_of(got[at]) == bits_of(due[at]),
                    "value %zu of %zu is %.9g (%08x), not %.9g (%08x)", at, count, got[at],
                    bits_of(got[at]), due[at], bits_of(due[at]));
}

static array array_of(answer result, size_t index) {
    const size_t slots = result.queries * result.k;
    const array arrays[ARRAYS] = {{result.out.ids, slots * sizeof(trivet_id)},
                                  {result.out.scores, slots * sizeof(float)},
                                  {result.out.counts, result.queries * sizeof(size_t)},
                                  {result.out.outcomes, result.queries * sizeof(trivet_outcome)},
                                  {result.out.terms, slots * result.term_count * sizeof(float)}};
    return arrays[index];
}

bool recall_answer(answer into) {
    for (size_t index = 0; index < ARRAYS; index++) {
        const array part = array_of(into, index);
        if (!part.data) continue;
        const void *known = recall(part.bytes);
        if (!known) return false;
        memcpy(part.data, known, part.bytes);
    }
    return true;
}

void remember_answer(answer result) {
    for (size_t index = 0; index < ARRAYS; index++) {
        const array part = array_of(result, index);
        if (part.data) remember(part.data, part.bytes);
    }
}
