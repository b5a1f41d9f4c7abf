/* Encodes the texts of all the agents in one write, in one batch. */
#ifndef TRIVET_OPS_ROSTER_SKILLS_TEXTS_H
#define TRIVET_OPS_ROSTER_SKILLS_TEXTS_H

#include "ops/collection/texts.h"
#include "ops/roster/fields.h"

typedef struct trivet_skills {
    /* The caller sets `count`, one of the arrays and any head, and zeroes the rest. */
    const trivet_agent *agents;
    const trivet_agent_change *changes;
    size_t count;
    const struct trivet_head *head; /* that a new roster is being filled with, or NULL */

    trivet_text_scratch scratch;
    trivet_encoded encoded; /* the caller closes it */
    size_t next_row;
    size_t tag_count; /* of all the agents */
    bool appends;     /* some change does */
} trivet_skills;

/* Checks each agent's fields, and encodes their texts. `out_rows` gets the rows that they take in
 * the store. The caller is in the defined float mode. */
trivet_status trivet_skills_encode(trivet_skills *skills, const trivet_roster *roster,
                                   size_t *out_rows, trivet_error *error);

/* Reads an agent's fields, with its texts turned to vectors. Call it once for each, in order,
 * with `next_row` at 0 for the first. */
trivet_status trivet_skills_read(trivet_skills *skills, const trivet_roster *roster, size_t index,
                                 trivet_agent_fields *out_fields, trivet_error *error);

#endif
