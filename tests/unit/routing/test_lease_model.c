/* Random histories of a roster's holds, each step of which is compared with a plain model. */
#include "tests/sample.h"
#include "tests/unit/objects.h"

enum { HISTORIES = 40, STEPS = 1500, AGENTS = 9, TASKS = 48, BATCH = 6, OLD_TOKENS = 3 };

typedef struct model_hold {
    trivet_hold_token token; /* TRIVET_NO_TOKEN if the task has no hold */
    trivet_id agent;
    double taken_at, lease, expires_at;
    trivet_hold_token old_tokens[OLD_TOKENS]; /* which slow workers still have */
} model_hold;

static struct {
    trivet_roster *roster;
    unsigned seed;
    double now;
    bool is_present[AGENTS];
    model_hold tasks[TASKS];
    trivet_hold_token newest;
    trivet_hold_token expired[STEPS * BATCH];
    size_t expired_count;
} model;

/* How often each thing happened, so that a test that meets none of them cannot pass. */
static size_t expiries, stale_calls, renewals, lost_holds, refusals;

static size_t draw(size_t limit) { return (size_t)rand_r(&model.seed) / 8 % limit; }

static size_t capacity_of(trivet_id agent) { return 1 + agent % 4; }

static size_t held_by(trivet_id agent) {
    size_t held = 0;
    for (size_t task = 0; task < TASKS; task++)
        held += model.tasks[task].token && model.tasks[task].agent == agent;
    return held;
}

static void end_hold(model_hold *hold) {
    hold->old_tokens[draw(OLD_TOKENS)] = hold->token;
    hold->token = TRIVET_NO_TOKEN;
}

static void pass_time(void) {
    model.now += (double)draw(4);
    ASSERT_OK(trivet_roster_set_time(model.roster, model.now, NULL));
    for (;;) {
        model_hold *first = NULL;
        for (model_hold *hold = model.tasks; hold < model.tasks + TASKS; hold++)
            if (hold->token && hold->expires_at <= model.now &&
                (!first || hold->expires_at < first->expires_at ||
                 (hold->expires_at == first->expires_at && hold->token < first->token)))
                first = hold;
        if (!first) return;
        model.expired[model.expired_count++] = first->token;
        end_hold(first);
        expiries++;
    }
}

static double draw_lease(void) { return draw(6) ? 1 + (double)draw(12) : INFINITY; }

static void assign(void) {
    trivet_id ids[BATCH];
    trivet_id agents[BATCH];
    float vectors[BATCH];
    trivet_hold_token tokens[BATCH];
    bool replayed[BATCH];
    DECLARE(trivet_tasks, tasks);
    tasks.count = 1 + draw(BATCH);
    for (size_t at = 0; at < tasks.count; at++) {
        ids[at] = draw(TASKS);
        vectors[at] = draw(2) ? 1 : -1;
    }
    tasks.ids = ids;
    tasks.vectors = trivet_matrix_of(vectors, tasks.count, 1);
    DECLARE(trivet_assign_options, options);
    options.lease = draw_lease();
    options.optimal = !draw(3);
    options.keep_holds = draw(8);
    options.tokens = tokens;
    options.replayed = replayed;
    const trivet_results results = {.size = sizeof results, .ids = agents};
    ASSERT_OK(trivet_roster_assign(model.roster, &tasks, NULL, &options, &results, NULL));
    bool has_refused = false;
    for (size_t at = 0; options.keep_holds && at < tasks.count; at++) {
        model_hold *hold = &model.tasks[ids[at]];
        ck_assert(replayed[at] == (hold->token != TRIVET_NO_TOKEN));
        if (hold->token) {
            ck_assert(tokens[at] == hold->token && agents[at] == hold->agent);
        } else if (agents[at] == TRIVET_NO_ID) {
            ck_assert(!tokens[at]);
            has_refused = true;
        } else {
            ck_assert(tokens[at] > model.newest && model.is_present[agents[at]]);
            model.newest = hold->token = tokens[at];
            hold->agent = agents[at];
            hold->taken_at = model.now;
            hold->lease = options.lease;
            hold->expires_at = model.now + options.lease;
        }
    }
    for (trivet_id agent = 0; has_refused && agent < AGENTS; agent++)
        ck_assert(!model.is_present[agent] || held_by(agent) == capacity_of(agent));
    refusals += has_refused;
}

