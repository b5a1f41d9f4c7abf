/* Times assignment with a lease, with `better_busy` asked for and with a margin, against none.
 * Usage: holds [BACKEND [THREADS [SECONDS]]], where SECONDS is for each comparison
 *
 * The two sides take turns at the same tasks, and must pick the same agents. After each turn as
 * many of the oldest holds are released, so a roster always has LIVE_HOLDS or a few more. */
#include <trivet/trivet.h>

#include "bench/timing.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { LIVE_HOLDS = 100000, TURN = 200, MOST_DIMENSION = 384, LARGE_BATCH = 100 };
enum { MOST_ROUNDS = 2001 };

typedef struct shape {
    size_t agents, dimension;
} shape;

/* A roster whose holds are those of the tasks from `oldest` to `oldest + LIVE_HOLDS`. */
typedef struct subject {
    trivet_roster *roster;
    bool has_leases;
    trivet_id oldest;
} subject;

typedef struct side {
    subject *subject;
    bool asks_better_busy, has_margin;
    trivet_id picks[TURN];
    bool better_busy[TURN];
} side;

static trivet_error error;
static double comparison_seconds = 1;

static void require(bool holds, const char *otherwise) {
    if (holds) return;
    (void)fprintf(stderr, "holds: %s\n", otherwise);
    exit(EXIT_FAILURE);
}

static void check(trivet_status status) { require(status == TRIVET_OK, error.message); }

/* Lengths vary, so that holds do not expire in the order that they were taken. None ends in a
 * run. */
static double next_lease(const subject *self) {
    const double seconds = 3600 * (1 + draw() * 0x1p-24);
    return self->has_leases ? seconds : INFINITY;
}

static subject subject_of(trivet_runtime *runtime, shape size, const float *skills,
                          bool has_leases) {
    subject self = {.has_leases = has_leases};
    check(trivet_roster_create(runtime, size.dimension, NULL, &self.roster, &error));
    for (trivet_id id = 0; id < size.agents; id++) {
        trivet_agent agent;
        trivet_agent_init(&agent, sizeof agent);
        agent.id = id;
        agent.vectors = trivet_matrix_of(skills + id * size.dimension, 1, size.dimension);
        check(trivet_roster_insert(self.roster, &agent, 1, &error));
    }
    for (trivet_id task = 0; task < LIVE_HOLDS; task++) {
        trivet_hold hold;
        trivet_hold_init(&hold, sizeof hold);
        hold.task = trivet_id_of_number(task);
        hold.agent = trivet_id_of_number(task % size.agents);
        hold.lease = next_lease(&self);
        check(trivet_roster_restore_holds(self.roster, &hold, 1, &error));
    }
    return self;
}

static void make_half_busy(trivet_roster *roster, size_t agents) {
    for (trivet_id id = 0; id < agents; id += 2) {
        const trivet_agent_change change = {
            .size = sizeof change, .id = id, .capacity = &(const size_t){0}};
        check(trivet_roster_update(roster, &change, 1, &error));
    }
}

/* Returns the microseconds that assigning took for each task. */
static double take_turn(side *self, const float *vectors, size_t batch) {
    subject *target = self->subject;
    const size_t dimension = trivet_roster_dimension(target->roster);
    trivet_id ids[TURN];
    for (size_t at = 0; at < TURN; at++) ids[at] = target->oldest + LIVE_HOLDS + at;
    trivet_tasks tasks;
    trivet_tasks_init(&tasks, sizeof tasks);
    tasks.count = batch;
    trivet_assign_options options;
    trivet_assign_options_init(&options, sizeof options);
    trivet_hold_token tokens[TURN];
    if (target->has_leases) options.tokens = tokens;
    /* No two cosines are further apart, so this margin is checked but turns no task away. */
    if (self->has_margin) options.margin = 2;

    const double start = microseconds();
    for (size_t first = 0; first < TURN; first += batch) {
        tasks.ids = ids + first;
        tasks.vectors = trivet_matrix_of(vectors + first * dimension, batch, dimension);
        options.lease = next_lease(target);
        if (self->asks_better_busy) options.better_busy = self->better_busy + first;
        const trivet_results results = {.size = sizeof results, .ids = self->picks + first};
        check(trivet_roster_assign(target->roster, &tasks, NULL, &options, &results, &error));
    }
    const double spent = microseconds() - start;

    for (size_t at = 0; at < TURN; at++) ids[at] = target->oldest++;
    require(trivet_roster_release(target->roster, ids, TURN) == TURN, "a hold was lost");
    return spent / TURN;
}

