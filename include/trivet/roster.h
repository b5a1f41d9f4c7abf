/* A roster of agents, scored against tasks and assigned to them.
 *
 *   score = similarity_weight * (best cosine over the agent's skills, after the blend)
 *         + sum of weight * attribute
 *         + model_weight * model(task's features, agent's attributes)[model_output]
 *         - penalty * (units that the agent holds) */
#ifndef TRIVET_ROSTER_H
#define TRIVET_ROSTER_H

#include <trivet/cosine.h>
#include <trivet/model.h>
#include <trivet/query.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TRIVET_UNLIMITED SIZE_MAX
#define TRIVET_MAX_BLEND 1000

/* The index of each term of a score in trivet_results.terms. */
enum {
    TRIVET_TERM_SIMILARITY = 0,
    TRIVET_TERM_MODEL = 1,
    TRIVET_TERM_PENALTY = 2,
    TRIVET_TERM_ATTRIBUTES = 3 /* the first attribute; the rest follow in the roster's order */
};

typedef struct trivet_roster trivet_roster;

/* Tells a task's hold from its earlier and later ones. See holds.h. */
typedef uint64_t trivet_hold_token;
#define TRIVET_NO_TOKEN 0
#define TRIVET_MAX_OPTIMAL_TASKS 100000

/* An attribute's value, weight or default. */
typedef struct trivet_attribute {
    const char *name;
    float value;
} trivet_attribute;

/* A value or default at float64 precision. Ranges compare it as it is, and scores round it. */
typedef struct trivet_exact_attribute {
    const char *name;
    double value;
} trivet_exact_attribute;

typedef struct trivet_roster_options {
    size_t size;
    trivet_names attributes; /* names that agents may have values for, in order of summation */
    trivet_type storage;     /* of the vectors, as in a table; default: TRIVET_FLOAT32 */
    trivet_encoder *encoder; /* these two are as in a table's options */
    bool texts_only;
    /* How far each skill is drawn towards the mean of its agent's skills, from 0. The default, NaN,
     * means 0.5 for agents given as text and 0 for the others or, in loading, what was saved. To
     * load with a number drops a fitted head. */
    float blend;
} trivet_roster_options;

typedef struct trivet_agent {
    size_t size;
    trivet_id id;
    const char *name;      /* may be NULL */
    trivet_matrix vectors; /* skill vectors; with none, eligible only at similarity_weight 0 */
    trivet_names tags;
    const trivet_attribute *attributes;
    size_t attribute_count;
    size_t capacity; /* tasks that it can hold at once; default: TRIVET_UNLIMITED */
    float min_score; /* not picked for tasks where it scores less; default: -infinity,
                      * for none or the one that was fitted for the roster */
    /* If not NULL, in place of `id`. Such agents tie in order of insertion. A roster cannot have
     * both 7 and "7". With TRIVET_ID_NONE, the agent's id is its position. */
    const trivet_given_id *given_id;
    /* With `given_id`, for a roster that is one shard: the agent's place in the order of ties.
     * Default: TRIVET_NO_ID, for after every agent so far. */
    uint64_t position;
    const trivet_exact_attribute *exact_attributes; /* as well as `attributes` */
    size_t exact_attribute_count;
    /* Skills to encode as documents, as well as `vectors`. A bad one fails the call. */
    trivet_texts texts;
    /* If not NULL, gets the verdict on each of `texts`, even if a bad one fails the call. */
    trivet_text_verdict *verdicts;
    /* None, or what explanations call each of `vectors`, where NULL is no name. A text is its own
     * name. A name is cut at TRIVET_MAX_NAME_BYTES. */
    trivet_names skill_names;
    bool from_text; /* `vectors` were made from texts, so the agent gets the blend of texts */
} trivet_agent;

/* Changes to one agent. A field that is left NULL keeps its value. */
typedef struct trivet_agent_change {
    size_t size;
    trivet_id id;
    const char *name;
    const trivet_matrix *vectors;       /* replaces all its vectors; may have no rows */
    const trivet_names *tags;           /* replaces all its tags */
    const trivet_attribute *attributes; /* attributes to set; the others are kept */
    size_t attribute_count;
    trivet_names unset;     /* attributes to remove */
    const size_t *capacity; /* if below its holds, the agent is busy but keeps them */
    const float *min_score;
    const trivet_given_id *given_id;                /* if not NULL, in place of `id` */
    const trivet_exact_attribute *exact_attributes; /* as well as `attributes` */
    size_t exact_attribute_count;
    trivet_texts texts; /* if there are any, they and `vectors` replace all its vectors */
    trivet_text_verdict *verdicts; /* these three are as in trivet_agent */
    trivet_names skill_names;
    bool from_text;
    bool appends; /* `vectors` and `texts` go after its skills, and replace none */
} trivet_agent_change;

