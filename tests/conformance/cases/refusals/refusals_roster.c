/* Bad agents, tasks and policies: each gets its status, names its cause and changes nothing. */
#include "tests/conformance/support/roster.h"

enum { AGENTS = 3, TASKS = 2 };

/* A roster with a hold on it, and what a case spoils before it tries them on the roster. */
static roster *staff;
static trivet_agent *newcomer;
static request asked;

static void renew(void) {
    static const char *const tags[] = {"new"};
    trivet_agent *agents = agents_with(gaussians(2, NARROW));
    agents[0].id = 10;
    agents[0].name = "first";
    agents[0].tags = (trivet_names){tags, COUNT(tags)};
    agents[1].id = 11;
    newcomer = &agents[1];
    asked = numbered(gaussians(TASKS, NARROW), 100);
}

static void set_up(void) {
    staff = roster_of(agents_with(gaussians(AGENTS, NARROW)), AGENTS);
    const request first = numbered(gaussians(1, NARROW), 0);
    assign(staff, &first);
    renew();
}

static void expect_unchanged(void) {
    expect_same_agents(staff);
    EXPECT(!trivet_roster_has_tag(staff->handle, "new"));
    renew();
}

/* What was refused is accepted once it is mended. */
static void expect_still_working(void) {
    enlist(staff, newcomer - 1, 2);
    asked.policy.penalty = 0.1F;
    assign(staff, &asked);
    score(staff, &asked, AGENTS + 3);
}

#define AGENT_REFUSED(change, status, cause)                                                       \
    ((change), REFUSED(trivet_roster_insert(staff->handle, newcomer - 1, 2, &why), status, cause), \
     EXPECT(strstr(why.message, "agent 1")), expect_unchanged())

static trivet_status try_score(size_t k) {
    DEFAULT(trivet_results, out);
    return trivet_roster_score(staff->handle, &asked.tasks, &asked.policy, k, NULL, &out, &why);
}

static trivet_status try_assign(void) {
    DEFAULT(trivet_results, out);
    return trivet_roster_assign(staff->handle, &asked.tasks, &asked.policy, NULL, &out, &why);
}

#define REQUEST_REFUSED(change, status, cause)                                             \
    ((change), REFUSED(try_score(1), status, cause), REFUSED(try_assign(), status, cause), \
     expect_unchanged())

static trivet_status try_create(size_t dimension, trivet_names attributes) {
    DEFAULT(trivet_roster_options, options);
    options.attributes = attributes;
    trivet_roster *made = NULL;
    const trivet_status status =
        trivet_roster_create(here->runtime, dimension, &options, &made, &why);
    trivet_roster_destroy(made);
    return status;
}

CASE(a_roster_is_not_created_from_bad_arguments, small) {
    const char *names[TRIVET_MAX_ATTRIBUTES + 1];
    for (size_t index = 0; index < COUNT(names); index++) names[index] = text("a%zu", index);
    trivet_roster *made = NULL;
    REFUSED(trivet_roster_create(NULL, 3, NULL, &made, &why), ARGUMENT, "runtime");
    REFUSED(trivet_roster_create(here->runtime, 3, NULL, NULL, &why), ARGUMENT, "out_roster");
    REFUSED(try_create(TRIVET_MAX_DIMENSION + 1, usual_attributes), LIMIT, "16384");
    REFUSED(try_create(3, (trivet_names){names, COUNT(names)}), LIMIT, "16");
    REFUSED(try_create(3, NAMES("load", "cost", "load")), ARGUMENT, "load");
    REFUSED(try_create(3, NAMES("load", NULL)), ARGUMENT, "attribute");
    REFUSED(try_create(3, NAMES(text("%0*d", TRIVET_MAX_NAME_BYTES + 1, 0))), LIMIT, "1024");
}

