/* Scoring and assigning the tasks of one roster. */
#include "ops/routing/replays.h"
#include "ops/routing/shortlist.h"
#include "ops/routing/windows.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/sized.h"

TRIVET_DEFINE_INIT(trivet_score_options, .include_busy = false)
TRIVET_DEFINE_INIT(trivet_assign_options, .keep_holds = true)

typedef struct roster_call {
    trivet_windows windows;
    trivet_shortlist list;
    bool *replayed; /* the caller's, or NULL */
} roster_call;

static trivet_status list_agents(trivet_windows *windows, size_t first, size_t *count,
                                 trivet_error *error) {
    trivet_shortlist *list = &((roster_call *)windows)->list;
    TRIVET_TRY(
        trivet_shortlist_make(list, &windows->routing, first, *count, windows->depth, error));
    *count = list->count;
    windows->spare = list->spare;
    return TRIVET_OK;
}

static void replay(const trivet_routing *routing, size_t task, const trivet_hold *hold) {
    const size_t item = trivet_collection_item_at(&routing->roster->collection, hold->agent);
    const trivet_hit hit = {.tie_key = hold->agent, .score = hold->score, .item = (uint32_t)item};
    const bool is_ruled_out = trivet_routing_rules_out(routing, task, hold);
    trivet_results_write(&routing->results, &routing->job, 1, task, &hit, !is_ruled_out,
                         is_ruled_out ? TRIVET_OUTCOME_ALREADY_HELD : TRIVET_OUTCOME_OK);
    const size_t width = trivet_roster_term_count(routing->roster);
    for (size_t at = 0; routing->results.terms && at < width; at++)
        routing->results.terms[task * width + at] = is_ruled_out ? 0 : hold->terms[at];
}

static bool answer_task(trivet_windows *windows, size_t task) {
    const roster_call *call = (roster_call *)windows;
    const trivet_routing *routing = &windows->routing;
    const trivet_hold *hold = trivet_routing_hold(routing, task);
    if (call->replayed) call->replayed[task] = hold;
    if (hold) {
        replay(routing, task, hold);
        return true;
    }
    trivet_hit *hits = call->list.hits + (task - call->list.first) * call->list.depth;
    size_t count = call->list.hit_counts[task - call->list.first];
    if (count != TRIVET_BAD_QUERY) {
        count = trivet_windows_choose(windows, task, hits, count);
        if (count == TRIVET_NOWHERE) return false;
    }
    trivet_routing_answer(routing, task, hits, count);
    if (routing->assigns && count && count != TRIVET_BAD_QUERY)
        trivet_picks_take(&windows->picks, routing, task, hits);
    return true;
}

static void deliver(void *context, size_t query, const trivet_hit *hits, size_t count) {
    trivet_routing_answer(context, query, hits, count);
}

static trivet_status choose_agents(roster_call *call, trivet_error *error) {
    static const trivet_window_steps steps = {list_agents, answer_task, trivet_own_standing};
    trivet_windows *windows = &call->windows;
    trivet_routing *routing = &windows->routing;
    TRIVET_TRY(trivet_routing_open(routing, error));
    /* With no holds to take and no model, the search's own answers are final. */
    if (!routing->assigns && !routing->policy.model) {
        routing->job.deliver = deliver;
        routing->job.context = routing;
        return trivet_routing_search(routing, 0, routing->tasks.count, routing->job.largest_k,
                                     error);
    }
    windows->steps = &steps;
    windows->agent_count = routing->roster->collection.store.item_count;
    windows->lists_candidates = routing->policy.model;
    trivet_status status = trivet_picks_open(&windows->picks, routing, error);
    if (status == TRIVET_OK) status = trivet_windows_run(windows, error);
    trivet_picks_close(&windows->picks, routing, status);
    trivet_shortlist_close(&call->list, routing);
    return status;
}

static trivet_status answer_tasks(void *context, trivet_error *error) {
    roster_call *call = context;
    const trivet_routing *routing = &call->windows.routing;
    TRIVET_TRY(choose_agents(call, error));
    trivet_results_identify(&routing->results, routing->tasks.count * routing->k,
                            &routing->roster->collection.directory);
    return TRIVET_OK;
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
                                            .keep_holds = known.keep_holds,
                                            .holds_without_ids = known.holds_without_ids},
                        .replayed = known.replayed};
    return route(&call, tasks, policy, out_results, known.report, error);
}
