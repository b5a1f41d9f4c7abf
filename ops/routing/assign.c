/* Gives tasks their agents as a loop over them would, with searches that serve many tasks at once.
 *
 * A window of tasks is searched under the holds at its start. Holds only lower scores, so an agent
 * that missed a task's shortlist still ranks after the place where the list ended. A pick that
 * ranks no later than that place is therefore the loop's pick. Where it does not, a new window
 * begins. */
#include "ops/model/model.h"
#include "ops/routing/picks.h"
#include "ops/routing/shortlist.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/sized.h"
#include "runtime/base/support.h"
#include "runtime/jobs/hits.h"
#include "runtime/os/platform.h"

#include <string.h>

TRIVET_DEFINE_INIT(trivet_assign_options, .keep_holds = true)

typedef struct assignment {
    trivet_routing routing;
    trivet_shortlist list;
    size_t needed;      /* agents that a task chooses among */
    size_t used_margin; /* the most that a task of this window has needed */
    trivet_picks picks;
    bool *replayed; /* the caller's, or NULL */
} assignment;

/* Both of these score a list's free agents again, and leave the best `needed` at its start. They
 * return how many, and say how much of the list's margin holds have used up. */

static size_t refresh_best(const trivet_routing *routing, size_t task, trivet_hit *hits,
                           size_t count, size_t *out_used) {
    size_t kept = 0;
    size_t at = 0;
    for (; at < count && !(kept && trivet_hit_precedes(&hits[0], &hits[at])); at++) {
        trivet_hit hit = hits[at];
        if (trivet_agent_is_busy(&routing->roster->agents[hit.item])) continue;
        hit.score = trivet_routing_score(routing, &hit);
        if ((!kept || trivet_hit_precedes(&hit, &hits[0])) &&
            trivet_routing_accepts(routing, task, hit.item, hit.score)) {
            hits[0] = hit;
            kept = 1;
        }
    }
    *out_used = at - kept;
    return kept;
}

static size_t refresh_for_model(const assignment *run, trivet_hit *hits, size_t count,
                                size_t *out_used) {
    const trivet_hit end = hits[count - 1];
    size_t kept = 0;
    *out_used = count;
    for (size_t at = 0; at < count; at++) {
        if (trivet_agent_is_busy(&run->routing.roster->agents[hits[at].item])) continue;
        hits[kept] = hits[at];
        hits[kept].score = trivet_routing_score(&run->routing, &hits[kept]);
        *out_used -= !trivet_hit_precedes(&end, &hits[kept++]);
    }
    /* A list of all the agents loses none, and so needs no order. */
    if (run->needed == run->routing.roster->collection.store.item_count) return kept;
    return trivet_hits_settle(hits, 0, kept, run->needed, run->list.spare, NULL);
}

/* Returns TRIVET_NOWHERE if an agent that is not listed might be among the best. */
static size_t refresh(assignment *run, size_t task, trivet_hit *hits, size_t count) {
    const trivet_routing *routing = &run->routing;
    if (!count) return 0;
    const trivet_hit end = hits[count - 1];
    size_t used = 0;
    const size_t kept = routing->policy.model ? refresh_for_model(run, hits, count, &used)
                                              : refresh_best(routing, task, hits, count, &used);
    if (count < run->list.depth || count == routing->roster->collection.store.item_count)
        return kept;
    run->used_margin = trivet_max(run->used_margin, used);
    return kept == run->needed && !trivet_hit_precedes(&end, &hits[kept - 1]) ? kept
                                                                              : TRIVET_NOWHERE;
}

static void answer_again(const trivet_routing *routing, size_t task, const trivet_hold *hold) {
    const size_t item = trivet_collection_find(&routing->roster->collection, hold->agent);
    const trivet_hit hit = {.tie_key = hold->agent, .score = hold->score, .item = (uint32_t)item};
    trivet_results_write(&routing->results, &routing->job, 1, task, &hit, 1, TRIVET_OUTCOME_OK);
    const size_t width = trivet_roster_term_count(routing->roster);
    if (routing->results.terms)
        memcpy(routing->results.terms + task * width, hold->terms, width * sizeof(float));
}

