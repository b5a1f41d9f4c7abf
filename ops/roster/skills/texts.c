/* Each step reads the caller's agents again, which needs no memory for a copy of them all. */
#include "ops/roster/skills/texts.h"

#include "runtime/base/matrix.h"

static trivet_status read_fields(const trivet_skills *skills, const trivet_roster *roster,
                                 size_t index, trivet_agent_fields *out_fields,
                                 trivet_error *error) {
    TRIVET_TRY(
        skills->agents
            ? trivet_agent_fields_read(out_fields, roster, skills->agents, index, error)
            : trivet_agent_fields_read_change(out_fields, roster, skills->changes, index, error));
    if (!roster->has_head || (!out_fields->vectors.rows && !out_fields->texts.count))
        return TRIVET_OK;
    out_fields->rows = 1;
    if (skills->head) return TRIVET_OK;
    return trivet_about_agent(
        out_fields, index,
        TRIVET_FAIL(error, TRIVET_ERROR_UNSUPPORTED,
                    "the roster's fitted head cannot score new skills: load the roster with a "
                    "blend, give it the skills, and fit it again"),
        error);
}

static trivet_status gather_texts(const trivet_skills *skills, const trivet_roster *roster,
                                  trivet_error *error) {
    trivet_text *next = skills->scratch.texts;
    for (size_t at = 0; at < skills->count; at++) {
        trivet_agent_fields fields;
        TRIVET_TRY(read_fields(skills, roster, at, &fields, error));
        for (size_t text = 0; text < fields.texts.count; text++) *next++ = fields.texts.items[text];
    }
    return TRIVET_OK;
}

/* Puts each agent's given vectors before those of its texts, and hands out the verdicts. All agents
 * get theirs, though the first bad text fails the call. */
static trivet_status place_rows(const trivet_skills *skills, const trivet_roster *roster,
                                trivet_error *error) {
    const trivet_text_scratch *scratch = &skills->scratch;
    const size_t dimension = roster->collection.shape.dimension;
    trivet_status status = TRIVET_OK;
    for (size_t at = 0, row = 0, first = 0; at < skills->count; at++) {
        trivet_agent_fields fields;
        TRIVET_TRY(read_fields(skills, roster, at, &fields, error));
        const size_t count = fields.texts.count;
        if (!count) continue;
        float *rows = scratch->rows + row * dimension;
        if (fields.vectors.rows)
            trivet_matrix_read(&fields.vectors, 0, fields.vectors.rows, dimension, rows);
        memmove(rows + fields.vectors.rows * dimension, scratch->text_rows + first * dimension,
                count * dimension * sizeof *rows);
        const trivet_text_verdict *verdicts = scratch->text_verdicts + first;
        if (fields.verdicts) memcpy(fields.verdicts, verdicts, count * sizeof *verdicts);
        for (size_t text = 0; status == TRIVET_OK && text < count; text++)
            status = trivet_about_agent(
                &fields, at, trivet_verdict_check(verdicts[text], "text", text, error), error);
        row += fields.rows;
        first += count;
    }
    return status;
}

trivet_status trivet_skills_encode(trivet_skills *skills, const trivet_roster *roster,
                                   size_t *out_rows, trivet_error *error) {
    trivet_text_scratch *scratch = &skills->scratch;
    *out_rows = 0;
    for (size_t at = 0; at < skills->count; at++) {
        trivet_agent_fields fields;
        TRIVET_TRY(read_fields(skills, roster, at, &fields, error));
        *out_rows += fields.rows;
        skills->tag_count += trivet_min(fields.tags.count, TRIVET_MAX_TAGS);
        skills->appends |= fields.appends;
        scratch->text_count += fields.texts.count;
        if (fields.texts.count) scratch->row_count += fields.rows;
    }
    if (!scratch->row_count) return TRIVET_OK;
    TRIVET_TRY(trivet_encoded_open(&skills->encoded, &roster->collection, scratch, error));
    TRIVET_TRY(gather_texts(skills, roster, error));
    TRIVET_TRY(trivet_encoded_run(&skills->encoded, &roster->collection, scratch,
                                  TRIVET_TEXT_DOCUMENT, error));
    return place_rows(skills, roster, error);
}

trivet_status trivet_skills_read(trivet_skills *skills, const trivet_roster *roster, size_t index,
                                 trivet_agent_fields *out_fields, trivet_error *error) {
    TRIVET_TRY(read_fields(skills, roster, index, out_fields, error));
    if (!out_fields->texts.count) return TRIVET_OK;
    out_fields->vectors =
        trivet_matrix_slice(&skills->encoded.vectors, skills->next_row, out_fields->rows);
    skills->next_row += out_fields->rows;
    return TRIVET_OK;
}
