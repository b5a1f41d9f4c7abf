#include "tests/conformance/support/roster.h"

#include "tests/conformance/oracle/pair.h"
#include "tests/conformance/support/identities.h"
#include "tests/conformance/support/sharing.h"

#include <inttypes.h>

enum { DISTINCT_TAGS = 6 };

static const char *const usual_names[] = {"load", "cost", "success"};
const trivet_names usual_attributes = {usual_names, COUNT(usual_names)};

static void destroy(void *handle) { trivet_roster_destroy(handle); }

roster *empty_roster(size_t dimension, trivet_names attributes) {
    return roster_for(dimension, attributes, TRIVET_FLOAT32);
}

roster *roster_for(size_t dimension, trivet_names attributes, trivet_type storage) {
    return blended_roster(dimension, attributes, storage, NAN);
}

roster *blended_roster(size_t dimension, trivet_names attributes, trivet_type storage,
                       float blend) {
    roster *made = NEW(roster, 1);
    DEFAULT(trivet_roster_options, options);
    options.blend = blend;
    made->copy.blend = isnan(blend) ? 0 : blend;
    options.storage = made->copy.storage = storage;
    options.attributes = attributes;
    OK(trivet_roster_create(here->runtime, dimension, &options, &made->handle, &why));
    defer(destroy, made->handle);
    made->copy.attributes = attributes;
    made->copy.term_count = TRIVET_TERM_ATTRIBUTES + attributes.count;
    EXPECT(trivet_roster_dimension(made->handle) == dimension);
    EXPECT(trivet_roster_storage(made->handle) == storage);
    EXPECT(trivet_roster_term_count(made->handle) == made->copy.term_count);
    return made;
}

roster *roster_of(const trivet_agent *agents, size_t count) {
    roster *made = empty_roster(agents[0].vectors.columns, usual_attributes);
    enlist(made, agents, count);
    return made;
}

trivet_agent *agents_with(trivet_matrix vectors) {
    trivet_agent *agents = NEW(trivet_agent, vectors.rows);
    for (size_t index = 0; index < vectors.rows; index++) {
        trivet_agent_init(&agents[index], sizeof *agents);
        agents[index].id = index;
        agents[index].vectors = rows_of(vectors, index, vectors.columns ? 1 : 0);
    }
    return agents;
}

/* Values for the names, last first, leaving out one in `gaps`. Some are equal, and some zero. */
static const trivet_attribute *random_values(trivet_names names, size_t gaps, size_t *out_count) {
    trivet_attribute *values = NEW(trivet_attribute, names.count);
    *out_count = 0;
    for (size_t index = names.count; index-- > 0;) {
        const float value = one_in(3) ? (float)below(3) / 4 : uniform(-0.5F, 0.5F);
        if (!one_in(gaps)) values[(*out_count)++] = (trivet_attribute){names.items[index], value};
    }
    return values;
}

trivet_agent *random_agents(size_t count, trivet_matrix rows, size_t most_vectors,
                            trivet_names attributes) {
    trivet_agent *agents = agents_with(repeated(rows, count));
    for (trivet_agent *agent = agents; agent < agents + count; agent++) {
        const size_t vector_count = one_in(12) || !rows.columns ? 0 : 1 + below(most_vectors);
        agent->id = random_bits();
        agent->vectors = rows_of(rows, below(rows.rows), vector_count);
        agent->tags = random_tags(4, DISTINCT_TAGS);
        agent->attributes =
            random_values(attributes, 2 + 4 * attributes.count, &agent->attribute_count);
        if (one_in(8)) agent->min_score = uniform(-0.5F, 1);
    }
    return agents;
}

trivet_agent_change *changes_for(const trivet_id *ids, size_t count) {
    trivet_agent_change *changes = NEW(trivet_agent_change, count);
    for (size_t index = 0; index < count; index++) {
        trivet_agent_change_init(&changes[index], sizeof *changes);
        changes[index].id = ids[index];
    }
    return changes;
}

trivet_agent_change random_change(const roster *of, trivet_id id, trivet_matrix rows) {
    const trivet_names attributes = of->copy.attributes;
    trivet_agent *fresh = random_agents(1, rows, 3, attributes);
    trivet_agent_change made = *changes_for(&id, 1);
    fresh->capacity = below(4);
    if (one_in(3)) made.name = one_in(3) ? "" : text("agent %zu", below(100));
    if (one_in(2)) made.vectors = &fresh->vectors;
    if (one_in(3)) made.tags = &fresh->tags;
    if (one_in(3)) made.capacity = &fresh->capacity;
    if (one_in(4)) made.min_score = &fresh->min_score;
    if (one_in(2))
        made.attributes = random_values(attributes, 2, &made.attribute_count);
    else if (one_in(3))
        made.unset = (trivet_names){attributes.items + below(attributes.count), 1};
    return made;
}

