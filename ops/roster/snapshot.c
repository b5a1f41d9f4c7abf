#include "ops/roster/holds/saved_holds.h"
#include "ops/roster/skills/blend.h"
#include "ops/roster/skills/saved_skills.h"
#include "ops/snapshot/stream.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/sized.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void add_agents(const trivet_store *store, trivet_part_writer *writer) {
    uint64_t *capacities =
        trivet_parts_add(writer, "capacities", TRIVET_PART_UINT64, store->item_count, TRIVET_FLAT);
    float *min_scores =
        trivet_parts_add(writer, "min_scores", TRIVET_PART_FLOAT32, store->item_count, TRIVET_FLAT);
    if (!capacities || !min_scores) return;
    TRIVET_EACH_ITEM(item, store) {
        *capacities++ = TRIVET_STORED(uint64_t, store, CAPACITIES, item);
        *min_scores++ = TRIVET_STORED(float, store, MIN_SCORES, item);
    }
}

trivet_status trivet_roster_stream(trivet_roster *roster, trivet_snapshot **out_snapshot,
                                   trivet_error *error) {
    TRIVET_REQUIRE(out_snapshot, error);
    *out_snapshot = NULL;
    TRIVET_REQUIRE(roster, error);
    trivet_part_writer writer = trivet_parts_begin("roster", error);
    const trivet_float_mode mode = trivet_float_mode_enter();
    const trivet_store_version *version = trivet_holds_add_parts(roster, &writer);
    trivet_skills_add_parts(roster, version, &writer);
    trivet_collection_add_parts(&roster->collection, version, &writer);
    add_agents(&version->store, &writer);
    trivet_release(version);
    trivet_float_mode_leave(mode);
    return trivet_parts_end(&writer, roster->collection.kept_parts, out_snapshot);
}

trivet_status trivet_roster_snapshot(trivet_roster *roster, trivet_snapshot **out_snapshot,
                                     trivet_error *error) {
    return trivet_snapshot_drain(trivet_roster_stream(roster, out_snapshot, error), out_snapshot,
                                 error);
}

/* The saved attributes, by agent and then by attribute. */
typedef struct saved_values {
    size_t count, width;
    const float *rounded;
    const double *exact; /* NULL, or NaN, where only the float32 is known */
} saved_values;

static saved_values get_values(size_t count, size_t width, trivet_part_reader *reader) {
    saved_values values = {.count = count * width, .width = width};
    values.rounded = trivet_parts_get(reader, "attributes", TRIVET_PART_FLOAT32, count, width).data;
    values.exact =
        trivet_parts_get_optional(reader, "exact_attributes", TRIVET_PART_UINT64, count, width);
    return values;
}

static bool is_exact(const saved_values *values, size_t at) {
    return values->exact && !isnan(values->exact[at]);
}

/* Gives each agent its attributes, which the caller frees. */
static trivet_exact_attribute *share_out_values(const trivet_roster *roster,
                                                const saved_values *values, trivet_agent *agents,
                                                trivet_part_reader *reader) {
    const size_t width = values->width;
    trivet_exact_attribute *attributes =
        trivet_parts_allocate(reader, values->count, sizeof *attributes);
    for (size_t at = 0; reader->status == TRIVET_OK && at < values->count; at++) {
        if (isnan(values->rounded[at])) continue;
        const double value = is_exact(values, at) ? values->exact[at] : values->rounded[at];
        if ((float)value != values->rounded[at])
            reader->status = TRIVET_FAIL(reader->error, TRIVET_ERROR_FORMAT,
                                         "\"exact_attributes\" do not round to \"attributes\"");
        trivet_agent *agent = &agents[at / width];
        trivet_exact_attribute *own = attributes + at / width * width;
        agent->exact_attributes = own;
        own[agent->exact_attribute_count++] =
            (trivet_exact_attribute){roster->collection.attributes.names[at % width], value};
    }
    return attributes;
}

