/* Inserts agents into a roster. */
#include "ops/roster/layout.h"
#include "ops/roster/skills/head.h"
#include "ops/roster/skills/skill_set.h"
#include "ops/roster/skills/texts.h"

#include <stdlib.h>

static trivet_status write_rows(const trivet_roster *roster, trivet_insertion *insertion,
                                const trivet_agent_fields *agent, const trivet_skill_set *set,
                                trivet_error *error) {
    trivet_matrix rows;
    float *memory = NULL;
    trivet_status status = trivet_agent_rows(roster, agent, set, &rows, &memory, error);
    if (status == TRIVET_OK)
        status = trivet_insertion_write_rows(insertion, &rows, "vector", error);
    free(memory);
    return status;
}

/* Gives the insertion's next item its rows and its state. */
static trivet_status add_skills(trivet_roster *roster, trivet_insertion *insertion,
                                const trivet_agent_fields *agent, const trivet_head *head,
                                size_t index, trivet_error *error) {
    trivet_agent_state *state = &roster->agents[insertion->next_item];
    if (!trivet_skills_need_set(roster, agent))
        return write_rows(roster, insertion, agent, NULL, error);
    TRIVET_TRY(trivet_skill_set_create(roster, NULL, agent, &state->skills, error));
    if (head) state->bias = head->biases[index];
    TRIVET_TRY(head ? trivet_head_write_row(head, index, insertion, error)
                    : write_rows(roster, insertion, agent, state->skills, error));
    state->skills = trivet_skill_set_trim(roster, state->skills);
    return TRIVET_OK;
}

static trivet_status add_agent(trivet_roster *roster, trivet_insertion *insertion,
                               const trivet_agent_fields *agent, const trivet_head *head,
                               size_t index, trivet_error *error) {
    trivet_store *store = &roster->collection.store;
    const size_t item = insertion->next_item;
    TRIVET_TRY(add_skills(roster, insertion, agent, head, index, error));
    TRIVET_TRY(trivet_insertion_add(insertion, &agent->identity, agent->tags, agent->rows, error));
    store->min_scores[item] = agent->min_score;
    for (size_t at = 0; at < store->attribute_count; at++)
        trivet_roster_set_attribute(roster, item, at, agent->values[at]);
    trivet_roster_mark_rows(roster, item, !agent->vectors.rows);
    return TRIVET_OK;
}

static trivet_status add_agents(trivet_roster *roster, trivet_skills *skills, size_t rows,
                                trivet_error *error) {
    trivet_insertion insertion;
    TRIVET_TRY(trivet_insertion_begin(&insertion, &roster->collection, rows, skills->count, error));
    bool has_min_scores = roster->has_min_scores;
    trivet_status status = trivet_roster_match_room(roster, error);
    const size_t first = insertion.next_item;
    size_t begun = 0;
    while (begun < skills->count && status == TRIVET_OK) {
        const size_t at = begun;
        trivet_agent_fields agent;
        status = trivet_skills_read(skills, roster, at, &agent, error);
        if (status != TRIVET_OK) break;
        roster->agents[first + begun++] = (trivet_agent_state){.capacity = agent.capacity};
        status = trivet_about_agent(
            &agent, at, add_agent(roster, &insertion, &agent, skills->head, at, error), error);
        has_min_scores = has_min_scores || agent.min_score > -INFINITY;
    }
    if (status == TRIVET_OK) roster->has_min_scores = has_min_scores;
    while (status != TRIVET_OK && begun)
        trivet_skill_set_destroy(roster->agents[first + --begun].skills);
    trivet_insertion_end(&insertion, status == TRIVET_OK);
    return status;
}

static trivet_status insert(trivet_roster *roster, trivet_skills *skills, trivet_error *error) {
    size_t rows;
    TRIVET_TRY(trivet_skills_encode(skills, roster, &rows, error));
    trivet_resident_begin_write(roster->collection.resident);
    const trivet_block *memory = roster->collection.store.memory;
    const trivet_status status = add_agents(roster, skills, rows, error);
    trivet_collection_end_write(&roster->collection, memory, status == TRIVET_OK);
    return status;
}

trivet_status trivet_roster_fill(trivet_roster *roster, const trivet_agent *agents, size_t count,
                                 const trivet_head *head, trivet_error *error) {
    if (head) roster->has_head = true;
    if (!count) return TRIVET_OK;
    TRIVET_REQUIRE(agents, error);
    if (count > TRIVET_MAX_ROWS)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu agents are past the limit of %d", count,
                           TRIVET_MAX_ROWS);
    const trivet_float_mode mode = trivet_float_mode_enter();
    trivet_skills skills = {.agents = agents, .count = count, .head = head};
    const trivet_status status = insert(roster, &skills, error);
    trivet_encoded_close(&skills.encoded);
    trivet_float_mode_leave(mode);
    return status;
}

trivet_status trivet_roster_insert(trivet_roster *roster, const trivet_agent *agents, size_t count,
                                   trivet_error *error) {
    TRIVET_REQUIRE(roster, error);
    return trivet_roster_fill(roster, agents, count, NULL, error);
}