static void add_random_filters(const roster *of, trivet_tasks *tasks) {
    const trivet_names attributes = of->copy.attributes;
    trivet_id *ids = NEW(trivet_id, of->copy.count);
    for (size_t index = 0; index < of->copy.count; index++)
        ids[index] = of->copy.members[index]->agent.id;
    tasks->filter_count = one_in(3) ? 1 : tasks->count;
    trivet_filter *filters =
        random_filters(tasks->filter_count, DISTINCT_TAGS, ids, of->copy.count);
    for (size_t index = 0; index < tasks->filter_count && attributes.count; index++) {
        trivet_range *ranges = NEW(trivet_range, 2);
        for (trivet_range *range = ranges; range < ranges + 2; range++) {
            range->attribute = attributes.items[below(attributes.count)];
            range->low = one_in(4) ? 0 : uniform(-1, 0);
            range->high = one_in(4) ? 0.25F : uniform(0, 1);
        }
        filters[index].ranges = ranges;
        filters[index].range_count = below(3);
    }
    tasks->filters = filters;
}

request random_request(const roster *of, trivet_matrix vectors) {
    const float similarity_weights[] = {1, 1, 1, 0.3F, 7, 0, -1, -0.6F};
    const float penalties[] = {0, 0, 0.001F, 0.05F, 2};
    request asked = request_for(vectors);
    trivet_policy *policy = &asked.policy;
    asked.tasks.ids = scattered_ids(vectors.rows);
    if (!one_in(3)) add_random_filters(of, &asked.tasks);
    policy->similarity_weight = ANY_OF(similarity_weights);
    if (!vectors.columns) policy->similarity_weight = 0;
    policy->weights = random_values(of->copy.attributes, 2, &policy->weight_count);
    policy->defaults = random_values(of->copy.attributes, 2, &policy->default_count);
    policy->penalty = ANY_OF(penalties);
    if (one_in(4)) policy->min_score = uniform(-0.2F, 0.4F);
    policy->seeded = one_in(2);
    policy->seed = random_bits();
    return asked;
}

void use_model(request *asked, model *term, size_t feature_count) {
    asked->model = &term->net;
    asked->policy.model = built(term);
    if (feature_count) asked->tasks.features = gaussians(asked->tasks.count, feature_count);
}

trivet_filter *filter_each_task(request *asked) {
    trivet_filter *filters = new_filters(asked->tasks.count);
    asked->tasks.filters = filters;
    asked->tasks.filter_count = asked->tasks.count;
    return filters;
}

request numbered(trivet_matrix vectors, trivet_id first_id) {
    request asked = request_for(vectors);
    asked.tasks.ids = ids_from(first_id, vectors.rows);
    return asked;
}

void enlist(roster *into, const trivet_agent *agents, size_t count) {
    OK(trivet_roster_insert(into->handle, agents, count, &why));
    mirror_insert(&into->copy, agents, count);
    expect_same_agents(into);
}

void upsert_agents(roster *into, const trivet_agent *agents, size_t count) {
    OK(trivet_roster_upsert(into->handle, agents, count, &why));
    for (size_t index = 0; index < count; index++) mirror_upsert(&into->copy, agents[index]);
    expect_same_agents(into);
    trivet_identities *list = new_list();
    OK(trivet_roster_list(into->handle, list, &why));
    expect_all_listed(&into->copy, list);
}

void change(roster *in, const trivet_agent_change *changes, size_t count) {
    OK(trivet_roster_update(in->handle, changes, count, &why));
    for (size_t index = 0; index < count; index++) mirror_update(&in->copy, &changes[index]);
    expect_same_agents(in);
}

size_t dismiss(roster *in, const trivet_id *ids, size_t count) {
    size_t removed = SIZE_MAX;
    OK(trivet_roster_remove(in->handle, ids, count, &removed, &why));
    EXPECT(removed == mirror_remove(&in->copy, ids, count));
    expect_same_agents(in);
    return removed;
}

void reload_roster(roster *in) {
    const char *path = temporary_file();
    OK(trivet_roster_save(in->handle, path, &why));
    OK(trivet_roster_load(here->runtime, path, NULL, &in->handle, &why));
    defer(destroy, in->handle);
    expect_same_agents(in);
}

answer score(roster *in, const request *asked, size_t k) {
    const answer due = mirror_score(&in->copy, asked, k);
    const answer got = answer_for(&in->copy, due.queries, k);
    DEFAULT(trivet_score_options, options);
    options.include_busy = asked->include_busy;
    options.report = new_report();
    OK(trivet_roster_score(in->handle, &asked->tasks, &asked->policy, k, &options, &got.out, &why));
    identify(&in->copy, got);
    expect_same_answer(got, due);
    expect_ran_here(options.report, count_outcomes(due, TRIVET_OUTCOME_OK) > 0);
    expect_shared(options.report, due.queries, &in->copy);
    return got;
}