CASE(a_bad_agent_refuses_the_whole_insert, small) {
    const char *longest = text("%0*d", TRIVET_MAX_NAME_BYTES, 7);
    const trivet_matrix spoilt = gaussians(3, NARROW);
    row_of(spoilt, 2)[5] = NAN;
    set_up();
    AGENT_REFUSED(newcomer->id = 2, EXISTS, "id 2");
    AGENT_REFUSED(newcomer->id = 10, EXISTS, "id 10");
    AGENT_REFUSED(newcomer->id = TRIVET_NO_ID, ARGUMENT, "id");
    AGENT_REFUSED(newcomer->name = text("%s7", longest), LIMIT, "name");
    AGENT_REFUSED(newcomer->vectors = spoilt, ARGUMENT, "vector 2");
    AGENT_REFUSED(newcomer->vectors = gaussians(1, 41), ARGUMENT, "41");
    AGENT_REFUSED(newcomer->tags = NAMES(NULL), ARGUMENT, "tag");
    AGENT_REFUSED(newcomer->min_score = NAN, ARGUMENT, "min_score");
    AGENT_REFUSED(newcomer->attribute_count = 1, ARGUMENT, "NULL");
    AGENT_REFUSED(SET_ATTRIBUTES(*newcomer, {"lode", 1}), NOT_FOUND, "lode");
    AGENT_REFUSED(SET_ATTRIBUTES(*newcomer, {NULL, 1}), ARGUMENT, "NULL");
    AGENT_REFUSED(SET_ATTRIBUTES(*newcomer, {"load", 1}, {"load", 2}), ARGUMENT, "load");
    AGENT_REFUSED(SET_ATTRIBUTES(*newcomer, {"load", 1}, {"cost", NAN}), ARGUMENT, "cost");
    AGENT_REFUSED(SET_ATTRIBUTES(*newcomer, {"cost", -2e18F}), LIMIT, "cost");
    newcomer->vectors = repeated(spoilt, TRIVET_MAX_ROWS);
    REFUSED(trivet_roster_insert(staff->handle, newcomer, 1, &why), LIMIT, "2000000000");
    REFUSED(trivet_roster_insert(staff->handle, NULL, 1, &why), ARGUMENT, "agents");
    REFUSED(trivet_roster_insert(NULL, newcomer, 1, &why), ARGUMENT, "roster");
    expect_unchanged();
    newcomer->name = longest;
    expect_still_working();
}

CASE(a_bad_policy_is_refused, small) {
    set_up();
    REQUEST_REFUSED(asked.policy.similarity_weight = NAN, ARGUMENT, "similarity_weight");
    REQUEST_REFUSED(asked.policy.similarity_weight = -2e18F, LIMIT, "similarity_weight");
    REQUEST_REFUSED(asked.policy.penalty = -0.1F, ARGUMENT, "penalty");
    REQUEST_REFUSED(asked.policy.penalty = INFINITY, ARGUMENT, "penalty");
    REQUEST_REFUSED(asked.policy.penalty = 2e18F, LIMIT, "penalty");
    REQUEST_REFUSED(asked.policy.min_score = NAN, ARGUMENT, "min_score");
    REQUEST_REFUSED(asked.policy.weight_count = 1, ARGUMENT, "weight");
    REQUEST_REFUSED(asked.policy.default_count = 1, ARGUMENT, "default");
    REQUEST_REFUSED(SET_WEIGHTS(asked, {"lode", 0}), NOT_FOUND, "lode");
    REQUEST_REFUSED(SET_WEIGHTS(asked, {"load", 1}, {"load", 1}), ARGUMENT, "load");
    REQUEST_REFUSED(SET_WEIGHTS(asked, {"cost", 2e18F}), LIMIT, "cost");
    REQUEST_REFUSED(SET_DEFAULTS(asked, {"lode", 0}), NOT_FOUND, "lode");
    REQUEST_REFUSED(SET_DEFAULTS(asked, {"cost", NAN}), ARGUMENT, "cost");
    expect_still_working();
}

