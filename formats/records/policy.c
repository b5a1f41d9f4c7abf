/* Reads a policy: all of it but the model. */
#include "formats/records/fields.h"
#include "runtime/base/sized.h"

static const trivet_key_set keys =
    TRIVET_KEY_BIT(WEIGHTS) | TRIVET_KEY_BIT(DEFAULTS) | TRIVET_KEY_BIT(PENALTY) |
    TRIVET_KEY_BIT(MIN_SCORE) | TRIVET_KEY_BIT(SEED) | TRIVET_KEY_BIT(MODEL_ATTRIBUTES) |
    TRIVET_KEY_BIT(MODEL_WEIGHT) | TRIVET_KEY_BIT(MODEL_OUTPUT) | TRIVET_KEY_BIT(MODEL_CANDIDATES);

/* Reads an object of numbers, without the members that are null. NULL after a failure. */
static const trivet_exact_attribute *read_values(trivet_json_reader *reader, trivet_key key,
                                                 const char *noun, size_t *out_count) {
    trivet_member *members = NULL;
    size_t count = 0;
    if (!trivet_field_members(reader, key, &members, &count)) return NULL;
    trivet_exact_attribute *values = trivet_read_take(reader, count, sizeof *values);
    *out_count = 0;
    for (size_t at = 0; values && at < count; at++) {
        if (trivet_span_is(members[at].value, "null")) continue;
        values[*out_count].name = members[at].name;
        if (!trivet_member_number(reader, key, noun, members[at], &values[(*out_count)++].value))
            return NULL;
    }
    return values;
}

static bool read_weights(trivet_json_reader *reader, trivet_policy *policy) {
    if (!trivet_record_value(reader, TRIVET_KEY_WEIGHTS).begin) return true;
    size_t count = 0;
    const trivet_exact_attribute *values =
        read_values(reader, TRIVET_KEY_WEIGHTS, "weight of", &count);
    trivet_attribute *weights = values ? trivet_read_take(reader, count, sizeof *weights) : NULL;
    policy->weights = weights;
    policy->weight_count = 0;
    for (size_t at = 0; weights && at < count; at++) {
        if (strcmp(values[at].name, "similarity") == 0)
            policy->similarity_weight = (float)values[at].value;
        else
            weights[policy->weight_count++] =
                (trivet_attribute){values[at].name, (float)values[at].value};
    }
    return weights;
}

static bool read_defaults(trivet_json_reader *reader, trivet_policy *policy) {
    if (!trivet_record_value(reader, TRIVET_KEY_DEFAULTS).begin) return true;
    policy->exact_defaults =
        read_values(reader, TRIVET_KEY_DEFAULTS, "default of", &policy->exact_default_count);
    return policy->exact_defaults;
}

static bool read_seed(trivet_json_reader *reader, trivet_policy *policy) {
    const trivet_span json = trivet_record_value(reader, TRIVET_KEY_SEED);
    if (!json.begin) return true;
    policy->seeded = true;
    return trivet_field_count(reader, TRIVET_KEY_SEED, &policy->seed) &&
           (policy->seed < UINT64_MAX || trivet_span_is(json, "18446744073709551615") ||
            TRIVET_RECORD_FAIL(reader, VALUE, TRIVET_KEY_SEED,
                               "\"seed\" should be less than 2^64"));
}

static bool read_model_keys(trivet_json_reader *reader, trivet_policy *policy) {
    if (trivet_record_value(reader, TRIVET_KEY_MODEL_ATTRIBUTES).begin) {
        trivet_names *names = trivet_read_take(reader, 1, sizeof *names);
        if (!names || !trivet_field_names(reader, TRIVET_KEY_MODEL_ATTRIBUTES, names)) return false;
        policy->model_attributes = names;
    }
    uint64_t output = policy->model_output;
    uint64_t candidates = policy->model_candidates;
    const bool is_read =
        trivet_field_float(reader, TRIVET_KEY_MODEL_WEIGHT, &policy->model_weight) &&
        trivet_field_count(reader, TRIVET_KEY_MODEL_OUTPUT, &output) &&
        trivet_field_count(reader, TRIVET_KEY_MODEL_CANDIDATES, &candidates);
    policy->model_output = output;
    policy->model_candidates = candidates;
    return is_read;
}

trivet_status trivet_json_read_policy(trivet_json_reader *reader, trivet_policy *out_policy,
                                      trivet_error *error) {
    trivet_read_forget_fault(reader);
    TRIVET_REQUIRE(reader, error);
    TRIVET_REQUIRE(out_policy, error);
    trivet_policy policy;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_policy, &policy, out_policy, error));
    if (trivet_read_begin(reader) && trivet_record_expect_one(reader, keys, "policy") &&
        read_weights(reader, &policy) && read_defaults(reader, &policy) &&
        trivet_field_float(reader, TRIVET_KEY_PENALTY, &policy.penalty) &&
        trivet_field_float(reader, TRIVET_KEY_MIN_SCORE, &policy.min_score) &&
        read_seed(reader, &policy) && read_model_keys(reader, &policy))
        trivet_sized_write(out_policy, &policy);
    return trivet_read_end(reader, error);
}
