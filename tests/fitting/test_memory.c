/* Refuses the Nth request for memory of an evaluation or a fit. It must then say that memory ran
 * out or give its usual answer, and nothing may leak. */
#include "tests/dispatch/allocations.h"
#include "tests/fitting/rig.h"
#include "tests/sample.h"

#include <xxhash.h>

typedef enum step { WITH_TASKS, LEAVING_OUT, UNKNOWN_LABEL, FITTING } step;

static const char tasks_json[] = "{'embedding':[6,7,1],'label':'up','require':['t']}"
                                 "{'embedding':[9,1,-1],'label':'down'}"
                                 "{'embedding':[1,0,0],'label':null}";

/* Of the last fit. Check's assertions allocate, so none can be made while requests are refused. */
static bool has_head;

/* Gives the hash of the call's JSON. */
static trivet_status take_step(trivet_roster *roster, step which, trivet_json_reader *reader,
                               uint64_t *out_hash) {
    static char text[16384];
    const trivet_json_tasks *read = NULL;
    const trivet_status read_status = read_labelled(reader, roster, "label", &read);
    if (which == UNKNOWN_LABEL) {
        *out_hash = XXH3_64bits(why.message, strlen(why.message));
        return read_status == TRIVET_ERROR_NOT_FOUND ? TRIVET_OK : read_status;
    }
    TRIVET_TRY(read_status);
    if (which == FITTING) {
        trivet_roster *fitted = NULL;
        trivet_fit_summary *summary = NULL;
        TRIVET_TRY(
            trivet_roster_fit(roster, read->tasks, read->labels, NULL, &fitted, &summary, &why));
        has_head = trivet_roster_has_head(fitted);
        trivet_json_write_fit_summary(summary, text, sizeof text);
        trivet_fit_summary_destroy(summary);
        trivet_roster_destroy(fitted);
    } else {
        trivet_evaluation *figures = NULL;
        TRIVET_TRY(trivet_roster_evaluate(roster, which == WITH_TASKS ? read->tasks : NULL,
                                          which == WITH_TASKS ? read->labels : NULL, NULL, NULL,
                                          &figures, &why));
        trivet_json_write_evaluation(figures, read, text, sizeof text);
        trivet_evaluation_destroy(figures);
    }
    *out_hash = XXH3_64bits(text, strlen(text));
    return TRIVET_OK;
}

static bool run_once(int which, size_t refused, bool for_good, uint64_t *usual_hash) {
    const size_t outstanding = allocations_outstanding();
    DECLARE(trivet_runtime_options, options);
    options.backend = "cpu";
    options.threads = 1;
    options.pool_bytes = 0;
    trivet_runtime *runtime = NULL;
    ASSERT_OK(trivet_runtime_create(&options, &runtime, NULL));
    DECLARE(trivet_roster_options, kind);
    kind.attributes = (trivet_names){(const char *[]){"load"}, 1};
    trivet_roster *roster = NULL;
    ASSERT_OK(trivet_roster_create(runtime, 3, &kind, &roster, NULL));
    upsert_agents(roster, CROSSED_AGENTS);
    change_agents(roster, "{'id':'up','min_score':-0.5}");
    trivet_json_reader *reader =
        reader_of(which == UNKNOWN_LABEL ? "{'embedding':[1,0,0],'label':'upp'}" : tasks_json);
    uint64_t hash = 0;
    allocations_refuse(refused, for_good);
    const trivet_status status = take_step(roster, which, reader, &hash);
    const bool reached = allocations_requested() > refused;
    allocations_refuse(SIZE_MAX, false);
    if (refused == SIZE_MAX) *usual_hash = hash;
    ck_assert_msg(status == TRIVET_OK ? hash == *usual_hash
                                      : reached && status == TRIVET_ERROR_MEMORY,
                  "step %d, request %zu: %s", which, refused, why.message);
    trivet_json_reader_destroy(reader);
    trivet_roster_destroy(roster);
    trivet_runtime_destroy(runtime);
    ck_assert_msg(allocations_outstanding() == outstanding, "step %d, request %zu: a leak", which,
                  refused);
    return reached;
}

START_TEST(an_evaluation_that_lacks_memory_says_so) {
    for (int which = 0; which < FITTING; which++)
        ck_assert_uint_gt(allocations_refuse_each(run_once, which), 0);
}

/* A fit makes thousands of requests, so a sample takes only some. */
START_TEST(a_fit_that_lacks_memory_says_so) {
    const sample some = sample_of("fit", 13, 101);
    uint64_t usual_hash = 0;
    run_once(FITTING, SIZE_MAX, false, &usual_hash);
    ck_assert(has_head);
    size_t refused = some.first;
    while (run_once(FITTING, refused, refused % 2, &usual_hash)) refused += some.stride;
    ck_assert_uint_gt(refused, 100);
}

UNIT_MAIN("memory for fitting", an_evaluation_that_lacks_memory_says_so,
          a_fit_that_lacks_memory_says_so)
