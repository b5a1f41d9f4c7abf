#include "tests/conformance/oracle/pair.h"

#include "tests/conformance/support/data.h"

#include <float.h>
#include <stdlib.h>

static float lookup(const trivet_attribute *list, size_t count, const char *name, float absent) {
    for (size_t index = 0; index < count; index++)
        if (strcmp(list[index].name, name) == 0) return list[index].value;
    return absent;
}

static float weight_of(const task *work, const char *name) {
    return lookup(work->asked->policy.weights, work->asked->policy.weight_count, name, 0);
}

static double lookup_exact(const trivet_exact_attribute *list, size_t count, const char *name,
                           double absent) {
    for (size_t index = 0; index < count; index++)
        if (strcmp(list[index].name, name) == 0) return list[index].value;
    return absent;
}

double attribute_of(const trivet_agent *agent, const char *name) {
    return lookup_exact(agent->exact_attributes, agent->exact_attribute_count, name,
                        lookup(agent->attributes, agent->attribute_count, name, NAN));
}

/* NaN if the agent lacks it and there is no default. */
static double exact_value_of(const task *work, const trivet_agent *agent, const char *name) {
    const trivet_policy *policy = &work->asked->policy;
    const double own = attribute_of(agent, name);
    if (!isnan(own)) return own;
    return lookup_exact(policy->exact_defaults, policy->exact_default_count, name,
                        lookup(policy->defaults, policy->default_count, name, NAN));
}

static float value_of(const task *work, const trivet_agent *agent, const char *name) {
    return (float)exact_value_of(work, agent, name);
}

static trivet_names model_attributes(const task *work) {
    const trivet_names *named = work->asked->policy.model_attributes;
    if (!work->asked->model) return (trivet_names){0};
    return named ? *named : work->attributes;
}

static const vector *vector_at(trivet_matrix matrix, size_t index) {
    const trivet_matrix row = rows_of(matrix, index, 1);
    return vectors_of(&row);
}

task task_at(const mirror *copy, const request *asked, size_t index) {
    const trivet_tasks *tasks = &asked->tasks;
    task work = {.asked = asked,
                 .metric = copy->metric,
                 .storage = copy->storage,
                 .blend = copy->blend,
                 .attributes = copy->attributes,
                 .id = tasks->ids ? tasks->ids[index] : index,
                 .filter = tasks->filter_count ? &tasks->filters[index % tasks->filter_count]
                                               : new_filters(1)};
    if (asked->policy.similarity_weight != 0) work.query = vector_at(tasks->vectors, index);
    if (asked->model && asked->model->input_width > model_attributes(&work).count)
        work.features = vector_at(tasks->features, index);
    return work;
}

bool is_bad_input(const task *work) {
    return (work->query && is_bad_query(work->metric, work->query)) ||
           (work->features && !isfinite(work->features->norm));
}

static size_t count_held_tags(trivet_names wanted, trivet_names held) {
    size_t count = 0;
    for (size_t index = 0; index < wanted.count; index++) {
        size_t at = 0;
        while (at < held.count && strcmp(held.items[at], wanted.items[index]) != 0) at++;
        count += at < held.count;
    }
    return count;
}

static bool is_among(const trivet_agent *agent, const trivet_id *ids, size_t count,
                     const trivet_given_id *given, size_t given_count) {
    for (size_t index = 0; index < count; index++)
        if (ids[index] == agent->id) return true;
    for (size_t index = 0; index < given_count; index++)
        if (trivet_id_equals(given[index], given_id_of(agent))) return true;
    return false;
}

/* By either kind of list. */
static bool is_excluded(const trivet_filter *filter, const trivet_agent *agent) {
    if ((filter->only || filter->only_given) &&
        !is_among(agent, filter->only, filter->only_count, filter->only_given,
                  filter->only_given_count))
        return true;
    return is_among(agent, filter->excluded, filter->excluded_count, filter->excluded_given,
                    filter->excluded_given_count);
}

