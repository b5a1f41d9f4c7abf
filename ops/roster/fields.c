#include "ops/roster/fields.h"

#include "ops/roster/attributes.h"
#include "runtime/base/matrix.h"
#include "runtime/base/sized.h"

TRIVET_DEFINE_INIT(trivet_agent, .capacity = TRIVET_UNLIMITED, .min_score = -INFINITY,
                   .position = TRIVET_NO_ID)
TRIVET_DEFINE_INIT(trivet_agent_change, .name = NULL)

trivet_status trivet_about_agent(const trivet_agent_fields *fields, size_t index,
                                 trivet_status status, trivet_error *error) {
    if (status == TRIVET_OK || status == TRIVET_ERROR_CANCELLED || !error) return status;
    const trivet_given_id *id = fields->identity.given;
    if (id && trivet_id_is_set(id) && trivet_id_check(id, NULL) == TRIVET_OK)
        return TRIVET_FAIL(error, status, "agent %s: %s", trivet_id_show(id).text, error->message);
    return TRIVET_FAIL(error, status, "agent %zu: %s", index, error->message);
}

static trivet_status read_vectors(trivet_agent_fields *fields, const trivet_roster *roster,
                                  const trivet_matrix *vectors, trivet_error *error) {
    const size_t dimension = roster->collection.shape.dimension;
    TRIVET_TRY(trivet_matrix_check_width(vectors, "vectors", dimension, error));
    if (vectors->rows && !dimension)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "it has vectors, but the roster's dimension is 0");
    if (vectors->rows) TRIVET_TRY(trivet_origin_check_vectors(&roster->collection.origin, error));
    fields->vectors = *vectors;
    fields->rows = trivet_max(trivet_min(vectors->rows, (size_t)TRIVET_MAX_ROWS + 1), 1);
    return TRIVET_OK;
}

static trivet_status read_texts(trivet_agent_fields *fields, trivet_texts texts,
                                trivet_error *error) {
    TRIVET_REQUIRE(texts.items, error);
    const size_t too_many = (size_t)TRIVET_MAX_ROWS + 1;
    fields->texts = texts;
    fields->from_text = true;
    fields->rows = trivet_min(fields->vectors.rows + trivet_min(texts.count, too_many), too_many);
    return TRIVET_OK;
}

static trivet_status read_skills(trivet_agent_fields *fields, const trivet_roster *roster,
                                 const trivet_agent_change *given, trivet_error *error) {
    fields->from_text = given->from_text;
    if (given->vectors) TRIVET_TRY(read_vectors(fields, roster, given->vectors, error));
    if (given->texts.count) TRIVET_TRY(read_texts(fields, given->texts, error));
    fields->appends = given->appends && (fields->vectors.rows || fields->texts.count);
    if (given->appends && !fields->appends) fields->rows = 0;
    fields->skill_names = given->skill_names;
    if (!given->skill_names.count) return TRIVET_OK;
    TRIVET_REQUIRE(given->skill_names.items, error);
    if (given->skill_names.count == fields->vectors.rows) return TRIVET_OK;
    return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "it has %zu skill_names for %zu vectors",
                       given->skill_names.count, fields->vectors.rows);
}

static trivet_status unset_values(trivet_agent_fields *fields, const trivet_roster *roster,
                                  trivet_names unset, trivet_error *error) {
    TRIVET_TRY(trivet_names_check(unset, "an attribute's name", error));
    for (size_t at = 0; at < unset.count; at++) {
        size_t attribute;
        TRIVET_TRY(
            trivet_attribute_find(&roster->collection, unset.items[at], "", &attribute, error));
        if (isfinite(fields->values[attribute]))
            return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                               "attribute \"%.200s\" is both set and unset", unset.items[at]);
        fields->values[attribute] = NAN;
    }
    return TRIVET_OK;
}

/* `unnamed` is the value of the attributes that the change does not name. */
static trivet_status read_change(trivet_agent_fields *fields, const trivet_roster *roster,
                                 const trivet_agent_change *given, double unnamed,
                                 trivet_error *error) {
    *fields =
        (trivet_agent_fields){.identity = {given->id, given->given_id, TRIVET_NO_ID, given->name},
                              .verdicts = given->verdicts,
                              .sets_name = given->name,
                              .sets_tags = given->tags,
                              .sets_capacity = given->capacity,
                              .sets_min_score = given->min_score};
    if (given->tags) fields->tags = *given->tags;
    if (given->capacity) fields->capacity = *given->capacity;
    if (given->min_score) fields->min_score = *given->min_score;
    TRIVET_TRY(read_skills(fields, roster, given, error));
    for (size_t at = 0; at < TRIVET_MAX_ATTRIBUTES; at++) fields->values[at] = unnamed;
    const trivet_named_values values = {given->attributes, given->attribute_count,
                                        given->exact_attributes, given->exact_attribute_count};
    TRIVET_TRY(trivet_roster_read_values(roster, values, "value", fields->values, error));
    TRIVET_TRY(unset_values(fields, roster, given->unset, error));
    if (isnan(fields->min_score))
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "min_score is NaN");
    return given->name ? trivet_name_check(given->name, "its name", error) : TRIVET_OK;
}

trivet_status trivet_agent_fields_read_change(trivet_agent_fields *fields,
                                              const trivet_roster *roster,
                                              const trivet_agent_change *changes, size_t index,
                                              trivet_error *error) {
    trivet_agent_change given;
    TRIVET_TRY(TRIVET_READ_SIZED_AT(trivet_agent_change, &given, changes, index, error));
    return trivet_about_agent(fields, index,
                              read_change(fields, roster, &given, TRIVET_KEPT_VALUE, error), error);
}

trivet_status trivet_agent_fields_read(trivet_agent_fields *fields, const trivet_roster *roster,
                                       const trivet_agent *agents, size_t index,
                                       trivet_error *error) {
    trivet_agent agent;
    TRIVET_TRY(TRIVET_READ_SIZED_AT(trivet_agent, &agent, agents, index, error));
    if (agent.min_score == -INFINITY) agent.min_score = roster->fitted_min_score;
    const trivet_agent_change everything = {.id = agent.id,
                                            .name = agent.name,
                                            .vectors = &agent.vectors,
                                            .tags = &agent.tags,
                                            .attributes = agent.attributes,
                                            .attribute_count = agent.attribute_count,
                                            .capacity = &agent.capacity,
                                            .min_score = &agent.min_score,
                                            .given_id = agent.given_id,
                                            .exact_attributes = agent.exact_attributes,
                                            .exact_attribute_count = agent.exact_attribute_count,
                                            .texts = agent.texts,
                                            .verdicts = agent.verdicts,
                                            .skill_names = agent.skill_names,
                                            .from_text = agent.from_text};
    const trivet_status status = read_change(fields, roster, &everything, NAN, error);
    fields->identity.position = agent.position;
    fields->sets_name = true;
    return trivet_about_agent(fields, index, status, error);
}
