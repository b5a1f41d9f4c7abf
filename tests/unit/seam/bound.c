/* The screen's bound is never below the defined score.
 *
 * A probe searches one row, with the row's own score as each query's minimum, so the row is
 * returned only if its bound reaches that score. A GPU's summaries are also checked directly. */
#include "backends/arithmetic/bound.h"
#include "tests/unit/seam/trial.h"

#include <float.h>

enum { ROWS = 96, QUERIES = 40 };

typedef struct scene {
    trivet_matrix rows, queries;
    size_t late_rows; /* this many rows are inserted after the centre is found */
} scene;

static scene spread_scene(spread kind, size_t dimension) {
    const trivet_matrix all = spread_as(kind, ROWS + QUERIES, dimension);
    return (scene){rows_of(all, 0, ROWS), rows_of(all, ROWS, QUERIES), 0};
}

static float any_sign(void) { return one_in(2) ? 1 : -1; }

/* Makes every second vector the negation of the one before, so that the mean is zero. */
static trivet_matrix in_opposite_pairs(trivet_matrix vectors) {
    for (size_t row = 1; row < vectors.rows; row += 2)
        for (size_t at = 0; at < vectors.columns; at++)
            row_of(vectors, row)[at] = -row_of(vectors, row - 1)[at];
    return vectors;
}

/* Returns vectors whose codes are all at the limit, with no residual. */
static trivet_matrix signs(size_t count, size_t dimension) {
    const trivet_matrix vectors = zeros(count, dimension);
    for (size_t at = 0; at < count * dimension; at++) row_of(vectors, 0)[at] = any_sign();
    return in_opposite_pairs(vectors);
}

static trivet_matrix both_ways(trivet_matrix direction, size_t count) {
    return in_opposite_pairs(scaled_by(repeated(direction, count), 1));
}

/* Vectors whose residuals are nearly half a step in every element, all along `direction`. With that
 * as the other vector, the Cauchy-Schwarz inequality is an equality. */
static trivet_matrix rounding_along(trivet_matrix direction, size_t count) {
    const trivet_matrix vectors = zeros(count, direction.columns);
    for (size_t row = 0; row < count; row++) {
        const size_t limit = row / 2 % 2 ? 63 : 127;
        for (size_t at = 0; at < direction.columns; at++)
            row_of(vectors, row)[at] =
                any_sign() * (float)below(limit) + 0.499F * row_of(direction, 0)[at];
        row_of(vectors, row)[0] = (float)limit;
    }
    return in_opposite_pairs(vectors);
}

static scene row_residuals_along_the_query(size_t dimension) {
    const trivet_matrix direction = signs(1, dimension);
    return (scene){rounding_along(direction, ROWS), both_ways(direction, QUERIES), 0};
}

static scene query_residuals_along_the_row(size_t dimension) {
    const trivet_matrix direction = signs(1, dimension);
    return (scene){both_ways(direction, ROWS), rounding_along(direction, QUERIES), 0};
}

/* Only the slack keeps these bounds valid. Equal products also bias each lane's rounding. */
static scene no_residuals(size_t dimension) {
    const scene made = {signs(ROWS, dimension), zeros(QUERIES, dimension), 0};
    for (size_t row = 0; row < ROWS + QUERIES; row++) {
        float *values = row < ROWS ? row_of(made.rows, row) : row_of(made.queries, row - ROWS);
        const float *source = row_of(made.rows, row % 4);
        const float size = uniform(1, 2);
        for (size_t at = 0; at < dimension; at++) values[at] = copysignf(size, source[at]);
    }
    return made;
}

static scene rows_at_the_centre(size_t dimension) {
    const trivet_matrix centre = gaussians(1, dimension);
    return (scene){near(centre, ROWS, 0), near(centre, QUERIES, one_in(2) ? 1e-3F : 1), 0};
}

/* x - m is then twice as long as x. */
static scene rows_opposite_the_centre(size_t dimension) {
    const trivet_matrix centre = signs(1, dimension);
    const scene made = {near(centre, ROWS, 0), both_ways(centre, QUERIES), ROWS / 2 - 1};
    for (size_t at = (ROWS - made.late_rows) * dimension; at < ROWS * dimension; at++)
        row_of(made.rows, 0)[at] *= -1;
    return made;
}

/* The centre is about as short as a store keeps: a query along it is some 24 times as long. */
static scene a_short_centre(size_t dimension) {
    const trivet_matrix direction = signs(1, dimension);
    const scene made = {both_ways(direction, ROWS), both_ways(direction, QUERIES), 0};
    for (size_t row = 1; row < 4; row += 2)
        memcpy(row_of(made.rows, row), direction.data, dimension * sizeof(float));
    return made;
}

