/* The case's own thread writes, and has the oracle answer for each state, while readers search,
 * score, assign and save. Each answer must be that of a state which was current during its call. */
#include "tests/conformance/support/churn.h"

#include <pthread.h>
#include <stdatomic.h>

enum { STEPS = 40, READERS = 3, CALLS_PER_STEP = 2, CALLS = STEPS * CALLS_PER_STEP };
enum { QUERIES = 12, K = 6 };

typedef enum question { SEARCH, SCORE, ASSIGN, QUESTIONS } question;

typedef struct sighting {
    size_t earliest, latest;
    answer answers[QUESTIONS];
} sighting;

typedef struct reader {
    struct scene *of;
    const char *path; /* NULL unless it asks its questions of saved copies */
    pthread_t thread;
    bool is_running;
    trivet_error error;
    sighting sightings[CALLS];
} reader;

typedef struct scene {
    trivet_runtime *runtime;
    trivet_table *rows;
    trivet_roster *staff;
    request queries, tasks;
    atomic_size_t written; /* steps */
    reader readers[READERS];

    /* These keep the readers and the writer in step, so that their calls overlap. */
    pthread_mutex_t mutex;
    pthread_cond_t moved;
    size_t allowed, begun; /* calls of each reader, and of all */
} scene;

static bool ask(const scene *of, trivet_table *rows, trivet_roster *staff, const answer *into,
                trivet_error *error) {
    const trivet_search_options filtered = {
        .size = sizeof filtered, .filters = of->queries.tasks.filters, .filter_count = QUERIES};
    DEFAULT(trivet_assign_options, no_holds);
    no_holds.keep_holds = false;
    const request *asked = &of->tasks;
    return !trivet_table_search(rows, &of->queries.tasks.vectors, K, &filtered, &into[SEARCH].out,
                                error) &&
           !trivet_roster_score(staff, &asked->tasks, &asked->policy, K, NULL, &into[SCORE].out,
                                error) &&
           !trivet_roster_assign(staff, &asked->tasks, &asked->policy, &no_holds, &into[ASSIGN].out,
                                 error);
}

static void ask_copies(const scene *of, const char *path, const answer *into, trivet_error *error) {
    trivet_table *rows = NULL;
    trivet_roster *staff = NULL;
    if (!trivet_table_save(of->rows, path, error) &&
        !trivet_table_load(of->runtime, path, NULL, &rows, error) &&
        !trivet_roster_save(of->staff, path, error) &&
        !trivet_roster_load(of->runtime, path, NULL, &staff, error))
        ask(of, rows, staff, into, error);
    trivet_table_destroy(rows);
    trivet_roster_destroy(staff);
}

static void *read_along(void *argument) {
    reader *self = argument;
    scene *of = self->of;
    for (size_t call = 0; call < CALLS; call++) {
        pthread_mutex_lock(&of->mutex);
        while (of->allowed <= call) pthread_cond_wait(&of->moved, &of->mutex);
        of->begun++;
        pthread_cond_broadcast(&of->moved);
        pthread_mutex_unlock(&of->mutex);
        sighting *into = &self->sightings[call];
        into->earliest = of->written;
        if (self->path && call % 4 == 0)
            ask_copies(of, self->path, into->answers, &self->error);
        else
            ask(of, of->rows, of->staff, into->answers, &self->error);
        into->latest = of->written + 1;
    }
    return NULL;
}

/* Lets each reader make this many calls in all, and waits until so many of all have begun. */
static void allow(scene *of, size_t calls, size_t begun) {
    pthread_mutex_lock(&of->mutex);
    of->allowed = calls;
    pthread_cond_broadcast(&of->moved);
    while (of->begun < begun) pthread_cond_wait(&of->moved, &of->mutex);
    pthread_mutex_unlock(&of->mutex);
}

static void await_readers(void *argument) {
    scene *of = argument;
    allow(of, CALLS, 0);
    for (reader *each = of->readers; each < of->readers + READERS; each++) {
        if (each->is_running) pthread_join(each->thread, NULL);
        each->is_running = false;
    }
}

static void start_readers(scene *of, size_t term_count) {
    for (reader *each = of->readers; each < of->readers + READERS; each++) {
        each->of = of;
        each->path = each == of->readers ? temporary_file() : NULL;
        for (sighting *next = each->sightings; next < each->sightings + CALLS; next++)
            for (question which = 0; which < QUESTIONS; which++)
                next->answers[which] =
                    new_answer(QUERIES, which == ASSIGN ? 1 : K, which == SEARCH ? 0 : term_count);
    }
    defer(await_readers, of);
    for (reader *each = of->readers; each < of->readers + READERS; each++)
        EXPECT(each->is_running = !pthread_create(&each->thread, NULL, read_along, each));
}

static bool is_same(const void *a, const void *b, size_t bytes) {
    return !bytes || memcmp(a, b, bytes) == 0;
}

static bool is_same_answer(answer a, answer b) {
    const size_t slots = a.queries * a.k;
    return is_same(a.out.ids, b.out.ids, slots * sizeof(trivet_id)) &&
           is_same(a.out.scores, b.out.scores, slots * sizeof(float)) &&
           is_same(a.out.outcomes, b.out.outcomes, a.queries * sizeof(trivet_outcome)) &&
           is_same(a.out.terms, b.out.terms, slots * a.term_count * sizeof(float));
}

static void expect_current_states(const sighting *seen, const sighting *due) {
    for (question which = 0; which < QUESTIONS; which++) {
        bool found = false;
        for (size_t state = seen->earliest; state <= seen->latest && state <= STEPS; state++)
            found |= is_same_answer(seen->answers[which], due[state].answers[which]);
        EXPECT_THAT(found, "answer %d is of no state from %zu to %zu", which, seen->earliest,
                    seen->latest);
    }
}

static void read_beside_writes(size_t most) {
    churn *all = new_churn(most);
    scene *of = NEW(scene, 1);
    of->runtime = here->runtime;
    of->rows = all->rows->handle;
    of->staff = all->staff->handle;
    of->queries = queries_for(all, QUERIES);
    of->tasks = numbered(gaussians(QUERIES, NARROW), 55);
    of->tasks.keep_holds = false;
    of->tasks.policy.penalty = 0.05F;
    SET_WEIGHTS(of->tasks, {"load", -0.3F});
    of->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    of->moved = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    start_readers(of, all->staff->copy.term_count);

    sighting due[STEPS + 1];
    for (size_t step = 0;; step++) {
        note("step %zu", step);
        due[step].answers[SEARCH] = mirror_score(&all->rows->copy, &of->queries, K);
        due[step].answers[SCORE] = mirror_score(&all->staff->copy, &of->tasks, K);
        due[step].answers[ASSIGN] = mirror_assign(&all->staff->copy, &of->tasks);
        if (step == STEPS) break;
        allow(of, (step + 1) * CALLS_PER_STEP, step * CALLS_PER_STEP * READERS + 1);
        churn_table(all);
        churn_roster(all);
        of->written++;
    }
    await_readers(of);
    for (const reader *each = of->readers; each < of->readers + READERS; each++) {
        EXPECT_THAT(each->error.status == TRIVET_OK, "%s", each->error.message);
        for (size_t call = 0; call < CALLS; call++)
            expect_current_states(&each->sightings[call], due);
    }
}

CASE(readers_beside_small_writes_match_the_oracle, large) { read_beside_writes(8); }

CASE(readers_beside_large_writes_match_the_oracle, large) { read_beside_writes(150); }
