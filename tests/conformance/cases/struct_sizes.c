/* Callers built against an older release, whose structs are shorter, or against a newer one. */
#include "tests/conformance/support/roster.h"
#include "tests/conformance/support/table.h"

enum { NEW_BYTES = 24 };

/* An array of structs as a release that ends them at `size` has it, with no byte to spare. */
static void *resized(const void *structs, size_t count, size_t size) {
    const size_t own_size = *(const size_t *)structs;
    char *copy = scratch(count * size);
    for (size_t index = 0; index < count; index++) {
        memcpy(copy + index * size, (const char *)structs + index * own_size,
               size < own_size ? size : own_size);
        memcpy(copy + index * size, &size, sizeof size);
    }
    return copy;
}

static void *newer(const void *structs, size_t count) {
    return resized(structs, count, *(const size_t *)structs + NEW_BYTES);
}

static void *with_unknown_field(const void *one) {
    char *copy = newer(one, 1);
    copy[*(const size_t *)one + NEW_BYTES - 1] = 1;
    return copy;
}

#define EXPECT_INITIALISER_FITS(type)                                         \
    do {                                                                      \
        DEFAULT(type, defaults);                                              \
        for (size_t size = 16; size <= sizeof(type) + NEW_BYTES; size += 8) { \
            void *got = guarded(size);                                        \
            type##_init(got, size);                                           \
            EXPECT(memcmp(got, resized(&defaults, 1, size), size) == 0);      \
        }                                                                     \
    } while (0)

CASE(an_initialiser_fills_just_the_size_that_it_is_given, small) {
    EXPECT_INITIALISER_FITS(trivet_runtime_options);
    EXPECT_INITIALISER_FITS(trivet_device_info);
    EXPECT_INITIALISER_FITS(trivet_report);
    EXPECT_INITIALISER_FITS(trivet_pool_stats);
    EXPECT_INITIALISER_FITS(trivet_cosine_options);
    EXPECT_INITIALISER_FITS(trivet_grid_step);
    EXPECT_INITIALISER_FITS(trivet_grid_options);
    EXPECT_INITIALISER_FITS(trivet_filter);
    EXPECT_INITIALISER_FITS(trivet_results);
    EXPECT_INITIALISER_FITS(trivet_table_options);
    EXPECT_INITIALISER_FITS(trivet_insert_options);
    EXPECT_INITIALISER_FITS(trivet_search_options);
    EXPECT_INITIALISER_FITS(trivet_row_changes);
    EXPECT_INITIALISER_FITS(trivet_agent_change);
    EXPECT_INITIALISER_FITS(trivet_part);
    EXPECT_INITIALISER_FITS(trivet_step);
    EXPECT_INITIALISER_FITS(trivet_model_options);
    EXPECT_INITIALISER_FITS(trivet_predict_options);
    EXPECT_INITIALISER_FITS(trivet_roster_options);
    EXPECT_INITIALISER_FITS(trivet_agent);
    EXPECT_INITIALISER_FITS(trivet_agent_info);
    EXPECT_INITIALISER_FITS(trivet_tasks);
    EXPECT_INITIALISER_FITS(trivet_policy);
    EXPECT_INITIALISER_FITS(trivet_score_options);
    EXPECT_INITIALISER_FITS(trivet_assign_options);
    EXPECT_INITIALISER_FITS(trivet_hold);
    EXPECT_INITIALISER_FITS(trivet_evaluate_options);
    EXPECT_INITIALISER_FITS(trivet_fit_options);
    EXPECT_INITIALISER_FITS(trivet_json_reader_options);
    EXPECT_INITIALISER_FITS(trivet_json_options);
    EXPECT_INITIALISER_FITS(trivet_json_answer);
}

/* The struct up to `field`, for an older caller; the struct and more, for a newer one. */
#define AS_BUILT(is_older, structs, count, field)                                  \
    ((is_older) ? resized(structs, count, offsetof(__typeof__(*(structs)), field)) \
                : newer(structs, count))

