#include "ops/known_answers.h"
#include "runtime/jobs/job.h"

enum { ROWS = 24, SCORES = ROWS * (ROWS + 1) };

_Static_assert(SCORES <= TRIVET_ANSWER_ROOM(values), "room for the scores");

static trivet_status ask(trivet_tester *tester, trivet_answers *out_answers, trivet_error *error) {
    uint64_t seed = 0;
    float vectors[2 * ROWS + 1][TRIVET_QUESTION_DIMENSION];
    const trivet_matrix a = trivet_draw_vectors(&seed, vectors, 0, ROWS);
    const trivet_matrix b = trivet_draw_vectors(&seed, vectors, ROWS + 1, ROWS);
    trivet_cosine_job pairs = trivet_cosine_job_of(&a, &b, false, out_answers->values);
    trivet_cosine_job all_pairs = trivet_cosine_job_of(&a, &b, true, out_answers->values + ROWS);
    TRIVET_TRY(tester->run(tester, &pairs.job, error));
    return tester->run(tester, &all_pairs.job, error);
}

const trivet_operation_descriptor trivet_cosine_operation = {
    .name = "cosine", .job_bytes = sizeof(trivet_cosine_job), .ask = ask};
