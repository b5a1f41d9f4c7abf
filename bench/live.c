/* Times scoring while another thread updates the roster, and single writes at three sizes.
 * Usage: live [BACKEND [THREADS]] */
#include <trivet/trivet.h>

#include "bench/timing.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum { DIMENSION = 384, K = 10, MOST_TASKS = 100, ROUNDS = 7, ROUND_US = 300000 };
enum { CHANGES_A_SECOND = 10000, CHANGES_A_VECTOR = 100, MOST_AT_ONCE = 4096, TICK_NS = 1000000 };
enum { WRITES = 20000 };

static trivet_error error;

static void check(trivet_status status, const trivet_error *cause) {
    if (status == TRIVET_OK) return;
    (void)fprintf(stderr, "live: %s\n", cause->message);
    exit(EXIT_FAILURE);
}

static trivet_status insert_agent(trivet_roster *roster, trivet_id id, const float *vector) {
    trivet_agent agent;
    trivet_agent_init(&agent, sizeof agent);
    agent.id = id;
    agent.vectors = trivet_matrix_of(vector, 1, DIMENSION);
    agent.attributes = &(const trivet_attribute){"load", 0};
    agent.attribute_count = 1;
    return trivet_roster_insert(roster, &agent, 1, &error);
}

static trivet_roster *roster_of(trivet_runtime *runtime, size_t agents) {
    trivet_roster_options options;
    trivet_roster_options_init(&options, sizeof options);
    options.attributes = (trivet_names){(const char *const[]){"load"}, 1};
    trivet_roster *roster = NULL;
    check(trivet_roster_create(runtime, DIMENSION, &options, &roster, &error), &error);
    for (trivet_id id = 0; id < agents; id++) {
        float vector[DIMENSION];
        fill(vector, DIMENSION, 1);
        check(insert_agent(roster, id, vector), &error);
    }
    return roster;
}

typedef struct updater {
    trivet_roster *roster;
    size_t agents;
    atomic_bool stop;
    size_t done;
} updater;

/* Like a daemon, sends all the changes that have come due since the last tick in one update. */
static void *keep_updating(void *argument) {
    trivet_agent_change changes[MOST_AT_ONCE];
    trivet_attribute loads[MOST_AT_ONCE];
    updater *self = argument;
    float vector[DIMENSION] = {0};
    const trivet_matrix skill = trivet_matrix_of(vector, 1, DIMENSION);
    trivet_error cause;
    const double start = microseconds();
    for (size_t sent = 0; !self->stop;) {
        nanosleep(&(struct timespec){.tv_nsec = TICK_NS}, NULL);
        const size_t due = (size_t)((microseconds() - start) * CHANGES_A_SECOND / 1e6);
        size_t count = 0;
        fill(vector, DIMENSION, 1);
        for (; sent < due && count < MOST_AT_ONCE; sent++, count++) {
            loads[count] = (trivet_attribute){"load", (float)draw() * 0x1p-24F};
            trivet_agent_change_init(&changes[count], sizeof *changes);
            changes[count].id = draw() % self->agents;
            changes[count].attributes = &loads[count];
            changes[count].attribute_count = 1;
            if (sent % CHANGES_A_VECTOR == 0) changes[count].vectors = &skill;
        }
        check(trivet_roster_update(self->roster, changes, count, &cause), &cause);
        self->done += count;
    }
    return NULL;
}

static double tasks_a_second(trivet_roster *roster, size_t batch) {
    static float vectors[2 * MOST_TASKS * DIMENSION];
    static trivet_id ids[MOST_TASKS * K];
    fill(vectors, sizeof vectors / sizeof *vectors, 1);
    trivet_policy policy;
    trivet_policy_init(&policy, sizeof policy);
    policy.weights = &(const trivet_attribute){"load", -0.02F};
    policy.weight_count = 1;
    trivet_tasks tasks;
    trivet_tasks_init(&tasks, sizeof tasks);
    tasks.count = batch;
    const trivet_results results = {.size = sizeof results, .ids = ids};
    const double start = microseconds();
    size_t done = 0;
    for (; microseconds() - start < ROUND_US; done += batch) {
        tasks.vectors =
            trivet_matrix_of(vectors + draw() % (MOST_TASKS * DIMENSION), batch, DIMENSION);
        check(trivet_roster_score(roster, &tasks, &policy, K, NULL, &results, &error), &error);
    }
    return (double)done * 1e6 / (microseconds() - start);
}

