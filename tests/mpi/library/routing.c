/* Histories of scoring, assigning and releasing, under random policies. */
#include "tests/mpi/library/rig.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { CASES = 120, STEPS = 5, DIMENSION = 3, FEATURES = 2, ATTRIBUTES = 2, MAX_TASKS = 300 };

static const char *const attribute_names[ATTRIBUTES] = {"load", "cost"};

typedef struct rosters {
    trivet_roster *shard, *whole;
    trivet_model *model;
    size_t count;
    bool coarse, has_given_ids;
} rosters;

static trivet_attribute *random_values(bool coarse) {
    trivet_attribute *values = arena_take(&rig.memory, ATTRIBUTES, sizeof *values);
    const float *numbers = random_matrix(1, ATTRIBUTES, coarse).data;
    for (size_t at = 0; at < ATTRIBUTES; at++)
        values[at] = (trivet_attribute){attribute_names[at], numbers[at] / 4};
    return values;
}

static rosters make_rosters(void) {
    static const size_t sizes[] = {0, 2, 12, 60, 250};
    rosters made = {.count = sizes[random_below(sizeof sizes / sizeof *sizes)]};
    made.coarse = random_below(2);
    made.has_given_ids = random_below(2);
    made.model = random_model(FEATURES + ATTRIBUTES, 2);
    trivet_roster_options options;
    trivet_roster_options_init(&options, sizeof options);
    options.attributes = (trivet_names){attribute_names, ATTRIBUTES};
    if (random_below(2)) options.blend = 0.5F;
    EXPECT_OK(trivet_roster_create(rig.runtime, DIMENSION, &options, &made.shard, &rig.error));
    EXPECT_OK(trivet_roster_create(rig.runtime, DIMENSION, &options, &made.whole, &rig.error));
    const bool some_unlimited = random_below(2);
    for (trivet_id id = 0; id < made.count; id++) {
        trivet_agent agent;
        trivet_agent_init(&agent, sizeof agent);
        const trivet_given_id given = rig_id(id);
        agent.id = agent.position = id;
        if (made.has_given_ids) agent.given_id = &given;
        agent.name = rig_name(id);
        agent.vectors = random_matrix((random_below(10) + 3) / 4, DIMENSION, made.coarse);
        const char *const skill_names[] = {rig_name(id), "second", rig_name(id + 1)};
        if (random_below(3)) agent.skill_names = (trivet_names){skill_names, agent.vectors.rows};
        agent.tags = random_tags(3);
        agent.attributes = random_values(made.coarse);
        agent.attribute_count = random_below(8) ? ATTRIBUTES : 1;
        if (!some_unlimited || random_below(3)) agent.capacity = random_below(4);
        if (!random_below(5)) agent.min_score = 0.8F;
        if (random_is_own()) EXPECT_OK(trivet_roster_insert(made.shard, &agent, 1, &rig.error));
        if (!rig.rank) EXPECT_OK(trivet_roster_insert(made.whole, &agent, 1, &rig.error));
    }
    return made;
}

static trivet_policy random_policy(const rosters *pair) {
    static const float similarity_weights[] = {1, 1, 0.7F, 0, -1};
    static const size_t candidates[] = {0, 1, 3, 20, 1000};
    trivet_policy policy;
    trivet_policy_init(&policy, sizeof policy);
    policy.similarity_weight = similarity_weights[random_below(5)];
    policy.weights = random_values(pair->coarse);
    policy.weight_count = random_below(ATTRIBUTES + 1);
    policy.defaults = random_values(pair->coarse);
    policy.default_count = random_below(ATTRIBUTES + 1);
    static const trivet_exact_attribute exact_default = {"cost", 0.3};
    policy.exact_defaults = &exact_default;
    policy.exact_default_count = policy.default_count < ATTRIBUTES && random_below(2);
    policy.penalty = (float)random_below(3) * 0.11F;
    if (!random_below(3)) policy.min_score = 0.5F;
    policy.seeded = random_below(2);
    policy.seed = random_below(1000);
    if (random_below(2)) policy.model = pair->model;
    policy.model_weight = random_below(2) ? 0.3F : -2;
    policy.model_output = random_below(2);
    policy.model_candidates = candidates[random_below(5)];
    return policy;
}

