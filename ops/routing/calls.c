/* Scoring and assigning the tasks of one roster. */
#include "ops/routing/explain/explanations.h"
#include "ops/routing/explain/nearest.h"
#include "ops/routing/optimal/optimal.h"
#include "ops/routing/replays.h"
#include "ops/routing/shortlist.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/sized.h"
#include "runtime/os/cancel.h"

#include <math.h>

TRIVET_DEFINE_INIT(trivet_score_options, .include_busy = false)
TRIVET_DEFINE_INIT(trivet_assign_options, .keep_holds = true, .margin = INFINITY, .lease = INFINITY)

typedef struct roster_call {
    trivet_windows windows;
    trivet_shortlist lists[2]; /* by view */
} roster_call;

static trivet_status list_agents(trivet_windows *windows, trivet_view view, size_t first,
                                 size_t *count, trivet_error *error) {
    trivet_shortlist *list = &((roster_call *)windows)->lists[view];
    TRIVET_TRY(
        trivet_shortlist_make(list, &windows->routing, view, first, *count, windows->depth, error));
    *count = list->count;
    windows->spare = list->spare;
    return TRIVET_OK;
}

static size_t copy_list(trivet_windows *windows, trivet_view view, size_t task,
                        trivet_hit *out_hits) {
    if (trivet_routing_hold(&windows->routing, task)) return TRIVET_REPLAY;
    const trivet_shortlist *list = &((roster_call *)windows)->lists[view];
    const size_t count = list->hit_counts[task - list->first];
    if (count != TRIVET_BAD_QUERY)
        memcpy(out_hits, list->hits + (task - list->first) * list->depth, count * sizeof *out_hits);
    return count;
}

static void replay(const trivet_routing *routing, size_t task, const trivet_stored_hold *hold) {
    const trivet_hit hit = {.tie_key = hold->agent, .score = hold->score};
    const bool is_ruled_out = trivet_routing_rules_out(routing, task, hold);
    trivet_routing_write(routing, task, &hit, !is_ruled_out, true,
                         is_ruled_out
                             ? (trivet_ruling){TRIVET_OUTCOME_ALREADY_HELD, .is_replay = true}
                             : trivet_replay_ruling(routing, hold));
    const size_t width = trivet_roster_term_count(routing->roster);
    for (size_t at = 0; routing->results.terms && at < width; at++)
        routing->results.terms[task * width + at] = is_ruled_out ? 0 : hold->terms[at];
}

/* Writes a task's results, and takes its hold. `count` may be TRIVET_BAD_QUERY. */
static void conclude(trivet_windows *windows, size_t task, const trivet_hit *hits, size_t count) {
    trivet_routing *routing = &windows->routing;
    const trivet_results *results = &routing->results;
    trivet_ruling ruling = {.better_busy = windows->better_busy};
    if (count == TRIVET_BAD_QUERY) {
        ruling.outcome = TRIVET_OUTCOME_BAD_INPUT;
        count = 0;
    } else if (!count && results->outcomes) {
        ruling.outcome =
            windows->waits ? TRIVET_OUTCOME_ALL_BUSY : trivet_routing_why_none(routing, task);
    }
    if (results->terms) {
        const size_t width = trivet_roster_term_count(routing->roster);
        float *terms = results->terms + task * routing->k * width;
        for (size_t at = 0; at < count; at++)
            trivet_routing_terms(routing, &hits[at], terms + at * width);
        memset(terms + count * width, 0, (routing->k - count) * width * sizeof(float));
    }
    if (routing->assigns && count)
        ruling.token = trivet_picks_take(routing, task, hits, ruling.better_busy);
    trivet_routing_write(routing, task, hits, count, false, ruling);
}

static bool answer_task(trivet_windows *windows, size_t task) {
    const trivet_stored_hold *hold = trivet_routing_hold(&windows->routing, task);
    if (hold) {
        replay(&windows->routing, task, hold);
        return true;
    }
    const trivet_shortlist *list = &((roster_call *)windows)->lists[windows->view];
    trivet_hit *hits = list->hits + (task - list->first) * list->depth;
    size_t count = list->hit_counts[task - list->first];
    if (count != TRIVET_BAD_QUERY) {
        count = trivet_windows_choose(windows, task, hits, count);
        if (count == TRIVET_NOWHERE) return false;
    }
    conclude(windows, task, hits, count);
    return true;
}

static void give_pick(trivet_windows *windows, size_t task, const trivet_hit *pick) {
    trivet_hit hit = pick ? *pick : (trivet_hit){0};
    if (pick) hit.item = (uint32_t)trivet_item_at(windows->routing.version, hit.tie_key);
    conclude(windows, task, &hit, pick != NULL);
}

