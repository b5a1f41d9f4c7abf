/* Assignment, and its holds. */
#include "tests/conformance/oracle/optimum.h"

#include <stdlib.h>

static hold **find_hold(mirror *copy, trivet_id task_id) {
    hold **link = &copy->holds;
    while (*link && (*link)->task != task_id) link = &(*link)->next;
    return link;
}

static void release_hold(hold **link) {
    (*link)->holder->held--;
    *link = (*link)->next;
}

static void repeat_pick(answer pick, answer into) {
    into.out.outcomes[0] = TRIVET_OUTCOME_OK;
    if (into.better_busy) into.better_busy[0] = pick.better_busy && pick.better_busy[0];
    into.out.counts[0] = 1;
    into.out.ids[0] = pick.out.ids[0];
    into.out.scores[0] = pick.out.scores[0];
    memcpy(into.out.terms, pick.out.terms, into.term_count * sizeof(float));
}

static void withhold_pick(answer into) {
    into.out.outcomes[0] = TRIVET_OUTCOME_ALREADY_HELD;
    into.out.counts[0] = 0;
    if (into.better_busy) into.better_busy[0] = false;
    into.out.ids[0] = TRIVET_NO_ID;
    into.out.scores[0] = -INFINITY;
    memset(into.out.terms, 0, into.term_count * sizeof(float));
}

/* The eligible agent that scores most without the model, and what stops it. */
static trivet_explanation nearest_to(const mirror *copy, const task *work, pair *pairs) {
    size_t count = 0;
    for (size_t index = 0; index < copy->count; index++)
        if (is_eligible(work, &copy->members[index]->agent))
            pairs[count++] = pair_of(work, copy->members[index]);
    qsort(pairs, count, sizeof *pairs, best_first);
    if (work->asked->model) add_model_term(work, pairs);
    const bool is_busy = pairs->member->held >= pairs->member->agent.capacity;
    const trivet_obstacle if_enough =
        is_busy ? TRIVET_OBSTACLE_CAPACITY : TRIVET_OBSTACLE_OUTRANKED;
    return (trivet_explanation){
        .agent.position = pairs->member->agent.id,
        .skill = pairs->skill,
        .score = pairs->score,
        .obstacle = reaches_least_scores(work, pairs) ? if_enough : TRIVET_OBSTACLE_MIN_SCORE};
}

static void take(mirror *copy, const task *work, const pair *chosen, answer pick) {
    write_answer(copy, TRIVET_OUTCOME_OK, chosen, 1, pick);
    if (pick.explanations)
        *pick.explanations = (trivet_explanation){.agent.position = chosen->member->agent.id,
                                                  .skill = chosen->skill};
    chosen->member->held++;
    const hold taken = {work->id, chosen->member, pick, *work->filter, copy->holds};
    copy->holds = copy_of(&taken, sizeof taken);
}

/* `waits` is whether it is a busy agent's lead that leaves the task without one. */
static void turn_away(const mirror *copy, const task *work, bool waits, pair *pairs, answer pick) {
    size_t count = 0;
    trivet_outcome outcome = rank(copy, work, pairs, &count);
    if (count) outcome = TRIVET_OUTCOME_BELOW_THRESHOLD;
    write_answer(copy, waits ? TRIVET_OUTCOME_ALL_BUSY : outcome, pairs, 0, pick);
    if (pick.explanations && outcome != TRIVET_OUTCOME_BAD_INPUT &&
        outcome != TRIVET_OUTCOME_NONE_ELIGIBLE)
        *pick.explanations = nearest_to(copy, work, pairs);
}

static void assign_one(mirror *copy, const task *work, pair *pairs, answer pick) {
    const float margin = work->asked->margin;
    const pair best =
        pick.better_busy || margin < INFINITY ? best_of(copy, work, pairs) : (pair){0};
    size_t count = 0;
    rank(copy, work, pairs, &count);
    const bool is_busy = best.member && best.member->held >= best.member->agent.capacity;
    const bool waits =
        is_busy && margin < INFINITY && (!count || pairs->score < best.score - margin);
    if (pick.better_busy) *pick.better_busy = is_busy && (!count || pairs->score < best.score);
    if (count && !waits)
        take(copy, work, pairs, pick);
    else
        turn_away(copy, work, waits, pairs, pick);
}

/* For tasks that have no holds, and whose ids differ. */
static void assign_optimally(mirror *copy, const request *asked, pair *pairs, answer due) {
    const placing *placings = find_optimum(copy, asked);
    for (size_t unit = 0; unit < due.queries; unit++) {
        for (size_t index = 0; index < due.queries; index++) {
            if (!placings[index].member || placings[index].unit != unit) continue;
            const task work = task_at(copy, asked, index);
            pair chosen = pair_of(&work, placings[index].member);
            if (asked->model) add_model_term(&work, &chosen);
            take(copy, &work, &chosen, part_of(due, index, 1));
        }
    }
    const bool is_choosy =
        asked->margin < INFINITY || (asked->model && asked->policy.model_candidates);
    for (size_t index = 0; index < due.queries; index++) {
        const task work = task_at(copy, asked, index);
        if (due.better_busy) due.better_busy[index] = placings[index].better_busy;
        if (!placings[index].member)
            turn_away(copy, &work, is_choosy && placings[index].better_busy, pairs,
                      part_of(due, index, 1));
    }
}

answer mirror_assign(mirror *copy, const request *asked) {
    answer due = new_answer(asked->tasks.count, 1, copy->term_count);
    if (asked->is_curious) {
        due.better_busy = NEW(bool, due.queries);
        due.explanations = NEW(trivet_explanation, due.queries);
        for (size_t index = 0; index < due.queries; index++)
            due.explanations[index].agent.position = TRIVET_NO_ID;
    }
    const hold *earlier_holds = copy->holds;
    pair *pairs = NEW(pair, copy->count);
    if (asked->optimal) assign_optimally(copy, asked, pairs, due);
    for (size_t index = 0; !asked->optimal && index < due.queries; index++) {
        const task work = task_at(copy, asked, index);
        const answer pick = part_of(due, index, 1);
        const hold *known = asked->tasks.ids ? *find_hold(copy, work.id) : NULL;
        if (!known) {
            assign_one(copy, &work, pairs, pick);
            continue;
        }
        repeat_pick(known->pick, pick);
        if (rules_out(&work, known)) withhold_pick(pick);
    }
    while (!asked->keep_holds && copy->holds != earlier_holds) release_hold(&copy->holds);
    return due;
}

size_t mirror_release(mirror *copy, const trivet_id *task_ids, size_t count) {
    size_t released = 0;
    for (size_t index = 0; index < count; index++) {
        hold **link = find_hold(copy, task_ids[index]);
        if (!*link) continue;
        release_hold(link);
        released++;
    }
    return released;
}