static void use_a_token(bool renews) {
    const trivet_given_id task = NUMBER(draw(TASKS));
    model_hold *hold = &model.tasks[task.number];
    const trivet_hold_token token = draw(3) ? hold->token : hold->old_tokens[draw(OLD_TOKENS)];
    const double lease = draw(2) ? draw_lease() : TRIVET_SAME_LEASE;
    bool is_accepted = false;
    if (renews)
        ASSERT_OK(trivet_roster_renew(model.roster, &task, &token, 1, lease, &is_accepted, NULL));
    else
        trivet_roster_release_tokens(model.roster, &task, &token, 1, &is_accepted);
    ck_assert(is_accepted == (token && token == hold->token));
    stale_calls += token && hold->token && !is_accepted;
    if (is_accepted && !renews) end_hold(hold);
    if (!is_accepted || !renews) return;
    if (lease != TRIVET_SAME_LEASE) hold->lease = lease;
    hold->expires_at = model.now + hold->lease;
    renewals++;
}

static void add_or_remove(trivet_id id) {
    model.is_present[id] = !model.is_present[id];
    if (model.is_present[id]) {
        DECLARE(trivet_agent, agent);
        agent.id = id;
        agent.capacity = capacity_of(id);
        agent.vectors = trivet_matrix_of((const float[]){1, -1} + id % 2, 1, 1);
        ASSERT_OK(trivet_roster_insert(model.roster, &agent, 1, NULL));
        return;
    }
    trivet_identities *lost = new_list();
    ASSERT_OK(trivet_roster_remove_given(model.roster, IDS(NUMBER(id)), NULL, lost, NULL));
    ck_assert_uint_eq(trivet_identities_count(lost), held_by(id));
    for (size_t at = 0; at < trivet_identities_count(lost); at++, lost_holds++) {
        model_hold *hold = &model.tasks[trivet_identities_at(lost, at).plain_id];
        ck_assert(hold->token && hold->agent == id);
        end_hold(hold);
    }
    trivet_identities_destroy(lost);
}

static void save_and_load(void) {
    trivet_snapshot *snapshot = NULL;
    ASSERT_OK(trivet_roster_snapshot(model.roster, &snapshot, NULL));
    trivet_roster_destroy(model.roster);
    ASSERT_OK(trivet_roster_restore(cpu(), snapshot, NULL, &model.roster, NULL));
    trivet_snapshot_destroy(snapshot);
}

static void release_all_and_restore(void) {
    trivet_hold_list *list = NULL;
    ASSERT_OK(trivet_roster_holds(model.roster, &list, NULL));
    for (size_t at = 0; at < list->count; at++)
        ck_assert(trivet_roster_release_given(model.roster, &list->holds[at].task, 1) == 1);
    ASSERT_OK(trivet_roster_restore_holds(model.roster, list->holds, list->count, NULL));
    trivet_hold_list_destroy(list);
}

static void take_expired(void) {
    trivet_hold_list *list = NULL;
    ASSERT_OK(trivet_roster_take_expired(model.roster, &list, NULL));
    ck_assert(list->count == model.expired_count && !list->missed);
    for (size_t at = 0; at < list->count; at++)
        ck_assert(list->holds[at].token == model.expired[at]);
    model.expired_count = 0;
    trivet_hold_list_destroy(list);
}