/* False if the task's shortlist no longer tells. */
static bool assign_task(assignment *run, size_t task) {
    const trivet_routing *routing = &run->routing;
    const trivet_holds *holds = &routing->roster->holds;
    const size_t held =
        routing->tasks.ids ? trivet_holds_find(holds, routing->tasks.ids[task]) : TRIVET_NOWHERE;
    if (run->replayed) run->replayed[task] = held != TRIVET_NOWHERE;
    if (held != TRIVET_NOWHERE) {
        answer_again(routing, task, &holds->picks[held]);
        return true;
    }
    trivet_hit *hits = run->list.hits + (task - run->list.first) * run->list.depth;
    size_t count = run->list.hit_counts[task - run->list.first];
    if (count == TRIVET_BAD_QUERY) {
        trivet_routing_answer(routing, task, hits, count);
        return true;
    }
    count = refresh(run, task, hits, count);
    if (count == TRIVET_NOWHERE) return false;
    if (routing->policy.model)
        count = trivet_shortlist_rank(&run->list, routing, task, hits, count);
    trivet_routing_answer(routing, task, hits, count);
    if (count) trivet_picks_take(&run->picks, routing, task, hits);
    return true;
}

static trivet_status assign_windows(assignment *run, trivet_error *error) {
    const size_t count = run->routing.tasks.count;
    trivet_window next = trivet_window_first();
    for (size_t task = 0; task < count;) {
        const size_t first = task;
        const size_t tasks = trivet_min(next.tasks, count - first);
        TRIVET_TRY(trivet_shortlist_make(&run->list, &run->routing, first, tasks,
                                         run->needed + trivet_min(next.margin, tasks - 1), error));
        run->used_margin = 0;
        while (task < first + run->list.count && assign_task(run, task)) task++;
        next = trivet_window_next(task - first, run->used_margin);
    }
    return TRIVET_OK;
}

static trivet_status assign(assignment *run, bool keep_holds, trivet_error *error) {
    trivet_routing *routing = &run->routing;
    TRIVET_TRY(trivet_routing_open(routing, error));
    TRIVET_TRY(trivet_picks_open(&run->picks, routing, keep_holds, error));
    run->needed = routing->policy.model ? trivet_model_depth(routing) : 1;
    const trivet_status status = assign_windows(run, error);
    trivet_picks_close(&run->picks, routing, status == TRIVET_OK && keep_holds);
    trivet_shortlist_close(&run->list, routing);
    return status;
}

trivet_status trivet_roster_assign(trivet_roster *roster, const trivet_tasks *tasks,
                                   const trivet_policy *policy,
                                   const trivet_assign_options *options,
                                   const trivet_results *out_results, trivet_error *error) {
    trivet_assign_options known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_assign_options, &known, options, error));
    TRIVET_TRY(trivet_sized_check(known.report, "trivet_report", error));
    const trivet_float_mode mode = trivet_float_mode_enter();
    assignment run = {.replayed = known.replayed};
    trivet_status status =
        trivet_routing_check(&run.routing, roster, tasks, policy, 1, out_results, error);
    if (status == TRIVET_OK) {
        trivet_model_begin_read(run.routing.policy.model);
        trivet_resident_begin_exclusive(roster->collection.resident);
        const uint64_t start_ticks = trivet_ticks();
        status = assign(&run, known.keep_holds, error);
        trivet_dispatch_count(roster->collection.resident, TRIVET_CALL_ASSIGN,
                              run.routing.tasks.count, start_ticks, status, &run.routing.report);
        trivet_routing_close(&run.routing);
        trivet_resident_end_exclusive(roster->collection.resident);
        trivet_model_end_read(run.routing.policy.model);
    }
    trivet_float_mode_leave(mode);
    trivet_sized_write(known.report, &run.routing.report);
    return status;
}
