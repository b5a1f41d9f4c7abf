#include "ops/queue/order.h"

#include "ops/queue/batch.h"
#include "runtime/os/platform.h"

#include <search.h>
#include <stdlib.h>

enum { MOST_BATCHES_TRIED = 64 };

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

static trivet_lane *find_lane(const trivet_order *order, const void *object) {
    trivet_lane *const *found =
        tfind(&(trivet_lane){.object = object}, &order->lanes, compare_lanes);
    return found ? *found : NULL;
}

static trivet_lane *open_lane(trivet_order *order, const void *object) {
    trivet_lane *lane = find_lane(order, object);
    if (lane) return lane;
    lane = malloc(sizeof *lane);
    if (!lane) return NULL;
    *lane = (trivet_lane){.object = object};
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

static bool is_ready(const trivet_batch *batch) {
    return batch->stage == TRIVET_REQUEST_WAITING && !batch->blocked;
}

static void advance(trivet_order *order, trivet_lane *lane) {
    for (trivet_place_in_lane *place; (place = lane->first_blocked);) {
        const trivet_place_in_lane *first = TAILQ_FIRST(&lane->places);
        if (place != first && (place->changes || first->changes)) return;
        lane->first_blocked = TAILQ_NEXT(place, link);
        place->batch->blocked--;
        if (is_ready(place->batch)) TAILQ_INSERT_TAIL(&order->ready, place->batch, among_ready);
    }
}

/* A request that joined the batch would pass that change. */
static bool is_before_a_change(const trivet_batch *batch) {
    for (size_t at = 0; at < TRIVET_BATCH_LANES; at++) {
        const trivet_lane *lane = batch->places[at].lane;
        if (lane && lane->last_change > batch->number) return true;
    }
    return false;
}

static bool has_place_for(const trivet_batch *batch, const trivet_call *call) {
    return batch->stage == TRIVET_REQUEST_WAITING && batch->rows + call->rows <= batch->most_rows &&
           !is_before_a_change(batch) &&
           trivet_batch_admits(&TAILQ_FIRST(&batch->entries)->call, call);
}

/* A read may pass other reads. A change passes nothing. */
static trivet_batch *find_batch(const trivet_order *order, const trivet_call *call) {
    const trivet_lane *lane = find_lane(order, call->object);
    if (!lane) return NULL;
    const trivet_place_in_lane *place = TAILQ_LAST(&lane->places, trivet_places);
    for (size_t tried = 0; place && tried < MOST_BATCHES_TRIED; tried++) {
        if (has_place_for(place->batch, call)) return place->batch;
        if (place->changes || trivet_call_changes(call)) break;
        place = TAILQ_PREV(place, trivet_places, link);
    }
    return NULL;
}

static trivet_batch *open_batch(trivet_order *order, const trivet_call *call, size_t most_rows) {
    const trivet_model *model = call->policy ? call->policy->rest.model : NULL;
    trivet_lane *of_object = call->object ? open_lane(order, call->object) : NULL;
    trivet_lane *of_model = model ? open_lane(order, model) : NULL;
    trivet_batch *batch = malloc(sizeof *batch);
    if (!batch || (call->object && !of_object) || (model && !of_model)) {
        close_if_empty(order, of_object);
        close_if_empty(order, of_model);
        free(batch);
        return NULL;
    }
    *batch = (trivet_batch){
        .most_rows = trivet_batch_limit(call, most_rows),
        .stage = TRIVET_REQUEST_WAITING,
        .blocked = 1U + (of_object != NULL) + (of_model != NULL),
        .number = ++order->batches,
        .opened_ns = trivet_now_ns(),
        .places = {
            [TRIVET_LANE_OF_ALL] = {.lane = &order->all, .changes = !of_object},
            [TRIVET_LANE_OF_OBJECT] = {.lane = of_object, .changes = trivet_call_changes(call)},
            [TRIVET_LANE_OF_MODEL] = {.lane = of_model}}};
    TAILQ_INIT(&batch->entries);
    for (trivet_place_in_lane *place = batch->places; place < batch->places + TRIVET_BATCH_LANES;
         place++) {
        trivet_lane *lane = place->lane;
        if (!lane) continue;
        place->batch = batch;
        TAILQ_INSERT_TAIL(&lane->places, place, link);
        if (place->changes) lane->last_change = batch->number;
        if (!lane->first_blocked) lane->first_blocked = place;
        advance(order, lane);
    }
    return batch;
}

bool trivet_order_add(trivet_order *order, trivet_entry *entry, size_t most_rows) {
    trivet_batch *batch = find_batch(order, &entry->call);
    if (!batch && !(batch = open_batch(order, &entry->call, most_rows))) return false;
    TAILQ_INSERT_TAIL(&batch->entries, entry, link);
    batch->count++;
    batch->rows += entry->call.rows;
    return true;
}

size_t trivet_order_open_rows(const trivet_order *order) {
    const trivet_batch *ready = TAILQ_FIRST(&order->ready);
    if (!ready || TAILQ_NEXT(ready, among_ready) || ready->rows >= ready->most_rows) return 0;
    return TAILQ_FIRST(&order->all.places)->batch->stage == TRIVET_REQUEST_RUNNING ? ready->rows
                                                                                   : 0;
}

trivet_batch *trivet_order_take(trivet_order *order) {
    trivet_batch *batch = TAILQ_FIRST(&order->ready);
    TAILQ_REMOVE(&order->ready, batch, among_ready);
    batch->stage = TRIVET_REQUEST_RUNNING;
    return batch;
}

void trivet_order_complete(trivet_order *order, trivet_batch *batch, trivet_entries *completed) {
    TAILQ_CONCAT(completed, &batch->entries, link);
    if (is_ready(batch)) TAILQ_REMOVE(&order->ready, batch, among_ready);
    for (size_t at = 0; at < TRIVET_BATCH_LANES; at++) {
        trivet_place_in_lane *place = &batch->places[at];
        trivet_lane *lane = place->lane;
        if (!lane) continue;
        if (lane->first_blocked == place) lane->first_blocked = TAILQ_NEXT(place, link);
        TAILQ_REMOVE(&lane->places, place, link);
        advance(order, lane);
        close_if_empty(order, lane);
    }
    free(batch);
}

void trivet_order_withdraw(trivet_order *order, trivet_batch *batch, trivet_entry *entry,
                           trivet_entries *completed) {
    if (batch->count == 1) {
        trivet_order_complete(order, batch, completed);
        return;
    }
    TAILQ_REMOVE(&batch->entries, entry, link);
    TAILQ_INSERT_TAIL(completed, entry, link);
    batch->count--;
    batch->rows -= entry->call.rows;
}