static void destroy_explanations(void *list) { trivet_explanations_destroy(list); }

static void expect_same_reasons(answer got, answer due) {
    for (size_t index = 0; index < due.queries; index++) {
        EXPECT_THAT(got.better_busy[index] == due.better_busy[index],
                    "task %zu's better_busy is %d", index, got.better_busy[index]);
        const trivet_explanation found = trivet_explanations_at(got.out.explanations, index);
        const trivet_explanation *expected = &due.explanations[index];
        if (expected->agent.position == TRIVET_NO_ID) continue;
        EXPECT_THAT(found.agent.position == expected->agent.position &&
                        found.skill == expected->skill && found.obstacle == expected->obstacle &&
                        bits_of(found.score) == bits_of(expected->score),
                    "task %zu is explained by skill %zu and %s at %g, not by %zu and %s at %g",
                    index, found.skill, trivet_obstacle_name(found.obstacle), found.score,
                    expected->skill, trivet_obstacle_name(expected->obstacle), expected->score);
    }
}

answer assign(roster *in, const request *asked) {
    const hold *earlier_holds = in->copy.holds;
    const answer due = mirror_assign(&in->copy, asked);
    answer got = answer_for(&in->copy, due.queries, 1);
    DEFAULT(trivet_assign_options, options);
    options.keep_holds = asked->keep_holds;
    options.optimal = asked->optimal;
    options.margin = asked->margin;
    if (asked->is_curious) {
        options.better_busy = got.better_busy = OUTPUT(bool, due.queries);
        OK(trivet_explanations_create(&got.out.explanations, &why));
        defer(destroy_explanations, got.out.explanations);
    }
    options.report = new_report();
    OK(trivet_roster_assign(in->handle, &asked->tasks, &asked->policy, &options, &got.out, &why));
    identify(&in->copy, got);
    expect_same_answer(got, due);
    if (asked->is_curious) expect_same_reasons(got, due);
    /* A call that only repeats picks has nothing to compute. */
    expect_ran_here(options.report, earlier_holds ? in->copy.holds != earlier_holds
                                                  : count_outcomes(due, TRIVET_OUTCOME_OK) > 0);
    expect_same_agents(in);
    return got;
}

size_t release(roster *in, const trivet_id *task_ids, size_t count) {
    const size_t released = trivet_roster_release(in->handle, task_ids, count);
    EXPECT(released == mirror_release(&in->copy, task_ids, count));
    expect_same_agents(in);
    return released;
}

static trivet_agent_info info_of(const roster *in, trivet_id agent) {
    DEFAULT(trivet_agent_info, info);
    OK(trivet_roster_agent(in->handle, agent, &info, &why));
    return info;
}

size_t held_by(const roster *in, trivet_id agent) { return info_of(in, agent).held; }

static void expect_same_copy(const roster *in, const member *due) {
    trivet_agent_copy *copy = NULL;
    OK(trivet_roster_copy_agent(in->handle, given_id_of(&due->agent), &copy, &why));
    const trivet_agent *got = copy->agent;
    bool is_same = copy->position == due->agent.id && copy->held == due->held &&
                   got->capacity == due->agent.capacity && got->min_score == due->agent.min_score &&
                   got->vectors.rows == due->agent.vectors.rows;
    for (size_t index = 0; index < in->copy.attributes.count; index++) {
        const double value = attribute_of(got, in->copy.attributes.items[index]);
        const double due_value = attribute_of(&due->agent, in->copy.attributes.items[index]);
        is_same = is_same && (isnan(value) ? isnan(due_value) : value == due_value);
    }
    trivet_agent_copy_destroy(copy);
    EXPECT_THAT(is_same, "the agent at position %" PRIu64 " differs", due->agent.id);
}

void expect_same_agents(const roster *in) {
    EXPECT(trivet_roster_agent_count(in->handle) == in->copy.count);
    for (size_t index = 0; index < in->copy.count; index++) {
        const member *due = in->copy.members[index];
        if (in->copy.has_given_ids) {
            expect_same_copy(in, due);
            continue;
        }
        const trivet_agent_info info = info_of(in, due->agent.id);
        EXPECT(strcmp(info.name, due->agent.name ? due->agent.name : "") == 0);
        EXPECT(info.vector_count == due->agent.vectors.rows);
        EXPECT(info.capacity == due->agent.capacity);
        EXPECT_THAT(info.held == due->held, "agent %zu holds %zu, not %zu", index, info.held,
                    due->held);
    }
}
