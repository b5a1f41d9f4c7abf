#include "ops/routing/windows.h"

#include "runtime/jobs/hits.h"

#include <math.h>

/* A list's margin is how many more agents it has than its task needs. Each costs about a 64th of a
 * task's search, and starting a window about as much as 64 tasks, so a window and its margin cost
 * least when their product is about BALANCE. */
enum {
    BALANCE = 64 * 64,
    FIRST_WINDOW = 128,
    FIRST_MARGIN = 15,
    SPARE_MARGIN = 2,
    MOST_GROWTH = 4
};

typedef struct window_size {
    size_t tasks, margin;
} window_size;

/* Assumes that holds use up the margin at the last window's rate. A window that ends early wastes
 * the rest of its search, so this aims lower. A window of margin + 1 tasks never ends early. */
static window_size size_after(size_t tasks_done, size_t used_margin) {
    const double rate = (double)tasks_done / (double)(used_margin + 1);
    const double margin = ceil(sqrt(BALANCE / fmax(rate, 1)));
    const size_t tasks = trivet_min((size_t)(0.875 * rate * margin), MOST_GROWTH * tasks_done);
    return (window_size){trivet_max(tasks, (size_t)margin + SPARE_MARGIN + 1),
                         (size_t)margin + SPARE_MARGIN};
}

trivet_status trivet_windows_run(trivet_windows *windows, trivet_error *error) {
    const trivet_routing *routing = &windows->routing;
    const size_t count = routing->tasks.count;
    const size_t agents = trivet_max(windows->agent_count, 1);
    const size_t candidates = routing->policy.model_candidates;
    windows->needed = trivet_min(routing->k, agents);
    if (windows->lists_candidates)
        windows->needed = candidates ? trivet_min(candidates, agents) : agents;
    /* Scoring takes no holds, so it needs no margin. */
    window_size next =
        routing->assigns ? (window_size){FIRST_WINDOW, FIRST_MARGIN} : (window_size){count, 0};
    for (size_t task = 0; task < count;) {
        const size_t first = task;
        size_t tasks = trivet_min(next.tasks, count - first);
        windows->depth = trivet_min(windows->needed + trivet_min(next.margin, tasks - 1), agents);
        windows->used_margin = 0;
        TRIVET_TRY(windows->steps->list(windows, first, &tasks, error));
        while (task < first + tasks && windows->steps->answer(windows, task)) task++;
        if (routing->assigns) next = size_after(task - first, windows->used_margin);
    }
    return TRIVET_OK;
}

trivet_standing trivet_own_standing(const trivet_windows *windows, size_t item) {
    const trivet_roster *roster = windows->routing.roster;
    const trivet_store *store = &roster->collection.store;
    return (trivet_standing){windows->routing.attribute_terms[store->item_rows[item]],
                             store->min_scores[item], roster->agents[item].held,
                             roster->agents[item].capacity};
}

/* The usual function is called by name, so that it is inlined and a full agent costs two loads. */
static inline trivet_standing look_up(trivet_standing_of *standing, const trivet_windows *windows,
                                      size_t item) {
    return standing == trivet_own_standing ? trivet_own_standing(windows, item)
                                           : standing(windows, item);
}

/* Rescores a hit under the current holds, without the model. False if its agent is full. */
static inline bool rescore(const trivet_routing *routing, const trivet_standing *agent,
                           trivet_hit *hit) {
    if (agent->held >= agent->capacity) return false;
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

/* Both of these rescore a list's free agents, and leave the best `needed` at its start. They return
 * how many that is, and say how much of the list's margin the holds have used up. */

static size_t refresh_best(const trivet_windows *windows, size_t task, trivet_hit *hits,
                           size_t count, size_t *out_used) {
    const trivet_routing *routing = &windows->routing;
    size_t kept = 0;
    size_t at = 0;
    for (; at < count && !(kept && trivet_hit_precedes(&hits[0], &hits[at])); at++) {
        trivet_hit hit = hits[at];
        const trivet_standing agent = look_up(windows->steps->standing, windows, hit.item);
        if (!rescore(routing, &agent, &hit)) continue;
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

static size_t refresh_candidates(const trivet_windows *windows, trivet_hit *hits, size_t count,
                                 size_t *out_used) {
    const trivet_hit end = hits[count - 1];
    size_t kept = 0;
    *out_used = count;
    for (size_t at = 0; at < count; at++) {
        const trivet_standing agent = look_up(windows->steps->standing, windows, hits[at].item);
        hits[kept] = hits[at];
        if (rescore(&windows->routing, &agent, &hits[kept]))
            *out_used -= !trivet_hit_precedes(&end, &hits[kept++]);
    }
    /* If every agent is a candidate, none is dropped, so their order does not matter. */
    if (windows->needed == windows->agent_count) return kept;
    return trivet_hits_settle(hits, 0, kept, windows->needed, windows->spare, NULL);
}

size_t trivet_windows_choose(trivet_windows *windows, size_t task, trivet_hit *hits, size_t count) {
    if (windows->routing.assigns && count) {
        const trivet_hit end = hits[count - 1];
        const bool is_cut = count == windows->depth && count < windows->agent_count;
        size_t used = 0;
        count = windows->lists_candidates ? refresh_candidates(windows, hits, count, &used)
                                          : refresh_best(windows, task, hits, count, &used);
        if (is_cut) windows->used_margin = trivet_max(windows->used_margin, used);
        if (is_cut && (count < windows->needed || trivet_hit_precedes(&end, &hits[count - 1])))
            return TRIVET_NOWHERE;
    }
    if (!windows->lists_candidates) return count;
    return trivet_windows_rank(windows, windows->steps->standing, task, hits, count,
                               windows->routing.k, windows->spare);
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