static void compare(void) {
    trivet_hold_list *list = NULL;
    ASSERT_OK(trivet_roster_holds(model.roster, &list, NULL));
    size_t count = 0;
    bool is_same = true;
    for (trivet_id agent = 0; agent < AGENTS; agent++) {
        DECLARE(trivet_agent_info, info);
        const bool is_there = trivet_roster_agent(model.roster, agent, &info, NULL) == TRIVET_OK;
        is_same = is_same && is_there == model.is_present[agent] && info.held == held_by(agent) &&
                  info.held <= capacity_of(agent);
        count += info.held;
    }
    double next_expiry = INFINITY;
    for (const trivet_hold *got = list->holds; got < list->holds + list->count; got++) {
        const model_hold *due = &model.tasks[got->task.number];
        is_same = is_same && got->token == due->token && got->agent.number == due->agent &&
                  got->expires_at == due->expires_at && got->lease == due->lease &&
                  got->age == model.now - due->taken_at;
        next_expiry = fmin(next_expiry, due->expires_at);
    }
    ck_assert(is_same && list->count == count &&
              trivet_roster_next_expiry(model.roster) == next_expiry);
    trivet_hold_list_destroy(list);
}

static void take_a_step(void) {
    const size_t choice = draw(24);
    if (choice < 6)
        assign();
    else if (choice < 15)
        use_a_token(choice % 2);
    else if (choice < 20)
        pass_time();
    else if (choice == 20)
        add_or_remove(draw(AGENTS));
    else if (choice == 21)
        save_and_load();
    else if (choice == 22)
        release_all_and_restore();
    else
        take_expired();
}

START_TEST(no_capacity_is_exceeded_and_no_live_hold_is_lost) {
    const sample seeds = sample_of("histories", 4, 20);
    for (size_t seed = seeds.first; seed < HISTORIES; seed += seeds.stride) {
        memset(&model, 0, sizeof model);
        model.seed = (unsigned)seed;
        ASSERT_OK(trivet_roster_create(cpu(), 1, NULL, &model.roster, NULL));
        pass_time();
        for (trivet_id agent = 0; agent < AGENTS; agent++) add_or_remove(agent);
        for (size_t step = 0; step < STEPS; step++) {
            take_a_step();
            /* Not always, since listing ends the holds that the next step should find due. */
            if (draw(2)) compare();
        }
        take_expired();
        trivet_roster_destroy(model.roster);
    }
    ck_assert(expiries && stale_calls && renewals && lost_holds && refusals);
}

enum { THREADS = 4, ROUNDS = 2000, CAPACITY = 2 };

static trivet_roster *shared;
static _Atomic size_t next_worker, ticks, failures;

/* Each worker has a task of its own, and they all move the clock, so holds expire under any call.
 */
static void *work(void *unused) {
    const trivet_given_id task = NUMBER(next_worker++);
    DECLARE(trivet_tasks, tasks);
    DECLARE(trivet_results, results);
    DECLARE(trivet_assign_options, options);
    DECLARE(trivet_agent_info, info);
    trivet_hold_token token = TRIVET_NO_TOKEN;
    tasks.count = 1;
    tasks.given_ids = &task;
    tasks.vectors = trivet_matrix_of((float[]){1}, 1, 1);
    options.lease = 2;
    options.tokens = &token;
    for (size_t round = 0; round < ROUNDS; round++) {
        const bool failed = trivet_roster_assign(shared, &tasks, NULL, &options, &results, NULL) ||
                            trivet_roster_set_time(shared, (double)++ticks, NULL) ||
                            trivet_roster_score(shared, &tasks, NULL, 1, NULL, &results, NULL) ||
                            trivet_roster_renew(shared, &task, &token, 1, 1, NULL, NULL) ||
                            trivet_roster_agent(shared, 0, &info, NULL);
        failures += failed || info.held > CAPACITY;
        if (round % 3) trivet_roster_release_tokens(shared, &task, &token, 1, NULL);
    }
    return unused;
}

START_TEST(holds_expire_under_other_threads_calls) {
    shared = roster_of("{'id':0,'embedding':[1],'capacity':2}");
    ASSERT_OK(trivet_roster_set_time(shared, 0, NULL));
    run_on_threads(THREADS, work, NULL);
    ASSERT_OK(trivet_roster_set_time(shared, (double)ticks + 2, NULL));
    ck_assert(!failures && !hold_count(shared));
    trivet_roster_destroy(shared);
}

UNIT_MAIN("lease model", no_capacity_is_exceeded_and_no_live_hold_is_lost,
          holds_expire_under_other_threads_calls)
