/* Checks an agent's fields, or a change to some of them, before a write begins. */
#ifndef TRIVET_OPS_ROSTER_FIELDS_H
#define TRIVET_OPS_ROSTER_FIELDS_H

#include "ops/collection/write/items.h"
#include "ops/roster/roster.h"

#include <math.h>

/* In place of an attribute's value, to leave it alone. */
#define TRIVET_KEPT_VALUE ((double)INFINITY)

/* A whole agent, or a change to one. It points at the caller's lists and strings. */
typedef struct trivet_agent_fields {
    trivet_new_identity identity;
    bool sets_name, sets_tags, sets_capacity, sets_min_score;
    size_t rows; /* that its vectors and texts take in the store, or 0 to keep the vectors */
    trivet_matrix vectors;
    trivet_texts texts;
    trivet_text_verdict *verdicts;
    trivet_names skill_names;
    bool from_text, appends;
    trivet_names tags;
    size_t capacity;
    float min_score;
    double values[TRIVET_MAX_ATTRIBUTES]; /* NaN for none */
} trivet_agent_fields;

/* Each reads one element of a caller's array, in the defined float mode. */
trivet_status trivet_agent_fields_read(trivet_agent_fields *fields, const trivet_roster *roster,
                                       const trivet_agent *agents, size_t index,
                                       trivet_error *error);
trivet_status trivet_agent_fields_read_change(trivet_agent_fields *fields,
                                              const trivet_roster *roster,
                                              const trivet_agent_change *changes, size_t index,
                                              trivet_error *error);

static inline trivet_id_list trivet_agent_id(const trivet_agent_fields *fields) {
    return (trivet_id_list){&fields->identity.plain, fields->identity.given};
}

/* Prefixes a failure's message with the agent's given id, or else with its index in the call. */
trivet_status trivet_about_agent(const trivet_agent_fields *fields, size_t index,
                                 trivet_status status, trivet_error *error);

#endif
