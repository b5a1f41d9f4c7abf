/* Ranges compare attributes as they were given, at float64 precision. Scores round them. */
#include "tests/conformance/support/roster.h"

#include <float.h>

#define SET_EXACT(agent, ...) \
    SET_LIST((agent).exact_attributes, (agent).exact_attribute_count, __VA_ARGS__)

CASE(numbers_that_round_into_a_range_do_not_pass, small) {
    const trivet_matrix skill = gaussians(1, NARROW);
    trivet_agent *agent = agents_with(skill);
    SET_EXACT(*agent, {"seen", 1800000000}, {"tenant", 20000001});
    roster *staff = empty_roster(NARROW, NAMES("seen", "tenant"));
    enlist(staff, agent, 1);
    request asked = numbered(repeated(skill, 5), 0);
    trivet_filter *filters = filter_each_task(&asked);
    SET_EXACT_RANGES(filters[0], {"seen", 1800000060, INFINITY});
    SET_EXACT_RANGES(filters[1], {"tenant", 20000000, 20000000});
    SET_EXACT_RANGES(filters[2], {"tenant", 20000001, 20000001}, {"seen", -INFINITY, 1800000000});
    SET_RANGES(filters[3], {"tenant", 20000000, 20000000});
    SET_RANGES(filters[4], {"tenant", 20000000, 20000000});
    SET_EXACT_RANGES(filters[4], {"seen", 1800000001, INFINITY});
    const answer got[] = {score(staff, &asked, 1), assign(staff, &asked)};
    for (size_t call = 0; call < COUNT(got); call++)
        for (size_t task = 0; task < 5; task++)
            EXPECT(got[call].out.outcomes[task] ==
                   (task == 2 || task == 3 ? TRIVET_OUTCOME_OK : TRIVET_OUTCOME_NONE_ELIGIBLE));
}

/* Values of both signs, each between its neighbours. Some are where float32 rounds to even or to
 * zero, and one's neighbours differ from it in both halves of their bits. */
static const double centres[] = {0, 0x1p-150, 0.8, 1, 1 + 0x1p-24, 1 + 0x1p-21, 20000001, 9e17};
enum { VALUES = 6 * COUNT(centres) };

static double value_at(size_t index) {
    const double centre = centres[index / 6] * (index % 2 ? -1 : 1);
    const double towards[] = {-INFINITY, centre, INFINITY};
    return nextafter(centre, towards[index / 2 % 3]);
}

/* For each value, the ranges up to it, from it, and of it alone. */
static request ranges_at_each_value(trivet_matrix skill, bool is_exact) {
    request asked = request_for(repeated(skill, 3 * VALUES));
    trivet_filter *filters = filter_each_task(&asked);
    for (size_t task = 0; task < asked.tasks.count; task++) {
        const double low = task % 3 == 0 ? -INFINITY : value_at(task / 3);
        const double high = task % 3 == 1 ? INFINITY : value_at(task / 3);
        if (is_exact)
            SET_EXACT_RANGES(filters[task], {"load", low, high});
        else
            SET_RANGES(filters[task], {"load", (float)low, (float)high});
    }
    return asked;
}

static roster *an_agent_for_each_value(trivet_matrix skill) {
    trivet_agent *agents = agents_with(repeated(skill, VALUES + 1));
    for (size_t index = 0; index < VALUES; index++)
        SET_EXACT(agents[index], {"load", value_at(index)});
    return roster_of(agents, VALUES + 1);
}

CASE(exact_ranges_tell_neighbours_apart, small) {
    const trivet_matrix skill = gaussians(1, NARROW);
    const request asked = ranges_at_each_value(skill, true);
    const answer got = score(an_agent_for_each_value(skill), &asked, VALUES);
    /* The first six are zero and its neighbours, twice each, since -0 is 0. */
    for (size_t index = 0; index < VALUES; index++)
        EXPECT(got.out.counts[3 * index + 2] == (index < 6 ? 2 : 1));
}

