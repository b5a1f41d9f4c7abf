/* Short writes in the middle of a long one. The long one takes effect last, so the store must end
 * as a twin does that is given the short ones and then the long one. */
#include "tests/cancel/countdown.h"
#include "tests/sample.h"
#include "tests/unit/store/stores.h"

#include <unistd.h>

enum { ITEMS = 100, MOST_EDITS = 8 };

typedef struct race {
    edit long_edit;
    /* Made as the long write begins, and after its last merge but the one with the turn. Each list
     * ends at an edit with no keys. */
    edit early[MOST_EDITS + 1], late[MOST_EDITS + 1];

    store live, twin;
    bool has_begun, has_merged, was_redone;
} race;

static race *running;

static void apply_to_both(race *self, const edit *edits) {
    for (; edits->count; edits++) {
        const outcome got = apply_on_another_thread(self->live, *edits);
        const outcome due = apply(self->twin, *edits);
        ENSURE(got.status == due.status && got.count == due.count);
    }
}

static bool interrupt(void *context) {
    race *self = context;
    if (!is_in_long_write(self->live)) return false;
    self->was_redone |= is_turn_taken(self->live);
    if (!self->has_begun) apply_to_both(self, self->early);
    self->has_begun = true;
    return false;
}

trivet_status real_check_now(trivet_error *error) __asm__("__real_trivet_check_cancelled_now");
trivet_status wrap_check_now(trivet_error *error) __asm__("__wrap_trivet_check_cancelled_now");

trivet_status wrap_check_now(trivet_error *error) {
    race *self = running;
    if (self && self->has_begun && !self->has_merged) {
        self->has_merged = true;
        const trivet_cancel_check check = trivet_set_cancel_check((trivet_cancel_check){0});
        apply_to_both(self, self->late);
        trivet_set_cancel_check(check);
    }
    return real_check_now(error);
}

/* Returns whether the long write had to start again. */
static bool run(store_form form, race plan) {
    const uint64_t pooled = pooled_bytes();
    plan.live = new_store(form, WIDE, ITEMS);
    plan.twin = new_store(form, WIDE, ITEMS);
    apply_to_both(&plan, (edit[]){{.kind = ASSIGN, .count = 30}, {0}});
    plan.long_edit.is_padded = true;
    plan.long_edit.seed = 1000;

    running = &plan;
    trivet_cancel_ignore_clock();
    trivet_set_cancel_check((trivet_cancel_check){interrupt, &plan});
    const outcome got = apply(plan.live, plan.long_edit);
    stop_cancelling();
    running = NULL;
    ck_assert_msg(plan.has_merged, "the write was not long");

    const outcome due = apply(plan.twin, plan.long_edit);
    ck_assert_int_eq(got.status, due.status);
    ck_assert_uint_eq(got.count, due.count);
    /* A long write's new items are numbered before those of the short ones. */
    ck_assert_msg(digest_up_to(plan.live, ITEMS) == digest_up_to(plan.twin, ITEMS),
                  "form %d differs after a long write of kind %d", form, plan.long_edit.kind);
    destroy_store(plan.live);
    destroy_store(plan.twin);
    ck_assert_uint_eq(pooled_bytes(), pooled);
    return plan.was_redone;
}

static edit edit_of(edit_kind kind, size_t first, size_t count) {
    return (edit){kind, first, count, ALL_FIELDS, .seed = 1 + kind + first};
}

static edit long_edit_of(edit_kind kind) {
    if (kind == INSERT) return edit_of(INSERT, 200, LONG_INSERT);
    return kind == UPSERT ? edit_of(UPSERT, 60, 70) : edit_of(kind, 60, 35);
}