CASE(older_and_newer_callers_search, small) {
    const trivet_matrix queries = gaussians(3, NARROW);
    table *in = empty_table(NARROW, NULL);
    insert(in, gaussians(20, NARROW), NULL, tags_for_rows(20, 2, 2));
    trivet_filter *filters = new_filters(3);
    filters[1].require = filters[2].forbid = NAMES("tag1");
    const answer due = search_filtered(in, queries, 20, filters, 3);
    for (int older = 0; older <= 1; older++) {
        DEFAULT(trivet_search_options, options);
        options.filters = AS_BUILT(older, filters, 3, excluded);
        options.filter_count = 3;
        const answer got = new_answer(3, 20, 0);
        OK(trivet_table_search(in->handle, &queries, 20, AS_BUILT(older, &options, 1, report),
                               AS_BUILT(older, &got.out, 1, terms), &why));
        expect_same_answer(got, due);
    }
}

CASE(older_and_newer_callers_route, small) {
    for (int older = 0; older <= 1; older++) {
        const trivet_agent *agents = agents_with(gaussians(5, NARROW));
        roster *staff = empty_roster(NARROW, usual_attributes);
        OK(trivet_roster_insert(staff->handle, AS_BUILT(older, agents, 5, tags), 5, &why));
        mirror_insert(&staff->copy, agents, 5);
        request asked = numbered(gaussians(9, NARROW), 0);
        asked.policy.similarity_weight = -2;
        DEFAULT(trivet_assign_options, options);
        const answer got = new_answer(9, 1, staff->copy.term_count);
        OK(trivet_roster_assign(staff->handle, AS_BUILT(older, &asked.tasks, 1, features),
                                AS_BUILT(older, &asked.policy, 1, weights),
                                AS_BUILT(older, &options, 1, report), &got.out, &why));
        expect_same_answer(got, mirror_assign(&staff->copy, &asked));
        expect_same_agents(staff);
    }
}

CASE(older_and_newer_callers_build_models, small) {
    model *net = reference_model();
    const trivet_matrix inputs = gaussians(2, 32);
    for (int older = 0; older <= 1; older++) {
        model *twin = copy_of(net, sizeof *net);
        twin->net.steps = AS_BUILT(older, net->net.steps, net->net.step_count, epsilon);
        OK(try_build(twin));
        float *got = OUTPUT(float, 16);
        OK(trivet_model_predict(twin->handle, &inputs, NULL, got, &why));
        expect_same_floats(got, predict(net, inputs), 16);
    }
}

CASE(a_shorter_struct_is_not_written_past, small) {
    const trivet_matrix rows = gaussians(2, NARROW);
    DEFAULT(trivet_cosine_options, options);
    options.report = guarded(offsetof(trivet_report, reason));
    trivet_report_init(options.report, offsetof(trivet_report, reason));
    OK(trivet_cosine_pairs(here->runtime, &rows, &rows, &options, OUTPUT(float, 2), &why));
    EXPECT(options.report->device[0]);

    trivet_agent_info *info = guarded(offsetof(trivet_agent_info, capacity));
    trivet_agent_info_init(info, offsetof(trivet_agent_info, capacity));
    OK(trivet_roster_agent(roster_of(agents_with(rows), 2)->handle, 1, info, &why));
    EXPECT(info->vector_count == 1);

    trivet_pool_stats *stats = guarded(offsetof(trivet_pool_stats, resident_device_bytes));
    trivet_pool_stats_init(stats, offsetof(trivet_pool_stats, resident_device_bytes));
    OK(trivet_runtime_pool_stats(here->runtime, stats, &why));
    EXPECT(stats->resident_host_bytes > 0);
}

