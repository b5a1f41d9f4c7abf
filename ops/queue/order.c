#include "ops/queue/order.h"

#include "ops/queue/batch.h"
#include "runtime/os/platform.h"

#include <search.h>
#include <stdlib.h>

enum { MOST_BATCHES_TRIED = 64 };

void trivet_order_init(trivet_order *order) {
    *order = (trivet_order){0};
    TAILQ_INIT(&order->all.accesses);
    TAILQ_INIT(&order->ready);
}

static int compare_chains(const void *left, const void *right) {
    const uintptr_t a = (uintptr_t)((const trivet_chain *)left)->object;
    const uintptr_t b = (uintptr_t)((const trivet_chain *)right)->object;
    return (a > b) - (a < b);
}

static trivet_chain *find_chain(const trivet_order *order, const void *object) {
    trivet_chain *const *found =
        tfind(&(trivet_chain){.object = object}, &order->chains, compare_chains);
    return found ? *found : NULL;
}

static trivet_chain *open_chain(trivet_order *order, const void *object) {
    trivet_chain *chain = find_chain(order, object);
    if (chain) return chain;
    chain = malloc(sizeof *chain);
    if (!chain) return NULL;
    *chain = (trivet_chain){.object = object};
    TAILQ_INIT(&chain->accesses);
    if (tsearch(chain, &order->chains, compare_chains)) return chain;
    free(chain);
    return NULL;
}

static void close_if_empty(trivet_order *order, trivet_chain *chain) {
    if (!chain || chain == &order->all || !TAILQ_EMPTY(&chain->accesses) || chain->pinned_reads)
        return;
    tdelete(chain, &order->chains, compare_chains);
    free(chain);
}

static bool is_ready(const trivet_batch *batch) {
    return batch->stage == TRIVET_REQUEST_WAITING && !batch->blocked;
}

static void advance(trivet_order *order, trivet_chain *chain) {
    for (trivet_access *access; (access = chain->first_blocked);) {
        const trivet_access *first = TAILQ_FIRST(&chain->accesses);
        if (access != first && (access->changes || first->changes)) return;
        if (access->is_exclusive && chain->pinned_reads) return;
        chain->first_blocked = TAILQ_NEXT(access, link);
        access->batch->blocked--;
        if (is_ready(access->batch)) TAILQ_INSERT_TAIL(&order->ready, access->batch, among_ready);
    }
}

/* Whether a later batch changes one of this batch's objects. Joining would overtake that change. */
static bool is_before_a_change(const trivet_batch *batch) {
    for (size_t at = 0; at < TRIVET_BATCH_CHAINS; at++) {
        const trivet_chain *chain = batch->accesses[at].chain;
        if (chain && chain->last_change > batch->number) return true;
    }
    return false;
}

static bool can_join(const trivet_batch *batch, const trivet_call *call) {
    return batch->stage == TRIVET_REQUEST_WAITING && batch->rows + call->rows <= batch->most_rows &&
           !is_before_a_change(batch) &&
           trivet_batch_admits(&TAILQ_FIRST(&batch->entries)->call, call);
}

/* A read may overtake other reads to join a batch. A change overtakes nothing. */
static trivet_batch *find_batch(const trivet_order *order, const trivet_call *call) {
    const trivet_chain *chain = find_chain(order, call->object);
    if (!chain) return NULL;
    const trivet_access *access = TAILQ_LAST(&chain->accesses, trivet_accesses);
    for (size_t tried = 0; access && tried < MOST_BATCHES_TRIED; tried++) {
        if (can_join(access->batch, call)) return access->batch;
        if (access->changes || trivet_call_changes(call)) break;
        access = TAILQ_PREV(access, trivet_accesses, link);
    }
    return NULL;
}

static trivet_batch *open_batch(trivet_order *order, const trivet_call *call, size_t most_rows) {
    const trivet_model *model = call->policy ? call->policy->rest.model : NULL;
    trivet_chain *of_object = call->object ? open_chain(order, call->object) : NULL;
    trivet_chain *of_model = model ? open_chain(order, model) : NULL;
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
        .accesses = {[TRIVET_CHAIN_ALL] = {.chain = &order->all, .changes = !of_object},
                     [TRIVET_CHAIN_OBJECT] = {.chain = of_object,
                                              .changes = trivet_call_changes(call),
                                              .is_exclusive = call->verb->is_exclusive},
                     [TRIVET_CHAIN_MODEL] = {.chain = of_model}}};
    TAILQ_INIT(&batch->entries);
    for (trivet_access *access = batch->accesses; access < batch->accesses + TRIVET_BATCH_CHAINS;
         access++) {
        trivet_chain *chain = access->chain;
        if (!chain) continue;
        access->batch = batch;
        TAILQ_INSERT_TAIL(&chain->accesses, access, link);
        if (access->changes) chain->last_change = batch->number;
        if (!chain->first_blocked) chain->first_blocked = access;
        advance(order, chain);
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
    return TAILQ_FIRST(&order->all.accesses)->batch->stage == TRIVET_REQUEST_RUNNING ? ready->rows
                                                                                     : 0;
}

trivet_batch *trivet_order_take(trivet_order *order) {
    trivet_batch *batch = TAILQ_FIRST(&order->ready);
    TAILQ_REMOVE(&order->ready, batch, among_ready);
    batch->stage = TRIVET_REQUEST_RUNNING;
    return batch;
}

static void leave_chain(trivet_access *access) {
    trivet_chain *chain = access->chain;
    if (chain->first_blocked == access) chain->first_blocked = TAILQ_NEXT(access, link);
    TAILQ_REMOVE(&chain->accesses, access, link);
}

void trivet_order_pin(trivet_order *order, trivet_batch *batch) {
    trivet_access *access = &batch->accesses[TRIVET_CHAIN_OBJECT];
    leave_chain(access);
    access->has_pinned = true;
    access->chain->pinned_reads++;
    advance(order, access->chain);
}

bool trivet_batch_follows_a_save(const trivet_batch *batch) {
    const void *object = TAILQ_FIRST(&batch->entries)->call.object;
    for (const trivet_access *access = &batch->accesses[TRIVET_CHAIN_ALL];
         (access = TAILQ_PREV(access, trivet_accesses, link));) {
        const trivet_call *call = &TAILQ_FIRST(&access->batch->entries)->call;
        if (call->object == object && trivet_call_saves(call)) return true;
    }
    return false;
}

void trivet_order_complete(trivet_order *order, trivet_batch *batch, trivet_entries *completed) {
    TAILQ_CONCAT(completed, &batch->entries, link);
    if (is_ready(batch)) TAILQ_REMOVE(&order->ready, batch, among_ready);
    for (size_t at = 0; at < TRIVET_BATCH_CHAINS; at++) {
        trivet_access *access = &batch->accesses[at];
        trivet_chain *chain = access->chain;
        if (!chain) continue;
        if (access->has_pinned)
            chain->pinned_reads--;
        else
            leave_chain(access);
        advance(order, chain);
        close_if_empty(order, chain);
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