START_TEST(writes_to_other_items_are_merged) {
    for (size_t trial = 0; trial < (size_t)FORM_COUNT * (REMOVE + 1); trial++) {
        const race plan = {.long_edit = long_edit_of(trial / FORM_COUNT),
                           .early = {edit_of(INSERT, 500, 70),
                                     edit_of(REMOVE, 0, 20),
                                     edit_of(UPSERT, 15, 10),
                                     edit_of(ASSIGN, 30, 20),
                                     {UPDATE, 30, 5, .fields = TAGS},
                                     {UPDATE, 35, 5, .fields = NAMES | ATTRIBUTES}},
                           .late = {edit_of(UPDATE, 500, 5),
                                    edit_of(REMOVE, 503, 30),
                                    edit_of(INSERT, 0, 3),
                                    edit_of(RELEASE, 10, 30),
                                    {UPDATE, 28, 5, .fields = CAPACITIES | VECTORS},
                                    edit_of(ASSIGN, 0, 60)}};
        ck_assert(!run(trial % FORM_COUNT, plan));
    }
}

/* One short write, early or late, in every form. Returns in how many the long one was redone. */
static size_t count_redone(edit long_edit, edit short_edit) {
    size_t count = 0;
    for (store_form form = 0; form < FORM_COUNT; form++) {
        race plan = {.long_edit = long_edit};
        *((form + form / 2 + short_edit.kind) % 2 ? plan.late : plan.early) = short_edit;
        count += run(form, plan);
    }
    return count;
}

START_TEST(an_update_is_redone_if_its_items_change) {
    const edit some_fields = {UPDATE, 60, 35, .fields = VECTORS};
    ck_assert_uint_eq(count_redone(some_fields, (edit){UPDATE, 70, 1, TAGS, .seed = 5}),
                      FORM_COUNT);
    count_redone(some_fields, edit_of(REMOVE, 70, 1));
}

START_TEST(a_write_is_redone_if_its_new_ids_are_taken) {
    ck_assert_uint_eq(count_redone(long_edit_of(INSERT), edit_of(INSERT, 300, 1)), FORM_COUNT);
    ck_assert_uint_eq(count_redone(long_edit_of(UPSERT), edit_of(INSERT, 120, 1)), FORM_COUNT);
}

START_TEST(an_upsert_or_a_removal_prevails_over_changes) {
    ck_assert_uint_eq(count_redone(long_edit_of(UPSERT), edit_of(UPDATE, 55, 10)), 0);
    ck_assert_uint_eq(count_redone(long_edit_of(REMOVE), edit_of(UPSERT, 55, 10)), 0);
}

START_TEST(an_item_is_removed_only_once) {
    ck_assert_uint_eq(count_redone(long_edit_of(REMOVE), edit_of(REMOVE, 55, 10)), FORM_COUNT);
}

/* With string ids, it then ties after the others. */
START_TEST(an_upsert_adds_anew_what_was_removed_meanwhile) {
    count_redone(long_edit_of(UPSERT), edit_of(REMOVE, 55, 10));
}

/* Or it would take a part of the short write, which no order of the two does. */
START_TEST(a_removal_takes_what_was_added_meanwhile) {
    const edit removal = edit_of(REMOVE, 90, 20);
    count_redone(removal, edit_of(UPSERT, 98, 4));
    ck_assert_uint_eq(count_redone(removal, edit_of(INSERT, 110, 4)), 0);
}

static void draw_edits(uint64_t *seed, edit *out_edits) {
    for (size_t count = draw(seed, MOST_EDITS / 2 + 1); count; count--) {
        edit *next = out_edits++;
        next->kind = draw(seed, KIND_COUNT);
        next->first = draw(seed, ITEMS + 40);
        next->count = 1 + draw(seed, draw(seed, 4) ? 4 : 40);
        next->fields = (unsigned)draw(seed, ALL_FIELDS + 1);
        next->seed = draw(seed, 1000);
    }
}

START_TEST(random_writes_end_as_in_a_serial_order) {
    for (size_t trial = 0; trial < (sample_is_short() ? 16 : 96); trial++) {
        uint64_t seed = trial;
        race plan = {.long_edit = long_edit_of(trial / FORM_COUNT % (REMOVE + 1))};
        edit *long_edit = &plan.long_edit;
        long_edit->fields = (unsigned)draw(&seed, ALL_FIELDS + 1);
        long_edit->first = long_edit->kind == INSERT ? ITEMS + draw(&seed, 60) : draw(&seed, 65);
        if (long_edit->kind == REMOVE) long_edit->count += draw(&seed, 40);
        draw_edits(&seed, plan.early);
        draw_edits(&seed, plan.late);
        run(trial % FORM_COUNT, plan);
    }
}

