/* Refuses the Nth request for memory of each call that takes texts, for every N. One that fails
 * must say that memory ran out and change nothing, and nothing may leak. */
#include "tests/dispatch/allocations.h"
#include "tests/unit/texts/rig.h"

typedef enum step { ROWS, AGENTS, CHANGES, TASKS, QUERIES, NEW_AGENTS, EMBED, RELOAD, STEPS } step;

static const char *const records[STEPS] = {
    [ROWS] = "{'text':'hello'} {'text':['my card']}",
    [AGENTS] = "{'id':'a','text':['refund','money']} {'id':'b','text':'login'}",
    [CHANGES] = "{'id':'old','text':['email','code']}",
    [TASKS] = "{'id':1,'text':'refund'} {'id':2,'text':''}",
    [QUERIES] = "{'text':'hello'}",
    [NEW_AGENTS] = "{'text':5} {'text':'a'} {'embedding':[1]}",
    [EMBED] = "{'text':['a','b'],'embedding':1} {'text':'c'}",
    [RELOAD] = ""};

/* They outlive the runs, and their runtime keeps no free memory. */
static trivet_runtime *runtime;
static trivet_encoder *encoder;

typedef struct pair {
    trivet_table *table;
    trivet_roster *roster;
} pair;

static trivet_status reload(const pair *both) {
    DECLARE(trivet_roster_options, options);
    options.encoder = encoder;
    trivet_snapshot *snapshot = NULL;
    trivet_roster *loaded = NULL;
    TRIVET_TRY(trivet_roster_snapshot(both->roster, &snapshot, &why));
    const trivet_status status = trivet_roster_restore(runtime, snapshot, &options, &loaded, &why);
    trivet_snapshot_destroy(snapshot);
    trivet_roster_destroy(loaded);
    return status;
}

static trivet_status use_rows(const pair *both, step which, trivet_json_reader *reader) {
    DECLARE(trivet_json_options, options);
    options.table = both->table;
    const trivet_json_rows *rows = NULL;
    TRIVET_TRY(trivet_json_read_rows(reader, &options, &rows, &why));
    const trivet_insert_options insert = {.size = sizeof insert, .texts = rows->texts};
    const trivet_search_options search = {.size = sizeof search, .texts = rows->texts};
    const trivet_results results = {.size = sizeof results};
    return which == ROWS ? trivet_table_insert(both->table, NULL, &insert, &why)
                         : trivet_table_search(both->table, NULL, 1, &search, &results, &why);
}

static trivet_status read_and_call(const pair *both, step which, trivet_json_reader *reader) {
    const trivet_json_agents *agents = NULL;
    const trivet_agent_change *changes = NULL;
    const trivet_json_tasks *tasks = NULL;
    size_t count = 0;
    DECLARE(trivet_json_options, options);
    options.has_default_encoder = true;
    DECLARE(trivet_results, results);
    switch (which) {
    case AGENTS:
        TRIVET_TRY(trivet_json_read_agents(reader, both->roster, NULL, &agents, &why));
        return trivet_roster_insert(both->roster, agents->agents, agents->count, &why);
    case CHANGES:
        TRIVET_TRY(trivet_json_read_changes(reader, both->roster, &changes, &count, &why));
        return trivet_roster_update(both->roster, changes, count, &why);
    case TASKS:
        TRIVET_TRY(trivet_json_read_tasks(reader, both->roster, NULL, NULL, &tasks, &why));
        return trivet_roster_assign(both->roster, tasks->tasks, NULL, NULL, &results, &why);
    case NEW_AGENTS:
        return trivet_json_read_agents(reader, NULL, &options, &agents, &why);
    case EMBED:
        return trivet_json_read_texts(reader, NULL, &(const trivet_json_texts *){0}, &why);
    case RELOAD:
        return reload(both);
    default:
        return use_rows(both, which, reader);
    }
}

static uint64_t state_of(const pair *both) {
    return table_state(both->table) ^ roster_state(both->roster);
}

static pair new_pair(void) {
    pair both = {0};
    const trivet_table_options table = {.size = sizeof table, .encoder = encoder};
    DECLARE(trivet_roster_options, roster);
    roster.encoder = encoder;
    ASSERT_OK(trivet_table_create(runtime, 0, &table, &both.table, NULL));
    ASSERT_OK(trivet_roster_create(runtime, 0, &roster, &both.roster, NULL));
    ASSERT_OK(trivet_roster_set_time(both.roster, 0, NULL)); /* holds' times are in the state */
    upsert_agents(both.roster, "{'id':'old','text':'help'}");
    return both;
}

static bool run_once(int which, size_t refused, bool for_good, uint64_t *state_after) {
    const size_t outstanding = allocations_outstanding();
    const pair both = new_pair();
    const uint64_t before = state_of(&both);
    trivet_json_reader *reader = reader_of(records[which]);
    allocations_refuse(refused, for_good);
    const trivet_status status = read_and_call(&both, which, reader);
    const bool reached = allocations_requested() > refused;
    allocations_refuse(SIZE_MAX, false);
    if (refused == SIZE_MAX) *state_after = state_of(&both);
    ck_assert((*state_after != before) == (which < QUERIES));
    ck_assert_msg(!status || (reached && status == TRIVET_ERROR_MEMORY), "%s", why.message);
    ck_assert_uint_eq(state_of(&both), status ? before : *state_after);
    trivet_json_reader_destroy(reader);
    trivet_table_destroy(both.table);
    trivet_roster_destroy(both.roster);
    /* The first run may leave what the runtime makes on first use. */
    ck_assert_msg(refused == SIZE_MAX || allocations_outstanding() == outstanding,
                  "step %d, request %zu: a leak", which, refused);
    return reached;
}

START_TEST(a_call_that_lacks_memory_changes_nothing) {
    DECLARE(trivet_runtime_options, options);
    options.backend = "cpu";
    options.threads = 1;
    options.pool_bytes = 0;
    ASSERT_OK(trivet_runtime_create(&options, &runtime, NULL));
    encoder = tiny_encoder(runtime, NULL, TRIVET_PRECISION_INT16);
    for (int which = 0; which < STEPS; which++)
        ck_assert_uint_gt(allocations_refuse_each(run_once, which), 0);
    trivet_encoder_destroy(encoder);
    trivet_runtime_destroy(runtime);
}

UNIT_MAIN("memory for texts", a_call_that_lacks_memory_changes_nothing)
