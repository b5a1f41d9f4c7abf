#include "ops/routing/windows.h"

#include "ops/routing/explain/nearest.h"
#include "runtime/jobs/hits.h"

#include <math.h>

/* A list's slack is how many more agents it has than its task needs. Each costs about a 64th of a
 * task's search, and starting a window about as much as 64 tasks, so a window and its slack cost
 * least when their product is about BALANCE. */
enum { BALANCE = 64 * 64, FIRST_WINDOW = 128, FIRST_SLACK = 15, SPARE_SLACK = 2, MOST_GROWTH = 4 };

typedef struct window_size {
    size_t tasks, slack;
} window_size;

/* Assumes that holds use up the slack at the last window's rate. A window that ends early wastes
 * the rest of its search, so this aims lower. A window of slack + 1 tasks never ends early. */
static window_size size_after(size_t tasks_done, size_t used_slack) {
    const double rate = (double)tasks_done / (double)(used_slack + 1);
    const double slack = ceil(sqrt(BALANCE / fmax(rate, 1)));
    const size_t tasks = trivet_min((size_t)(0.875 * rate * slack), MOST_GROWTH * tasks_done);
    return (window_size){trivet_max(tasks, (size_t)slack + SPARE_SLACK + 1),
                         (size_t)slack + SPARE_SLACK};
}

void trivet_windows_open(trivet_windows *windows) {
    const size_t agents = trivet_max(windows->agent_count, 1);
    const size_t candidates = windows->routing.policy.model_candidates;
    windows->needed = trivet_min(windows->routing.k, agents);
    if (windows->lists_candidates)
        windows->needed = candidates ? trivet_min(candidates, agents) : agents;
}

static bool needs_best(const trivet_routing *routing) {
    return routing->assigns && (routing->tells_of_busy || routing->options.margin < INFINITY);
}

/* Choosing passes over busy agents, so it is enough that a list has a free one to spare. An optimal
 * assignment takes lists as they are. */
static bool can_serve_as_free(trivet_windows *windows, size_t first, size_t end) {
    trivet_hit *hits = trivet_windows_copies(windows);
    const bool is_optimal = windows->routing.options.optimal;
    for (size_t task = first; task < end; task++) {
        const size_t count = windows->steps->copy(windows, TRIVET_VIEW_WITH_BUSY, task, hits);
        if (count >= TRIVET_REPLAY || (!is_optimal && count < windows->depth)) continue;
        size_t lacking = is_optimal ? count : trivet_min(windows->needed + 1, count);
        for (size_t at = 0; lacking && at < count; at++) {
            const trivet_standing agent = windows->steps->standing(windows, hits[at].item);
            lacking -= agent.held < agent.capacity;
        }
        if (lacking && (is_optimal || count < windows->agent_count)) return false;
    }
    return true;
}

trivet_status trivet_windows_list(trivet_windows *windows, size_t first, size_t *count,
                                  trivet_error *error) {
    if (needs_best(&windows->routing)) {
        windows->view = TRIVET_VIEW_WITH_BUSY;
        TRIVET_TRY(windows->steps->list(windows, windows->view, first, count, error));
        if (can_serve_as_free(windows, first, first + *count)) return TRIVET_OK;
    }
    windows->view = trivet_routing_view(&windows->routing);
    return windows->steps->list(windows, windows->view, first, count, error);
}

trivet_status trivet_windows_run(trivet_windows *windows, size_t first, size_t end,
                                 trivet_error *error) {
    trivet_routing *routing = &windows->routing;
    const size_t agents = trivet_max(windows->agent_count, 1);
    /* Scoring takes no holds, so it needs no slack. */
    window_size next =
        routing->assigns ? (window_size){FIRST_WINDOW, FIRST_SLACK} : (window_size){end, 0};
    for (size_t task = first; task < end; first = task) {
        size_t tasks = trivet_min(next.tasks, end - first);
        windows->depth = trivet_min(windows->needed + trivet_min(next.slack, tasks - 1), agents);
        windows->used_slack = 0;
        TRIVET_TRY(trivet_windows_list(windows, first, &tasks, error));
        while (task < first + tasks && trivet_windows_find_best(windows, task) &&
               windows->steps->answer(windows, task))
            trivet_find_nearest(routing, task++);
        if (routing->assigns) next = size_after(task - first, windows->used_slack);
    }
    return TRIVET_OK;
}

trivet_standing trivet_own_standing(const trivet_windows *windows, size_t item) {
    const trivet_routing *routing = &windows->routing;
    const trivet_store *store = &routing->version->store;
    return (trivet_standing){
        routing->attribute_terms[item], TRIVET_STORED(float, store, MIN_SCORES, item),
        routing->loads.held[item], TRIVET_STORED(uint64_t, store, CAPACITIES, item),
        trivet_store_position(store, item)};
}

/* The usual function is called by name, so that it is inlined and a full agent costs two loads. */
static inline trivet_standing look_up(trivet_standing_of *standing, const trivet_windows *windows,
                                      size_t item) {
    return standing == trivet_own_standing ? trivet_own_standing(windows, item)
                                           : standing(windows, item);
}

/* Rescores a hit under the current holds, without the model. False if its agent is full, and the
 * view leaves those out. */
static inline bool rescore(const trivet_routing *routing, trivet_view view,
                           const trivet_standing *agent, trivet_hit *hit) {
    if (agent->held >= agent->capacity && view == TRIVET_VIEW_FREE) return false;
    const trivet_host_arithmetic *host = routing->roster->collection.host;
    const float term =
        host->add_term(agent->attribute_term, -routing->policy.penalty, (float)agent->held);
    hit->score = host->add_term(term, routing->policy.similarity_weight, hit->similarity);
    return true;
}