/* Zero rows, and vectors with one element, or with elements of any two sizes. */
static scene extreme_sizes(size_t dimension) {
    const float sizes[] = {0, FLT_TRUE_MIN, FLT_MIN, 1e-20F, 1e-9F, 1, 1e20F, FLT_MAX};
    const trivet_matrix all = zeros(ROWS + QUERIES, dimension);
    for (size_t row = 0; row < all.rows; row++) {
        const float size = ANY_OF(sizes);
        for (size_t at = 0; at < dimension; at++) row_of(all, row)[at] = size * uniform(-1, 1);
        const size_t least = row < ROWS ? 0 : 1; /* a query may not be zero */
        row_of(all, row)[below(dimension)] = sizes[least + below(COUNT(sizes) - least)];
    }
    return (scene){rows_of(all, 0, ROWS), rows_of(all, ROWS, QUERIES), 0};
}

static scene (*const hard_scenes[])(size_t dimension) = {row_residuals_along_the_query,
                                                         query_residuals_along_the_row,
                                                         no_residuals,
                                                         rows_at_the_centre,
                                                         rows_opposite_the_centre,
                                                         a_short_centre,
                                                         extreme_sizes};

typedef struct subject {
    trial *run;
    const vector *queries;
    float similarities[QUERIES][ROWS];
} subject;

/* Returns the similarity as a search represents it, with a distance as its nearness. */
static float similarity_of(trivet_metric metric, const vector *query, const vector *row) {
    const float nearness = defined_nearness(metric, query, row);
    return metric == TRIVET_METRIC_EUCLIDEAN ? trivet_nearness_at(-nearness) : nearness;
}

static subject *subject_of(scene given, trivet_metric metric) {
    const size_t early_rows = ROWS - given.late_rows;
    table *rows = table_for(given.rows.columns, metric, TRIVET_FLOAT32);
    insert(rows, rows_of(given.rows, 0, early_rows), NULL, NULL);
    insert(rows, rows_of(given.rows, early_rows, given.late_rows), NULL, NULL);
    subject *made = NEW(subject, 1);
    made->run = trial_on(collection_of(rows), given.queries, 1, NULL);
    made->queries = vectors_of(&given.queries);
    const void *known = recall(sizeof made->similarities);
    if (known) {
        memcpy(made->similarities, known, sizeof made->similarities);
        return made;
    }
    const vector *vectors = vectors_of(&given.rows);
    for (size_t query = 0; query < QUERIES; query++)
        for (size_t row = 0; row < ROWS; row++)
            made->similarities[query][row] =
                similarity_of(metric, &made->queries[query], &vectors[row]);
    remember(made->similarities, sizeof made->similarities);
    return made;
}

static float score_of(const subject *on, size_t query, size_t row) {
    const trivet_search_job *job = &on->run->job;
    return canonical(
        fmaf(job->weight, on->similarities[query][row], job->terms ? job->terms[row] : 0));
}

static const float *random_terms(const subject *on) {
    const float sizes[] = {0, FLT_TRUE_MIN, 1e-30F, 1e-7F, 1, 1e7F, 1e37F};
    float *terms = new_terms(&on->run->version->store);
    for (size_t row = 0; row < ROWS; row++) {
        const float cancelling = -on->run->job.weight * on->similarities[below(QUERIES)][row];
        terms[row] = canonical(one_in(4) ? cancelling : ANY_OF(sizes) * uniform(-1, 1));
    }
    return terms;
}

/* This and `probe` return how many pairs have a bound below their score. */
static size_t read_summaries(const subject *on, size_t query) {
    const trial *run = on->run;
    const size_t origin = run->job.first_row / TRIVET_TILE_ROWS * TRIVET_TILE_ROWS;
    size_t short_bounds = 0;
    EXPECT(run->summarised);
    for (size_t row = run->job.first_row; row < run->job.end_row; row++) {
        const uint32_t *keys =
            run->summaries + query * run->summary_words + (row - origin) / TRIVET_GROUP_ROWS * 2;
        const bool is_best = trivet_summary_row(keys[0]) == row % TRIVET_GROUP_ROWS;
        short_bounds += !(trivet_summary_bound(keys[!is_best]) >= score_of(on, query, row));
    }
    return short_bounds;
}

static size_t probe(const subject *on, size_t first_row, size_t end_row) {
    /* Screens have a kernel for each of these counts, or for each range that they stand in. */
    static const size_t batches[] = {1, 2, 5, 13, 17, QUERIES};
    trial *run = on->run;
    const size_t count = ANY_OF(batches);
    const size_t first = below(QUERIES - count + 1);
    run->job.first_row = first_row;
    run->job.end_row = end_row;
    for (size_t query = first; query < first + count; query++) {
        float best = TRIVET_LOWEST_SCORE;
        for (size_t row = first_row; row < end_row; row++)
            best = fmaxf(best, score_of(on, query, row));
        run->queries[query].min_score = best;
    }
    const bool reads_summaries = !one_in(4);
    run->screen_only = reads_summaries && on_gpu();
    run_trial(run, first, count);
    size_t short_bounds = 0;
    for (size_t query = first; query < first + count; query++) {
        if (run->counts[query] == TRIVET_BAD_QUERY) {
            EXPECT(on->queries[query].norm == 0);
            continue;
        }
        short_bounds += run->counts[query] != 1;
        if (run->screen_only) short_bounds += read_summaries(on, query);
    }
    return short_bounds;
}

