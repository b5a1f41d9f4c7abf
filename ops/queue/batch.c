#include "ops/queue/batch.h"

#include "ops/ids/identities.h"
#include "ops/queue/packing.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/matrix.h"
#include "runtime/base/sized.h"
#include "runtime/base/support.h"
#include "runtime/os/cancel.h"

#include <string.h>

enum {
    MOST_SLOTS = 1 << 20,       /* rows times k, or times a model's outputs */
    SMALL_K = 32,               /* up to here, k hardly changes what a query costs */
    MOST_ROWS_OF_A_FILTER = 16, /* a batch repeats a request's one filter for each row */
};

/* Requests are batched only with others of a similar k, so that a large k slows no small one. */
static size_t width_class(const trivet_call *call) {
    if (!call->verb->takes_k) return trivet_max(call->columns, 1);
    size_t widest = SMALL_K;
    while (widest < call->columns) widest *= 2;
    return widest;
}

static bool can_share(const trivet_call *call) {
    if (!call->rows || (call->filter_count && !call->filters)) return false;
    if (call->filter_count == 1 && call->rows > MOST_ROWS_OF_A_FILTER) return false;
    return call->verb->can_share && call->verb->can_share(call);
}

size_t trivet_batch_limit(const trivet_call *call, size_t most_rows) {
    return can_share(call) ? trivet_min(most_rows, MOST_SLOTS / width_class(call)) : 0;
}

static bool same_bytes(const void *a, const void *b, size_t bytes) {
    return memcmp(a, b, bytes) == 0;
}

static bool assign_alike(const trivet_assign_options *a, const trivet_assign_options *b) {
    return a->holds_without_ids == b->holds_without_ids && a->margin == b->margin &&
           a->lease == b->lease;
}

bool trivet_batch_admits(const trivet_call *leader, const trivet_call *call) {
    return call->verb == leader->verb && can_share(call) &&
           (!call->verb->own || call->verb->own->agree(leader, call)) &&
           width_class(call) == width_class(leader) && call->include_busy == leader->include_busy &&
           assign_alike(&call->assigning, &leader->assigning) && !call->texts == !leader->texts &&
           call->matrices[0].columns == leader->matrices[0].columns &&
           call->matrices[1].columns == leader->matrices[1].columns &&
           (!call->policy || same_bytes(call->policy, leader->policy, sizeof *call->policy));
}

/* Some of a batch's requests, as one call. */
typedef struct joined {
    trivet_entry *first;
    trivet_entry *end; /* the one after the last */
    trivet_call call;
    bool with_filters, with_outcomes, with_terms, with_given_ids, with_names, with_identities;
    bool with_better_busy;
    float *numbers[TRIVET_CALL_MATRICES];
    trivet_text *texts;
    trivet_filter *filters;
    trivet_id *ids;
    trivet_given_id *given_ids; /* in place of `ids` */
    const char **names;
    trivet_identities identities;
} joined;

static void add_up(joined *all, size_t count) {
    all->call = all->first->call;
    all->call.rows = 0;
    for (all->end = all->first; count--; all->end = TAILQ_NEXT(all->end, link)) {
        const trivet_call *call = &all->end->call;
        all->call.rows += call->rows;
        all->call.columns = trivet_max(all->call.columns, call->columns);
        if (call->filter_count) all->with_filters = true;
        if (call->results.outcomes) all->with_outcomes = true;
        if (call->results.terms) all->with_terms = true;
        if (call->given_ids) all->with_given_ids = true;
        if (call->assigning.better_busy) all->with_better_busy = true;
        if (call->names) all->with_names = true;
        if (call->results.identities) all->with_identities = true;
    }
}

