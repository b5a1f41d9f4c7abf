/* A roster's agents and their load. */
#include "ops/roster/roster.h"

#include "ops/collection/insertion.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/matrix.h"
#include "runtime/base/sized.h"
#include "runtime/base/support.h"
#include "runtime/jobs/filter.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

TRIVET_DEFINE_INIT(trivet_roster_options, .attributes = {0})
TRIVET_DEFINE_INIT(trivet_agent, .capacity = TRIVET_UNLIMITED, .min_score = -INFINITY)
TRIVET_DEFINE_INIT(trivet_agent_info, .held = 0)

static trivet_status declare_attributes(trivet_roster *roster, trivet_names names,
                                        trivet_error *error) {
    if (names.count > TRIVET_MAX_ATTRIBUTES)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu attributes are past the limit of %d",
                           names.count, TRIVET_MAX_ATTRIBUTES);
    TRIVET_TRY(trivet_names_check(names, "an attribute's name", error));
    for (size_t at = 0; at < names.count; at++) {
        if (trivet_name_set_find(&roster->attributes, names.items[at]) != TRIVET_NOWHERE)
            return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "attribute \"%.200s\" is repeated",
                               names.items[at]);
        TRIVET_TRY(trivet_name_set_add(&roster->attributes, names.items[at], error));
    }
    return TRIVET_OK;
}

trivet_status trivet_roster_create(trivet_runtime *runtime, size_t dimension,
                                   const trivet_roster_options *options, trivet_roster **out_roster,
                                   trivet_error *error) {
    TRIVET_REQUIRE(out_roster, error);
    *out_roster = NULL;
    TRIVET_REQUIRE(runtime, error);
    trivet_roster_options known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_roster_options, &known, options, error));
    trivet_roster *roster = calloc(1, sizeof *roster);
    if (!roster) return trivet_out_of_memory(error);
    roster->runtime = runtime;
    trivet_status status = declare_attributes(roster, known.attributes, error);
    const trivet_collection_shape shape = {.dimension = dimension,
                                           .attribute_count = known.attributes.count,
                                           .storage = known.storage,
                                           .grouped = true};
    if (status == TRIVET_OK)
        status = trivet_collection_open(&roster->collection, runtime, shape, error);
    if (status == TRIVET_OK)
        *out_roster = roster;
    else
        trivet_roster_destroy(roster);
    return status;
}

static void free_roster(void *owner) {
    trivet_roster *roster = owner;
    for (size_t item = 0; item < roster->collection.store.item_count; item++)
        free(roster->agents[item].name);
    trivet_collection_close(&roster->collection);
    trivet_name_set_clear(&roster->attributes);
    trivet_holds_clear(&roster->holds);
    free(roster->agents);
    free(roster->held);
    free(roster->busy);
    free(roster->vectorless);
    free(roster->following);
    free(roster);
}

void trivet_roster_destroy(trivet_roster *roster) {
    if (roster) trivet_resident_destroy(roster->collection.resident, free_roster, roster);
}

trivet_status trivet_check_magnitude(float value, const char *what, trivet_error *error) {
    if (!isfinite(value))
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "%s is NaN or infinite", what);
    if (fabsf(value) > TRIVET_MAX_MAGNITUDE)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%s is %g, past the limit of %g", what, value,
                           TRIVET_MAX_MAGNITUDE);
    return TRIVET_OK;
}

trivet_status trivet_roster_find_attribute(const trivet_roster *roster, const char *name,
                                           size_t *out_attribute, trivet_error *error) {
    TRIVET_TRY(trivet_name_check(name, "an attribute's name", error));
    *out_attribute = trivet_name_set_find(&roster->attributes, name);
    if (*out_attribute == TRIVET_NOWHERE)
        return TRIVET_FAIL(error, TRIVET_ERROR_NOT_FOUND, "the roster has no attribute \"%.200s\"",
                           name);
    return TRIVET_OK;
}

