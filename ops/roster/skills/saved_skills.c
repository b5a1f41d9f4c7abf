#include "ops/roster/skills/saved_skills.h"

#include "ops/collection/rows.h"
#include "ops/roster/changes.h"
#include "ops/roster/skills/blend.h"
#include "ops/roster/skills/skill_set.h"

#include <float.h>
#include <stdlib.h>

typedef struct skill_totals {
    size_t skills;
    bool has_names, has_texts;
} skill_totals;

static skill_totals add_up(const trivet_store *store) {
    skill_totals totals = {0};
    TRIVET_EACH_ITEM(item, store) {
        const trivet_skill_set *set = trivet_skills_of(store, item);
        totals.skills += trivet_skill_count(store, item);
        if (set && set->names) totals.has_names = true;
        if (set && set->from_text) totals.has_texts = true;
    }
    return totals;
}

static void add_names(const trivet_store *store, size_t count, trivet_part_writer *writer) {
    const char **names = trivet_parts_scratch(writer, count, sizeof *names);
    if (!names) return;
    size_t at = 0;
    TRIVET_EACH_ITEM(item, store) {
        for (size_t skill = 0; skill < trivet_skill_count(store, item); skill++)
            names[at++] = trivet_skill_name(store, item, skill);
    }
    trivet_parts_add_strings(writer, "skill_names", names, count);
    free((void *)names);
}

static void add_floats(trivet_part_writer *writer, const char *name, const float *values,
                       size_t count) {
    float *part = trivet_parts_add(writer, name, TRIVET_PART_FLOAT32, count, TRIVET_FLAT);
    if (part) memcpy(part, values, count * sizeof *values);
}

static void add_head(const trivet_roster *roster, const trivet_store *store,
                     trivet_part_writer *writer) {
    const size_t count = store->item_count;
    const size_t dimension = store->shape->dimension;
    float *weights =
        trivet_parts_add(writer, "head_weights", TRIVET_PART_FLOAT32, count, dimension);
    float *biases =
        trivet_parts_add(writer, "head_biases", TRIVET_PART_FLOAT32, count, TRIVET_FLAT);
    if (!weights || !biases) return;
    TRIVET_EACH_ITEM(item, store) {
        trivet_rows_read(store, item, weights);
        weights += dimension;
        *biases++ = TRIVET_STORED(float, store, BIASES, item);
    }
    const trivet_head_scale *scale = &roster->head_scale;
    add_floats(writer, "head_scale", (const float[]){scale->score, scale->cosine, scale->slope}, 3);
}

void trivet_skills_add_parts(const trivet_roster *roster, const trivet_store_version *version,
                             trivet_part_writer *writer) {
    static const trivet_vector_reader reader = {trivet_skill_count, trivet_skills_copy};
    const trivet_store *store = &version->store;
    const size_t agents = store->item_count;
    const skill_totals totals = add_up(store);
    trivet_add_vectors_part(version, totals.skills, &reader, writer);
    uint64_t *counts =
        trivet_parts_add(writer, "vector_counts", TRIVET_PART_UINT64, agents, TRIVET_FLAT);
    uint8_t *from_text = totals.has_texts ? trivet_parts_add(writer, "from_text", TRIVET_PART_UINT8,
                                                             agents, TRIVET_FLAT)
                                          : NULL;
    if (!counts) return;
    TRIVET_EACH_ITEM(item, store) {
        const trivet_skill_set *set = trivet_skills_of(store, item);
        if (from_text) *from_text++ = set && set->from_text;
        *counts++ = trivet_skill_count(store, item);
    }
    if (totals.has_names) add_names(store, totals.skills, writer);
    if (roster->has_head) add_head(roster, store, writer);
    if (!isnan(roster->blend)) add_floats(writer, "blend", &roster->blend, 1);
    if (roster->fitted_min_score > -INFINITY)
        add_floats(writer, "fitted_min_score", &roster->fitted_min_score, 1);
}

static void share_out(const trivet_saved_items *items, trivet_names names, trivet_agent *agents,
                      trivet_part_reader *reader) {
    const trivet_matrix *vectors = &items->vectors.all;
    const size_t count = items->count;
    const uint64_t *counts =
        trivet_parts_get(reader, "vector_counts", TRIVET_PART_UINT64, count, TRIVET_FLAT).data;
    const uint8_t *from_text =
        trivet_parts_get_optional(reader, "from_text", TRIVET_PART_UINT8, count, TRIVET_FLAT);
    if (reader->status != TRIVET_OK) return;
    size_t row = 0;
    size_t at = 0;
    for (; at < count && counts[at] <= vectors->rows - row; row += counts[at++]) {
        /* Only the shape counts, since the rows are fed as each agent is written. */
        agents[at].vectors = *vectors;
        agents[at].vectors.data = counts;
        agents[at].vectors.rows = counts[at];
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

static const float *get_floats(trivet_part_reader *reader, const char *name, size_t count) {
    const float *values =
        trivet_parts_get_optional(reader, name, TRIVET_PART_FLOAT32, count, TRIVET_FLAT);
    for (size_t at = 0; values && at < count; at++)
        if (!isfinite(values[at]))
            reader->status =
                TRIVET_FAIL(reader->error, TRIVET_ERROR_FORMAT, "\"%s\" is not finite", name);
    return reader->status == TRIVET_OK ? values : NULL;
}

static float as_cosine(trivet_head_scale scale, float score) {
    if (!isfinite(score)) return score;
    const double cosine = scale.cosine + ((double)score - scale.score) * scale.slope;
    return (float)fmin(fmax(cosine, -FLT_MAX), FLT_MAX);
}

void trivet_skills_restore(trivet_roster *roster, trivet_saved_items *items, trivet_agent *agents,
                           trivet_part_reader *reader) {
    const trivet_names names =
        trivet_parts_get_optional_strings(reader, "skill_names", items->vectors.all.rows);
    share_out(items, names, agents, reader);
    const trivet_head head = get_head(items->count, items->vectors.all.columns, reader);
    const float *scale = get_floats(reader, "head_scale", 3);
    const float *fitted = get_floats(reader, "fitted_min_score", 1);
    const float *blend = get_floats(reader, "blend", 1);
    const bool is_as_saved = isnan(roster->blend);
    if (blend) reader->status = trivet_blend_check(*blend, reader->error);
    if (blend && is_as_saved) roster->blend = *blend;
    if (scale) roster->head_scale = (trivet_head_scale){scale[0], scale[1], scale[2]};
    float fitted_min_score = fitted ? *fitted : -INFINITY;
    if (reader->status == TRIVET_OK && head.biases && !is_as_saved) {
        fitted_min_score = as_cosine(roster->head_scale, fitted_min_score);
        for (size_t at = 0; at < items->count; at++)
            agents[at].min_score = as_cosine(roster->head_scale, agents[at].min_score);
    }
    if (reader->status == TRIVET_OK)
        reader->status = trivet_roster_fill(roster, agents, items->count,
                                            head.biases && is_as_saved ? &head : NULL,
                                            &items->vectors, reader->error);
    roster->fitted_min_score = fitted_min_score; /* last, since the saved agents have their own */
    free((void *)names.items);
}