static void lay_out(trivet_packer *packer, joined *all) {
    trivet_call *call = &all->call;
    for (size_t at = 0; at < TRIVET_CALL_MATRICES; at++) {
        const trivet_matrix *matrix = &all->first->call.matrices[at];
        if (!matrix->rows) continue;
        all->numbers[at] = trivet_pack(packer, call->rows, matrix->columns, sizeof(float));
        call->matrices[at] = trivet_matrix_of(all->numbers[at], call->rows, matrix->columns);
    }
    if (call->texts) all->texts = trivet_pack(packer, call->rows, 1, sizeof *all->texts);
    if (all->texts) call->texts = all->texts;
    if (all->with_filters) {
        call->filters = all->filters = trivet_pack(packer, call->rows, 1, sizeof *all->filters);
        call->filter_count = call->rows;
    }
    if (all->with_given_ids)
        call->given_ids = all->given_ids =
            trivet_pack(packer, call->rows, 1, sizeof *all->given_ids);
    else if (call->policy)
        call->ids = all->ids = trivet_pack(packer, call->rows, 1, sizeof *all->ids);
    if (all->with_names)
        call->names = all->names = trivet_pack(packer, call->rows, 1, sizeof *all->names);
    if (call->verb == &trivet_verb_assign) {
        call->assigning.replayed = call->assigning.better_busy = NULL;
        call->assigning.tokens = NULL;
        trivet_pack_rulings(packer, call, true, all->with_better_busy);
    }
    trivet_pack_results(packer, call, all->with_terms);
    if (!all->with_outcomes) call->results.outcomes = NULL;
    if (all->with_identities) call->results.identities = &all->identities;
}

static void gather_task(const joined *all, const trivet_call *call, size_t at, size_t row) {
    const trivet_id number = call->ids ? call->ids[at] : at;
    if (all->ids) all->ids[row] = number;
    if (all->given_ids)
        all->given_ids[row] = call->given_ids ? call->given_ids[at] : trivet_id_of_number(number);
    if (all->names) all->names[row] = call->names ? call->names[at] : NULL;
}

static void gather(const joined *all) {
    trivet_filter none;
    trivet_filter_init(&none, sizeof none);
    const trivet_float_mode mode = trivet_float_mode_enter();
    size_t row = 0;
    for (const trivet_entry *entry = all->first; entry != all->end;
         entry = TAILQ_NEXT(entry, link)) {
        const trivet_call *call = &entry->call;
        for (size_t at = 0; at < TRIVET_CALL_MATRICES; at++) {
            const size_t width = call->matrices[at].columns;
            if (all->numbers[at])
                trivet_matrix_read(&call->matrices[at], 0, call->rows, width,
                                   all->numbers[at] + row * width);
        }
        for (size_t at = 0; at < call->rows; at++, row++) {
            gather_task(all, call, at, row);
            if (all->texts) all->texts[row] = call->texts[at];
            if (all->filters)
                all->filters[row] =
                    call->filter_count ? call->filters[call->filter_count > 1 ? at : 0] : none;
        }
    }
    trivet_float_mode_leave(mode);
}

/* Copies the first `columns` slots of a row that has `width`. */
static void copy_slots(void *to, size_t to_row, size_t columns, const void *from, size_t from_row,
                       size_t width, size_t size) {
    if (to && from)
        memcpy((char *)to + to_row * columns * size, (const char *)from + from_row * width * size,
               columns * size);
}

static void scatter(const joined *all) {
    const trivet_results *from = &all->call.results;
    const trivet_assign_options *told = &all->call.assigning;
    const size_t width = all->call.columns;
    size_t row = 0;
    for (const trivet_entry *entry = all->first; entry != all->end;
         entry = TAILQ_NEXT(entry, link)) {
        const trivet_call *call = &entry->call;
        const trivet_results *to = &call->results;
        const trivet_assign_options *asked = &call->assigning;
        const size_t k = call->columns;
        for (size_t at = 0; at < call->rows; at++, row++) {
            copy_slots(to->scores, at, k, from->scores, row, width, sizeof *to->scores);
            copy_slots(to->ids, at, k, from->ids, row, width, sizeof *to->ids);
            copy_slots(to->terms, at, k, from->terms, row, width, call->term_count * sizeof(float));
            copy_slots(to->outcomes, at, 1, from->outcomes, row, 1, sizeof *to->outcomes);
            copy_slots(asked->replayed, at, 1, told->replayed, row, 1, sizeof(bool));
            copy_slots(asked->better_busy, at, 1, told->better_busy, row, 1, sizeof(bool));
            copy_slots(asked->tokens, at, 1, told->tokens, row, 1, sizeof(trivet_hold_token));
            if (to->counts) to->counts[at] = trivet_min(from->counts[row], k);
            if (to->verdicts)
                to->verdicts[at] = from->verdicts ? from->verdicts[row] : TRIVET_TEXT_WHOLE;
            if (to->identities)
                trivet_identities_append(to->identities, from->identities, row * width, k);
        }
    }
}

