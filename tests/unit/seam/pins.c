/* The calls that pass a pinned one pin versions of their own, so several are alive at once, and a
 * device's copy must go forwards and then backwards. Every answer is held to the oracle's for the
 * state that its call pinned. */
#include "tests/unit/seam/pins.h"

#include "runtime/base/pin_notice.h"
#include "tests/conformance/support/churn.h"

enum { MOST_DEPTH = 3, QUERIES = 5 };

typedef struct nesting {
    churn *all;
    size_t depth, passings;
} nesting;

static void pass_table_call(void *context);
static void pass_roster_call(void *context);

static void listen_if_shallow(nesting *self, trivet_pin_listener *listener) {
    if (self->depth < MOST_DEPTH && (!self->depth || one_in(2)))
        trivet_listen_for_pin(listener, self);
}

static void destroy_table(void *handle) { trivet_table_destroy(handle); }
static void destroy_roster(void *handle) { trivet_roster_destroy(handle); }

static void call_table(nesting *self) {
    table *rows = self->all->rows;
    const request asked = queries_for(self->all, QUERIES);
    const size_t k = 1 + below(one_in(3) ? rows->copy.count + 2 : 8);
    const bool saves = one_in(4);
    listen_if_shallow(self, pass_table_call);
    if (!saves) {
        search_filtered(rows, asked.tasks.vectors, k, asked.tasks.filters, QUERIES);
        return;
    }
    const answer due = mirror_score(&rows->copy, &asked, k);
    const answer got = new_answer(QUERIES, k, 0);
    const char *path = temporary_file();
    trivet_table *loaded = NULL;
    OK(trivet_table_save(rows->handle, path, &why));
    OK(trivet_table_load(here->runtime, path, NULL, &loaded, &why));
    defer(destroy_table, loaded);
    const trivet_search_options options = {
        .size = sizeof options, .filters = asked.tasks.filters, .filter_count = QUERIES};
    OK(trivet_table_search(loaded, &asked.tasks.vectors, k, &options, &got.out, &why));
    expect_same_answer(got, due);
}

static void call_roster(nesting *self) {
    roster *staff = self->all->staff;
    const trivet_matrix vectors = gaussians(QUERIES, NARROW);
    request asked = staff->copy.count ? random_request(staff, vectors) : numbered(vectors, 0);
    asked.keep_holds = false;
    const size_t choice = below(4);
    const size_t k = 1 + below(one_in(3) ? staff->copy.count + 2 : 8);
    listen_if_shallow(self, pass_roster_call);
    if (choice < 2) {
        score(staff, &asked, k);
        return;
    }
    const answer due = mirror_assign(&staff->copy, &asked);
    const answer got = new_answer(QUERIES, 1, staff->copy.term_count);
    trivet_roster *asked_of = staff->handle;
    if (choice == 2) {
        const char *path = temporary_file();
        OK(trivet_roster_save(staff->handle, path, &why));
        OK(trivet_roster_load(here->runtime, path, NULL, &asked_of, &why));
        defer(destroy_roster, asked_of);
    }
    DEFAULT(trivet_assign_options, options);
    options.keep_holds = false;
    OK(trivet_roster_assign(asked_of, &asked.tasks, &asked.policy, &options, &got.out, &why));
    expect_same_answer(got, due);
}

static void pass(nesting *self, void (*write)(churn *), void (*call)(nesting *)) {
    self->passings++;
    self->depth++;
    for (size_t writes = 1 + below(3); writes > 0; writes--) write(self->all);
    if (!one_in(4)) call(self);
    self->depth--;
}

static void pass_table_call(void *context) { pass(context, churn_table, call_table); }
static void pass_roster_call(void *context) { pass(context, churn_roster, call_roster); }

static void stop_listening(void *unused) { trivet_listen_for_pin(NULL, unused); }

void live_with_pins(history plan) {
    nesting self = {.all = new_churn(plan.most)};
    defer(stop_listening, NULL);
    for (size_t step = 0; step < plan.steps; step++) {
        note("step %zu", step);
        if (plan.before_step) plan.before_step();
        /* With nothing pinned, these are made in place. */
        churn_table(self.all);
        churn_roster(self.all);
        call_table(&self);
        call_roster(&self);
    }
    EXPECT(self.passings >= 2 * plan.steps);
}

CASE(small_writes_pass_pinned_calls, large) { live_with_pins((history){.steps = 40, .most = 6}); }

CASE(large_writes_pass_pinned_calls, large) { live_with_pins((history){.steps = 25, .most = 200}); }

/* Its table has more than one segment. */
CASE(writes_pass_pinned_calls_on_a_large_store, large) {
    nesting self = {.all = new_churn(20)};
    defer(stop_listening, NULL);
    insert(self.all->rows, gaussians(8100, NARROW), NULL, NULL);
    self.all->most = 100;
    for (size_t step = 0; step < 8; step++) call_table(&self);
}