typedef struct numbering {
    store rows;
    trivet_id first_ids[2];
    size_t inserts;
} numbering;

static trivet_id insert_numbered(store rows, size_t count) {
    static const float ones[WIDE] = {1};
    trivet_matrix vectors = trivet_matrix_of(ones, count, WIDE);
    vectors.row_stride = 0;
    trivet_id first = TRIVET_NO_ID;
    const trivet_insert_options options = {.size = sizeof options, .first_id = &first};
    ENSURE(trivet_table_insert(rows.table, &vectors, &options, NULL) == TRIVET_OK);
    return first;
}

static void *insert_three(void *context) {
    numbering *self = context;
    self->first_ids[self->inserts++] = insert_numbered(self->rows, 3);
    return NULL;
}

static bool insert_meanwhile(void *context) {
    numbering *self = context;
    ENSURE(!is_turn_taken(self->rows));
    if (is_in_long_write(self->rows) && self->inserts < 2) run_on_threads(1, insert_three, self);
    return false;
}

START_TEST(rows_without_ids_are_numbered_apart) {
    for (store_form form = PLAIN_TABLE; form <= TEXT_TABLE; form++) {
        numbering self = {.rows = new_store(form, WIDE, ITEMS)};
        trivet_cancel_ignore_clock();
        trivet_set_cancel_check((trivet_cancel_check){insert_meanwhile, &self});
        ck_assert_uint_eq(insert_numbered(self.rows, LONG_INSERT), ITEMS);
        stop_cancelling();
        ck_assert_uint_eq(self.first_ids[0], ITEMS + LONG_INSERT);
        ck_assert_uint_eq(self.first_ids[1], ITEMS + LONG_INSERT + 3);
        ck_assert_uint_eq(insert_numbered(self.rows, 1), ITEMS + LONG_INSERT + 6);
        ck_assert_uint_eq(trivet_table_row_count(self.rows.table), ITEMS + LONG_INSERT + 7);
        digest(self.rows);
        destroy_store(self.rows);
    }
}

typedef struct forking {
    store live;
    uint64_t before;
    size_t forks;
} forking;

static void *fork_and_write(void *context) {
    const forking *self = context;
    const pid_t child = fork();
    if (child) {
        assert_exits_cleanly(child);
        return NULL;
    }
    const bool is_same = digest(self->live) == self->before;
    const edit again = {INSERT, 200, LONG_INSERT, ALL_FIELDS, .is_padded = true};
    const bool writes = apply(self->live, edit_of(UPSERT, 90, 20)).status == TRIVET_OK &&
                        apply(self->live, again).status == TRIVET_OK;
    _exit(!is_same || !writes || digest(self->live) == self->before);
}

static bool fork_meanwhile(void *context) {
    forking *self = context;
    if (is_in_long_write(self->live) && !self->forks++) run_on_threads(1, fork_and_write, self);
    return false;
}

START_TEST(the_child_of_a_fork_lacks_a_write_that_was_under_way) {
    for (store_form form = 0; form < FORM_COUNT; form++) {
        forking self = {.live = new_store(form, WIDE, ITEMS)};
        self.before = digest(self.live);
        edit long_edit = long_edit_of((edit_kind)form);
        long_edit.is_padded = true;
        trivet_cancel_ignore_clock();
        trivet_set_cancel_check((trivet_cancel_check){fork_meanwhile, &self});
        ASSERT_OK(apply(self.live, long_edit).status);
        stop_cancelling();
        ck_assert(self.forks && digest(self.live) != self.before);
        destroy_store(self.live);
    }
}

UNIT_MAIN("long writes", writes_to_other_items_are_merged, an_update_is_redone_if_its_items_change,
          a_write_is_redone_if_its_new_ids_are_taken, an_upsert_or_a_removal_prevails_over_changes,
          an_item_is_removed_only_once, an_upsert_adds_anew_what_was_removed_meanwhile,
          a_removal_takes_what_was_added_meanwhile, random_writes_end_as_in_a_serial_order,
          rows_without_ids_are_numbered_apart, the_child_of_a_fork_lacks_a_write_that_was_under_way)