static trivet_status run_joined(trivet_pool *pool, trivet_entry *first, size_t count,
                                trivet_report *report, trivet_error *error) {
    const trivet_own_arguments *own = first->call.verb->own;
    if (own) return own->run_joined(pool, first, count, report, error);
    joined all = {.first = first};
    add_up(&all, count);
    /* Beforehand, since nothing may fail once an assignment has taken its holds. */
    for (const trivet_entry *entry = first; entry != all.end; entry = TAILQ_NEXT(entry, link))
        TRIVET_TRY(trivet_identities_reserve(entry->call.results.identities,
                                             entry->call.rows * entry->call.columns, error));
    trivet_packer packer = {0};
    lay_out(&packer, &all);
    /* A GPU can read a pool buffer in place, which saves a second copy. */
    void *buffer = NULL;
    TRIVET_TRY(trivet_pool_acquire_buffer(pool, packer.bytes, &buffer, error));
    packer = (trivet_packer){.block = buffer, .room = packer.bytes};
    lay_out(&packer, &all);
    gather(&all);
    const trivet_status status = all.call.verb->make(&all.call, report, error);
    if (status == TRIVET_OK) scatter(&all);
    trivet_identities_clear(&all.identities);
    trivet_pool_release_buffer(pool, buffer);
    return status;
}

static void record(trivet_entry *entry, size_t count, const trivet_report *report,
                   trivet_status status, const trivet_error *error) {
    trivet_completion *done = &entry->completion;
    done->status = status;
    done->batch_size = count;
    done->device = report->device;
    done->reason = report->reason;
    trivet_sized_write(entry->report, report);
    if (status == TRIVET_OK) return;
    entry->message = strdup(error->message);
    done->message = entry->message ? entry->message : trivet_status_name(status);
}

/* Any other failure may be caused by a single request, or by the batch's size. */
static bool applies_to_all(trivet_status status) {
    return status == TRIVET_OK || status == TRIVET_ERROR_UNAVAILABLE ||
           status == TRIVET_ERROR_DEVICE || status == TRIVET_ERROR_TIMEOUT ||
           status == TRIVET_ERROR_CANCELLED;
}

/* What a batch hears from its direct calls. */
typedef struct batch_watch {
    const trivet_batch *batch;
    trivet_pin_listener *on_pin;
    void *context;
    bool has_left;
} batch_watch;

static void on_notice(void *context) {
    batch_watch *watch = context;
    watch->has_left = true;
    watch->on_pin(watch->context);
}

static bool is_unwanted(void *context) {
    const trivet_batch *batch = ((const batch_watch *)context)->batch;
    return batch->unwanted == batch->count;
}

/* A failed call changes nothing, so the batch is halved until the faulty request runs alone. Only
 * its last call may leave the order, and none can follow one that has. */
bool trivet_batch_run(trivet_pool *pool, const trivet_batch *batch, const unsigned *forks,
                      trivet_pin_listener *on_pin, void *context) {
    const unsigned forks_before = *forks;
    trivet_entry *first = TAILQ_FIRST(&batch->entries);
    batch_watch watch = {.batch = batch, .on_pin = on_pin, .context = context};
    /* A function may make several calls, so ending one of them early would leave it half done. */
    trivet_set_cancel_check(
        (trivet_cancel_check){first->call.function ? NULL : is_unwanted, &watch});
    for (size_t count = batch->count, group = count; count;) {
        trivet_error error;
        trivet_report report;
        trivet_report_init(&report, sizeof report);
        if (group == count && trivet_batch_may_pin(batch)) trivet_listen_for_pin(on_notice, &watch);
        const trivet_status status = group == 1
                                         ? first->call.verb->make(&first->call, &report, &error)
                                         : run_joined(pool, first, group, &report, &error);
        trivet_listen_for_pin(NULL, NULL);
        if (*forks != forks_before) break;
        if (group > 1 && !watch.has_left && !applies_to_all(status)) {
            group /= 2;
            continue;
        }
        for (size_t at = 0; at < group; at++, first = TAILQ_NEXT(first, link))
            record(first, group, &report, status, &error);
        count -= group;
        group = trivet_min(2 * group, count);
    }
    trivet_set_cancel_check((trivet_cancel_check){0});
    return *forks == forks_before;
}
