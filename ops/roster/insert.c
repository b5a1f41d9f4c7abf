/* Inserts agents into a roster. */
#include "ops/roster/layout.h"
#include "ops/roster/skills.h"

static trivet_status add_agent(trivet_roster *roster, trivet_insertion *insertion,
                               const trivet_agent_fields *agent, trivet_error *error) {
    trivet_store *store = &roster->collection.store;
    const size_t item = insertion->next_item;
    const trivet_matrix rows = trivet_agent_rows(agent);
    TRIVET_TRY(trivet_insertion_write_rows(insertion, &rows, "vector", error));
    TRIVET_TRY(trivet_insertion_add(insertion, &agent->identity, agent->tags, rows.rows, error));
    roster->agents[item] = (trivet_agent_state){.capacity = agent->capacity};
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
    for (size_t at = 0; at < skills->count && status == TRIVET_OK; at++) {
        trivet_agent_fields agent;
        status = trivet_skills_read(skills, roster, at, &agent, error);
        if (status != TRIVET_OK) break;
        status =
            trivet_about_agent(&agent, at, add_agent(roster, &insertion, &agent, error), error);
        has_min_scores = has_min_scores || agent.min_score > -INFINITY;
    }
    if (status == TRIVET_OK) roster->has_min_scores = has_min_scores;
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

trivet_status trivet_roster_insert(trivet_roster *roster, const trivet_agent *agents, size_t count,
                                   trivet_error *error) {
    TRIVET_REQUIRE(roster, error);
    if (!count) return TRIVET_OK;
    TRIVET_REQUIRE(agents, error);
    if (count > TRIVET_MAX_ROWS)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu agents are past the limit of %d", count,
                           TRIVET_MAX_ROWS);
    const trivet_float_mode mode = trivet_float_mode_enter();
    trivet_skills skills = {.agents = agents, .count = count};
    const trivet_status status = insert(roster, &skills, error);
    trivet_encoded_close(&skills.encoded);
    trivet_float_mode_leave(mode);
    return status;
}
