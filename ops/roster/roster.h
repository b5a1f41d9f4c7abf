/* A roster's state, for the files that make it up. The collection's lock guards all of it. */
#ifndef TRIVET_OPS_ROSTER_ROSTER_H
#define TRIVET_OPS_ROSTER_ROSTER_H

#include "ops/collection/collection.h"
#include "ops/roster/holds.h"
#include "runtime/base/support.h"

typedef struct trivet_agent_state {
    char *name;
    size_t capacity;
    size_t held;
} trivet_agent_state;

struct trivet_roster {
    trivet_collection collection;
    trivet_runtime *runtime;
    trivet_name_set attributes;
    bool has_min_scores;
    trivet_holds holds;

    size_t row_room, item_room;
    trivet_agent_state *agents;
    /* By row, so that a call's terms are made in one vector pass. */
    float *held;
    uint64_t *busy;       /* at its capacity */
    uint64_t *vectorless; /* the zero row of an agent with no vectors */
    uint64_t *following;  /* not its agent's first */
};

void trivet_roster_set_held(trivet_roster *roster, size_t item, size_t held);
void trivet_roster_set_attribute(trivet_roster *roster, size_t item, size_t attribute, float value);

/* Fills the roster's own arrays for the rows that an item has just been given. */
void trivet_roster_mark_rows(trivet_roster *roster, size_t item, bool vectorless);

/* Resizes the roster's own arrays to match the collection's room. */
trivet_status trivet_roster_match_room(trivet_roster *roster, trivet_error *error);

/* Checks the shape of an agent's vectors, and adds the rows that they take to `*rows`. */
trivet_status trivet_roster_count_rows(const trivet_roster *roster, const trivet_matrix *vectors,
                                       size_t *rows, trivet_error *error);

/* The rows to store for an agent: its vectors, or one zero row if it has none. */
static inline trivet_matrix trivet_rows_for(const trivet_matrix *vectors) {
    return vectors->rows ? *vectors : (trivet_matrix){.rows = 1};
}

size_t trivet_roster_vector_count(const trivet_roster *roster, size_t item);

trivet_status trivet_roster_find_agent(const trivet_roster *roster, trivet_id id, size_t *out_item,
                                       trivet_error *error);

/* Prefixes a failure's message with the agent's index in the call. */
static inline trivet_status trivet_about_agent(size_t index, trivet_status status,
                                               trivet_error *error) {
    return TRIVET_FAIL(error, status, "agent %zu: %s", index, error ? error->message : "");
}

/* Reads named values into `values`, by attribute, and leaves the others alone. Refuses an unknown
 * or repeated name, and a value past the limit. `what` is a word such as "weight". */
trivet_status trivet_roster_read_values(const trivet_roster *roster, const trivet_attribute *given,
                                        size_t count, const char *what, float *values,
                                        trivet_error *error);

trivet_status trivet_roster_find_attribute(const trivet_roster *roster, const char *name,
                                           size_t *out_attribute, trivet_error *error);

/* Refuses NaN, and a magnitude past TRIVET_MAX_MAGNITUDE. */
trivet_status trivet_check_magnitude(float value, const char *what, trivet_error *error);

#endif