CASE(bad_tasks_are_refused, small) {
    set_up();
    REQUEST_REFUSED(asked.tasks.count = 1, ARGUMENT, "vectors");
    REQUEST_REFUSED(asked.tasks.vectors = (trivet_matrix){0}, ARGUMENT, "vectors");
    REQUEST_REFUSED(asked.tasks.vectors = gaussians(TASKS, 41), ARGUMENT, "41");
    REQUEST_REFUSED(asked.tasks.ids = ids_from(TRIVET_NO_ID - 1, TASKS), ARGUMENT, "task 1");
    REQUEST_REFUSED(asked.tasks.filter_count = 1, ARGUMENT, "filters");
    REQUEST_REFUSED(asked.tasks.filter_count = 3, ARGUMENT, "filter_count");
    REQUEST_REFUSED(filter_each_task(&asked)[1].range_count = 1, ARGUMENT, "ranges");
    trivet_filter *filters = filter_each_task(&asked);
    REQUEST_REFUSED(SET_RANGES(filters[1], {"lode", 0, 1}), NOT_FOUND, "lode");
    filters = filter_each_task(&asked);
    REQUEST_REFUSED(SET_RANGES(filters[1], {"load", 1, 0}), ARGUMENT, "load");
    filters = filter_each_task(&asked);
    REQUEST_REFUSED(SET_RANGES(filters[1], {"load", 0, NAN}), ARGUMENT, "load");
    REFUSED(try_score(0), ARGUMENT, "k is 0");
    asked.tasks.ids = NULL;
    REFUSED(try_assign(), ARGUMENT, "ids");
    expect_unchanged();
    expect_still_working();
}

static trivet_policy *policy_with_model(void) {
    use_model(&asked, PERCEPTRON(TRIVET_ACTIVATION_NONE, 5, 8, 2), 2);
    return &asked.policy;
}

CASE(a_model_that_does_not_fit_is_refused, small) {
    set_up();
    trivet_model *stranger = built_on_another_runtime(PERCEPTRON(TRIVET_ACTIVATION_NONE, 5, 2));
    REQUEST_REFUSED(policy_with_model()->model = stranger, ARGUMENT, "runtime");
    REQUEST_REFUSED(policy_with_model()->model_output = 2, ARGUMENT, "model_output");
    REQUEST_REFUSED(policy_with_model()->model_weight = NAN, ARGUMENT, "model_weight");
    REQUEST_REFUSED(policy_with_model()->model_attributes = &NAMES("load"), ARGUMENT, "5 inputs");
    REQUEST_REFUSED(policy_with_model()->model_attributes = &NAMES("load", "cost", "lode"),
                    NOT_FOUND, "lode");
    policy_with_model();
    REQUEST_REFUSED(asked.tasks.features = (trivet_matrix){0}, ARGUMENT, "features");
    policy_with_model();
    REQUEST_REFUSED(asked.tasks.features = gaussians(TASKS + 1, 2), ARGUMENT, "features");
    expect_still_working();
}

CASE(a_roster_of_dimension_zero_takes_no_vectors, small) {
    staff = roster_of(agents_with(zeros(AGENTS, 0)), AGENTS);
    renew();
    REFUSED(trivet_roster_insert(staff->handle, newcomer, 1, &why), ARGUMENT, "dimension");
    REQUEST_REFUSED(asked.tasks.vectors = (trivet_matrix){0}, ARGUMENT, "similarity_weight");
}

CASE(routing_needs_its_arguments, small) {
    set_up();
    DEFAULT(trivet_results, out);
    DEFAULT(trivet_agent_info, info);
    trivet_roster *handle = staff->handle;
    const trivet_tasks *tasks = &asked.tasks;
    REFUSED(trivet_roster_score(NULL, tasks, NULL, 1, NULL, &out, &why), ARGUMENT, "roster");
    REFUSED(trivet_roster_score(handle, NULL, NULL, 1, NULL, &out, &why), ARGUMENT, "tasks");
    REFUSED(trivet_roster_score(handle, tasks, NULL, 1, NULL, NULL, &why), ARGUMENT, "results");
    REFUSED(trivet_roster_assign(NULL, tasks, NULL, NULL, &out, &why), ARGUMENT, "roster");
    REFUSED(trivet_roster_assign(handle, NULL, NULL, NULL, &out, &why), ARGUMENT, "tasks");
    REFUSED(trivet_roster_assign(handle, tasks, NULL, NULL, NULL, &why), ARGUMENT, "results");
    REFUSED(trivet_roster_agent(handle, 77, &info, &why), NOT_FOUND, "77");
    REFUSED(trivet_roster_agent(handle, 0, NULL, &why), ARGUMENT, "out_info");
    REFUSED(trivet_roster_agent(NULL, 0, &info, &why), ARGUMENT, "roster");
    expect_unchanged();
}
