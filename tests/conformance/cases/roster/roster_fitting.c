/* Evaluating and fitting give the same bits on every target. tests/fitting has their rules. */
#include "tests/conformance/support/data.h"
#include "tests/conformance/support/target.h"

enum { AGENTS = 5, SKILLS = 20, NULL_TASKS = 4 };

static void destroy_roster(void *roster) { trivet_roster_destroy(roster); }
static void destroy_snapshot(void *snapshot) { trivet_snapshot_destroy(snapshot); }
static void destroy_summary(void *summary) { trivet_fit_summary_destroy(summary); }
static void destroy_evaluation(void *evaluation) { trivet_evaluation_destroy(evaluation); }

/* Two loud columns of noise mislead the cosine, and a head learns to ignore them. */
static trivet_matrix noisy_skills(size_t count) {
    const trivet_matrix skills = scaled_by(near(gaussians(1, NARROW), count, 0.3F), 0.1F);
    for (size_t row = 0; row < count; row++)
        for (size_t column = 0; column < 2; column++) row_of(skills, row)[column] = 3 * gaussian();
    return skills;
}

static trivet_roster *noisy_roster(trivet_type storage) {
    DEFAULT(trivet_roster_options, options);
    options.storage = storage;
    options.blend = 0.5F;
    trivet_roster *roster = NULL;
    OK(trivet_roster_create(here->runtime, NARROW, &options, &roster, &why));
    defer(destroy_roster, roster);
    for (size_t at = 0; at < AGENTS; at++) {
        DEFAULT(trivet_agent, agent);
        agent.id = 100 - at;
        agent.vectors = noisy_skills(SKILLS);
        OK(trivet_roster_insert(roster, &agent, 1, &why));
    }
    return roster;
}

static void expect_as_on_first_target(const void *data, size_t bytes) {
    const void *first = recall(bytes);
    if (first)
        EXPECT(memcmp(first, data, bytes) == 0);
    else
        remember(data, bytes);
}

static void expect_same_part(const trivet_snapshot *snapshot, const char *name) {
    DEFAULT(trivet_part, part);
    note("%s", name);
    EXPECT(trivet_snapshot_find(snapshot, name, &part));
    expect_as_on_first_target(part.data, part.rows * part.columns * sizeof(float));
}

static void fit_with(trivet_type storage) {
    trivet_roster *given = noisy_roster(storage);
    DEFAULT(trivet_tasks, tasks);
    tasks.count = NULL_TASKS;
    tasks.vectors = noisy_skills(NULL_TASKS);
    trivet_roster *fitted = NULL;
    trivet_fit_summary *summary = NULL;
    OK(trivet_roster_fit(given, &tasks, NEW(trivet_given_id, NULL_TASKS), NULL, &fitted, &summary,
                         &why));
    defer(destroy_roster, fitted);
    defer(destroy_summary, summary);
    EXPECT(trivet_roster_has_head(fitted) && !trivet_roster_has_head(given));
    EXPECT(summary->candidates[summary->chosen].accuracy > summary->given_accuracy + 0.2);
    for (size_t at = 0; at < summary->candidate_count; at++) {
        expect_as_on_first_target(&summary->candidates[at].accuracy, sizeof(double));
        expect_as_on_first_target(&summary->candidates[at].min_score, sizeof(float));
    }
    trivet_snapshot *snapshot = NULL;
    OK(trivet_roster_snapshot(fitted, &snapshot, &why));
    defer(destroy_snapshot, snapshot);
    expect_same_part(snapshot, "head_weights");
    expect_same_part(snapshot, "head_biases");
    expect_same_part(snapshot, "min_scores");
}

CASE(a_fit_has_the_same_bits_everywhere, large) { fit_with(TRIVET_FLOAT32); }
CASE(a_fit_in_float16_has_the_same_bits_everywhere, large) { fit_with(TRIVET_FLOAT16); }

CASE(skills_that_are_left_out_have_the_same_scores_everywhere, small) {
    trivet_evaluation *evaluation = NULL;
    OK(trivet_roster_evaluate(noisy_roster(TRIVET_FLOAT32), NULL, NULL, NULL, NULL, &evaluation,
                              &why));
    defer(destroy_evaluation, evaluation);
    EXPECT(evaluation->task_count == (size_t)AGENTS * SKILLS && evaluation->mistake_count);
    expect_as_on_first_target(&evaluation->tally, sizeof evaluation->tally);
    for (size_t at = 0; at < evaluation->mistake_count; at++)
        expect_as_on_first_target(&evaluation->mistakes[at].score, sizeof(float));
    for (size_t at = 0; at < evaluation->trade_off_count; at++)
        expect_as_on_first_target(&evaluation->trade_offs[at].tally, sizeof(trivet_tally));
}
