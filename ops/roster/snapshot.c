#include "ops/collection/snapshot.h"
#include "ops/roster/roster.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/sized.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void add_agents(const trivet_roster *roster, trivet_part_writer *writer) {
    const trivet_store *store = &roster->collection.store;
    const size_t count = store->item_count - roster->collection.vacant_items;
    const size_t width = store->attribute_count;
    uint64_t *vector_counts =
        trivet_parts_add(writer, "vector_counts", TRIVET_PART_UINT64, count, TRIVET_FLAT);
    uint64_t *capacities =
        trivet_parts_add(writer, "capacities", TRIVET_PART_UINT64, count, TRIVET_FLAT);
    float *min_scores =
        trivet_parts_add(writer, "min_scores", TRIVET_PART_FLOAT32, count, TRIVET_FLAT);
    float *values = trivet_parts_add(writer, "attributes", TRIVET_PART_FLOAT32, count, width);
    if (writer->status != TRIVET_OK) return;
    char **names = calloc(count + 1, sizeof *names);
    if (!names) {
        writer->status = trivet_out_of_memory(writer->error);
        return;
    }
    for (size_t item = 0, at = 0; item < store->item_count; item++) {
        if (store->ids[item] == TRIVET_NO_ID) continue;
        vector_counts[at] = trivet_roster_vector_count(roster, item);
        capacities[at] = roster->agents[item].capacity;
        min_scores[at] = store->min_scores[item];
        for (size_t column = 0; column < width; column++)
            *values++ = store->attributes[column][store->item_rows[item]];
        names[at++] = roster->agents[item].name;
    }
    trivet_parts_add_strings(writer, "names", names, count);
    trivet_parts_add_strings(writer, "attribute_names", roster->attributes.names, width);
    free(names);
}

static void add_holds(const trivet_roster *roster, trivet_part_writer *writer) {
    const trivet_holds *holds = &roster->holds;
    const size_t count = holds->count;
    const size_t width = TRIVET_TERM_ATTRIBUTES + roster->attributes.count;
    trivet_id *tasks =
        trivet_parts_add(writer, "hold_tasks", TRIVET_PART_UINT64, count, TRIVET_FLAT);
    trivet_id *agents =
        trivet_parts_add(writer, "hold_agents", TRIVET_PART_UINT64, count, TRIVET_FLAT);
    float *scores =
        trivet_parts_add(writer, "hold_scores", TRIVET_PART_FLOAT32, count, TRIVET_FLAT);
    float *terms = trivet_parts_add(writer, "hold_terms", TRIVET_PART_FLOAT32, count, width);
    for (size_t at = 0; writer->status == TRIVET_OK && at < count; at++) {
        tasks[at] = holds->tasks[at];
        agents[at] = holds->picks[at].agent;
        scores[at] = holds->picks[at].score;
        memcpy(terms + at * width, holds->picks[at].terms, width * sizeof *terms);
    }
}

trivet_status trivet_roster_snapshot(trivet_roster *roster, trivet_snapshot **out_snapshot,
                                     trivet_error *error) {
    TRIVET_REQUIRE(out_snapshot, error);
    *out_snapshot = NULL;
    TRIVET_REQUIRE(roster, error);
    trivet_part_writer writer = trivet_parts_begin("roster", error);
    trivet_resident_begin_read(roster->collection.resident);
    trivet_collection_add_parts(&roster->collection, roster->vectorless, &writer);
    add_agents(roster, &writer);
    add_holds(roster, &writer);
    trivet_resident_end_read(roster->collection.resident);
    return trivet_parts_end(&writer, out_snapshot);
}

static trivet_status share_out_vectors(const trivet_matrix *vectors, const uint64_t *counts,
                                       trivet_agent *agents, size_t count, trivet_error *error) {
    size_t row = 0;
    size_t at = 0;
    for (; at < count && counts[at] <= vectors->rows - row; row += counts[at++])
        agents[at].vectors = trivet_matrix_slice(vectors, row, counts[at]);
    if (at == count && row == vectors->rows) return TRIVET_OK;
    return TRIVET_FAIL(error, TRIVET_ERROR_FORMAT,
                       "\"vector_counts\" do not add up to its %zu vectors", vectors->rows);
}

/* `width` is how many attributes were saved. */
static void restore_agents(trivet_roster *roster, size_t width, const trivet_saved_items *items,
                           trivet_part_reader *reader) {
    const size_t count = items->count;
    const uint64_t *vector_counts =
        trivet_parts_get(reader, "vector_counts", TRIVET_PART_UINT64, count, TRIVET_FLAT).data;
    const uint64_t *capacities =
        trivet_parts_get(reader, "capacities", TRIVET_PART_UINT64, count, TRIVET_FLAT).data;
    const float *min_scores =
        trivet_parts_get(reader, "min_scores", TRIVET_PART_FLOAT32, count, TRIVET_FLAT).data;
    const float *values =
        trivet_parts_get(reader, "attributes", TRIVET_PART_FLOAT32, count, width).data;
    const trivet_names names = trivet_parts_get_strings(reader, "names", count, count);
    trivet_agent *agents = trivet_parts_allocate(reader, count, sizeof *agents);
    trivet_attribute *attributes = trivet_parts_allocate(reader, count * width, sizeof *attributes);
    for (size_t at = 0; reader->status == TRIVET_OK && at < count; at++) {
        trivet_agent *agent = &agents[at];
        trivet_attribute *own = attributes + at * width;
        trivet_agent_init(agent, sizeof *agent);
        agent->id = items->ids[at];
        agent->name = names.items[at];
        agent->tags = items->tags[at];
        agent->attributes = own;
        agent->capacity = capacities[at];
        agent->min_score = min_scores[at];
        for (size_t column = 0; column < width; column++, values++)
            if (!isnan(*values))
                own[agent->attribute_count++] =
                    (trivet_attribute){roster->attributes.names[column], *values};
    }
    if (reader->status == TRIVET_OK)
        reader->status =
            share_out_vectors(&items->vectors, vector_counts, agents, count, reader->error);
    if (reader->status == TRIVET_OK)
        reader->status = trivet_roster_insert(roster, agents, count, reader->error);
    free(attributes);
    free(agents);
    free((void *)names.items);
}

