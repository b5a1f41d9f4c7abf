/* Texts are written and scored from many threads, while they race to set the encoder. */
#include "tests/unit/texts/rig.h"

#include <stdatomic.h>

enum { THREADS = 4, ROUNDS = 25 };

typedef struct race {
    trivet_roster *roster;
    trivet_encoder *encoders[2];
    atomic_uint started, accepted, wrong;
} race;

/* Each thread's agent has one skill, so that same text must find it. */
static void *write_and_score(void *argument) {
    race *all = argument;
    const unsigned self = all->started++;
    trivet_encoder *own = all->encoders[self % 2];
    const bool is_accepted = trivet_roster_set_encoder(all->roster, own, NULL) == TRIVET_OK;
    all->accepted += is_accepted;
    while (!trivet_roster_encoder(all->roster)) sleep_ms(1);
    all->wrong += is_accepted != (trivet_roster_encoder(all->roster) == own);
    for (unsigned round = 0; round < ROUNDS; round++) {
        char words[32];
        (void)snprintf(words, sizeof words, "agent %u order %u", self, round);
        DECLARE(trivet_agent, agent);
        agent.id = self;
        agent.texts = TEXTS(words);
        DECLARE(trivet_tasks, tasks);
        tasks.count = 1;
        tasks.texts = agent.texts;
        answers got;
        const trivet_results results = results_in(&got);
        trivet_snapshot *snapshot = NULL;
        all->wrong += trivet_roster_upsert(all->roster, &agent, 1, NULL) ||
                      trivet_roster_score(all->roster, &tasks, NULL, 1, NULL, &results, NULL) ||
                      trivet_roster_snapshot(all->roster, &snapshot, NULL) || got.ids[0] != self;
        trivet_snapshot_destroy(snapshot);
    }
    return NULL;
}

START_TEST(one_encoder_wins_and_serves_every_thread) {
    race all = {.roster = text_roster(NULL, false),
                .encoders = {plain_encoder(), tiny_encoder(cpu(), &(tiny_options){.seed = 7}, 0)}};
    run_on_threads(THREADS, write_and_score, &all);
    ck_assert_uint_eq(all.accepted, THREADS / 2);
    ck_assert_uint_eq(all.wrong, 0);
    trivet_roster_destroy(all.roster);
    trivet_encoder_destroy(all.encoders[1]);
}

UNIT_MAIN("texts on threads", one_encoder_wins_and_serves_every_thread)
