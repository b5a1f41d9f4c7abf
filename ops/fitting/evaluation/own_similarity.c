/* Blending the others anew for each skill would take minutes for a large agent. But with unit
 * skills x, their sum S, and s left out, the centre is c = (S - s) / |S - s|, and
 *
 *   cosine(s, x + b c) = (s.x + b s.c) / sqrt(1 + 2 b x.c + b b)
 *
 * needs only the skills' cosines with each other, and their dot products with S. */
#include "ops/fitting/evaluation/own_similarity.h"

#include <trivet/cosine.h>

#include "ops/fitting/vectors.h"
#include "runtime/base/arena.h"
#include "runtime/base/support.h"

enum { COSINES_AT_ONCE = 1 << 22 };
/* A smaller squared norm is zero but for rounding. */
#define LEAST_SQUARE 1e-6

typedef struct skill_sums {
    size_t count;
    double *inverse_norms; /* 0 for a zero skill */
    double *with_sum;      /* x.S */
    double square;         /* S.S */
} skill_sums;

static void add_up(const trivet_matrix *skills, double *sum, skill_sums *sums) {
    const size_t dimension = skills->columns;
    for (size_t row = 0; row < sums->count; row++) {
        const float *skill = trivet_row_of(skills, row);
        sums->inverse_norms[row] = trivet_inverse_norm64(skill, dimension);
        for (size_t at = 0; at < dimension; at++) sum[at] += skill[at] * sums->inverse_norms[row];
    }
    for (size_t at = 0; at < dimension; at++) sums->square += sum[at] * sum[at];
    for (size_t row = 0; row < sums->count; row++) {
        const float *skill = trivet_row_of(skills, row);
        double dot = 0;
        for (size_t at = 0; at < dimension; at++) dot += skill[at] * sum[at];
        sums->with_sum[row] = dot * sums->inverse_norms[row];
    }
}

/* `cosines` are those of the skill `out` with every skill. */
static float nearest_other(const skill_sums *sums, size_t out, const float *cosines, double blend) {
    const double square = sums->square - 2 * sums->with_sum[out] + 1;
    const bool blends = blend != 0 && sums->count > 2 && square > LEAST_SQUARE;
    const double pull = blends ? blend / sqrt(square) : 0;
    double best = -1;
    for (size_t row = 0; row < sums->count; row++) {
        if (row == out) continue;
        double cosine = cosines[row];
        if (blends && sums->inverse_norms[row] != 0) {
            const double norm = 1 + 2 * pull * (sums->with_sum[row] - cosine) + blend * blend;
            cosine =
                norm > LEAST_SQUARE ? (cosine + pull * (sums->with_sum[out] - 1)) / sqrt(norm) : 0;
        }
        if (cosine > best) best = cosine;
    }
    return best < 1 ? (float)best : 1;
}

trivet_status trivet_own_similarities(trivet_runtime *runtime, const trivet_matrix *skills,
                                      float blend, float *out_similarities, trivet_error *error) {
    const size_t count = skills->rows;
    const size_t step = trivet_min(count, trivet_divide_up(COSINES_AT_ONCE, count));
    trivet_arena memory = {0};
    skill_sums sums = {.count = count,
                       .inverse_norms = trivet_arena_take(&memory, count, sizeof(double)),
                       .with_sum = trivet_arena_take(&memory, count, sizeof(double))};
    double *sum = trivet_arena_take_zeroed(&memory, skills->columns, sizeof *sum);
    float *cosines = trivet_arena_take(&memory, step * count, sizeof *cosines);
    trivet_status status = sums.inverse_norms && sums.with_sum && sum && cosines
                               ? TRIVET_OK
                               : trivet_out_of_memory(error);
    if (status == TRIVET_OK) add_up(skills, sum, &sums);
    for (size_t first = 0; status == TRIVET_OK && first < count; first += step) {
        const trivet_matrix some = trivet_matrix_slice(skills, first, step);
        status = trivet_cosine_all_pairs(runtime, &some, skills, NULL, cosines, error);
        for (size_t at = 0; status == TRIVET_OK && at < some.rows; at++)
            out_similarities[first + at] =
                nearest_other(&sums, first + at, cosines + at * count, blend);
    }
    trivet_arena_clear(&memory);
    return status;
}