/* Gives the tasks, and the agents that they list, ids of every kind. Some tasks get none. */
static void give_ids(trivet_tasks *tasks, const trivet_id *numbers, trivet_filter *filters) {
    static const trivet_exact_range range = {"cost", -0.2, 0.3};
    trivet_given_id *ids = arena_take(&rig.memory, tasks->count, sizeof *ids);
    const char **names = arena_take(&rig.memory, tasks->count, sizeof *names);
    for (size_t at = 0; at < tasks->count; at++) {
        trivet_filter *filter = &filters[at];
        if (random_below(30)) ids[at] = rig_id(numbers[at]);
        names[at] = rig_name(numbers[at]);
        trivet_given_id *excluded =
            arena_take(&rig.memory, filter->excluded_count, sizeof *excluded);
        for (size_t i = 0; i < filter->excluded_count; i++)
            excluded[i] = rig_id(filter->excluded[i]);
        filter->excluded_given = excluded;
        filter->excluded_given_count = filter->excluded_count;
        filter->excluded_count = 0;
        trivet_given_id *only = arena_take(&rig.memory, filter->only_count, sizeof *only);
        for (size_t i = 0; i < filter->only_count; i++) only[i] = rig_id(filter->only[i]);
        filter->only_given = filter->only ? only : NULL;
        filter->only_given_count = filter->only_count;
        filter->only = NULL;
        filter->only_count = 0;
        filter->exact_ranges = &range;
        filter->exact_range_count = !random_below(4);
    }
    tasks->given_ids = ids;
    tasks->names = names;
}

/* Some task ids repeat, within a batch and across batches. */
static trivet_tasks random_tasks(const rosters *pair) {
    static const trivet_range range = {"cost", -0.1F, 0.3F};
    trivet_tasks tasks;
    trivet_tasks_init(&tasks, sizeof tasks);
    tasks.count = random_below(random_below(2) ? MAX_TASKS : 10);
    tasks.vectors = random_matrix(tasks.count, DIMENSION, pair->coarse);
    tasks.features = random_matrix(tasks.count, FEATURES, pair->coarse);
    if (tasks.count > 3) ((float *)tasks.features.data)[3 * FEATURES] = INFINITY;
    if (!random_below(4)) tasks.vectors.row_stride = 0;
    trivet_id *ids = arena_take(&rig.memory, tasks.count, sizeof *ids);
    trivet_filter *filters = arena_take(&rig.memory, tasks.count, sizeof *filters);
    for (size_t at = 0; at < tasks.count; at++) {
        ids[at] = random_below(random_below(20) ? 100 * MAX_TASKS : 10);
        filters[at] = random_filter(pair->count);
        filters[at].ranges = &range;
        filters[at].range_count = !random_below(4);
        if (!random_below(5)) filters[at].min_score = 0.9F;
    }
    tasks.ids = random_below(5) ? ids : NULL;
    if (pair->has_given_ids) give_ids(&tasks, ids, filters);
    tasks.filters = filters;
    tasks.filter_count = random_below(2) * tasks.count;
    return tasks;
}

static void maybe_add_explanations(trivet_results *found, trivet_results *expected) {
    if (random_below(3)) return;
    EXPECT_OK(trivet_explanations_create(&found->explanations, &rig.error));
    EXPECT_OK(trivet_explanations_create(&expected->explanations, &rig.error));
}

static bool same_text(const char *a, const char *b) { return a && b ? strcmp(a, b) == 0 : a == b; }

/* Destroys them too. */
static void expect_same_explanations(const trivet_results *found, const trivet_results *expected,
                                     size_t slots) {
    for (size_t slot = 0; slot < slots; slot++) {
        const trivet_explanation a = trivet_explanations_at(found->explanations, slot);
        const trivet_explanation b = trivet_explanations_at(expected->explanations, slot);
        EXPECT(a.agent.position == b.agent.position && a.agent.plain_id == b.agent.plain_id &&
               same_text(a.agent.name, b.agent.name));
        EXPECT(a.skill == b.skill && same_text(a.skill_name, b.skill_name));
        EXPECT(a.obstacle == b.obstacle && a.score == b.score && a.min_score == b.min_score);
    }
    trivet_explanations_destroy(found->explanations);
    trivet_explanations_destroy(expected->explanations);
}

