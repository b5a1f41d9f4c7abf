/* Each task's best agents. */
#include "ops/model/model.h"
#include "ops/routing/shortlist.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/sized.h"
#include "runtime/base/support.h"
#include "runtime/os/platform.h"

TRIVET_DEFINE_INIT(trivet_score_options, .include_busy = false)

static void deliver(void *context, size_t query, const trivet_hit *hits, size_t count) {
    trivet_routing_answer(context, query, hits, count);
}

static trivet_status score_with_model(trivet_routing *routing, trivet_error *error) {
    trivet_shortlist list = {0};
    trivet_status status = TRIVET_OK;
    for (size_t first = 0; first < routing->tasks.count && status == TRIVET_OK;
         first += list.count) {
        status = trivet_shortlist_make(&list, routing, first, routing->tasks.count - first,
                                       trivet_model_depth(routing), error);
        for (size_t at = 0; at < list.count && status == TRIVET_OK; at++) {
            trivet_hit *hits = list.hits + at * list.depth;
            size_t count = list.hit_counts[at];
            if (count != TRIVET_BAD_QUERY)
                count = trivet_shortlist_rank(&list, routing, first + at, hits, count);
            trivet_routing_answer(routing, first + at, hits, count);
        }
    }
    trivet_shortlist_close(&list, routing);
    return status;
}

static trivet_status score(trivet_routing *routing, trivet_error *error) {
    TRIVET_TRY(trivet_routing_open(routing, error));
    if (routing->policy.model) return score_with_model(routing, error);
    routing->job.deliver = deliver;
    routing->job.context = routing;
    return trivet_routing_search(routing, 0, routing->tasks.count, routing->job.largest_k, error);
}

trivet_status trivet_roster_score(trivet_roster *roster, const trivet_tasks *tasks,
                                  const trivet_policy *policy, size_t k,
                                  const trivet_score_options *options,
                                  const trivet_results *out_results, trivet_error *error) {
    trivet_score_options known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_score_options, &known, options, error));
    TRIVET_TRY(trivet_sized_check(known.report, "trivet_report", error));
    const trivet_float_mode mode = trivet_float_mode_enter();
    trivet_routing routing;
    trivet_status status =
        trivet_routing_check(&routing, roster, tasks, policy, k, out_results, error);
    if (status == TRIVET_OK) {
        routing.include_busy = known.include_busy;
        trivet_model_begin_read(routing.policy.model);
        trivet_resident_begin_read(roster->collection.resident);
        const uint64_t start_ticks = trivet_ticks();
        status = score(&routing, error);
        trivet_dispatch_count(roster->collection.resident, TRIVET_CALL_SCORE, routing.tasks.count,
                              start_ticks, status, &routing.report);
        trivet_routing_close(&routing);
        trivet_resident_end_read(roster->collection.resident);
        trivet_model_end_read(routing.policy.model);
    }
    trivet_float_mode_leave(mode);
    trivet_sized_write(known.report, &routing.report);
    return status;
}