/* No other thread has the roster yet, and devices keep no holds, so this takes no lock. */
static trivet_status restore_holds(trivet_roster *roster, size_t attribute_count,
                                   trivet_part_reader *reader) {
    const size_t width = TRIVET_TERM_ATTRIBUTES + attribute_count;
    const trivet_part part =
        trivet_parts_get(reader, "hold_tasks", TRIVET_PART_UINT64, TRIVET_ANY, TRIVET_FLAT);
    const trivet_id *tasks = part.data;
    const trivet_id *agents =
        trivet_parts_get(reader, "hold_agents", TRIVET_PART_UINT64, part.rows, TRIVET_FLAT).data;
    const float *scores =
        trivet_parts_get(reader, "hold_scores", TRIVET_PART_FLOAT32, part.rows, TRIVET_FLAT).data;
    const float *terms =
        trivet_parts_get(reader, "hold_terms", TRIVET_PART_FLOAT32, part.rows, width).data;
    TRIVET_TRY(reader->status);
    TRIVET_TRY(trivet_holds_reserve(&roster->holds, part.rows, reader->error));
    for (size_t at = 0; at < part.rows; at++) {
        const size_t item = trivet_collection_find(&roster->collection, agents[at]);
        if (item == TRIVET_NOWHERE || tasks[at] == TRIVET_NO_ID ||
            trivet_holds_find(&roster->holds, tasks[at]) != TRIVET_NOWHERE)
            return TRIVET_FAIL(reader->error, TRIVET_ERROR_FORMAT,
                               "hold %zu, of agent %" PRIu64 " by task %" PRIu64
                               ", has no such agent, or no task of its own",
                               at, agents[at], tasks[at]);
        trivet_hold *hold = trivet_holds_add(&roster->holds, tasks[at]);
        *hold = (trivet_hold){.agent = agents[at], .score = scores[at]};
        memcpy(hold->terms, terms + at * width, width * sizeof *terms);
        trivet_roster_set_held(roster, item, roster->agents[item].held + 1);
    }
    return TRIVET_OK;
}

static trivet_status create(trivet_runtime *runtime, size_t dimension, trivet_names saved,
                            trivet_roster_options options, trivet_roster **out_roster,
                            trivet_error *error) {
    /* One extra entry lets trivet_roster_create see, and refuse, too many attributes. */
    const char *names[TRIVET_MAX_ATTRIBUTES + 1];
    size_t count = 0;
    for (; count < saved.count; count++) names[count] = saved.items[count];
    for (size_t at = 0; at < options.attributes.count && count < TRIVET_COUNT(names); at++) {
        size_t place = 0;
        while (place < count && strcmp(names[place], options.attributes.items[at]) != 0) place++;
        if (place == count) names[count++] = options.attributes.items[at];
    }
    options.attributes = (trivet_names){names, count};
    return trivet_roster_create(runtime, dimension, &options, out_roster, error);
}

trivet_status trivet_roster_restore(trivet_runtime *runtime, const trivet_snapshot *snapshot,
                                    const trivet_roster_options *options,
                                    trivet_roster **out_roster, trivet_error *error) {
    TRIVET_REQUIRE(out_roster, error);
    *out_roster = NULL;
    TRIVET_REQUIRE(runtime, error);
    TRIVET_REQUIRE(snapshot, error);
    trivet_roster_options known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_roster_options, &known, options, error));
    TRIVET_TRY(trivet_names_check(known.attributes, "an attribute's name", error));
    trivet_part_reader reader = trivet_parts_open(snapshot, "roster", error);
    trivet_saved_items items = trivet_saved_items_get(&reader);
    const trivet_names saved =
        trivet_parts_get_strings(&reader, "attribute_names", 0, TRIVET_MAX_ATTRIBUTES);
    known.storage = items.vectors.type;
    trivet_roster *roster = NULL;
    const trivet_float_mode mode = trivet_float_mode_enter();
    if (reader.status == TRIVET_OK)
        reader.status = create(runtime, items.vectors.columns, saved, known, &roster, error);
    if (reader.status == TRIVET_OK) restore_agents(roster, saved.count, &items, &reader);
    if (reader.status == TRIVET_OK) reader.status = restore_holds(roster, saved.count, &reader);
    trivet_float_mode_leave(mode);
    free((void *)saved.items);
    trivet_saved_items_free(&items);
    if (reader.status == TRIVET_OK)
        *out_roster = roster;
    else
        trivet_roster_destroy(roster);
    return trivet_parts_status(&reader);
}