/* No other thread has the roster yet, and no device has a copy, so this writes in place. */
static void mark_rounded(const trivet_store *store, const saved_values *values) {
    size_t at = 0;
    TRIVET_EACH_ITEM(item, store) {
        for (size_t column = 0; column < values->width; column++, at++) {
            if (isnan(values->rounded[at]) || is_exact(values, at)) continue;
            for (size_t row = item; row < trivet_store_item_end(store, item); row++)
                *(double *)trivet_store_entry(store, TRIVET_ARRAY_EXACT_ATTRIBUTES, column, row) =
                    trivet_rounded_key(values->rounded[at]);
        }
    }
}

/* `width` is how many attributes were saved. */
static void restore_agents(trivet_roster *roster, size_t width, trivet_saved_items *items,
                           trivet_part_reader *reader) {
    const size_t count = items->count;
    const uint64_t *capacities =
        trivet_parts_get(reader, "capacities", TRIVET_PART_UINT64, count, TRIVET_FLAT).data;
    const float *min_scores =
        trivet_parts_get(reader, "min_scores", TRIVET_PART_FLOAT32, count, TRIVET_FLAT).data;
    (void)trivet_parts_get(reader, "names", TRIVET_PART_UINT8, TRIVET_ANY,
                           TRIVET_FLAT); /* not optional here */
    trivet_agent *agents = trivet_parts_allocate(reader, count, sizeof *agents);
    for (size_t at = 0; reader->status == TRIVET_OK && at < count; at++) {
        trivet_agent *agent = &agents[at];
        trivet_agent_init(agent, sizeof *agent);
        agent->id = agent->position = items->positions[at];
        if (items->given.ids) agent->given_id = &items->given.ids[at];
        agent->name = items->names.items[at];
        if (items->tags.of_items) agent->tags = items->tags.of_items[at];
        agent->capacity = capacities[at];
        agent->min_score = min_scores[at];
    }
    const saved_values values = get_values(count, width, reader);
    trivet_exact_attribute *attributes = share_out_values(roster, &values, agents, reader);
    trivet_skills_restore(roster, items, agents, reader);
    if (reader->status == TRIVET_OK)
        mark_rounded(&trivet_collection_latest(&roster->collection)->store, &values);
    free(attributes);
    free(agents);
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
    TRIVET_TRY(trivet_blend_check(known.blend, error));
    trivet_part_reader reader = trivet_parts_open(snapshot, "roster", error);
    trivet_saved_items items = trivet_saved_items_get(&reader);
    const trivet_names saved =
        trivet_parts_get_strings(&reader, "attribute_names", 0, TRIVET_MAX_ATTRIBUTES);
    known.storage = items.vectors.all.type;
    const char *names[TRIVET_MAX_ATTRIBUTES + 1];
    known.attributes = trivet_join_attributes(saved, known.attributes, names);
    /* It is set last, when the saved origin is there to refuse it. */
    trivet_encoder *encoder = known.encoder;
    known.encoder = NULL;
    trivet_roster *roster = NULL;
    const trivet_float_mode mode = trivet_float_mode_enter();
    if (reader.status == TRIVET_OK)
        reader.status =
            trivet_roster_create(runtime, items.vectors.all.columns, &known, &roster, error);
    if (reader.status == TRIVET_OK) restore_agents(roster, saved.count, &items, &reader);
    if (reader.status == TRIVET_OK) trivet_holds_restore(roster, saved.count, &reader);
    if (reader.status == TRIVET_OK)
        trivet_collection_end_restore(&roster->collection, &items, known.texts_only, &reader);
    trivet_float_mode_leave(mode);
    free((void *)saved.items);
    trivet_saved_items_free(&items);
    trivet_status status = trivet_parts_status(&reader);
    if (status == TRIVET_OK && encoder) status = trivet_roster_set_encoder(roster, encoder, error);
    if (status == TRIVET_OK)
        *out_roster = roster;
    else
        trivet_roster_destroy(roster);
    return status;
}
