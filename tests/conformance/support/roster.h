/* A roster on the current target, with the oracle's copy beside it. Every call made through here is
 * held to the oracle, bit for bit, and must have run on the target. */
#ifndef CONFORMANCE_ROSTER_H
#define CONFORMANCE_ROSTER_H

#include "tests/conformance/oracle/ranking.h"
#include "tests/conformance/support/model.h"

/* Sets a list and its count, as in SET_LIST(policy.weights, policy.weight_count, {"load", -1}). */
#define SET_LIST(list, count, ...)                                   \
    ((list) = copy_of((__typeof__(*(list))[]){__VA_ARGS__},          \
                      sizeof((__typeof__(*(list))[]){__VA_ARGS__})), \
     (count) = COUNT(((__typeof__(*(list))[]){__VA_ARGS__})))
#define SET_ATTRIBUTES(agent, ...) \
    SET_LIST((agent).attributes, (agent).attribute_count, __VA_ARGS__)
#define SET_WEIGHTS(asked, ...) \
    SET_LIST((asked).policy.weights, (asked).policy.weight_count, __VA_ARGS__)
#define SET_DEFAULTS(asked, ...) \
    SET_LIST((asked).policy.defaults, (asked).policy.default_count, __VA_ARGS__)
#define SET_RANGES(filter, ...) SET_LIST((filter).ranges, (filter).range_count, __VA_ARGS__)
#define SET_EXACT_RANGES(filter, ...) \
    SET_LIST((filter).exact_ranges, (filter).exact_range_count, __VA_ARGS__)

typedef struct roster {
    trivet_roster *handle;
    mirror copy;
} roster;

/* "load", "cost" and "success". */
extern const trivet_names usual_attributes;

/* These last until the run ends. */
roster *empty_roster(size_t dimension, trivet_names attributes);
roster *roster_for(size_t dimension, trivet_names attributes, trivet_type storage);
roster *blended_roster(size_t dimension, trivet_names attributes, trivet_type storage, float blend);
roster *roster_of(const trivet_agent *agents, size_t count); /* with the usual attributes */

/* Agents 0, 1, 2..., each with its row of the matrix. */
trivet_agent *agents_with(trivet_matrix vectors);

/* Agents with scattered ids, tags, most of the attributes, and up to `most_vectors` of the rows. */
trivet_agent *random_agents(size_t count, trivet_matrix rows, size_t most_vectors,
                            trivet_names attributes);

/* Changes that change nothing, and one that changes any mix of an agent's fields. */
trivet_agent_change *changes_for(const trivet_id *ids, size_t count);
trivet_agent_change random_change(const roster *of, trivet_id id, trivet_matrix rows);

/* Tasks with scattered ids, under any mix of weights, defaults, filters, thresholds and ties. */
request random_request(const roster *of, trivet_matrix vectors);

/* Gives the request a model term, and its tasks as many random features as that takes. */
void use_model(request *asked, model *term, size_t feature_count);

/* Gives each task a filter of its own, which passes everything, and returns them. */
trivet_filter *filter_each_task(request *asked);

/* Tasks with these vectors, and ids from `first_id`, so that they can keep holds. */
request numbered(trivet_matrix vectors, trivet_id first_id);

void enlist(roster *into, const trivet_agent *agents, size_t count);
void upsert_agents(roster *into, const trivet_agent *agents, size_t count);
void change(roster *in, const trivet_agent_change *changes, size_t count);
size_t dismiss(roster *in, const trivet_id *ids, size_t count);
void reload_roster(roster *in); /* saves it, and goes on with what loads from the file */
answer score(roster *in, const request *asked, size_t k);
answer assign(roster *in, const request *asked);
size_t release(roster *in, const trivet_id *task_ids, size_t count);
size_t held_by(const roster *in, trivet_id agent);

/* Every agent is described as the oracle has it, holds included. */
void expect_same_agents(const roster *in);

#endif
