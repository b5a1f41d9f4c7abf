/* Long and short writers, assignments, saves and forks, all at once. What is checked holds in every
 * order of the calls. */
#include "ops/roster/roster.h"
#include "tests/sample.h"
#include "tests/unit/store/stores.h"

#include <unistd.h>

/* Each writer has keys of its own, from RANGE times its number. */
enum { WRITERS = 3, RANGE = 400, ITEMS = 60 };

static store live;
static atomic_size_t next_role, writers_left;

static size_t steps(void) { return sample_is_short() ? 12 : 40; }

static edit edit_at(size_t writer, size_t step) {
    uint64_t seed = writer << 32 | step;
    edit made = {.kind = (edit_kind)(step % (REMOVE + 1)), .seed = step, .fields = ALL_FIELDS};
    made.is_padded = writer && !draw(&seed, 3);
    made.first = writer * RANGE + (made.kind == INSERT ? ITEMS : draw(&seed, 20));
    made.count = made.kind == INSERT && made.is_padded ? LONG_INSERT : 1 + draw(&seed, 30);
    if (made.kind == REMOVE) made.count = RANGE - 40, made.first += 20;
    return made;
}

static void write_along(size_t writer) {
    for (size_t step = 0; step < steps(); step++) {
        const trivet_status status = apply(live, edit_at(writer, step)).status;
        ENSURE(status == TRIVET_OK || status == TRIVET_ERROR_NOT_FOUND);
    }
    writers_left--;
}

/* A pinned version is whole, and stays as it is. So is a saved one. */
static void look_and_save(void) {
    const trivet_store_version *version = trivet_collection_pin(live.collection);
    const uint64_t at_first = digest_of_version(version, UINT64_MAX);
    store loaded;
    ENSURE(save_store(live, "saved") == TRIVET_OK &&
           load_store(live, "saved", &loaded) == TRIVET_OK);
    digest(loaded);
    destroy_store(loaded);
    ENSURE(digest_of_version(version, UINT64_MAX) == at_first);
    trivet_release(version);
}

static void fork_and_write(void) {
#if !defined(__SANITIZE_THREAD__) && !defined(__SANITIZE_ADDRESS__)
    /* A sanitizer's allocator may be locked in the child. */
    const pid_t child = fork();
    if (!child) {
        const edit change = {UPSERT, 0, 100, ALL_FIELDS, .seed = 1};
        const uint64_t before = digest(live);
        _exit(apply(live, change).status != TRIVET_OK || digest(live) == before);
    }
    assert_exits_cleanly(child);
#endif
}

static void *play_role(void *unused) {
    const size_t role = next_role++;
    if (role < WRITERS) write_along(role);
    for (size_t call = 0; role >= WRITERS && writers_left; call++) {
        ENSURE(apply(live, (edit){ASSIGN, call % 50, 10, .seed = call}).status == TRIVET_OK);
        apply(live, (edit){RELEASE, call * 7 % 50, .count = 5});
        if (role == WRITERS) look_and_save();
        if (role > WRITERS && call % 8 == 0) fork_and_write();
        sleep_ms(1);
    }
    return unused;
}

START_TEST(no_write_is_lost) {
    for (store_form form = 0; form < FORM_COUNT; form++) {
        live = new_store(form, WIDE, ITEMS);
        next_role = 0;
        writers_left = WRITERS;
        run_on_threads(WRITERS + 2, play_role, NULL);
        digest(live);
        const store twin = new_store(form, WIDE, ITEMS);
        for (size_t at = 0; at < WRITERS * steps(); at++)
            apply(twin, edit_at(at / steps(), at % steps()));
        ck_assert(digest_of_version(trivet_collection_latest(live.collection), 0) ==
                  digest_of_version(trivet_collection_latest(twin.collection), 0));
        destroy_store(live);
        destroy_store(twin);
        ck_assert_uint_eq(pooled_bytes(), 0);
    }
}

static void assert_within_capacities(trivet_roster *roster) {
    trivet_resident_begin_read(roster->collection.resident);
    const trivet_store *agents = &trivet_collection_latest(&roster->collection)->store;
    size_t total = 0;
    TRIVET_EACH_ITEM(item, agents) {
        const size_t held =
            trivet_holds_on(&roster->holds, trivet_store_position(agents, item)).count;
        ENSURE(held <= TRIVET_STORED(uint64_t, agents, CAPACITIES, item));
        total += held;
    }
    ENSURE(total == roster->holds.count);
    trivet_resident_end_read(roster->collection.resident);
}

/* Two threads have the same tasks. Agents come back with other capacities, but without holds. */
static void *assign_or_replace(void *unused) {
    const size_t role = next_role++;
    uint64_t seed = role;
    for (size_t step = 0; step < 10 * steps(); step++) {
        const size_t first = role ? role / 2 * 40 + draw(&seed, 30) : draw(&seed, ITEMS - 10);
        edit change = {role ? RELEASE : REMOVE, first, 10, ALL_FIELDS, .seed = step};
        ENSURE(apply(live, change).status == TRIVET_OK);
        change.kind = role ? ASSIGN : INSERT;
        ENSURE(apply(live, change).status == TRIVET_OK);
        assert_within_capacities(live.roster);
    }
    return unused;
}

START_TEST(holds_keep_to_capacities_and_to_agents_that_exist) {
    for (store_form form = PLAIN_ROSTER; form <= TEXT_ROSTER; form++) {
        live = new_store(form, 512, ITEMS);
        next_role = 0;
        run_on_threads(4, assign_or_replace, NULL);
        digest(live);
        destroy_store(live);
        ck_assert_uint_eq(pooled_bytes(), 0);
    }
}

UNIT_MAIN("stores under threads", no_write_is_lost,
          holds_keep_to_capacities_and_to_agents_that_exist)
