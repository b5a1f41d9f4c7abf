#include "ops/queue/order.h"

#include "ops/queue/batch.h"

#include <search.h>
#include <stdlib.h>

void trivet_order_init(trivet_order *order) {
    *order = (trivet_order){0};
    TAILQ_INIT(&order->all.places);
    TAILQ_INIT(&order->ready);
}

static int compare_lanes(const void *left, const void *right) {
    const uintptr_t a = (uintptr_t)((const trivet_lane *)left)->object;
    const uintptr_t b = (uintptr_t)((const trivet_lane *)right)->object;
    return (a > b) - (a < b);
}

static trivet_lane *open_lane(trivet_order *order, const void *object) {
    const trivet_lane wanted = {.object = object};
    trivet_lane *const *found = tfind(&wanted, &order->lanes, compare_lanes);
    if (found) return *found;
    trivet_lane *lane = malloc(sizeof *lane);
    if (!lane) return NULL;
    *lane = wanted;
    TAILQ_INIT(&lane->places);
    if (tsearch(lane, &order->lanes, compare_lanes)) return lane;
    free(lane);
    return NULL;
}

static void close_if_empty(trivet_order *order, trivet_lane *lane) {
    if (!lane || lane == &order->all || !TAILQ_EMPTY(&lane->places)) return;
    tdelete(lane, &order->lanes, compare_lanes);
    free(lane);
}

static bool is_ready(const trivet_entry *entry) {
    return entry->stage == TRIVET_REQUEST_WAITING && !entry->blocked;
}

static void advance(trivet_order *order, trivet_lane *lane) {
    for (trivet_place_in_lane *place; (place = lane->first_blocked);) {
        const trivet_place_in_lane *first = TAILQ_FIRST(&lane->places);
        if (place != first && (place->changes || first->changes)) return;
        lane->first_blocked = TAILQ_NEXT(place, link);
        place->clear = true;
        place->entry->blocked--;
        if (is_ready(place->entry)) TAILQ_INSERT_TAIL(&order->ready, place->entry, link);
    }
}

bool trivet_order_add(trivet_order *order, trivet_entry *entry) {
    const trivet_call *call = &entry->call;
    const trivet_model *model = call->policy ? call->policy->rest.model : NULL;
    trivet_lane *lanes[TRIVET_ENTRY_LANES] = {[TRIVET_LANE_OF_ALL] = &order->all};
    if (call->object && !(lanes[TRIVET_LANE_OF_OBJECT] = open_lane(order, call->object)))
        return false;
    if (model && !(lanes[TRIVET_LANE_OF_MODEL] = open_lane(order, model))) {
        close_if_empty(order, lanes[TRIVET_LANE_OF_OBJECT]);
        return false;
    }
    const bool changes[TRIVET_ENTRY_LANES] = {
        [TRIVET_LANE_OF_ALL] = !call->object, [TRIVET_LANE_OF_OBJECT] = trivet_call_changes(call)};
    entry->stage = TRIVET_REQUEST_WAITING;
    entry->blocked = 1U + (call->object != NULL) + (model != NULL);
    for (size_t at = 0; at < TRIVET_ENTRY_LANES; at++) {
        trivet_lane *lane = lanes[at];
        trivet_place_in_lane *place = &entry->places[at];
        *place = (trivet_place_in_lane){.lane = lane, .entry = entry, .changes = changes[at]};
        if (!lane) continue;
        TAILQ_INSERT_TAIL(&lane->places, place, link);
        if (!lane->first_blocked) lane->first_blocked = place;
        advance(order, lane);
    }
    return true;
}

void trivet_order_remove(trivet_order *order, trivet_entry *entry) {
    if (is_ready(entry)) TAILQ_REMOVE(&order->ready, entry, link);
    for (size_t at = 0; at < TRIVET_ENTRY_LANES; at++) {
        trivet_place_in_lane *place = &entry->places[at];
        trivet_lane *lane = place->lane;
        if (!lane) continue;
        if (lane->first_blocked == place) lane->first_blocked = TAILQ_NEXT(place, link);
        TAILQ_REMOVE(&lane->places, place, link);
        advance(order, lane);
        close_if_empty(order, lane);
    }
}

static void start(trivet_order *order, trivet_entry *entry, trivet_entries *batch) {
    if (is_ready(entry)) TAILQ_REMOVE(&order->ready, entry, link);
    entry->stage = TRIVET_REQUEST_RUNNING;
    TAILQ_INSERT_TAIL(batch, entry, link);
}

/* Reads join from anywhere among the lane's clear places. Assigns join only in an unbroken run, in
 * which each is blocked by nothing but those before it. */
size_t trivet_order_take(trivet_order *order, size_t most_rows, trivet_entries *batch) {
    trivet_entry *leader = TAILQ_FIRST(&order->ready);
    start(order, leader, batch);
    const size_t limit = trivet_batch_limit(&leader->call, most_rows);
    const trivet_place_in_lane *place = &leader->places[TRIVET_LANE_OF_OBJECT];
    const bool changes = place->changes;
    size_t count = 1;
    size_t rows = leader->call.rows;
    for (size_t passed = 0; rows < limit && passed < limit && (place = TAILQ_NEXT(place, link));) {
        trivet_entry *entry = place->entry;
        if (!changes && !place->clear) break;
        if (entry->stage == TRIVET_REQUEST_WAITING && entry->blocked == (changes ? 1 : 0) &&
            entry->call.rows <= limit - rows && trivet_batch_admits(&leader->call, &entry->call)) {
            start(order, entry, batch);
            rows += entry->call.rows;
            count++;
        } else if (changes) {
            break;
        } else {
            passed++;
        }
    }
    return count;
}
