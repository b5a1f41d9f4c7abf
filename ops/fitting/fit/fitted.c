#include "ops/fitting/fit/fitted.h"

#include "ops/fitting/head/head.h"

#include <stdlib.h>

static int compare_orders(const void *left, const void *right) {
    const size_t a = ((const trivet_example *)left)->order;
    const size_t b = ((const trivet_example *)right)->order;
    return (a > b) - (a < b);
}

/* Makes a change append an agent's new tasks, in the order in which they were given. */
static bool append_tasks(trivet_subject *subject, const trivet_example *own, size_t own_count,
                         trivet_agent_change *change) {
    const size_t dimension = subject->dimension;
    trivet_arena *memory = &subject->memory;
    size_t count = 0;
    for (size_t at = 0; at < own_count; at++) count += own[at].is_new;
    if (!count) return true;
    trivet_example *tasks = trivet_arena_take(memory, count, sizeof *tasks);
    float *rows = trivet_arena_take(memory, count * dimension, sizeof *rows);
    const char **names = trivet_arena_take_zeroed(memory, count, sizeof *names);
    trivet_matrix *vectors = trivet_arena_take(memory, 1, sizeof *vectors);
    if (!tasks || !rows || !names || !vectors) return false;
    for (size_t at = 0, taken = 0; at < own_count; at++)
        if (own[at].is_new) tasks[taken++] = own[at];
    qsort(tasks, count, sizeof *tasks, compare_orders);
    for (size_t at = 0; at < count; at++) {
        memcpy(rows + at * dimension, tasks[at].vector, dimension * sizeof *rows);
        const trivet_text *text = tasks[at].text;
        if (!text) continue;
        char *name = trivet_arena_take_zeroed(memory, text->bytes + 1, 1);
        if (!name) return false;
        names[at] = memcpy(name, text->data, text->bytes);
    }
    *vectors = trivet_matrix_of(rows, count, dimension);
    change->vectors = vectors;
    change->skill_names = (trivet_names){names, count};
    change->appends = true;
    return true;
}

static trivet_status change_agents(const trivet_validation *validation, const float *min_scores,
                                   trivet_roster *roster, trivet_error *error) {
    trivet_subject *subject = validation->subject;
    const trivet_examples *examples = validation->examples;
    trivet_agent_change *changes =
        trivet_arena_take(&subject->memory, subject->count, sizeof *changes);
    if (!changes) return trivet_out_of_memory(error);
    for (size_t index = 0; index < subject->count; index++) {
        const size_t first = examples->starts[index];
        changes[index] = trivet_subject_change(subject, index);
        changes[index].min_score = &min_scores[index];
        if (!append_tasks(subject, examples->items + first, examples->starts[index + 1] - first,
                          &changes[index]))
            return trivet_out_of_memory(error);
    }
    return trivet_roster_update(roster, changes, subject->count, error);
}

/* Trains on every example, along the path of regularisations that the folds took. */
static trivet_status add_head(const trivet_validation *validation, size_t chosen,
                              trivet_roster **roster, trivet_error *error) {
    trivet_head_trainer trainer = {0};
    trivet_status status = trivet_head_trainer_open(&trainer, validation->subject,
                                                    validation->examples, TRIVET_NO_FOLD, error);
    for (size_t at = 0; status == TRIVET_OK && at <= chosen; at++)
        if (validation->candidates[at].kind == TRIVET_RULE_HEAD)
            status = trivet_regression_solve(&trainer.regression,
                                             validation->candidates[at].setting, error);
    trivet_roster *headless = *roster;
    *roster = NULL;
    if (status == TRIVET_OK) status = trivet_head_apply(&trainer, headless, roster, error);
    trivet_roster_destroy(headless);
    trivet_head_trainer_close(&trainer);
    return status;
}

trivet_status trivet_fitted_make(const trivet_validation *validation, size_t chosen,
                                 const float *min_scores, trivet_roster **out_roster,
                                 trivet_error *error) {
    const bool has_head = validation->candidates[chosen].kind == TRIVET_RULE_HEAD;
    const float blend = validation->candidates[has_head ? 0 : chosen].setting;
    TRIVET_TRY(trivet_roster_clone(validation->subject->roster, blend, out_roster, error));
    TRIVET_TRY(change_agents(validation, min_scores, *out_roster, error));
    return has_head ? add_head(validation, chosen, out_roster, error) : TRIVET_OK;
}
