#include "ops/routing/explain/explanations.h"

#include "ops/roster/skills/skill_set.h"
#include "runtime/base/matrix.h"

#include <stdlib.h>

trivet_status trivet_explanations_create(trivet_explanations **out_list, trivet_error *error) {
    TRIVET_REQUIRE(out_list, error);
    *out_list = calloc(1, sizeof **out_list);
    return *out_list ? TRIVET_OK : trivet_out_of_memory(error);
}

void trivet_explanations_clear(trivet_explanations *list) {
    trivet_identities_clear(&list->agents);
    free(list->facts);
    free(list->names);
    *list = (trivet_explanations){0};
}

void trivet_explanations_destroy(trivet_explanations *list) {
    if (list) trivet_explanations_clear(list);
    free(list);
}

trivet_explanation trivet_explanations_at(const trivet_explanations *list, size_t slot) {
    trivet_explanation found = {.agent = trivet_identities_at(list ? &list->agents : NULL, slot),
                                .skill = TRIVET_NO_SKILL};
    if (!list || found.agent.position == TRIVET_NO_ID) return found;
    const trivet_slot_facts *facts = &list->facts[slot];
    if (facts->skill) found.skill = facts->skill - 1;
    if (facts->name_bytes) found.skill_name = list->names + facts->name_start;
    found.obstacle = (trivet_obstacle)facts->obstacle;
    found.score = facts->score;
    found.min_score = facts->min_score;
    return found;
}

const char *trivet_obstacle_name(trivet_obstacle obstacle) {
    static const char *const names[] = {
        [TRIVET_OBSTACLE_NONE] = "none",
        [TRIVET_OBSTACLE_TAGS] = "tags",
        [TRIVET_OBSTACLE_RANGE] = "range",
        [TRIVET_OBSTACLE_EXCLUDED] = "excluded",
        [TRIVET_OBSTACLE_ATTRIBUTE] = "missing_attribute",
        [TRIVET_OBSTACLE_MIN_SCORE] = "min_score",
        [TRIVET_OBSTACLE_CAPACITY] = "capacity",
        [TRIVET_OBSTACLE_OUTRANKED] = "outranked",
    };
    return (size_t)obstacle < TRIVET_COUNT(names) ? names[obstacle] : "unknown";
}

trivet_status trivet_explanations_reserve(trivet_explanations *list, size_t slots,
                                          trivet_error *error) {
    if (!list) return TRIVET_OK;
    trivet_explanations_clear(list);
    list->slots = slots;
    list->facts = calloc(slots + 1, sizeof *list->facts);
    if (!list->facts) return trivet_out_of_memory(error);
    return trivet_identities_reserve(&list->agents, slots, error);
}

/* A padded vector that `scale` has processed. */
typedef struct scaled {
    float *values;
    float inverse_norm;
} scaled;

/* The row that gave the agent's similarity or, since a head has no row for each skill, the skill
 * that is nearest. Of equals it is the first. `room` is for a padded vector. */
static size_t match_skill(const trivet_roster *roster, const trivet_store *store, size_t item,
                          scaled task, float *room) {
    const trivet_host_arithmetic *host = roster->collection.host;
    const size_t count = trivet_skill_count(store, item);
    size_t best = 0;
    float highest = -INFINITY;
    for (size_t skill = 0; count > 1 && skill < count; skill++) {
        float inverse_norm;
        if (roster->has_head) {
            trivet_skill_read(store, item, skill, room);
            inverse_norm = host->scale(TRIVET_METRIC_COSINE, room, store->shape->dimension, NULL);
        } else {
            host->read_row(store, item + skill, room);
            inverse_norm = TRIVET_STORED(float, store, INVERSE_NORMS, item + skill);
        }
        const float cosine = host->dot(task.values, room, store->shape->dimension) *
                             (task.inverse_norm * inverse_norm);
        if (cosine <= highest) continue;
        best = skill;
        highest = cosine;
    }
    return best;
}

static void match_task(const trivet_routing *routing, size_t task, float *room, size_t padded) {
    const trivet_roster *roster = routing->roster;
    const trivet_collection *collection = &roster->collection;
    const trivet_store *store = &routing->version->store;
    const trivet_explanations *list = routing->results.explanations;
    scaled vector = {.values = room + padded};
    trivet_matrix_read(&routing->tasks.vectors, task, 1, padded, vector.values);
    vector.inverse_norm = collection->host->scale(TRIVET_METRIC_COSINE, vector.values,
                                                  collection->shape.dimension, NULL);
    /* A replay may have a bad vector, or an agent that has since lost its skills. */
    if (!(vector.inverse_norm > 0)) return;
    for (size_t slot = task * routing->k; slot < (task + 1) * routing->k; slot++) {
        if (list->agents.positions[slot] == TRIVET_NO_ID) return;
        const size_t item = trivet_item_at(routing->version, list->agents.positions[slot]);
        if (item == TRIVET_NOWHERE || !trivet_skill_count(store, item)) continue;
        const size_t skill = match_skill(roster, store, item, vector, room);
        const size_t length = strlen(trivet_skill_name(store, item, skill));
        list->facts[slot].skill = (uint32_t)skill + 1;
        list->facts[slot].name_bytes = length ? (uint32_t)length + 1 : 0;
    }
}

trivet_status trivet_explanations_match(const trivet_routing *routing, trivet_error *error) {
    if (routing->explaining.status != TRIVET_OK)
        return TRIVET_FAIL(error, routing->explaining.status, "%s", routing->explaining.message);
    if (routing->policy.similarity_weight == 0) return TRIVET_OK;
    const size_t padded =
        trivet_round_up(routing->roster->collection.shape.dimension, TRIVET_STEP_ELEMENTS);
    float *room = calloc(2 * padded, sizeof *room);
    if (!room) return trivet_out_of_memory(error);
    for (size_t task = 0; task < routing->tasks.count; task++)
        match_task(routing, task, room, padded);
    free(room);
    return TRIVET_OK;
}

trivet_status trivet_explanations_name(trivet_explanations *list,
                                       const trivet_store_version *version, trivet_error *error) {
    const trivet_store *store = &version->store;
    for (size_t slot = 0; slot < list->slots; slot++) {
        list->facts[slot].name_start = list->name_bytes;
        list->name_bytes += list->facts[slot].name_bytes;
    }
    list->names = calloc(list->name_bytes + 1, 1);
    if (!list->names) return trivet_out_of_memory(error);
    for (size_t slot = 0; slot < list->slots; slot++) {
        const trivet_slot_facts *facts = &list->facts[slot];
        if (!facts->name_bytes) continue;
        const size_t item = trivet_item_at(version, list->agents.positions[slot]);
        /* Two shards that share a position may have joined their facts into nonsense. */
        if (item != TRIVET_NOWHERE && facts->skill <= trivet_skill_count(store, item))
            strncpy(list->names + facts->name_start,
                    trivet_skill_name(store, item, facts->skill - 1), facts->name_bytes - 1);
    }
    return TRIVET_OK;
}
