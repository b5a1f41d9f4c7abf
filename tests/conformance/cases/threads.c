/* Many callers at once. They only record what they get; the case checks it when they are done. */
#include "tests/conformance/support/cosine.h"
#include "tests/conformance/support/roster.h"
#include "tests/conformance/support/table.h"
#include "tests/conformance/support/together.h"

enum { SHARE = 3, MODEL_OUTPUTS = 8 };

/* Each caller takes SHARE rows of the inputs, and fills its part of the outputs. */
typedef struct mixed_calls {
    table *rows;
    roster *staff;
    model *net;
    request asked;
    trivet_matrix inputs;
    answer found, scored;
    float *cosines, *predictions;
} mixed_calls;

static trivet_status call_each_operation(void *shared, size_t index, trivet_error *error) {
    const mixed_calls *all = shared;
    const size_t first = index * SHARE;
    const request own = some_tasks(&all->asked, first, SHARE);
    const trivet_matrix *vectors = &own.tasks.vectors;
    const trivet_matrix others = rows_of(all->asked.tasks.vectors, 0, SHARE);
    const trivet_matrix inputs = rows_of(all->inputs, first, SHARE);
    const answer found = part_of(all->found, first, SHARE);
    const answer scored = part_of(all->scored, first, SHARE);
    trivet_status status = TRIVET_OK;
    for (size_t turn = index; turn < index + 8 && status == TRIVET_OK; turn++) {
        if (turn % 4 == 0)
            status =
                trivet_table_search(all->rows->handle, vectors, found.k, NULL, &found.out, error);
        else if (turn % 4 == 1)
            status = trivet_roster_score(all->staff->handle, &own.tasks, &own.policy, scored.k,
                                         NULL, &scored.out, error);
        else if (turn % 4 == 2)
            status = trivet_cosine_all_pairs(here->runtime, vectors, &others, NULL,
                                             all->cosines + first * SHARE, error);
        else
            status = trivet_model_predict(all->net->handle, &inputs, NULL,
                                          all->predictions + first * MODEL_OUTPUTS, error);
    }
    return status;
}

/* The callers come first, so that they also race to upload and compile. */
static void mix_calls(size_t callers, size_t rows) {
    const size_t count = callers * SHARE;
    const trivet_matrix vectors = gaussians(count, NARROW);
    mixed_calls all = {.rows = table_of(gaussians(rows, NARROW)),
                       .net = reference_model(),
                       .asked = numbered(vectors, 0),
                       .inputs = gaussians(count, 32),
                       .found = new_answer(count, 5, 0),
                       .cosines = OUTPUT(float, count *SHARE),
                       .predictions = OUTPUT(float, count *MODEL_OUTPUTS)};
    all.staff = roster_of(random_agents(30, vectors, 4, usual_attributes), 30);
    all.scored = new_answer(count, 3, all.staff->copy.term_count);
    built(all.net);
    use_model(&all.asked, PERCEPTRON(TRIVET_ACTIVATION_NONE, 5, 8, 2), 2);
    call_together(callers, call_each_operation, &all);
    expect_same_answer(all.found, search(all.rows, vectors, all.found.k));
    expect_same_answer(all.scored, score(all.staff, &all.asked, all.scored.k));
    expect_same_floats(all.cosines, cosine_all_pairs(vectors, rows_of(vectors, 0, SHARE)),
                       count * SHARE);
    expect_same_floats(all.predictions, predict(all.net, all.inputs), count * MODEL_OUTPUTS);
}

CASE(four_callers_at_once, small) { mix_calls(4, 70); }

CASE(sixty_four_callers_at_once, large) { mix_calls(64, 5000); }

typedef struct rival_calls {
    roster *staff;
    request asked;
    answer picks;
    size_t batch, batches; /* for each caller */
    bool replaying;        /* then all the callers send the first one's tasks */
    bool releasing;        /* then each releases every batch but its last */
} rival_calls;

static trivet_status assign_batches(void *shared, size_t index, trivet_error *error) {
    const rival_calls *all = shared;
    for (size_t batch = 0; batch < all->batches; batch++) {
        const size_t first = (index * all->batches + batch) * all->batch;
        const request own =
            some_tasks(&all->asked, all->replaying ? batch * all->batch : first, all->batch);
        const answer picks = part_of(all->picks, first, all->batch);
        const trivet_status status = trivet_roster_assign(all->staff->handle, &own.tasks,
                                                          &own.policy, NULL, &picks.out, error);
        if (status != TRIVET_OK) return status;
        if (all->releasing && batch + 1 < all->batches &&
            trivet_roster_release(all->staff->handle, own.tasks.ids, all->batch) !=
                count_outcomes(picks, TRIVET_OUTCOME_OK))
            return trivet_error_set(error, TRIVET_ERROR_NOT_FOUND, "a hold was lost");
    }
    return TRIVET_OK;
}

enum { AGENTS = 10, CAPACITY = 5 };

static rival_calls rivals(size_t callers, size_t batch, size_t batches) {
    const size_t tasks = callers * batch * batches;
    trivet_agent *agents = agents_with(gaussians(AGENTS, NARROW));
    for (size_t index = 0; index < AGENTS; index++) agents[index].capacity = CAPACITY;
    roster *staff = roster_of(agents, AGENTS);
    return (rival_calls){.staff = staff,
                         .asked = numbered(near(gaussians(1, NARROW), tasks, 0.2F), 0),
                         .picks = new_answer(tasks, 1, staff->copy.term_count),
                         .batch = batch,
                         .batches = batches};
}

/* The agents hold just what the callers were told, less what they released. Returns the total. */
static size_t expect_holds_as_told(const rival_calls *all) {
    size_t total = 0;
    for (trivet_id agent = 0; agent < AGENTS; agent++) {
        size_t told = 0;
        for (size_t task = 0; task < all->picks.queries; task++)
            if (!all->releasing || (task / all->batch + 1) % all->batches == 0)
                told += all->picks.out.ids[task] == agent;
        EXPECT(held_by(all->staff, agent) == told && told <= CAPACITY);
        total += told;
    }
    return total;
}

static void race_for_capacity(size_t callers, size_t batch, size_t batches) {
    rival_calls all = rivals(callers, batch, batches);
    call_together(callers, assign_batches, &all);
    const size_t total = expect_holds_as_told(&all);
    EXPECT(total == (size_t)AGENTS * CAPACITY);
    EXPECT(count_outcomes(all.picks, TRIVET_OUTCOME_ALL_BUSY) == all.picks.queries - total);
}

CASE(rival_assigners_fill_each_agent_exactly, small) { race_for_capacity(4, 7, 2); }

CASE(sixty_four_assigners_fill_each_agent_exactly, large) { race_for_capacity(64, 1, 3); }

CASE(assigners_that_release_lose_no_unit, large) {
    rival_calls all = rivals(16, 4, 20);
    all.releasing = true;
    call_together(16, assign_batches, &all);
    EXPECT(expect_holds_as_told(&all) > 0);
}

CASE(callers_that_replay_one_another_hold_once, large) {
    enum { CALLERS = 16, BATCH = 3, BATCHES = 10, TASKS = BATCH * BATCHES };
    rival_calls all = rivals(CALLERS, BATCH, BATCHES);
    all.replaying = true;
    call_together(CALLERS, assign_batches, &all);
    const request once = some_tasks(&all.asked, 0, TASKS);
    const answer due = mirror_assign(&all.staff->copy, &once);
    for (size_t index = 0; index < CALLERS; index++)
        expect_same_answer(part_of(all.picks, index * TASKS, TASKS), due);
    expect_same_agents(all.staff);
}