trivet_status trivet_roster_read_values(const trivet_roster *roster, const trivet_attribute *given,
                                        size_t count, const char *what, float *values,
                                        trivet_error *error) {
    if (count && !given)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "the list of %ss is NULL", what);
    bool seen[TRIVET_MAX_ATTRIBUTES] = {0};
    for (size_t at = 0; at < count; at++) {
        size_t attribute;
        TRIVET_TRY(trivet_roster_find_attribute(roster, given[at].name, &attribute, error));
        const trivet_status status =
            seen[attribute] ? TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "its %s is repeated", what)
                            : trivet_check_magnitude(given[at].value, what, error);
        if (status != TRIVET_OK)
            return TRIVET_FAIL(error, status, "attribute \"%.200s\": %s", given[at].name,
                               error ? error->message : "");
        seen[attribute] = true;
        values[attribute] = given[at].value;
    }
    return TRIVET_OK;
}

void trivet_roster_set_held(trivet_roster *roster, size_t item, size_t held) {
    const uint32_t *rows = roster->collection.store.item_rows + item;
    trivet_agent_state *agent = &roster->agents[item];
    agent->held = held;
    for (size_t row = rows[0]; row < rows[1]; row++) roster->held[row] = (float)held;
    trivet_bits_fill(roster->busy, trivet_tiles_of(roster->row_room), rows[0], rows[1],
                     held >= agent->capacity);
}

void trivet_roster_mark_rows(trivet_roster *roster, size_t item, bool vectorless) {
    const uint32_t *rows = roster->collection.store.item_rows + item;
    const size_t tiles = trivet_tiles_of(rows[1]);
    trivet_bits_fill(roster->vectorless, tiles, rows[0], rows[1], vectorless);
    trivet_bits_fill(roster->following, tiles, rows[0], rows[0] + 1, false);
    trivet_bits_fill(roster->following, tiles, rows[0] + 1, rows[1], true);
    trivet_roster_set_held(roster, item, roster->agents[item].held);
}

void trivet_roster_set_attribute(trivet_roster *roster, size_t item, size_t attribute,
                                 float value) {
    trivet_store *store = &roster->collection.store;
    for (size_t row = store->item_rows[item]; row < store->item_rows[item + 1]; row++) {
        store->attributes[attribute][row] = value;
        trivet_stamp_attribute(&store->stamps, row);
    }
}

/* Reallocates from `had` to `bytes`, and zeroes the new bytes. If growing fails, clears `*ok` and
 * returns the old array. Shrinking cannot fail. */
static void *resize(void *array, size_t had, size_t bytes, bool *ok) {
    char *resized = bytes != had ? realloc(array, bytes) : array;
    if (bytes > had && resized) memset(resized + had, 0, bytes - had);
    if (bytes > had && !resized) *ok = false;
    return resized ? resized : array;
}

trivet_status trivet_roster_match_room(trivet_roster *roster, trivet_error *error) {
    const size_t rows = roster->collection.row_room;
    const size_t items = roster->collection.item_room;
    const size_t had = roster->row_room;
    bool ok = true;
    roster->agents = resize(roster->agents, roster->item_room * sizeof *roster->agents,
                            items * sizeof *roster->agents, &ok);
    if (!ok) return trivet_out_of_memory(error);
    roster->item_room = items;
    roster->held = resize(roster->held, had * sizeof(float), rows * sizeof(float), &ok);
    roster->busy = resize(roster->busy, had / 8, rows / 8, &ok);
    roster->vectorless = resize(roster->vectorless, had / 8, rows / 8, &ok);
    roster->following = resize(roster->following, had / 8, rows / 8, &ok);
    if (!ok) return trivet_out_of_memory(error);
    roster->row_room = rows;
    return TRIVET_OK;
}

