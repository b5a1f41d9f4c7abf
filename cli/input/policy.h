/* The options --weight and --default, which set a policy's terms. */
#ifndef TRIVET_CLI_INPUT_POLICY_H
#define TRIVET_CLI_INPUT_POLICY_H

#include "cli/input/agents.h"

typedef struct policy_terms {
    settings weights, defaults;
} policy_terms;

#define TERM_OPTIONS(terms)                                                                     \
    OPTION("--weight", "NAME=W", SETTING, &(terms)->weights,                                    \
           "of an attribute (default: 0), or of similarity (default: 1); repeatable"),          \
        OPTION("--default", "NAME=V", SETTING, &(terms)->defaults,                              \
               "an attribute's value for agents that lack it, which are otherwise passed over " \
               "wherever it counts; repeatable")

/* --weight sets both the similarity's weight and the attributes'. */
void policy_set_terms(trivet_policy *policy, const policy_terms *terms, arena *memory);

/* Refuses an attribute of the policy's that no agent has. */
bool policy_check_attributes(const trivet_policy *policy, const agent_file *agents, arena *memory);

/* What the policy needs of the agents. */
static inline agents_use policy_use(const trivet_policy *policy) {
    return policy->similarity_weight != 0 ? AGENTS_BY_SIMILARITY : AGENTS_BY_ATTRIBUTES;
}

#endif