static size_t count_short_bounds(const subject *on, size_t probes) {
    size_t short_bounds = probe(on, 0, ROWS);
    for (size_t at = 0; at < probes; at++) {
        const size_t row = below(ROWS);
        short_bounds += probe(on, row, row + 1);
    }
    return short_bounds;
}

static const float weights[] = {1, -0.7F, 1e18F, -1e18F, 3e-30F, -2e-38F, 1e-41F, -1e-44F, 0};

enum { SCENES = SPREAD_COUNT + COUNT(hard_scenes) };

static scene scene_at(size_t kind, size_t dimension) {
    return kind < SPREAD_COUNT ? spread_scene((spread)kind, dimension)
                               : hard_scenes[kind - SPREAD_COUNT](dimension);
}

static void expect_sound_bounds(size_t dimension, size_t weight_count, size_t probes) {
    for (size_t kind = 0; kind < SCENES; kind++) {
        const subject *on = subject_of(scene_at(kind, dimension), TRIVET_METRIC_COSINE);
        trivet_search_job *job = &on->run->job;
        for (size_t turn = 0; turn < 2 * weight_count; turn++) {
            job->weight = weights[turn / 2];
            job->terms = turn % 2 ? random_terms(on) : NULL;
            note("dimension %zu, scene %zu, weight %g, %s terms", dimension, kind, job->weight,
                 job->terms ? "with" : "without");
            const size_t short_bounds = count_short_bounds(on, probes);
            EXPECT_THAT(!short_bounds, "%zu bounds are below their scores", short_bounds);
        }
    }
}

CASE(bounds_hold_at_dimension_1, large) { expect_sound_bounds(1, COUNT(weights), 2); }

CASE(bounds_hold_at_dimension_3, large) { expect_sound_bounds(3, COUNT(weights), 4); }

CASE(bounds_hold_at_dimension_33, small) { expect_sound_bounds(33, COUNT(weights), 3); }

CASE(bounds_hold_at_dimension_63, large) { expect_sound_bounds(63, 4, 4); }

CASE(bounds_hold_at_dimension_385, large) { expect_sound_bounds(WIDE, 4, 4); }

CASE(bounds_hold_just_under_the_largest_dimension, large) {
    expect_sound_bounds(TRIVET_MAX_DIMENSION - 1, 1, 1);
}

/* Vectors are not scaled for these metrics, so their sizes matter, and those of queries and rows
 * may be far apart. */
static void expect_sound_unscaled_bounds(size_t dimension, size_t turns) {
    const float sizes[] = {1, 1e-41F, 1e-25F, 3e-20F, 1e-17F, 1e-8F, 1e6F, 1e13F};
    for (size_t turn = 0; turn < turns * SCENES; turn++) {
        scene given = scene_at(turn % SCENES, dimension);
        const bool is_extreme = turn % SCENES == SCENES - 1;
        const float size = is_extreme ? 1e-23F : ANY_OF(sizes);
        const float query_size = is_extreme || !one_in(4) ? size : ANY_OF(sizes);
        given.rows = scaled_by(given.rows, size);
        given.queries = scaled_by(given.queries, query_size);
        const trivet_metric metric =
            turn / SCENES % 2 ? TRIVET_METRIC_DOT : TRIVET_METRIC_EUCLIDEAN;
        note("%s, scene %zu, sizes %g and %g", trivet_metric_name(metric), turn % SCENES, size,
             query_size);
        const size_t short_bounds = count_short_bounds(subject_of(given, metric), 6);
        EXPECT_THAT(!short_bounds, "%zu bounds are below their scores", short_bounds);
    }
}

CASE(unscaled_bounds_hold_at_dimension_3, large) { expect_sound_unscaled_bounds(3, 8); }

CASE(unscaled_bounds_hold_at_dimension_33, small) { expect_sound_unscaled_bounds(33, 6); }

CASE(unscaled_bounds_hold_at_dimension_385, large) { expect_sound_unscaled_bounds(WIDE, 4); }

/* If probes bypassed the screen, the cases above would pass whatever the bound. */
CASE(probes_notice_a_short_bound, small) {
    for (trivet_metric metric = 0; metric <= TRIVET_METRIC_EUCLIDEAN; metric++) {
        subject *on = subject_of(row_residuals_along_the_query(NARROW), metric);
        tamper(on->run->collection, 1, 0.8F);
        on->run = trial_on(on->run->collection, on->run->job.vectors, 1, NULL);
        EXPECT_THAT(count_short_bounds(on, 16) > 0, "%s", trivet_metric_name(metric));
    }
}