static void time_scoring(trivet_runtime *runtime, trivet_roster *roster, size_t agents,
                         size_t batch) {
    updater writer = {.roster = roster, .agents = agents};
    double quiet[ROUNDS];
    double shares[ROUNDS];
    double busy_us = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        check(trivet_runtime_warm_up(runtime, &error), &error);
        quiet[round] = tasks_a_second(roster, batch);
        pthread_t thread;
        writer.stop = false;
        busy_us -= microseconds();
        if (pthread_create(&thread, NULL, keep_updating, &writer))
            check(trivet_error_set(&error, TRIVET_ERROR_MEMORY, "no thread can start"), &error);
        shares[round] = tasks_a_second(roster, batch) / quiet[round];
        writer.stop = true;
        pthread_join(thread, NULL);
        busy_us += microseconds();
    }
    printf(
        "%6zu agents, batch %3zu: %7.0f tasks a second, and %3.0f%% of that beside %.0f updates a "
        "second\n",
        agents, batch, median(quiet, ROUNDS), 100 * median(shares, ROUNDS),
        (double)writer.done * 1e6 / busy_us);
}

/* Prints means, so that the rare writes that re-centre or compact the rows count too. */
static void time_writes(trivet_roster *roster, size_t agents) {
    const size_t writes = WRITES + agents / 2;
    float vector[DIMENSION] = {0};
    const trivet_matrix skill = trivet_matrix_of(vector, 1, DIMENSION);
    double load_us = 0;
    double vector_us = 0;
    double replace_us = 0;
    for (size_t at = 0; at < writes; at++) {
        fill(vector, DIMENSION, 1);
        const trivet_attribute load = {"load", vector[0]};
        const trivet_agent_change changes[] = {
            {.size = sizeof *changes,
             .id = draw() % agents,
             .attributes = &load,
             .attribute_count = 1},
            {.size = sizeof *changes, .id = draw() % agents, .vectors = &skill}};
        const trivet_id leaving = draw() % agents;
        const double start = microseconds();
        check(trivet_roster_update(roster, &changes[0], 1, &error), &error);
        const double loaded = microseconds();
        check(trivet_roster_update(roster, &changes[1], 1, &error), &error);
        const double moved = microseconds();
        check(trivet_roster_remove(roster, &leaving, 1, NULL, &error), &error);
        check(insert_agent(roster, leaving, vector), &error);
        replace_us += microseconds() - moved;
        vector_us += moved - loaded;
        load_us += loaded - start;
    }
    printf("%6zu agents: %.2f us for an attribute, %.2f for a vector, %.2f to remove and insert\n",
           agents, load_us / (double)writes, vector_us / (double)writes,
           replace_us / (double)writes);
}

int main(int count, char **words) {
    static const size_t sizes[] = {4462, 62423, 624230};
    trivet_runtime_options options;
    trivet_runtime_options_init(&options, sizeof options);
    options.use_amx = true;
    if (count > 1) options.backend = words[1];
    if (count > 2) options.threads = strtoul(words[2], NULL, 10);
    trivet_runtime *runtime = NULL;
    check(trivet_runtime_create(&options, &runtime, &error), &error);
    for (size_t at = 0; at < sizeof sizes / sizeof *sizes; at++) {
        trivet_roster *roster = roster_of(runtime, sizes[at]);
        time_scoring(runtime, roster, sizes[at], 1);
        /* On the largest roster, too few large batches would fit in a round. */
        if (at < 2) time_scoring(runtime, roster, sizes[at], MOST_TASKS);
        time_writes(roster, sizes[at]);
        trivet_roster_destroy(roster);
    }
    trivet_runtime_destroy(runtime);
    return EXIT_SUCCESS;
}