typedef struct trivet_agent_info {
    size_t size;
    char name[TRIVET_MAX_NAME_BYTES + 1]; /* empty if it has none */
    size_t vector_count;
    size_t capacity;
    size_t held;
} trivet_agent_info;

/* A copy of a whole agent. The library allocates it, and it may gain fields. */
typedef struct trivet_agent_copy {
    size_t size; /* set by the library */
    /* As trivet_roster_upsert takes it, with `given_id`, `exact_attributes`, and its skills as
     * float32 vectors before any blend. */
    const trivet_agent *agent;
    size_t held;
    uint64_t position;
} trivet_agent_copy;

typedef struct trivet_tasks {
    size_t size;
    size_t count;
    /* Keys for holds and seeded ties. NULL numbers the tasks from 0, and cannot keep holds. */
    const trivet_id *ids;
    trivet_matrix vectors;  /* a row for each task; not read at similarity_weight 0 */
    trivet_matrix features; /* a row for each task; read only for a model that takes features */
    const trivet_filter *filters;
    size_t filter_count; /* 0, 1 for all the tasks, or one for each */
    /* In place of `ids`; 7 and "7" are two tasks. One with TRIVET_ID_NONE is never a replay, and
     * its `number` seeds its ties. */
    const trivet_given_id *given_ids;
    const char *const *names; /* a name or NULL for each task, or NULL; a hold keeps its task's */
    trivet_texts texts;       /* to encode as queries; not read at similarity_weight 0 */
} trivet_tasks;

typedef struct trivet_policy {
    size_t size;
    float similarity_weight; /* default: 1 */
    /* An agent that lacks an attribute with a weight other than 0 is not eligible, unless
     * `defaults` has a value for it. This also applies to attributes that the model or a filter's
     * ranges use. */
    const trivet_attribute *weights;
    size_t weight_count;
    const trivet_attribute *defaults;
    size_t default_count;
    float penalty;   /* not negative; default: 0 */
    float min_score; /* default: -infinity */

    /* A model of the same runtime, or NULL. Its input is a task's features, then an agent's
     * attributes. A pair whose score becomes NaN or infinite counts as below `min_score`. */
    trivet_model *model;
    const trivet_names *model_attributes; /* NULL, the default, means all, in their order */
    float model_weight;                   /* default: 1 */
    size_t model_output;                  /* default: 0 */
    /* Only this many agents, the best by the other terms, go to the model and can be chosen. 0, the
     * default, means every eligible agent. */
    size_t model_candidates;

    /* Ties go to the lower position, which for agents with plain ids is the id; or, if `seeded`, by
     * a hash of the seed, the task's id and that position. */
    bool seeded;
    uint64_t seed;

    const trivet_exact_attribute *exact_defaults; /* as well as `defaults` */
    size_t exact_default_count;
} trivet_policy;

typedef struct trivet_score_options {
    size_t size;
    bool include_busy;     /* also rank agents that are at their capacity; default: false */
    trivet_report *report; /* filled if not NULL */
} trivet_score_options;

typedef struct trivet_assign_options {
    size_t size;
    /* If true, the default, the holds are taken atomically and stay on the roster until released.
     * If false, they count only within this call. */
    bool keep_holds;
    trivet_report *report; /* filled if not NULL */
    bool *replayed;        /* if not NULL, gets whether each task already had a hold */
    /* Lets tasks without ids keep holds, which last until they expire or their agents are removed:
     * no token releases them. Default: false. */
    bool holds_without_ids;
    /* Places as many of the tasks as can be placed, and then makes their total score the highest.
     * Default: false, for each task in turn. */
    bool optimal;
    /* A task takes no agent that scores more than this under its best one, busy ones counted, and
     * gets TRIVET_OUTCOME_ALL_BUSY instead. Not negative; default: infinity. */
    float margin;
    double lease; /* seconds until the holds expire, unless renewed. Over 0; default: infinity */
    /* If not NULL, gets the token of each task's hold, or TRIVET_NO_TOKEN if it got no agent or
     * holds are not kept. */
    trivet_hold_token *tokens;
    /* If not NULL, gets whether an agent that would have scored more was at its capacity. Finding
     * that out, as a margin also must, can take a second search. */
    bool *better_busy;
} trivet_assign_options;