/* Renews and releases with some of the tokens, and with stale ones in place of the others. */
static void compare_tokens(const rosters *pair, const trivet_tasks *tasks,
                           trivet_hold_token tokens[2][MAX_TASKS]) {
    bool accepted[2][MAX_TASKS] = {0};
    const size_t count = tasks->count / 4;
    for (size_t at = 0; at < count; at += 3) tokens[0][at] = tokens[1][at] = 1;
    EXPECT_OK(trivet_mpi_renew(rig.group, pair->shard, tasks->given_ids, tokens[0], count, 1e6,
                               accepted[0], &rig.error));
    EXPECT_OK(trivet_roster_renew(pair->whole, tasks->given_ids, tokens[1], count, 1e6, accepted[1],
                                  &rig.error));
    EXPECT(memcmp(accepted[0], accepted[1], sizeof *accepted) == 0);
    EXPECT_OK(trivet_mpi_release_tokens(rig.group, pair->shard, tasks->given_ids, tokens[0], count,
                                        accepted[0], &rig.error));
    trivet_roster_release_tokens(pair->whole, tasks->given_ids, tokens[1], count, accepted[1]);
    EXPECT(memcmp(accepted[0], accepted[1], sizeof *accepted) == 0);
}

static void compare_scores(const rosters *pair, const trivet_tasks *tasks,
                           const trivet_policy *policy) {
    const size_t k = random_below(4) ? 1 + random_below(5) : 70;
    const size_t terms = random_below(2) * trivet_roster_term_count(pair->whole);
    trivet_results found = rig_results(tasks->count, k, terms);
    trivet_results expected = rig_results(tasks->count, k, terms);
    maybe_add_identities(&found, &expected);
    maybe_add_explanations(&found, &expected);
    trivet_score_options options;
    trivet_score_options_init(&options, sizeof options);
    options.include_busy = random_below(2);
    EXPECT_OK(
        trivet_mpi_score(rig.group, pair->shard, tasks, policy, k, &options, &found, &rig.error));
    EXPECT_OK(trivet_roster_score(pair->whole, tasks, policy, k, &options, &expected, &rig.error));
    expect_same(&found, &expected, tasks->count, k, terms);
    expect_same_explanations(&found, &expected, tasks->count * k);
}

static void compare_picks(const rosters *pair, const trivet_tasks *tasks,
                          const trivet_policy *policy) {
    const size_t terms = random_below(2) * trivet_roster_term_count(pair->whole);
    trivet_results found = rig_results(tasks->count, 1, terms);
    trivet_results expected = rig_results(tasks->count, 1, terms);
    maybe_add_identities(&found, &expected);
    maybe_add_explanations(&found, &expected);
    bool replayed[2][MAX_TASKS] = {0};
    trivet_assign_options options;
    trivet_assign_options_init(&options, sizeof options);
    options.keep_holds = tasks->ids && random_below(3);
    options.holds_without_ids = true;
    options.optimal = !random_below(3);
    if (!random_below(3)) options.margin = (float)random_below(3) * 0.1F;
    if (random_below(2)) options.lease = 1e6;
    bool better_busy[2][MAX_TASKS] = {0};
    trivet_hold_token tokens[2][MAX_TASKS] = {0};
    if (random_below(2)) options.better_busy = better_busy[0];
    options.tokens = tokens[0];
    options.replayed = replayed[0];
    EXPECT_OK(
        trivet_mpi_assign(rig.group, pair->shard, tasks, policy, &options, &found, &rig.error));
    if (options.better_busy) options.better_busy = better_busy[1];
    options.tokens = tokens[1];
    options.replayed = replayed[1];
    EXPECT_OK(trivet_roster_assign(pair->whole, tasks, policy, &options, &expected, &rig.error));
    expect_same(&found, &expected, tasks->count, 1, terms);
    EXPECT(memcmp(replayed[0], replayed[1], sizeof *replayed) == 0);
    EXPECT(memcmp(better_busy[0], better_busy[1], sizeof *better_busy) == 0);
    for (size_t at = 0; at < tasks->count; at++) EXPECT(!tokens[0][at] == !tokens[1][at]);
    expect_same_explanations(&found, &expected, tasks->count);
    if (tasks->given_ids) compare_tokens(pair, tasks, tokens);

    const size_t count = tasks->ids ? tasks->count / 2 : 0;
    size_t released = SIZE_MAX;
    if (tasks->given_ids) {
        EXPECT_OK(trivet_mpi_release_given(rig.group, pair->shard, tasks->given_ids, count,
                                           &released, &rig.error));
        EXPECT(released == trivet_roster_release_given(pair->whole, tasks->given_ids, count));
        return;
    }
    EXPECT_OK(trivet_mpi_release(rig.group, pair->shard, tasks->ids, count, &released, &rig.error));
    EXPECT(released == trivet_roster_release(pair->whole, tasks->ids, count));
}