static void compare(const char *name, shape size, side base, side other) {
    static const size_t batches[] = {1, LARGE_BATCH};
    static float vectors[TURN * MOST_DIMENSION];
    for (size_t at = 0; at < sizeof batches / sizeof *batches; at++) {
        double times[MOST_ROUNDS];
        double ratios[MOST_ROUNDS];
        size_t rounds = 0;
        size_t passed_over = 0;
        const double end = microseconds() + comparison_seconds * 1e6;
        for (; rounds == 0 || (rounds < MOST_ROUNDS && microseconds() < end); rounds++) {
            fill(vectors, TURN * size.dimension, 1);
            /* Each side goes first once, since the second finds more in the caches. */
            double base_us = take_turn(&base, vectors, batches[at]);
            double other_us = take_turn(&other, vectors, batches[at]);
            other_us += take_turn(&other, vectors, batches[at]);
            base_us += take_turn(&base, vectors, batches[at]);
            require(memcmp(base.picks, other.picks, sizeof base.picks) == 0, "the picks differ");
            for (size_t task = 0; task < TURN; task++) passed_over += other.better_busy[task];
            times[rounds] = base_us / 2;
            ratios[rounds] = other_us / base_us;
        }
        printf("%5zu x %3zu, batch %3zu: %7.2f us a task, %+6.1f%% with %s", size.agents,
               size.dimension, batches[at], median(times, rounds),
               100 * (median(ratios, rounds) - 1), name);
        if (other.asks_better_busy)
            printf(" (true for %.0f%%)", 100 * (double)passed_over / (double)(rounds * TURN));
        putchar('\n');
    }
}

static void time_shape(trivet_runtime *runtime, shape size) {
    float *skills = malloc(size.agents * size.dimension * sizeof *skills);
    require(skills, "out of memory");
    fill(skills, size.agents * size.dimension, 1);
    subject plain = subject_of(runtime, size, skills, false);
    subject leased = subject_of(runtime, size, skills, true);
    free(skills);
    check(trivet_runtime_warm_up(runtime, &error));

    const side base = {.subject = &plain};
    const side asking = {.subject = &plain, .asks_better_busy = true};
    const side limited = {.subject = &plain, .has_margin = true};
    compare("a lease", size, base, (side){.subject = &leased});
    require(isfinite(trivet_roster_next_expiry(leased.roster)), "no hold has a lease");
    compare("better_busy and none busy", size, base, asking);
    compare("a margin and none busy", size, base, limited);
    make_half_busy(plain.roster, size.agents);
    compare("better_busy and half busy", size, base, asking);
    compare("a margin and half busy", size, base, limited);
    trivet_roster_destroy(leased.roster);
    trivet_roster_destroy(plain.roster);
}

int main(int count, char **words) {
    static const shape shapes[] = {{12, 16}, {12, 384}, {4462, 384}, {62423, 384}};
    trivet_runtime_options options;
    trivet_runtime_options_init(&options, sizeof options);
    options.use_amx = true;
    if (count > 1) options.backend = words[1];
    if (count > 2) options.threads = strtoul(words[2], NULL, 10);
    if (count > 3) comparison_seconds = strtod(words[3], NULL);
    trivet_runtime *runtime = NULL;
    check(trivet_runtime_create(&options, &runtime, &error));
    for (size_t at = 0; at < sizeof shapes / sizeof *shapes; at++) time_shape(runtime, shapes[at]);
    trivet_runtime_destroy(runtime);
    return EXIT_SUCCESS;
}