static void add_model_term(const trivet_routing *routing, trivet_hit *hit) {
    hit->score = routing->roster->collection.host->add_term(
        hit->score, routing->policy.model_weight, hit->model_output);
}

static inline bool accepts(const trivet_routing *routing, size_t task, const trivet_standing *agent,
                           float score) {
    return isfinite(score) && score >= trivet_routing_least_score(routing, task) &&
           score >= agent->min_score;
}

bool trivet_windows_accepts(const trivet_windows *windows, size_t task,
                            const trivet_standing *agent, trivet_hit *hit) {
    const trivet_routing *routing = &windows->routing;
    rescore(routing, TRIVET_VIEW_WITH_BUSY, agent, hit);
    if (routing->policy.model) add_model_term(routing, hit);
    return accepts(routing, task, agent, hit->score);
}

/* Both of these rescore the agents of a list that are in the view, and leave the best `needed` at
 * its start. They return how many that is, and say how much of the list's slack the holds have used
 * up. */

static size_t refresh_best(const trivet_windows *windows, trivet_view view, size_t task,
                           trivet_hit *hits, size_t count, size_t *out_used) {
    const trivet_routing *routing = &windows->routing;
    size_t kept = 0;
    size_t at = 0;
    for (; at < count && !(kept && trivet_hit_precedes(&hits[0], &hits[at])); at++) {
        trivet_hit hit = hits[at];
        const trivet_standing agent = look_up(windows->steps->standing, windows, hit.item);
        if (!rescore(routing, view, &agent, &hit)) continue;
        if (routing->policy.model) add_model_term(routing, &hit);
        if ((!kept || trivet_hit_precedes(&hit, &hits[0])) &&
            accepts(routing, task, &agent, hit.score)) {
            hits[0] = hit;
            kept = 1;
        }
    }
    *out_used = at - kept;
    return kept;
}

static size_t refresh_candidates(const trivet_windows *windows, trivet_view view, trivet_hit *hits,
                                 size_t count, size_t *out_used) {
    const trivet_hit end = hits[count - 1];
    size_t kept = 0;
    *out_used = count;
    for (size_t at = 0; at < count; at++) {
        const trivet_standing agent = look_up(windows->steps->standing, windows, hits[at].item);
        hits[kept] = hits[at];
        if (rescore(&windows->routing, view, &agent, &hits[kept]))
            *out_used -= !trivet_hit_precedes(&end, &hits[kept++]);
    }
    /* If every agent is a candidate, none is dropped, so their order does not matter. */
    if (windows->needed == windows->agent_count) return kept;
    return trivet_hits_settle(hits, 0, kept, windows->needed, windows->spare, NULL);
}

static size_t choose(trivet_windows *windows, trivet_view view, size_t task, trivet_hit *hits,
                     size_t count) {
    if (windows->routing.assigns && count) {
        const trivet_hit end = hits[count - 1];
        const bool is_cut = count == windows->depth && count < windows->agent_count;
        size_t used = 0;
        count = windows->lists_candidates ? refresh_candidates(windows, view, hits, count, &used)
                                          : refresh_best(windows, view, task, hits, count, &used);
        if (is_cut) windows->used_slack = trivet_max(windows->used_slack, used);
        if (is_cut && (count < windows->needed || trivet_hit_precedes(&end, &hits[count - 1])))
            return TRIVET_NOWHERE;
    }
    if (!windows->lists_candidates) return count;
    return trivet_windows_rank(windows, windows->steps->standing, task, hits, count,
                               windows->routing.k, windows->spare);
}

bool trivet_windows_find_best(trivet_windows *windows, size_t task) {
    windows->best = (trivet_best){0};
    windows->better_busy = windows->waits = false;
    if (!needs_best(&windows->routing)) return true;
    trivet_hit *hits = trivet_windows_copies(windows);
    size_t count = windows->steps->copy(windows, TRIVET_VIEW_WITH_BUSY, task, hits);
    if (count >= TRIVET_REPLAY) return true;
    count = choose(windows, TRIVET_VIEW_WITH_BUSY, task, hits, count);
    if (!count || count == TRIVET_NOWHERE) return !count;
    const trivet_standing agent = windows->steps->standing(windows, hits->item);
    const size_t room = agent.capacity - trivet_min(agent.held, agent.capacity);
    windows->best = (trivet_best){true, !room, hits->score, room};
    return true;
}

size_t trivet_windows_choose(trivet_windows *windows, size_t task, trivet_hit *hits, size_t count) {
    count = choose(windows, TRIVET_VIEW_FREE, task, hits, count);
    if (count == TRIVET_NOWHERE || !windows->best.is_busy) return count;
    windows->better_busy = !count || hits->score < windows->best.score;
    windows->waits =
        windows->routing.options.margin < INFINITY &&
        (!count || hits->score < windows->best.score - windows->routing.options.margin);
    return windows->waits ? 0 : count;
}

size_t trivet_windows_rank(const trivet_windows *windows, trivet_standing_of *standing, size_t task,
                           trivet_hit *hits, size_t count, size_t k, trivet_hit *spare) {
    size_t sorted = 0;
    size_t kept = 0;
    for (size_t at = 0; at < count; at++) {
        trivet_hit hit = hits[at];
        add_model_term(&windows->routing, &hit);
        if (sorted == k && !trivet_hit_precedes(&hit, &hits[k - 1])) continue;
        const trivet_standing agent = look_up(standing, windows, hit.item);
        if (accepts(&windows->routing, task, &agent, hit.score)) hits[kept++] = hit;
        if (kept / 2 >= k) sorted = kept = trivet_hits_settle(hits, sorted, kept, k, spare, NULL);
    }
    return trivet_hits_settle(hits, sorted, kept, k, spare, NULL);
}
