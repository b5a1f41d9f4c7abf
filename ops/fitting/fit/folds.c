/* Weighs a fit's examples, and deals them into folds. */
#include "ops/fitting/fit/examples.h"

#include <math.h>

enum {
    LEAST_FOLDS = 5,
    /* This many measure an accuracy near 90% to a third of a point. More would only take time. */
    ENOUGH_HELD_OUT = 9000,
    /* Tasks that are mostly null are a list of counter-examples, not a sample of real ones. */
    OTHERS_FOR_EACH_NULL = 4,
    /* A few null tasks are taken to be among at least this many others. One of them can then cost
     * at most a twentieth of the right picks. */
    LEAST_OTHERS = 20
};

/* Labelled tasks tell how often an agent is wanted, but its number of skills does not. So each task
 * counts once, and each agent's skills together count the same. */
static void weigh(trivet_examples *examples, size_t agent_count) {
    size_t all_skills = 0;
    size_t skilled_agents = 0;
    for (size_t agent = 0; agent < agent_count; agent++) {
        size_t skills = 0;
        for (size_t at = examples->starts[agent]; at < examples->starts[agent + 1]; at++)
            skills += !examples->items[at].is_task;
        for (size_t at = examples->starts[agent]; at < examples->starts[agent + 1]; at++)
            examples->items[at].weight = (double)skills;
        all_skills += skills;
        skilled_agents += skills != 0;
    }
    for (size_t at = 0; at < examples->count; at++) {
        trivet_example *example = &examples->items[at];
        example->weight =
            example->is_task ? 1 : (double)all_skills / ((double)skilled_agents * example->weight);
    }
}

/* Deals one agent's examples, from the fold `*next` on. Duplicates share a fold, or each would give
 * the other away. An agent always keeps a skill if it has one, so that the roster as given can be
 * scored too, and otherwise a task. */
static void deal(trivet_example *own, size_t count, size_t folds, size_t *next) {
    size_t distinct_skills = 0;
    size_t distinct = 0;
    for (size_t at = 0; at < count; at++) {
        if (at && own[at].hash == own[at - 1].hash) continue;
        distinct++;
        distinct_skills += !own[at].is_task;
    }
    /* Skills are dealt first, so that two of them never share a fold and leave none. */
    for (int tasks = 0; distinct > 1 && tasks <= 1; tasks++)
        for (size_t at = 0; at < count; at++) {
            if (at && own[at].hash == own[at - 1].hash)
                own[at].fold = own[at - 1].fold;
            else if (own[at].is_task == tasks && (tasks || distinct_skills > 1))
                own[at].fold = (*next)++ % folds;
        }
}

static double estimate_null_share(const trivet_examples *examples) {
    size_t others = 0;
    for (size_t at = 0; at < examples->count - examples->null_count; at++)
        others += examples->items[at].is_task;
    if (others < examples->null_count) others = OTHERS_FOR_EACH_NULL * examples->null_count;
    others = trivet_max(others, LEAST_OTHERS);
    return (double)examples->null_count / (double)(examples->null_count + others);
}

/* Nothing is trained on the null tasks, so all of them are scored. */
static void place_nulls(trivet_examples *examples, double others_weight, float null_share) {
    const double share = isnan(null_share) ? estimate_null_share(examples) : null_share;
    trivet_example *nulls = examples->items + examples->count - examples->null_count;
    for (size_t at = 0; at < examples->null_count; at++) {
        nulls[at].fold = at % examples->folds;
        nulls[at].weight = others_weight * share / (1 - share) / (double)examples->null_count;
    }
    examples->null_share = share;
    examples->held_out += examples->null_count;
}

void trivet_examples_split(trivet_examples *examples, size_t agent_count, float null_share) {
    weigh(examples, agent_count);
    const size_t count = examples->starts[agent_count];
    const size_t folds = trivet_max(LEAST_FOLDS, count / ENOUGH_HELD_OUT);
    size_t dealt = 0;
    for (size_t agent = 0; agent < agent_count; agent++)
        deal(examples->items + examples->starts[agent],
             examples->starts[agent + 1] - examples->starts[agent], folds, &dealt);
    if (!dealt) return;
    const size_t enough = (ENOUGH_HELD_OUT * folds + dealt / 2) / dealt;
    examples->folds = trivet_min(trivet_min(folds, dealt), trivet_max(enough, 1));
    double weight = 0;
    for (size_t at = 0; at < count; at++) {
        if (examples->items[at].fold >= examples->folds) continue;
        examples->held_out++;
        weight += examples->items[at].weight;
    }
    if (examples->null_count) place_nulls(examples, weight, null_share);
}