static trivet_status add_agent(trivet_roster *roster, trivet_insertion *insertion,
                               const trivet_agent *agent, trivet_error *error) {
    trivet_store *store = &roster->collection.store;
    const size_t item = insertion->next_item;
    const trivet_matrix vectors = trivet_rows_for(&agent->vectors);
    float values[TRIVET_MAX_ATTRIBUTES];
    for (size_t at = 0; at < TRIVET_MAX_ATTRIBUTES; at++) values[at] = NAN;
    TRIVET_TRY(trivet_roster_read_values(roster, agent->attributes, agent->attribute_count, "value",
                                         values, error));
    if (isnan(agent->min_score))
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "min_score is NaN");
    if (agent->name) TRIVET_TRY(trivet_name_check(agent->name, "its name", error));
    TRIVET_TRY(trivet_insertion_write_rows(insertion, &vectors, "vector", error));
    roster->agents[item] = (trivet_agent_state){.capacity = agent->capacity};
    TRIVET_TRY(trivet_insertion_add_item(insertion, agent->id, agent->tags, vectors.rows, error));

    store->min_scores[item] = agent->min_score;
    for (size_t at = 0; at < store->attribute_count; at++)
        trivet_roster_set_attribute(roster, item, at, values[at]);
    trivet_roster_mark_rows(roster, item, !agent->vectors.rows);
    if (!agent->name) return TRIVET_OK;
    roster->agents[item].name = strdup(agent->name);
    return roster->agents[item].name ? TRIVET_OK : trivet_out_of_memory(error);
}

trivet_status trivet_roster_count_rows(const trivet_roster *roster, const trivet_matrix *vectors,
                                       size_t *rows, trivet_error *error) {
    const size_t dimension = roster->collection.store.dimension;
    TRIVET_TRY(trivet_matrix_check_width(vectors, "vectors", dimension, error));
    if (vectors->rows && !dimension)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "it has vectors, but the roster's dimension is 0");
    *rows += trivet_max(trivet_min(vectors->rows, (size_t)TRIVET_MAX_ROWS + 1), 1);
    return TRIVET_OK;
}

static trivet_status count_rows(const trivet_roster *roster, const trivet_agent *agents,
                                size_t count, size_t *rows, trivet_error *error) {
    if (count > TRIVET_MAX_ROWS)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu agents are past the limit of %d", count,
                           TRIVET_MAX_ROWS);
    for (size_t at = 0; at < count; at++) {
        trivet_agent agent;
        TRIVET_TRY(TRIVET_READ_SIZED_AT(trivet_agent, &agent, agents, at, error));
        const trivet_status status = trivet_roster_count_rows(roster, &agent.vectors, rows, error);
        if (status != TRIVET_OK) return trivet_about_agent(at, status, error);
    }
    return TRIVET_OK;
}

static trivet_status add_agents(trivet_roster *roster, const trivet_agent *agents, size_t count,
                                size_t rows, trivet_error *error) {
    trivet_insertion insertion;
    TRIVET_TRY(trivet_insertion_begin(&insertion, &roster->collection, rows, count, error));
    const size_t first_item = insertion.next_item;
    bool has_min_scores = roster->has_min_scores;
    trivet_status status = trivet_roster_match_room(roster, error);
    for (size_t at = 0; at < count && status == TRIVET_OK; at++) {
        trivet_agent agent;
        status = TRIVET_READ_SIZED_AT(trivet_agent, &agent, agents, at, error);
        if (status == TRIVET_OK) status = add_agent(roster, &insertion, &agent, error);
        if (status != TRIVET_OK) status = trivet_about_agent(at, status, error);
        has_min_scores = has_min_scores || agent.min_score > -INFINITY;
    }
    if (status == TRIVET_OK)
        roster->has_min_scores = has_min_scores;
    else
        for (size_t item = first_item; item < insertion.next_item; item++)
            free(roster->agents[item].name);
    trivet_insertion_end(&insertion, status == TRIVET_OK);
    return status;
}

trivet_status trivet_roster_insert(trivet_roster *roster, const trivet_agent *agents, size_t count,
                                   trivet_error *error) {
    TRIVET_REQUIRE(roster, error);
    if (!count) return TRIVET_OK;
    TRIVET_REQUIRE(agents, error);
    size_t rows = 0;
    TRIVET_TRY(count_rows(roster, agents, count, &rows, error));
    const trivet_float_mode mode = trivet_float_mode_enter();
    trivet_resident_begin_write(roster->collection.resident);
    const trivet_block *memory = roster->collection.store.memory;
    const trivet_status status = add_agents(roster, agents, count, rows, error);
    trivet_collection_end_write(&roster->collection, memory, status == TRIVET_OK);
    trivet_float_mode_leave(mode);
    return status;
}

