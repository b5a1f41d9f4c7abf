#include "cli/input/policy.h"

#include "cli/base/message.h"
#include "cli/base/text.h"

#include <string.h>

void policy_set_terms(trivet_policy *policy, const policy_terms *terms, arena *memory) {
    trivet_attribute *weights = arena_take(memory, terms->weights.count, sizeof *weights);
    for (size_t i = 0; i < terms->weights.count; i++) {
        const trivet_attribute weight = {terms->weights.items[i].name,
                                         (float)terms->weights.items[i].value};
        if (strcmp(weight.name, "similarity") == 0)
            policy->similarity_weight = weight.value;
        else
            weights[policy->weight_count++] = weight;
    }
    policy->weights = weights;
    policy->exact_defaults = terms->defaults.items;
    policy->exact_default_count = terms->defaults.count;
}

static bool check_attribute(const agent_file *agents, arena *memory, const char *option_name,
                            const char *name) {
    const trivet_names attributes = agents_attributes(agents, memory);
    return text_find(name, attributes) < attributes.count ||
           FAIL("%s: no agent in %s has the attribute \"%s\"%s", option_name, agents->name, name,
                text_suggest(memory, name, attributes));
}

bool policy_check_attributes(const trivet_policy *policy, const agent_file *agents, arena *memory) {
    const trivet_names *for_model = policy->model_attributes;
    bool known = true;
    for (size_t i = 0; known && i < policy->weight_count; i++)
        known = check_attribute(agents, memory, "--weight", policy->weights[i].name);
    for (size_t i = 0; known && i < policy->exact_default_count; i++)
        known = check_attribute(agents, memory, "--default", policy->exact_defaults[i].name);
    for (size_t i = 0; known && for_model && i < for_model->count; i++)
        known = check_attribute(agents, memory, "--model-attributes", for_model->items[i]);
    return known;
}