static bool passes_filter(const task *work, const trivet_agent *agent) {
    const trivet_filter *filter = work->filter;
    if (is_excluded(filter, agent)) return false;
    for (size_t index = 0; index < filter->exact_range_count; index++) {
        const trivet_exact_range *range = &filter->exact_ranges[index];
        const double value = exact_value_of(work, agent, range->attribute);
        if (isnan(value) || value < range->low || value > range->high) return false;
    }
    for (size_t index = 0; index < filter->range_count; index++) {
        const trivet_range *range = &filter->ranges[index];
        const float value = value_of(work, agent, range->attribute);
        if (isnan(value) || value < range->low || value > range->high) return false;
    }
    return count_held_tags(filter->require, agent->tags) == filter->require.count &&
           (!filter->any.count || count_held_tags(filter->any, agent->tags)) &&
           !count_held_tags(filter->forbid, agent->tags);
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* A filter's tags, ranges and least score as text, in sorted order. */
static trivet_names conditions_of(const trivet_filter *filter) {
    const trivet_names lists[] = {filter->require, filter->any, filter->forbid};
    const char **items = NEW(const char *, 1 + lists[0].count + lists[1].count + lists[2].count +
                                               filter->range_count + filter->exact_range_count);
    size_t count = 0;
    items[count++] = text("%a", filter->min_score);
    for (size_t list = 0; list < COUNT(lists); list++)
        for (size_t index = 0; index < lists[list].count; index++)
            items[count++] = text("list %zu %s", list, lists[list].items[index]);
    for (size_t index = 0; index < filter->range_count; index++) {
        const trivet_range *range = &filter->ranges[index];
        items[count++] = text("%a %a %s", range->low, range->high, range->attribute);
    }
    for (size_t index = 0; index < filter->exact_range_count; index++) {
        const trivet_exact_range *range = &filter->exact_ranges[index];
        items[count++] = text("%a %a %s", range->low, range->high, range->attribute);
    }
    qsort((void *)items, count, sizeof *items, compare_texts);
    return (trivet_names){items, count};
}

bool rules_out(const task *work, const hold *held) {
    const trivet_agent *agent = &held->holder->agent;
    if (passes_filter(work, agent) && held->pick.out.scores[0] >= work->filter->min_score)
        return false;
    const trivet_names now = conditions_of(work->filter);
    const trivet_names before = conditions_of(&held->filter);
    bool is_retry = now.count == before.count;
    for (size_t index = 0; is_retry && index < now.count; index++)
        is_retry = strcmp(now.items[index], before.items[index]) == 0;
    return !is_retry || is_excluded(work->filter, agent);
}

bool is_eligible(const task *work, const trivet_agent *agent) {
    if (work->query && !agent->vectors.rows) return false;
    for (size_t index = 0; index < work->attributes.count; index++) {
        const char *name = work->attributes.items[index];
        if (weight_of(work, name) != 0 && isnan(value_of(work, agent, name))) return false;
    }
    const trivet_names inputs = model_attributes(work);
    for (size_t index = 0; index < inputs.count; index++)
        if (isnan(value_of(work, agent, inputs.items[index]))) return false;
    return passes_filter(work, agent);
}

static void add_term(pair *scored, size_t term, float weight, float value) {
    scored->score = canonical(fmaf(weight, value, scored->score));
    scored->terms[term] = canonical(weight * value);
}

static void write_unit(const vector *from, float *out) {
    for (size_t at = 0; at < from->dimension; at++) out[at] = from->scaled[at] * from->inverse_norm;
}

static trivet_matrix blended(trivet_matrix skills, float blend) {
    if (skills.rows < 2 || blend == 0) return skills;
    const vector *given = vectors_of(&skills);
    const trivet_matrix rows = zeros(skills.rows, skills.columns);
    const trivet_matrix sum = zeros(1, skills.columns);
    float *mean = row_of(sum, 0);
    for (size_t row = 0; row < rows.rows; row++) {
        write_unit(&given[row], row_of(rows, row));
        for (size_t at = 0; at < rows.columns; at++) mean[at] += row_of(rows, row)[at];
    }
    write_unit(vectors_of(&sum), mean);
    for (size_t row = 0; row < rows.rows; row++)
        for (size_t at = 0; given[row].norm > 0 && at < rows.columns; at++)
            row_of(rows, row)[at] += blend * mean[at];
    return rows;
}

static float best_nearness(const task *work, member *candidate, size_t *out_skill) {
    if (!candidate->vectors) {
        const trivet_matrix skills = as_stored(candidate->agent.vectors, work->storage);
        const trivet_matrix stored = as_stored(blended(skills, work->blend), work->storage);
        candidate->vectors = vectors_of(&stored);
    }
    float best = -INFINITY;
    for (size_t row = 0; row < candidate->agent.vectors.rows; row++) {
        const float nearness =
            defined_nearness(work->metric, work->query, &candidate->vectors[row]);
        if (nearness > best) *out_skill = row;
        best = fmaxf(best, nearness);
    }
    return best;
}

int best_first(const void *left, const void *right) {
    const pair *a = left;
    const pair *b = right;
    if (a->score != b->score) return a->score > b->score ? -1 : 1;
    return (a->tie_key > b->tie_key) - (a->tie_key < b->tie_key);
}

pair pair_of(const task *work, member *candidate) {
    const trivet_policy *policy = &work->asked->policy;
    const trivet_agent *agent = &candidate->agent;
    pair scored = {.member = candidate, .tie_key = agent->id, .skill = TRIVET_NO_SKILL};
    if (policy->seeded) scored.tie_key = mix(mix(mix(policy->seed) + work->id) + agent->id);
    for (size_t index = 0; index < work->attributes.count; index++) {
        const char *name = work->attributes.items[index];
        const float weight = weight_of(work, name);
        if (weight != 0)
            add_term(&scored, TRIVET_TERM_ATTRIBUTES + index, weight, value_of(work, agent, name));
    }
    add_term(&scored, TRIVET_TERM_PENALTY, -policy->penalty, (float)candidate->held);
    if (work->query)
        add_term(&scored, TRIVET_TERM_SIMILARITY, policy->similarity_weight,
                 best_nearness(work, candidate, &scored.skill));
    return scored;
}

void add_model_term(const task *work, pair *scored) {
    static float input[TRIVET_MAX_WIDTH];
    static float output[TRIVET_MAX_WIDTH];
    const trivet_policy *policy = &work->asked->policy;
    const trivet_names names = model_attributes(work);
    size_t width = 0;
    for (; work->features && width < work->features->dimension; width++)
        input[width] = work->features->given[width];
    for (size_t index = 0; index < names.count; index++)
        input[width++] = value_of(work, &scored->member->agent, names.items[index]);
    defined_forward(work->asked->model, input, output);
    add_term(scored, TRIVET_TERM_MODEL, policy->model_weight, output[policy->model_output]);
}

static void expect_float64_sum(const task *work, const pair *scored) {
    const size_t count = TRIVET_TERM_ATTRIBUTES + work->attributes.count;
    double sum = 0;
    double size = FLT_MIN;
    for (size_t term = 0; term < count; term++) {
        sum += scored->terms[term];
        size += fabsf(scored->terms[term]);
    }
    EXPECT_THAT(fabs(scored->score - sum) <= (double)count * FLT_EPSILON * size,
                "the defined score is %.9g, and float64's %.9g", scored->score, sum);
}

bool reaches_least_scores(const task *work, const pair *scored) {
    if (!isfinite(scored->score)) return false;
    expect_float64_sum(work, scored);
    return scored->score >= work->filter->min_score &&
           -scored->score <= work->filter->max_distance &&
           scored->score >= work->asked->policy.min_score &&
           scored->score >= scored->member->agent.min_score;
}
