/* Refuses the Nth request for memory of the calls that keep ids, names and holds, and of reading
 * JSON, for every N. One that fails must say that memory ran out and change nothing, and nothing
 * may leak. */
#include "tests/dispatch/allocations.h"
#include "tests/unit/objects.h"

#include <xxhash.h>

/* Each step reads its JSON, and then makes one call that may change something. */
typedef enum step {
    ROWS,
    AGENTS,
    CHANGES,
    TASKS,
    APPENDS,
    OPTIMAL,
    HOLDS,
    REMOVAL,
    LOOKUPS,
    RELOAD,
    STEPS
} step;

static const char *const texts[STEPS] = {
    [ROWS] = "{'id':'a','name':'x','embedding':[0,1]} {'id':'c','embedding':'AACAPw\\nAAAEA='}"
             "{'id':9,'name':'y','tags':['t'],'embedding':[2,1]} ",
    [AGENTS] = "{'id':'c','name':'x','embedding':[1,2],'tags':['t']} {'id':9}"
               "{'id':'a','name':'y','embedding':[[1,0],[1,1]],'attributes':{'load':0.8}}",
    [CHANGES] = "{'id':'a','name':'z','attributes':null} {'id':9,'name':'z','tags':['u']}",
    [TASKS] = "{'id':'t1','embedding':[1,0],'exclude_agents':['c'],'ranges':{}}"
              "{'id':2,'name':'n','text':'t','embedding':[1,2],'any':['t']}",
    [APPENDS] = "{'id':'c','embedding':[[1,3]],'text':['one'],'from_text':true,'append':true}"
                "{'id':'c','embedding':[2,3],'append':true}",
    [OPTIMAL] = "{'id':'t3','embedding':[1,2]} {'embedding':[1]} {'id':'t3','embedding':[1,2]}"
                "{'id':'t4','embedding':[1,3],'min_score':2} {'id':'t5','embedding':[1,3]}",
    [HOLDS] = "",
    [REMOVAL] = "{'exclude':['a','b']}",
    [LOOKUPS] = "{'weights':{'load':1},'defaults':{'load':0}}",
    [RELOAD] = ""};

typedef struct objects {
    trivet_runtime *runtime;
    trivet_table *table;
    trivet_roster *roster;
    trivet_identities *lists[2];
} objects;

static trivet_status look_up(objects *all, trivet_json_reader *reader) {
    DECLARE(trivet_policy, policy);
    TRIVET_TRY(trivet_json_read_policy(reader, &policy, &why));
    TRIVET_TRY(trivet_table_find_name(all->table, "x", all->lists[0], &why));
    trivet_hold_list *holds = NULL;
    TRIVET_TRY(trivet_roster_holds(all->roster, &holds, &why));
    trivet_hold_list_destroy(holds);
    TRIVET_TRY(trivet_table_list(all->table, all->lists[0], &why));
    const trivet_matrix query = trivet_matrix_of((float[]){1, 0}, 1, 2);
    const trivet_results results = {.size = sizeof results, .identities = all->lists[0]};
    TRIVET_TRY(trivet_table_search(all->table, &query, 9, NULL, &results, &why));
    trivet_agent_copy *copy = NULL;
    TRIVET_TRY(trivet_roster_copy_agent(all->roster, STRING("c"), &copy, &why));
    trivet_agent_copy_destroy(copy);
    return TRIVET_OK;
}

/* What loads has a part to keep, and is then dropped. */
static trivet_status reload(const objects *all) {
    const trivet_part note = {.size = sizeof note, .name = "user.note", .rows = 1, .columns = 1};
    trivet_snapshot *snapshots[2] = {0};
    objects loaded = {0};
    trivet_status status = trivet_table_snapshot(all->table, &snapshots[0], &why);
    if (!status) status = trivet_roster_snapshot(all->roster, &snapshots[1], &why);
    for (size_t at = 0; !status && at < 2; at++)
        status = trivet_snapshot_add(snapshots[at], &note, NULL, &why);
    if (!status)
        status = trivet_table_restore(all->runtime, snapshots[0], NULL, &loaded.table, &why);
    if (!status)
        status = trivet_roster_restore(all->runtime, snapshots[1], NULL, &loaded.roster, &why);
    if (!status) status = trivet_roster_save(loaded.roster, "saved", &why);
    for (size_t at = 0; at < 2; at++) trivet_snapshot_destroy(snapshots[at]);
    trivet_table_destroy(loaded.table);
    trivet_roster_destroy(loaded.roster);
    return status;
}

static trivet_status assign_optimally(const objects *all, trivet_json_reader *reader) {
    DECLARE(trivet_json_options, reading);
    DECLARE(trivet_assign_options, options);
    DECLARE(trivet_results, results);
    const trivet_json_tasks *tasks = NULL;
    reading.lists_faults = options.optimal = true;
    options.lease = 30;
    options.margin = 1;
    TRIVET_TRY(trivet_json_read_tasks(reader, all->roster, NULL, &reading, &tasks, &why));
    TRIVET_TRY(trivet_explanations_create(&results.explanations, &why));
    const trivet_status status =
        trivet_roster_assign(all->roster, tasks->tasks, NULL, &options, &results, &why);
    trivet_explanations_destroy(results.explanations);
    return status;
}

static trivet_status restore_holds(const objects *all) {
    DECLARE(trivet_hold, hold);
    hold.agent = STRING("c");
    hold.task_name = "restored";
    hold.lease = 60;
    return trivet_roster_restore_holds(all->roster, (trivet_hold[]){hold, hold}, 2, &why);
}

