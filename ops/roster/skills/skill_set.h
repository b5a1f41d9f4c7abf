/* An agent's skills as they were given. The store has the rows that are scored, which under a blend
 * or a head are not the skills, and it has no names. */
#ifndef TRIVET_OPS_ROSTER_SKILLS_SKILL_SET_H
#define TRIVET_OPS_ROSTER_SKILLS_SKILL_SET_H

#include "ops/roster/fields.h"

/* It never changes once a version has it. */
typedef struct trivet_skill_set {
    trivet_shared shared;
    size_t count;
    bool from_text;
    char *vectors;      /* in the roster's storage type; NULL if they are the agent's rows */
    const char **names; /* one for each, which may be empty; NULL if all would be */
} trivet_skill_set;

/* Whether a write of these skills has anything to keep beside the rows, or any row to change. */
bool trivet_skills_need_set(const trivet_roster *roster, const trivet_agent_fields *fields);

/* Makes a set, with vectors, of the skills in `fields` after those of `earlier`, which has vectors
 * too or is NULL. The caller is in the defined float mode, and releases it even after a failure. */
trivet_status trivet_skill_set_create(const trivet_roster *roster, const trivet_skill_set *earlier,
                                      const trivet_agent_fields *fields, trivet_skill_set **out_set,
                                      trivet_error *error);

/* Gives the rows to store for an agent: those of its set, which has vectors or is NULL, or else
 * those of its fields; and one zero row for none. They may be in `*out_memory`, which the caller
 * frees. */
trivet_status trivet_agent_rows(const trivet_roster *roster, const trivet_agent_fields *fields,
                                const trivet_skill_set *set, trivet_matrix *out_rows,
                                float **out_memory, trivet_error *error);

/* Takes a set whose rows have been stored, and returns what is worth keeping of it, or NULL. */
trivet_skill_set *trivet_skill_set_trim(const trivet_roster *roster, trivet_skill_set *set);

/* The rest read an agent's skills, with or without a set. The caller is in the defined float mode.
 */

static inline const trivet_skill_set *trivet_skills_of(const trivet_store *store, size_t item) {
    return trivet_store_object(store, TRIVET_ARRAY_SKILLS, item);
}

size_t trivet_skill_count(const trivet_store *store, size_t item);

/* Empty if it has none. */
const char *trivet_skill_name(const trivet_store *store, size_t item, size_t skill);

/* Writes one skill as float32. */
void trivet_skill_read(const trivet_store *store, size_t item, size_t skill, float *out_vector);

/* Writes `count` of them in the roster's storage type. */
void trivet_skills_copy(const trivet_store *store, size_t item, size_t first, size_t count,
                        char *out_vectors);

#endif
