/* Decides whose turn it is on a replica, and whether a version takes a patch or an upload. */
#include "backends/gpu/store/contents.h"

#include "runtime/os/platform.h"

enum {
    /* A job sends a patch of up to this size itself, which takes a few milliseconds. */
    SMALL_PATCH_BYTES = 8 << 20,
    ROW_PATCH_BYTES = 256, /* besides its vector and codes */
    /* Beyond this share of the rows, an upload is faster than a patch. */
    PATCHED_DIVISOR = 8,
    ALWAYS_PATCHED_ROWS = 1024
};

trivet_gpu_store trivet_gpu_store_empty(const trivet_store *store) {
    const size_t dimension = store->shape->dimension;
    return (trivet_gpu_store){.steps =
                                  trivet_max(1, trivet_divide_up(dimension, TRIVET_STEP_ELEMENTS)),
                              .chunks = trivet_divide_up(dimension, TRIVET_CHUNK_CODES),
                              .rows = TRIVET_WHOLE_STORE,
                              .mutex = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER};
}

void trivet_gpu_store_close(trivet_gpu *gpu, trivet_gpu_store *replica) {
    trivet_gpu_store_drop(gpu, replica);
    pthread_mutex_destroy(&replica->mutex);
    pthread_cond_destroy(&replica->changed);
}

void trivet_gpu_store_hold_rows(void *replica, trivet_interval rows) {
    trivet_gpu_store *self = replica;
    pthread_mutex_lock(&self->mutex);
    if (!trivet_intervals_are_equal(rows, self->rows)) self->has_moved = true;
    self->rows = rows;
    pthread_mutex_unlock(&self->mutex);
}

/* Whether the segments have room for the version's rows in the range, and cut none of its items. */
static bool has_room(const trivet_gpu_store *self, const trivet_store *store) {
    if (!self->centre || self->has_moved) return false;
    const size_t end = trivet_min(self->rows.end, store->row_count);
    if (!self->segment_count) return end <= self->rows.first;
    for (size_t at = 1; at < self->segment_count; at++)
        if (!trivet_store_has_edge(store, self->segments[at].first_row)) return false;
    return end <= self->segments[self->segment_count - 1].end_row;
}

/* About how many rows a patch would send. Rows past an older version's end stay on the device. */
static size_t count_differences(const trivet_gpu_store *self, const trivet_store *store) {
    return trivet_max(store->added_rows, self->most_added_rows) - self->most_added_rows +
           trivet_max(store->rewritten_rows, self->rewritten_rows) -
           trivet_min(store->rewritten_rows, self->rewritten_rows);
}

static bool is_worth_patching(const trivet_gpu_store *self, const trivet_store *store) {
    return has_room(self, store) && store->centre->stamp <= self->centre->stamp &&
           count_differences(self, store) <=
               ALWAYS_PATCHED_ROWS + store->row_count / PATCHED_DIVISOR;
}

bool trivet_gpu_store_follows(const void *replica, const void *host_copy) {
    trivet_gpu_store *self = (trivet_gpu_store *)replica;
    const trivet_store *store = host_copy;
    const size_t row_bytes = store->shape->row_bytes + store->shape->stride + ROW_PATCH_BYTES;
    pthread_mutex_lock(&self->mutex);
    const bool follows = !self->is_updating && is_worth_patching(self, store) &&
                         count_differences(self, store) * row_bytes <= SMALL_PATCH_BYTES;
    pthread_mutex_unlock(&self->mutex);
    return follows;
}

/* With the mutex, which it releases meanwhile, and the turn. Without `job`, it is an update. */
static trivet_status change_to(trivet_gpu *gpu, trivet_gpu_store *self, const trivet_store *store,
                               const trivet_job *job, bool sends_attributes, trivet_error *error) {
    const bool patches = job ? has_room(self, store) : is_worth_patching(self, store);
    const trivet_interval rows = self->rows;
    if (self->segment_count && !self->has_moved && !has_room(self, store)) self->grows = true;
    self->is_updating = !job || !patches;
    self->has_moved = false;
    pthread_mutex_unlock(&self->mutex);
    const trivet_status status =
        patches ? trivet_gpu_store_patch(gpu, self, store, job, sends_attributes, error)
                : trivet_gpu_store_upload(gpu, self, store, rows, error);
    pthread_mutex_lock(&self->mutex);
    self->is_updating = false;
    const size_t kinds = sends_attributes || !patches ? TRIVET_COUNT(self->stamps) : 1;
    for (size_t kind = 0; kind < kinds; kind++)
        self->stamps[kind] = status == TRIVET_OK ? store->stamps[kind] : 0;
    TRIVET_TRY(status);
    self->most_added_rows = trivet_max(store->added_rows, patches ? self->most_added_rows : 0);
    self->rewritten_rows = store->rewritten_rows;
    return TRIVET_OK;
}

static bool holds(const trivet_gpu_store *self, const trivet_store *store, bool with_attributes) {
    return !self->has_moved &&
           self->stamps[TRIVET_STAMP_OF_ROWS] == store->stamps[TRIVET_STAMP_OF_ROWS] &&
           (!with_attributes ||
            self->stamps[TRIVET_STAMP_OF_ATTRIBUTES] == store->stamps[TRIVET_STAMP_OF_ATTRIBUTES]);
}

/* Takes the mutex. Turns go in order of arrival. A job that has the turn on the version that the
 * replica holds need not wait for the others; with no `store`, it always does. */
static void await_turn(trivet_gpu_store *self, const trivet_store *store, bool with_attributes) {
    trivet_lock_brief_mutex(&self->mutex);
    const size_t ticket = self->next_ticket++;
    while (ticket != self->turn || (self->jobs && !(store && holds(self, store, with_attributes))))
        pthread_cond_wait(&self->changed, &self->mutex);
}

static void end_turn(trivet_gpu_store *self) {
    if (++self->turn != self->next_ticket) pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->mutex);
}

trivet_status trivet_gpu_store_enter(trivet_gpu *gpu, trivet_gpu_store *replica,
                                     const trivet_job *job, bool reads_attributes, uint64_t *out_ns,
                                     trivet_error *error) {
    const trivet_store *store = job->host_copy;
    trivet_status status = TRIVET_OK;
    await_turn(replica, store, reads_attributes);
    if (!holds(replica, store, reads_attributes)) {
        const uint64_t start_ns = trivet_now_ns();
        status = change_to(gpu, replica, store, job, reads_attributes, error);
        *out_ns = trivet_now_ns() - start_ns;
    }
    replica->jobs += status == TRIVET_OK;
    end_turn(replica);
    return status;
}

void trivet_gpu_store_leave(trivet_gpu_store *replica) {
    trivet_lock_brief_mutex(&replica->mutex);
    if (!--replica->jobs && trivet_gpu_store_is_wanted(replica))
        pthread_cond_broadcast(&replica->changed);
    pthread_mutex_unlock(&replica->mutex);
}

trivet_status trivet_gpu_store_update(void *device, void *replica, const void *host_copy,
                                      trivet_error *error) {
    await_turn(replica, NULL, true);
    const trivet_status status = change_to(device, replica, host_copy, NULL, true, error);
    end_turn(replica);
    return status;
}