TRIVET_API void trivet_roster_options_init(trivet_roster_options *options, size_t size);
TRIVET_API void trivet_agent_init(trivet_agent *agent, size_t size);
TRIVET_API void trivet_agent_change_init(trivet_agent_change *change, size_t size);
TRIVET_API void trivet_agent_info_init(trivet_agent_info *info, size_t size);
TRIVET_API void trivet_tasks_init(trivet_tasks *tasks, size_t size);
TRIVET_API void trivet_policy_init(trivet_policy *policy, size_t size);
TRIVET_API void trivet_score_options_init(trivet_score_options *options, size_t size);
TRIVET_API void trivet_assign_options_init(trivet_assign_options *options, size_t size);

/* Creates an empty roster. A `dimension` of 0 means the encoder's or, if there is none, agents
 * without vectors. `options` may be NULL. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_roster_create(trivet_runtime *runtime,
                                                              size_t dimension,
                                                              const trivet_roster_options *options,
                                                              trivet_roster **out_roster,
                                                              trivet_error *error);

/* NULL is ignored. */
TRIVET_API void trivet_roster_destroy(trivet_roster *roster);

/* As trivet_table_set_encoder, trivet_table_encoder and trivet_table_origin. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_roster_set_encoder(trivet_roster *roster,
                                                                   trivet_encoder *encoder,
                                                                   trivet_error *error);
TRIVET_API trivet_encoder *trivet_roster_encoder(const trivet_roster *roster);
TRIVET_API const trivet_encoder_info *trivet_roster_origin(const trivet_roster *roster);

/* Inserts copies of the agents. On failure, none is inserted. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_roster_insert(trivet_roster *roster,
                                                              const trivet_agent *agents,
                                                              size_t count, trivet_error *error);

/* As trivet_roster_insert, but an agent whose id is in use replaces all of that agent except its
 * holds and its position. Of agents with the same id, the last wins. No call sees a part of it. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_roster_upsert(trivet_roster *roster,
                                                              const trivet_agent *agents,
                                                              size_t count, trivet_error *error);

/* Makes all of the changes, in order, or none. The agents keep their holds. An unknown id fails
 * with TRIVET_ERROR_NOT_FOUND. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_roster_update(trivet_roster *roster,
                                                              const trivet_agent_change *changes,
                                                              size_t count, trivet_error *error);

/* Removes the agents with these ids, and counts them in `out_removed` unless it is NULL. Their
 * holds are released, so those tasks can be assigned again. Unknown ids are ignored. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_roster_remove(trivet_roster *roster,
                                                              const trivet_id *ids, size_t count,
                                                              size_t *out_removed,
                                                              trivet_error *error);

/* The same for given ids. `out_tasks`, unless it is NULL, gets the tasks that lost their holds. */
TRIVET_API TRIVET_MUST_USE trivet_status
trivet_roster_remove_given(trivet_roster *roster, const trivet_given_id *ids, size_t count,
                           size_t *out_removed, trivet_identities *out_tasks, trivet_error *error);

/* Finds each task's k best agents, given the holds on the roster; k is at least 1. It changes
 * nothing. `policy` and `options` may be NULL. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_roster_score(
    trivet_roster *roster, const trivet_tasks *tasks, const trivet_policy *policy, size_t k,
    const trivet_score_options *options, const trivet_results *out_results, trivet_error *error);

/* Gives each task its best agent, as a loop over the tasks in order would, or optimally. Each pick
 * takes a hold: one unit of the agent's capacity. The results have one slot per task. A task whose
 * id already has a hold gets the same pick and no second hold, whatever its vector or text, so a
 * call can be replayed. If its filter has changed and rules that agent out, it gets
 * TRIVET_OUTCOME_ALREADY_HELD instead. This also applies to an id that repeats in the batch.
 * `policy` and `options` may be NULL. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_roster_assign(
    trivet_roster *roster, const trivet_tasks *tasks, const trivet_policy *policy,
    const trivet_assign_options *options, const trivet_results *out_results, trivet_error *error);

/* Frees the units that these tasks hold, whatever their tokens, and returns how many. An id with no
 * hold is ignored. */
