#include "tests/conformance/support/cosine.h"

#include "tests/conformance/oracle/arithmetic.h"
#include "tests/conformance/support/answer.h"
#include "tests/conformance/support/sharing.h"

static const float *due_cosines(trivet_matrix a, trivet_matrix b, bool all_pairs, size_t count) {
    const float *known = recall(count * sizeof(float));
    if (known) return known;
    const vector *left = vectors_of(&a);
    const vector *right = vectors_of(&b);
    float *due = NEW(float, count);
    for (size_t at = 0; at < count; at++)
        due[at] = defined_cosine(&left[all_pairs ? at / b.rows : at], &right[at % b.rows]);
    remember(due, count * sizeof(float));
    return due;
}

static const float *cosines(trivet_matrix a, trivet_matrix b, bool all_pairs) {
    const size_t count = all_pairs ? a.rows * b.rows : a.rows;
    const float *due = due_cosines(a, b, all_pairs, count);
    float *got = OUTPUT(float, count);
    DEFAULT(trivet_cosine_options, options);
    options.report = new_report();
    OK((all_pairs ? trivet_cosine_all_pairs : trivet_cosine_pairs)(here->runtime, &a, &b, &options,
                                                                   got, &why));
    expect_same_floats(got, due, count);
    expect_ran_here(options.report, count > 0);
    expect_shared(options.report, a.rows, NULL);
    return got;
}

const float *cosine_pairs(trivet_matrix a, trivet_matrix b) { return cosines(a, b, false); }

const float *cosine_all_pairs(trivet_matrix a, trivet_matrix b) { return cosines(a, b, true); }
