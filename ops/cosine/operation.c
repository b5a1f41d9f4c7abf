#include "ops/known_answers.h"
#include "runtime/jobs/job.h"

#include <trivet/cosine.h>

enum { ROWS = 24, SCORES = ROWS * (ROWS + 1) };

_Static_assert(SCORES <= TRIVET_ANSWER_ROOM(values), "room for the scores");

static trivet_status ask(trivet_runtime *runtime, size_t compute_units, trivet_answers *out_answers,
                         trivet_error *error) {
    (void)compute_units;
    uint64_t seed = 0;
    float vectors[2 * ROWS + 1][TRIVET_QUESTION_DIMENSION];
    const trivet_matrix a = trivet_draw_vectors(&seed, vectors, 0, ROWS);
    const trivet_matrix b = trivet_draw_vectors(&seed, vectors, ROWS + 1, ROWS);
    TRIVET_TRY(trivet_cosine_pairs(runtime, &a, &b, NULL, out_answers->values, error));
    return trivet_cosine_all_pairs(runtime, &a, &b, NULL, out_answers->values + ROWS, error);
}

const trivet_operation_descriptor trivet_cosine_operation = {
    .name = "cosine", .job_bytes = sizeof(trivet_cosine_job), .ask = ask};
