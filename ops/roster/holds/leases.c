#include "ops/roster/holds/leases.h"

#include "runtime/base/float_mode.h"

#include <inttypes.h>
#include <math.h>
#include <time.h>

/* Tokens follow the clock's microseconds, and are to stay under 2^53, where JSON's numbers are
 * exact. */
#define LATEST_TIME 4.5e9
#define MOST_COUNTED_FROM (UINT64_C(3) << 51)

trivet_status trivet_lease_check(double lease, trivet_error *error) {
    if (lease > 0) return TRIVET_OK;
    return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "the lease is %g seconds, and must be over 0",
                       lease);
}

trivet_status trivet_hold_check(const trivet_stored_hold *hold, trivet_error *error) {
    if (hold->token == TRIVET_NO_TOKEN || hold->token > INT64_MAX)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "%" PRIu64 " is not a token", hold->token);
    TRIVET_TRY(trivet_lease_check(hold->lease, error));
    if (isfinite(hold->taken_at) && hold->expires_at > -INFINITY) return TRIVET_OK;
    return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "a hold cannot last from %g to %g",
                       hold->taken_at, hold->expires_at);
}

/* The wall clock, since a lease must outlast a restart of the machine. */
double trivet_roster_time(const trivet_roster *roster) {
    const double given = roster ? atomic_load(&roster->given_time) : NAN;
    if (!isnan(given)) return given;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const trivet_float_mode mode = trivet_float_mode_enter();
    const volatile double seconds = (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
    trivet_float_mode_leave(mode);
    return seconds;
}

trivet_status trivet_roster_set_time(trivet_roster *roster, double now, trivet_error *error) {
    TRIVET_REQUIRE(roster, error);
    if (isgreater(fabs(now), LATEST_TIME))
        return TRIVET_FAIL(
            error, TRIVET_ERROR_ARGUMENT,
            "the time is past the limit of 4.5e9 seconds from 0; is it in milliseconds?");
    atomic_store(&roster->given_time, now);
    return TRIVET_OK;
}

double trivet_roster_next_expiry(const trivet_roster *roster) {
    return roster ? atomic_load_explicit(&roster->next_expiry, memory_order_relaxed) : INFINITY;
}

static void publish_expiry(trivet_roster *roster) {
    const trivet_holds *holds = &roster->holds;
    atomic_store_explicit(&roster->next_expiry,
                          holds->expiring_count ? holds->items[*holds->expiring].expires_at
                                                : INFINITY,
                          memory_order_relaxed);
}

double trivet_roster_expire(trivet_roster *roster) {
    const double now = trivet_roster_time(roster);
    while (trivet_roster_next_expiry(roster) <= now) {
        const size_t place = *roster->holds.expiring;
        const trivet_hold_record record = trivet_hold_record_of(
            &roster->holds, place, trivet_collection_latest(&roster->collection));
        trivet_expired_add(&roster->expired, &record);
        trivet_roster_end_hold(roster, place);
    }
    return now;
}

void trivet_roster_shrink_holds(trivet_roster *roster) {
    if (roster->keeps_room) return;
    const size_t room = roster->holds.room;
    trivet_holds_shrink(&roster->holds);
    if (room > roster->holds.room + TRIVET_MANY_SMALL_BLOCKS)
        roster->collection.has_freed_much = true;
    trivet_expired_shrink(&roster->expired, &roster->holds);
}

void trivet_roster_end_exclusive(trivet_roster *roster) {
    trivet_roster_shrink_holds(roster);
    trivet_resident_end_exclusive(roster->collection.resident);
    trivet_collection_trim_heap(&roster->collection);
}

void trivet_roster_end_due(trivet_roster *roster) {
    const double next = trivet_roster_next_expiry(roster);
    if (next == INFINITY || next > trivet_roster_time(roster)) return;
    const trivet_float_mode mode = trivet_float_mode_enter();
    trivet_resident_begin_exclusive(roster->collection.resident);
    (void)trivet_roster_expire(roster);
    trivet_roster_end_exclusive(roster);
    trivet_float_mode_leave(mode);
}

void trivet_roster_begin_read(trivet_roster *roster) {
    trivet_roster_end_due(roster);
    trivet_resident_begin_read(roster->collection.resident);
}

static const trivet_store *latest_store(const trivet_roster *roster) {
    return &trivet_collection_latest(&roster->collection)->store;
}

trivet_status trivet_roster_reserve_holds(trivet_roster *roster, size_t more, size_t leased,
                                          trivet_error *error) {
    TRIVET_TRY(trivet_holds_reserve(&roster->holds, more, latest_store(roster)->item_count, error));
    return trivet_expired_reserve(&roster->expired, &roster->holds, leased, error);
}

/* A roster that is loaded from an old save has forgotten the tokens issued since, and workers may
 * still have them. So tokens also keep up with the clock's microseconds. */
trivet_hold_token trivet_roster_next_token(const trivet_roster *roster, double now) {
    const trivet_hold_token by_clock =
        (trivet_hold_token)fmin(fmax(now * 1e6, 1), LATEST_TIME * 1e6);
    return by_clock > roster->next_token ? by_clock : roster->next_token;
}

trivet_hold_token trivet_roster_issue_tokens(trivet_roster *roster, size_t count, double now) {
    const trivet_hold_token first = trivet_roster_next_token(roster, now);
    roster->next_token = first + count;
    return first;
}

void trivet_roster_add_hold(trivet_roster *roster, size_t item, trivet_id hash,
                            const trivet_stored_hold *hold) {
    trivet_holds_add(&roster->holds, hash, hold);
    trivet_loads_set(&roster->loads, latest_store(roster), item, roster->loads.held[item] + 1);
    /* Later tokens go on from a restored one, unless that is too high for them ever to reach. */
    if (hold->token && hold->token >= roster->next_token && hold->token < MOST_COUNTED_FROM)
        roster->next_token = hold->token + 1;
    publish_expiry(roster);
}

void trivet_roster_end_hold(trivet_roster *roster, size_t place) {
    const size_t item = trivet_item_at(trivet_collection_latest(&roster->collection),
                                       roster->holds.items[place].agent);
    if (item != TRIVET_NOWHERE)
        trivet_loads_set(&roster->loads, latest_store(roster), item, roster->loads.held[item] - 1);
    trivet_holds_remove(&roster->holds, place);
    publish_expiry(roster);
}

void trivet_roster_extend_hold(trivet_roster *roster, size_t place, double now, double lease) {
    roster->holds.items[place].lease = lease;
    trivet_holds_set_expiry(&roster->holds, place, now + lease);
    publish_expiry(roster);
}