/* Passes `call`, as `given`, a struct that sets an unknown field, and one that was never filled. */
#define EXPECT_SIZE_CHECKED(type, call)                    \
    do {                                                   \
        DEFAULT(type, defaults);                           \
        const type *given = with_unknown_field(&defaults); \
        REFUSED(call, UNSUPPORTED, #type);                 \
        given = NEW(type, 1);                              \
        REFUSED(call, ARGUMENT, #type "_init");            \
    } while (0)

CASE(tables_refuse_a_field_that_they_do_not_know, small) {
    const trivet_matrix rows = gaussians(2, NARROW);
    trivet_table *handle = table_of(rows)->handle;
    trivet_table *made = NULL;
    trivet_runtime *runtime = NULL;
    DEFAULT(trivet_results, out);
    DEFAULT(trivet_search_options, options);
    options.filter_count = 1;
    EXPECT_SIZE_CHECKED(trivet_runtime_options, trivet_runtime_create(given, &runtime, &why));
    EXPECT_SIZE_CHECKED(trivet_table_options,
                        trivet_table_create(here->runtime, 3, given, &made, &why));
    EXPECT_SIZE_CHECKED(trivet_insert_options, trivet_table_insert(handle, &rows, given, &why));
    EXPECT_SIZE_CHECKED(trivet_search_options,
                        trivet_table_search(handle, &rows, 1, given, &out, &why));
    EXPECT_SIZE_CHECKED(trivet_results, trivet_table_search(handle, &rows, 1, NULL, given, &why));
    EXPECT_SIZE_CHECKED(
        trivet_filter,
        (options.filters = given, trivet_table_search(handle, &rows, 1, &options, &out, &why)));
    EXPECT_SIZE_CHECKED(trivet_cosine_options, trivet_cosine_pairs(here->runtime, &rows, &rows,
                                                                   given, OUTPUT(float, 2), &why));
    trivet_filter *mixed = new_filters(2);
    mixed[1].size -= sizeof(size_t);
    options.filters = mixed;
    options.filter_count = 2;
    REFUSED(trivet_table_search(handle, &rows, 1, &options, &out, &why), ARGUMENT,
            "trivet_filter 1");
    EXPECT(trivet_table_row_count(handle) == 2);
}

CASE(rosters_refuse_a_field_that_they_do_not_know, small) {
    roster *staff = roster_of(agents_with(gaussians(2, NARROW)), 2);
    trivet_roster *handle = staff->handle;
    trivet_roster *made = NULL;
    const trivet_tasks tasks = numbered(gaussians(1, NARROW), 0).tasks;
    DEFAULT(trivet_results, out);
    EXPECT_SIZE_CHECKED(trivet_roster_options,
                        trivet_roster_create(here->runtime, 3, given, &made, &why));
    EXPECT_SIZE_CHECKED(trivet_agent, trivet_roster_insert(handle, given, 1, &why));
    EXPECT_SIZE_CHECKED(trivet_tasks, trivet_roster_assign(handle, given, NULL, NULL, &out, &why));
    EXPECT_SIZE_CHECKED(trivet_policy,
                        trivet_roster_assign(handle, &tasks, given, NULL, &out, &why));
    EXPECT_SIZE_CHECKED(trivet_assign_options,
                        trivet_roster_assign(handle, &tasks, NULL, given, &out, &why));
    EXPECT_SIZE_CHECKED(trivet_score_options,
                        trivet_roster_score(handle, &tasks, NULL, 1, given, &out, &why));
    expect_same_agents(staff);
}

CASE(models_refuse_a_field_that_they_do_not_know, small) {
    model *net = reference_model();
    const trivet_matrix inputs = gaussians(1, 32);
    trivet_model *made = NULL;
    EXPECT_SIZE_CHECKED(trivet_step,
                        trivet_model_create(here->runtime, 3, given, 1, NULL, &made, &why));
    EXPECT_SIZE_CHECKED(trivet_model_options, trivet_model_create(here->runtime, 32, net->net.steps,
                                                                  1, given, &made, &why));
    EXPECT_SIZE_CHECKED(trivet_predict_options,
                        trivet_model_predict(built(net), &inputs, given, OUTPUT(float, 8), &why));
}