static void compare_history(const rosters *pair, size_t steps) {
    if (!rig_is_caller(NULL, pair->shard, pair->model)) return;
    while (steps--) {
        const trivet_policy policy = random_policy(pair);
        const trivet_tasks tasks = random_tasks(pair);
        compare_scores(pair, &tasks, &policy);
        compare_picks(pair, &tasks, &policy);
    }
    rig_dismiss();
}

/* Saves the whole roster with its holds, and reloads it as different shards. */
static void split_again(rosters *pair) {
    static const char path[] = "roster.safetensors";
    EXPECT_OK(trivet_mpi_agree(
        rig.group, rig.rank ? TRIVET_OK : trivet_roster_save(pair->whole, path, &rig.error),
        &rig.error));
    trivet_snapshot *shard = NULL;
    EXPECT_OK(trivet_mpi_snapshot_load(rig.group, path, &shard, NULL, &rig.error));
    trivet_roster_destroy(pair->shard);
    EXPECT_OK(trivet_roster_restore(rig.runtime, shard, NULL, &pair->shard, &rig.error));
    trivet_snapshot_destroy(shard);
    EXPECT(trivet_roster_agent_count(pair->shard) ==
           trivet_mpi_share(pair->count, rig.rank + 1, rig.size) -
               trivet_mpi_share(pair->count, rig.rank, rig.size));
    if (!rig.rank) EXPECT(remove(path) == 0);
}

/* An expired hold's agent may have gone, so such holds go to rank 0, which makes the calls. */
static void split_expired_holds(void) {
    rosters pair = {.count = 1};
    trivet_agent agent;
    trivet_agent_init(&agent, sizeof agent);
    trivet_hold hold;
    trivet_hold_init(&hold, sizeof hold);
    hold.task = trivet_id_of_string("late");
    hold.agent = trivet_id_of_number(0);
    hold.taken_at = hold.lease = 1;
    EXPECT_OK(trivet_roster_create(rig.runtime, DIMENSION, NULL, &pair.whole, &rig.error));
    EXPECT_OK(trivet_roster_insert(pair.whole, &agent, 1, &rig.error));
    EXPECT_OK(trivet_roster_restore_holds(pair.whole, &hold, 1, &rig.error));
    EXPECT(trivet_roster_list_holds(pair.whole, NULL, NULL, 0) == 0);
    split_again(&pair);
    trivet_hold_list *expired = NULL;
    EXPECT_OK(trivet_roster_take_expired(pair.shard, &expired, &rig.error));
    EXPECT(expired->count == (rig.rank ? 0U : 1U));
    EXPECT(rig.rank || trivet_id_equals(expired->holds->task, hold.task));
    trivet_hold_list_destroy(expired);
    trivet_roster_destroy(pair.shard);
    trivet_roster_destroy(pair.whole);
}

void test_routing(void) {
    split_expired_holds();
    rig.outcomes_seen = 0;
    for (uint32_t seed = 0; seed < CASES; seed++) {
        rig_seed(seed);
        rosters pair = make_rosters();
        compare_history(&pair, STEPS - 2);
        if (seed % 7 == 0) split_again(&pair);
        compare_history(&pair, 2);
        trivet_roster_destroy(pair.shard);
        trivet_roster_destroy(pair.whole);
        trivet_model_destroy(pair.model);
    }
    EXPECT(rig.rank || rig.outcomes_seen == 0x3F);
}