CASE(float_ranges_compare_rounded_values, small) {
    const trivet_matrix skill = gaussians(1, NARROW);
    request asked = ranges_at_each_value(skill, false);
    trivet_filter *filters = (trivet_filter *)asked.tasks.filters;
    SET_RANGES(filters[0], {"load", -FLT_MAX, FLT_MAX});
    SET_RANGES(filters[1], {"load", INFINITY, INFINITY});
    const answer got = score(an_agent_for_each_value(skill), &asked, VALUES);
    EXPECT(got.out.counts[0] == VALUES && got.out.counts[1] == 0);
}

CASE(a_default_is_compared_as_it_was_given, small) {
    const trivet_matrix skill = gaussians(1, NARROW);
    roster *staff = roster_of(agents_with(skill), 1);
    request asked = request_for(repeated(skill, 3));
    trivet_filter *filters = filter_each_task(&asked);
    SET_EXACT_RANGES(filters[0], {"load", 20000000, 20000000});
    SET_EXACT_RANGES(filters[1], {"load", 20000001, 20000001});
    SET_RANGES(filters[2], {"load", 20000000, 20000000});
    EXPECT(count_outcomes(score(staff, &asked, 1), TRIVET_OUTCOME_OK) == 0);
    SET_LIST(asked.policy.exact_defaults, asked.policy.exact_default_count, {"load", 20000001});
    const answer got = score(staff, &asked, 1);
    EXPECT(!got.out.counts[0] && got.out.counts[1] && got.out.counts[2]);
}

CASE(scores_are_those_of_the_rounded_values, small) {
    const trivet_matrix skills = gaussians(VALUES, NARROW);
    trivet_agent *exact = agents_with(skills);
    trivet_agent *rounded = agents_with(skills);
    for (size_t index = 0; index < VALUES; index++) {
        SET_EXACT(exact[index], {"load", value_at(index)});
        SET_ATTRIBUTES(rounded[index], {"load", (float)value_at(index)});
    }
    request asked = request_for(gaussians(2, NARROW));
    SET_WEIGHTS(asked, {"load", -0.3F}, {"cost", 0.7F});
    SET_DEFAULTS(asked, {"cost", 0.1F});
    const answer due = score(roster_of(rounded, VALUES), &asked, VALUES);
    asked.policy.default_count = 0;
    SET_LIST(asked.policy.exact_defaults, asked.policy.exact_default_count, {"cost", 0.1});
    expect_same_answer(score(roster_of(exact, VALUES), &asked, VALUES), due);
}

/* These are all the same float32. */
static double random_time(void) { return 1800000000.0 + (double)below(60); }

static void score_by_time(roster *staff) {
    request asked = request_for(gaussians(3, NARROW));
    trivet_filter *filters = filter_each_task(&asked);
    for (size_t task = 0; task < asked.tasks.count; task++) {
        const double from = random_time();
        SET_EXACT_RANGES(filters[task], {"cost", from, from + 30});
    }
    score(staff, &asked, 5);
    score(staff, &asked, staff->copy.count);
}

static void change_and_compact(size_t count) {
    const trivet_matrix rows = gaussians(count + 1, NARROW);
    trivet_agent *agents = agents_with(rows_of(rows, 0, count));
    for (size_t index = 0; index < count; index++)
        SET_EXACT(agents[index], {"cost", random_time()});
    roster *staff = roster_of(agents, count);
    score_by_time(staff);
    /* New values alone, and then more vectors, which move the agents. */
    for (size_t round = 0; round < 2; round++) {
        trivet_agent_change *changes = changes_for(ids_from(count - 4, 4), 4);
        const trivet_matrix two = rows_of(rows, 0, 2);
        for (size_t index = 0; index < 4; index++) {
            if (round)
                changes[index].vectors = &two;
            else
                SET_EXACT(changes[index], {"cost", random_time()});
        }
        change(staff, changes, 4);
        score_by_time(staff);
    }
    dismiss(staff, ids_from(0, count / 2), count / 2);
    score_by_time(staff);
    reload_roster(staff);
    score_by_time(staff);
}

CASE(exact_values_outlast_changes, small) { change_and_compact(70); }
CASE(exact_values_outlast_changes_to_a_large_roster, large) { change_and_compact(3000); }
