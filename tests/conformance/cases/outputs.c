/* A caller may leave out any of the result arrays, and the options. */
#include "tests/conformance/support/roster.h"
#include "tests/conformance/support/table.h"

enum { QUERIES = 5, ARRAY_SETS = 32 };

/* Results with fresh arrays where `set` has a bit. `out_all` has those, and `due`'s for the rest.
 */
static trivet_results some_arrays(unsigned set, answer due, answer *out_all) {
    const trivet_results fresh = new_answer(due.queries, due.k, due.term_count).out;
    DEFAULT(trivet_results, some);
    *out_all = due;
    if (set & 1) some.ids = out_all->out.ids = fresh.ids;
    if (set & 2) some.scores = out_all->out.scores = fresh.scores;
    if (set & 4) some.counts = out_all->out.counts = fresh.counts;
    if (set & 8) some.outcomes = out_all->out.outcomes = fresh.outcomes;
    if (set & 16) some.terms = out_all->out.terms = fresh.terms;
    return some;
}

CASE(a_search_fills_any_set_of_arrays, small) {
    table *rows = table_of(gaussians(20, NARROW));
    const trivet_matrix queries = gaussians(QUERIES, NARROW);
    row_of(queries, 1)[0] = NAN;
    const answer due = search(rows, queries, 4);
    for (unsigned set = 0; set < ARRAY_SETS / 2; set++) {
        answer got;
        const trivet_results out = some_arrays(set, due, &got);
        OK(trivet_table_search(rows->handle, &queries, due.k, NULL, &out, &why));
        expect_same_answer(got, due);
    }
}

CASE(scoring_fills_any_set_of_arrays, small) {
    roster *staff = roster_of(agents_with(gaussians(3, NARROW)), 3);
    const request asked = request_for(gaussians(QUERIES, NARROW));
    const answer due = score(staff, &asked, 4);
    for (unsigned set = 0; set < ARRAY_SETS; set++) {
        answer got;
        const trivet_results out = some_arrays(set, due, &got);
        OK(trivet_roster_score(staff->handle, &asked.tasks, NULL, due.k, NULL, &out, &why));
        expect_same_answer(got, due);
    }
}

CASE(assignment_fills_any_set_of_arrays, small) {
    trivet_agent *agents = agents_with(gaussians(3, NARROW));
    for (size_t index = 0; index < 3; index++) agents[index].capacity = 1;
    roster *staff = roster_of(agents, 3);
    const request asked = numbered(gaussians(QUERIES, NARROW), 0);
    const answer due = assign(staff, &asked);
    for (unsigned set = 0; set < ARRAY_SETS; set++) {
        EXPECT(trivet_roster_release(staff->handle, asked.tasks.ids, QUERIES) == 3);
        answer got;
        const trivet_results out = some_arrays(set, due, &got);
        OK(trivet_roster_assign(staff->handle, &asked.tasks, NULL, NULL, &out, &why));
        expect_same_answer(got, due);
        /* A replay gives what the first call left out, too. */
        expect_same_answer(assign(staff, &asked), due);
    }
}