static trivet_status read_and_call(objects *all, step which, trivet_json_reader *reader) {
    const trivet_json_rows *rows = NULL;
    const trivet_json_agents *agents = NULL;
    const trivet_agent_change *changes = NULL;
    const trivet_json_tasks *tasks = NULL;
    size_t count = 0;
    DECLARE(trivet_insert_options, options);
    DECLARE(trivet_filter, filter);
    const trivet_results results = {.size = sizeof results, .identities = all->lists[0]};
    switch (which) {
    case ROWS:
        TRIVET_TRY(trivet_json_read_rows(reader, NULL, &rows, &why));
        options.given_ids = rows->ids;
        options.names = rows->names;
        options.tags = rows->tags;
        return trivet_table_upsert(all->table, &rows->vectors, &options, &why);
    case AGENTS:
        TRIVET_TRY(trivet_json_read_agents(reader, all->roster, NULL, &agents, &why));
        return trivet_roster_upsert(all->roster, agents->agents, agents->count, &why);
    case OPTIMAL:
        return assign_optimally(all, reader);
    case HOLDS:
        return restore_holds(all);
    case CHANGES:
    case APPENDS:
        TRIVET_TRY(trivet_json_read_changes(reader, all->roster, &changes, &count, &why));
        return trivet_roster_update(all->roster, changes, count, &why);
    case TASKS:
        TRIVET_TRY(trivet_json_read_tasks(reader, all->roster, NULL, NULL, &tasks, &why));
        return trivet_roster_assign(all->roster, tasks->tasks, NULL, NULL, &results, &why);
    case REMOVAL:
        TRIVET_TRY(trivet_json_read_filter(reader, &filter, &why));
        return trivet_roster_remove_given(all->roster, filter.excluded_given,
                                          filter.excluded_given_count, NULL, all->lists[1], &why);
    case LOOKUPS:
        return look_up(all, reader);
    default:
        return reload(all);
    }
}

static trivet_status take_step(objects *all, step which, const char *text) {
    DECLARE(trivet_json_reader_options, options);
    options.text = text;
    options.bytes = strlen(options.text);
    trivet_json_reader *reader = NULL;
    TRIVET_TRY(trivet_json_reader_create(&options, &reader, &why));
    const trivet_status status = read_and_call(all, which, reader);
    trivet_json_reader_destroy(reader);
    return status;
}

static uint64_t state_of(const objects *all) {
    static const size_t item_bytes[] = {1, 8, 4};
    trivet_snapshot *taken[2];
    ASSERT_OK(trivet_table_snapshot(all->table, &taken[0], NULL));
    ASSERT_OK(trivet_roster_snapshot(all->roster, &taken[1], NULL));
    uint64_t hash = 0;
    DECLARE(trivet_part, part);
    for (size_t at = 0; at < TRIVET_COUNT(taken); at++) {
        for (size_t index = 0; trivet_snapshot_part(taken[at], index, &part); index++)
            hash = XXH3_64bits_withSeed(part.data, part.rows * part.columns * item_bytes[part.type],
                                        hash);
        trivet_snapshot_destroy(taken[at]);
    }
    return hash;
}

static objects objects_before(step which) {
    objects all = {.lists = {new_list(), new_list()}};
    DECLARE(trivet_runtime_options, options);
    options.backend = "cpu";
    options.threads = 1;
    options.pool_bytes = 0;
    ASSERT_OK(trivet_runtime_create(&options, &all.runtime, NULL));
    DECLARE(trivet_roster_options, kind);
    kind.attributes = (trivet_names){(const char *[]){"load"}, 1};
    ASSERT_OK(trivet_table_create(all.runtime, 2, NULL, &all.table, NULL));
    ASSERT_OK(trivet_roster_create(all.runtime, 2, &kind, &all.roster, NULL));
    ASSERT_OK(trivet_roster_set_time(all.roster, 0, NULL)); /* holds' times are in the state */
    upsert_rows(all.table, "{'id':'a','name':'old','embedding':[1,0]}");
    upsert_agents(all.roster, "{'id':'a','name':'old','embedding':[1,0]} {'id':'b'}");
    for (step earlier = 0; earlier < which; earlier++)
        ASSERT_OK(take_step(&all, earlier, json(texts[earlier])));
    return all;
}

static bool run_once(int which, size_t refused, bool for_good, uint64_t *state_after) {
    const size_t outstanding = allocations_outstanding();
    objects all = objects_before(which);
    const uint64_t before = state_of(&all);
    const char *text = json(texts[which]);
    allocations_refuse(refused, for_good);
    const trivet_status status = take_step(&all, which, text);
    const bool reached = allocations_requested() > refused;
    allocations_refuse(SIZE_MAX, false);
    if (status != TRIVET_OK) {
        ck_assert_msg(reached && status == TRIVET_ERROR_MEMORY, "step %d: %s", which, why.message);
        ck_assert_msg(state_of(&all) == before, "step %d, request %zu: a change", which, refused);
        ASSERT_OK(take_step(&all, which, text));
    }
    if (refused == SIZE_MAX) *state_after = state_of(&all);
    ck_assert_uint_eq(state_of(&all), *state_after);
    ck_assert((*state_after != before) == (which < LOOKUPS));
    for (size_t at = 0; at < 2; at++) trivet_identities_destroy(all.lists[at]);
    trivet_table_destroy(all.table);
    trivet_roster_destroy(all.roster);
    trivet_runtime_destroy(all.runtime);
    ck_assert_msg(allocations_outstanding() == outstanding, "step %d, request %zu: a leak", which,
                  refused);
    return reached;
}

START_TEST(a_call_that_lacks_memory_changes_nothing) {
    for (int which = 0; which < STEPS; which++)
        ck_assert_uint_gt(allocations_refuse_each(run_once, which), 0);
}

UNIT_MAIN("memory for ids", a_call_that_lacks_memory_changes_nothing)