static void deliver(void *context, size_t query, const trivet_hit *hits, size_t count) {
    conclude(context, query, hits, count);
}

/* With no holds to take and no model, the search's own answers are final. */
static trivet_status search_once(trivet_windows *windows, trivet_error *error) {
    trivet_routing *routing = &windows->routing;
    routing->job.deliver = deliver;
    routing->job.context = windows;
    TRIVET_TRY(trivet_routing_search(routing, trivet_routing_view(routing), 0, routing->tasks.count,
                                     routing->job.largest_k, error));
    for (size_t task = 0; routing->results.explanations && task < routing->tasks.count; task++)
        trivet_find_nearest(routing, task);
    return TRIVET_OK;
}

static trivet_status choose_agents(trivet_windows *windows, trivet_error *error) {
    static const trivet_window_steps steps = {.list = list_agents,
                                              .copy = copy_list,
                                              .standing = trivet_own_standing,
                                              .answer = answer_task,
                                              .give = give_pick};
    trivet_routing *routing = &windows->routing;
    TRIVET_TRY(trivet_routing_open(routing, error));
    if (!routing->assigns && !routing->policy.model) return search_once(windows, error);
    windows->steps = &steps;
    windows->agent_count = routing->version->store.item_count;
    windows->lists_candidates = routing->policy.model;
    trivet_windows_open(windows);
    return routing->options.optimal ? trivet_assign_optimally(windows, error)
                                    : trivet_windows_run(windows, 0, routing->tasks.count, error);
}

static trivet_status explain(const trivet_routing *routing, trivet_error *error) {
    trivet_explanations *list = routing->results.explanations;
    if (!list) return TRIVET_OK;
    TRIVET_TRY(trivet_explanations_match(routing, error));
    TRIVET_TRY(trivet_explanations_name(list, routing->version, error));
    trivet_identities_look_up(&list->agents, list->slots, routing->version);
    return TRIVET_OK;
}

static trivet_status answer_tasks(void *context, trivet_error *error) {
    roster_call *call = context;
    trivet_routing *routing = &call->windows.routing;
    trivet_status status = choose_agents(&call->windows, error);
    if (status == TRIVET_OK) status = explain(routing, error);
    if (status == TRIVET_OK && trivet_routing_keeps_holds(routing))
        status = trivet_check_cancelled(error);
    if (status == TRIVET_OK) status = trivet_picks_commit(routing, error);
    for (size_t view = 0; view < TRIVET_COUNT(call->lists); view++)
        trivet_shortlist_close(&call->lists[view], routing);
    if (status == TRIVET_OK && !routing->has_conflict)
        trivet_results_identify(&routing->results, routing->tasks.count * routing->k,
                                routing->version);
    return status;
}

/* The call's routing has its roster, its k and its flags. */
static trivet_status route(roster_call *call, const trivet_tasks *tasks,
                           const trivet_policy *policy, const trivet_results *results,
                           trivet_report *report, trivet_error *error) {
    trivet_routing *routing = &call->windows.routing;
    TRIVET_TRY(trivet_sized_check(report, "trivet_report", error));
    const trivet_float_mode mode = trivet_float_mode_enter();
    trivet_status status = trivet_routing_check(routing, tasks, policy, results, error);
    trivet_encoded encoded = {0};
    if (status == TRIVET_OK) status = trivet_routing_encode(routing, &encoded, error);
    if (status == TRIVET_OK) status = trivet_routing_run(routing, answer_tasks, call, error);
    trivet_encoded_close(&encoded);
    trivet_float_mode_leave(mode);
    trivet_trace_add(&routing->trace, &encoded.trace);
    trivet_trace_report(&routing->trace, report);
    return status;
}

trivet_status trivet_roster_score(trivet_roster *roster, const trivet_tasks *tasks,
                                  const trivet_policy *policy, size_t k,
                                  const trivet_score_options *options,
                                  const trivet_results *out_results, trivet_error *error) {
    trivet_score_options known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_score_options, &known, options, error));
    roster_call call = {
        .windows.routing = {.roster = roster, .k = k, .include_busy = known.include_busy}};
    return route(&call, tasks, policy, out_results, known.report, error);
}

trivet_status trivet_roster_assign(trivet_roster *roster, const trivet_tasks *tasks,
                                   const trivet_policy *policy,
                                   const trivet_assign_options *options,
                                   const trivet_results *out_results, trivet_error *error) {
    trivet_assign_options known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_assign_options, &known, options, error));
    roster_call call = {.windows.routing = {.roster = roster,
                                            .k = 1,
                                            .assigns = true,
                                            .options = known,
                                            .tells_of_busy = known.better_busy}};
    return route(&call, tasks, policy, out_results, known.report, error);
}