size_t trivet_roster_release(trivet_roster *roster, const trivet_id *task_ids, size_t count) {
    if (!roster || !task_ids) return 0;
    size_t released = 0;
    const trivet_float_mode mode = trivet_float_mode_enter();
    trivet_resident_begin_exclusive(roster->collection.resident);
    for (size_t at = 0; at < count; at++) {
        const size_t position = trivet_holds_find(&roster->holds, task_ids[at]);
        if (position == TRIVET_NOWHERE) continue;
        const size_t item =
            trivet_collection_find(&roster->collection, roster->holds.picks[position].agent);
        trivet_roster_set_held(roster, item, roster->agents[item].held - 1);
        trivet_holds_remove(&roster->holds, position);
        released++;
    }
    trivet_resident_end_exclusive(roster->collection.resident);
    trivet_float_mode_leave(mode);
    return released;
}

trivet_status trivet_roster_find_agent(const trivet_roster *roster, trivet_id id, size_t *out_item,
                                       trivet_error *error) {
    *out_item = trivet_collection_find(&roster->collection, id);
    if (*out_item != TRIVET_NOWHERE) return TRIVET_OK;
    return TRIVET_FAIL(error, TRIVET_ERROR_NOT_FOUND, "the roster has no agent with id %" PRIu64,
                       id);
}

size_t trivet_roster_vector_count(const trivet_roster *roster, size_t item) {
    const uint32_t *rows = roster->collection.store.item_rows + item;
    return trivet_bit(roster->vectorless, rows[0]) ? 0 : rows[1] - rows[0];
}

trivet_status trivet_roster_agent(trivet_roster *roster, trivet_id id, trivet_agent_info *out_info,
                                  trivet_error *error) {
    TRIVET_REQUIRE(roster, error);
    TRIVET_REQUIRE(out_info, error);
    TRIVET_TRY(trivet_sized_check(out_info, "trivet_agent_info", error));
    trivet_resident_begin_read(roster->collection.resident);
    size_t item;
    const trivet_status status = trivet_roster_find_agent(roster, id, &item, error);
    if (status == TRIVET_OK) {
        const trivet_agent_state *agent = &roster->agents[item];
        trivet_agent_info info = {.size = sizeof info,
                                  .vector_count = trivet_roster_vector_count(roster, item),
                                  .capacity = agent->capacity,
                                  .held = agent->held};
        (void)snprintf(info.name, sizeof info.name, "%s", agent->name ? agent->name : "");
        trivet_sized_write(out_info, &info);
    }
    trivet_resident_end_read(roster->collection.resident);
    return status;
}

size_t trivet_roster_list_ids(trivet_roster *roster, trivet_id *out_ids, size_t most) {
    return roster ? trivet_collection_list_ids(&roster->collection, out_ids, most) : 0;
}

size_t trivet_roster_list_holds(trivet_roster *roster, trivet_id *out_task_ids,
                                trivet_id *out_agent_ids, size_t most) {
    if (!roster) return 0;
    trivet_resident_begin_read(roster->collection.resident);
    const size_t count = roster->holds.count;
    for (size_t at = 0; at < trivet_min(most, count); at++) {
        if (out_task_ids) out_task_ids[at] = roster->holds.tasks[at];
        if (out_agent_ids) out_agent_ids[at] = roster->holds.picks[at].agent;
    }
    trivet_resident_end_read(roster->collection.resident);
    return count;
}

size_t trivet_roster_dimension(const trivet_roster *roster) {
    return roster ? roster->collection.store.dimension : 0;
}

trivet_type trivet_roster_storage(const trivet_roster *roster) {
    return roster ? roster->collection.store.storage : TRIVET_FLOAT32;
}

size_t trivet_roster_agent_count(trivet_roster *roster) {
    return roster ? trivet_collection_item_count(&roster->collection) : 0;
}

const char *trivet_roster_attribute_name(const trivet_roster *roster, size_t index) {
    return roster && index < roster->attributes.count ? roster->attributes.names[index] : NULL;
}

size_t trivet_roster_term_count(const trivet_roster *roster) {
    return TRIVET_TERM_ATTRIBUTES + (roster ? roster->attributes.count : 0);
}

bool trivet_roster_has_tag(trivet_roster *roster, const char *tag) {
    return roster && trivet_collection_has_tag(&roster->collection, tag);
}
