#include "ops/roster/skills/saved_skills.h"

#include "ops/collection/rows.h"
#include "ops/roster/skills/blend.h"
#include "ops/roster/skills/skill_set.h"

#include <stdlib.h>

typedef struct skill_totals {
    size_t agents, skills;
    bool has_names, has_texts;
} skill_totals;

static skill_totals add_up(const trivet_roster *roster) {
    const trivet_store *store = &roster->collection.store;
    skill_totals totals = {.agents = store->item_count - roster->collection.vacant_items};
    for (size_t item = 0; item < store->item_count; item++) {
        const trivet_skill_set *set = roster->agents[item].skills;
        totals.skills += trivet_roster_skill_count(roster, item);
        if (set && set->names) totals.has_names = true;
        if (set && set->from_text) totals.has_texts = true;
    }
    return totals;
}

static void add_names(const trivet_roster *roster, size_t count, trivet_part_writer *writer) {
    const char **names = trivet_parts_scratch(writer, count, sizeof *names);
    if (!names) return;
    for (size_t item = 0, at = 0; item < roster->collection.store.item_count; item++)
        for (size_t skill = 0; skill < trivet_roster_skill_count(roster, item); skill++)
            names[at++] = trivet_roster_skill_name(roster, item, skill);
    trivet_parts_add_strings(writer, "skill_names", names, count);
    free((void *)names);
}

static void add_head(const trivet_roster *roster, size_t count, trivet_part_writer *writer) {
    const trivet_store *store = &roster->collection.store;
    float *weights =
        trivet_parts_add(writer, "head_weights", TRIVET_PART_FLOAT32, count, store->dimension);
    float *biases =
        trivet_parts_add(writer, "head_biases", TRIVET_PART_FLOAT32, count, TRIVET_FLAT);
    for (size_t item = 0, at = 0; biases && item < store->item_count; item++) {
        if (store->positions[item] == TRIVET_NO_ID) continue;
        trivet_rows_read(store, store->item_rows[item], weights + at * store->dimension);
        biases[at++] = roster->agents[item].bias;
    }
}

void trivet_skills_add_parts(const trivet_roster *roster, trivet_part_writer *writer) {
    const trivet_store *store = &roster->collection.store;
    const skill_totals totals = add_up(roster);
    char *vectors = trivet_add_vectors_part(store, totals.skills, writer);
    uint64_t *counts =
        trivet_parts_add(writer, "vector_counts", TRIVET_PART_UINT64, totals.agents, TRIVET_FLAT);
    uint8_t *from_text = totals.has_texts ? trivet_parts_add(writer, "from_text", TRIVET_PART_UINT8,
                                                             totals.agents, TRIVET_FLAT)
                                          : NULL;
    for (size_t item = 0, at = 0; counts && item < store->item_count; item++) {
        if (store->positions[item] == TRIVET_NO_ID) continue;
        const trivet_skill_set *set = roster->agents[item].skills;
        vectors = trivet_roster_copy_skills(roster, item, vectors);
        if (from_text) from_text[at] = set && set->from_text;
        counts[at++] = trivet_roster_skill_count(roster, item);
    }
    if (totals.has_names) add_names(roster, totals.skills, writer);
    if (roster->has_head) add_head(roster, totals.agents, writer);
    if (isnan(roster->blend)) return;
    float *blend = trivet_parts_add(writer, "blend", TRIVET_PART_FLOAT32, 1, TRIVET_FLAT);
    if (blend) *blend = roster->blend;
}

static void share_out(const trivet_saved_items *items, trivet_names names, trivet_agent *agents,
                      trivet_part_reader *reader) {
    const trivet_matrix *vectors = &items->vectors;
    const size_t count = items->count;
    const uint64_t *counts =
        trivet_parts_get(reader, "vector_counts", TRIVET_PART_UINT64, count, TRIVET_FLAT).data;
    const uint8_t *from_text =
        trivet_parts_get_optional(reader, "from_text", TRIVET_PART_UINT8, count, TRIVET_FLAT);
    if (reader->status != TRIVET_OK) return;
    size_t row = 0;
    size_t at = 0;
    for (; at < count && counts[at] <= vectors->rows - row; row += counts[at++]) {
        agents[at].vectors = trivet_matrix_slice(vectors, row, counts[at]);
        if (names.count) agents[at].skill_names = (trivet_names){names.items + row, counts[at]};
        agents[at].from_text = from_text && from_text[at];
    }
    if (at < count || row < vectors->rows)
        reader->status =
            TRIVET_FAIL(reader->error, TRIVET_ERROR_FORMAT,
                        "\"vector_counts\" do not add up to its %zu vectors", vectors->rows);
}

/* Its biases are NULL if there is none. */
static trivet_head get_head(size_t count, size_t dimension, trivet_part_reader *reader) {
    if (!trivet_parts_has(reader, "head_weights")) return (trivet_head){0};
    const float *weights =
        trivet_parts_get(reader, "head_weights", TRIVET_PART_FLOAT32, count, dimension).data;
    return (trivet_head){
        trivet_matrix_of(weights, count, dimension),
        trivet_parts_get(reader, "head_biases", TRIVET_PART_FLOAT32, count, TRIVET_FLAT).data};
}

void trivet_skills_restore(trivet_roster *roster, const trivet_saved_items *items,
                           trivet_agent *agents, trivet_part_reader *reader) {
    const trivet_names names =
        trivet_parts_get_optional_strings(reader, "skill_names", items->vectors.rows);
    share_out(items, names, agents, reader);
    const trivet_head head = get_head(items->count, items->vectors.columns, reader);
    const float *blend =
        trivet_parts_get_optional(reader, "blend", TRIVET_PART_FLOAT32, 1, TRIVET_FLAT);
    const bool is_as_saved = isnan(roster->blend);
    if (blend) reader->status = trivet_blend_check(*blend, reader->error);
    if (blend && is_as_saved) roster->blend = *blend;
    if (reader->status == TRIVET_OK)
        reader->status = trivet_roster_fill(
            roster, agents, items->count, head.biases && is_as_saved ? &head : NULL, reader->error);
    free((void *)names.items);
}