TRIVET_API size_t trivet_roster_release(trivet_roster *roster, const trivet_id *task_ids,
                                        size_t count);
TRIVET_API size_t trivet_roster_release_given(trivet_roster *roster,
                                              const trivet_given_id *task_ids, size_t count);

/* Describes one agent, or returns TRIVET_ERROR_NOT_FOUND. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_roster_agent(trivet_roster *roster, trivet_id id,
                                                             trivet_agent_info *out_info,
                                                             trivet_error *error);

/* Copies one agent whole, or returns TRIVET_ERROR_NOT_FOUND. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_roster_copy_agent(trivet_roster *roster,
                                                                  trivet_given_id id,
                                                                  trivet_agent_copy **out_copy,
                                                                  trivet_error *error);

/* NULL is ignored. */
TRIVET_API void trivet_agent_copy_destroy(trivet_agent_copy *copy);

/* As trivet_table_find, trivet_table_find_name and trivet_table_list, for agents. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_roster_find(trivet_roster *roster,
                                                            const trivet_given_id *ids,
                                                            size_t count,
                                                            trivet_identities *out_agents,
                                                            trivet_error *error);
TRIVET_API TRIVET_MUST_USE trivet_status trivet_roster_find_name(trivet_roster *roster,
                                                                 const char *name,
                                                                 trivet_identities *out_agents,
                                                                 trivet_error *error);
TRIVET_API TRIVET_MUST_USE trivet_status trivet_roster_list(trivet_roster *roster,
                                                            trivet_identities *out_agents,
                                                            trivet_error *error);

/* Lists the agent that each of these tasks holds, in constant time each, or an unused slot. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_roster_find_holds(trivet_roster *roster,
                                                                  const trivet_given_id *task_ids,
                                                                  size_t count,
                                                                  trivet_identities *out_agents,
                                                                  trivet_error *error);

/* Returns the number of agents, and writes up to `most` of their ids, in no particular order. */
TRIVET_API size_t trivet_roster_list_ids(trivet_roster *roster, trivet_id *out_ids, size_t most);

/* Returns the number of holds, and writes up to `most` task and agent ids. Arrays may be NULL. */
TRIVET_API size_t trivet_roster_list_holds(trivet_roster *roster, trivet_id *out_task_ids,
                                           trivet_id *out_agent_ids, size_t most);

TRIVET_API size_t trivet_roster_dimension(const trivet_roster *roster);
TRIVET_API trivet_type trivet_roster_storage(const trivet_roster *roster);
TRIVET_API size_t trivet_roster_agent_count(trivet_roster *roster);

/* The blend that the roster was given, or NaN for the default. */
TRIVET_API float trivet_roster_blend(const trivet_roster *roster);

/* Whether a fitted head gives its similarities. If so, a write that gives an agent skills fails
 * with TRIVET_ERROR_UNSUPPORTED. */
TRIVET_API bool trivet_roster_has_head(const trivet_roster *roster);

/* Returns the name of attribute `index`, or NULL past the last. It lives as long as the roster. */
TRIVET_API const char *trivet_roster_attribute_name(const trivet_roster *roster, size_t index);

/* Returns how many floats each result has in trivet_results.terms. A later release may add terms
 * after the attributes, so do not compute this number yourself. */
TRIVET_API size_t trivet_roster_term_count(const trivet_roster *roster);

/* Returns "similarity", "model", "penalty" or an attribute's name for term `index`, or NULL if the
 * policy does not use that term. `policy` may be NULL. */
TRIVET_API const char *trivet_roster_term_name(const trivet_roster *roster,
                                               const trivet_policy *policy, size_t index);

/* Checks that the policy suits the roster, and gives how many features each task then needs.
 * `policy` and `out_features` may be NULL. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_roster_check_policy(const trivet_roster *roster,
                                                                    const trivet_policy *policy,
                                                                    size_t *out_features,
                                                                    trivet_error *error);

/* Whether any agent has the tag. */
TRIVET_API bool trivet_roster_has_tag(trivet_roster *roster, const char *tag);

#ifdef __cplusplus
}
#endif

#endif
