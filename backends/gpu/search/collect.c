/* Hands a finished piece's answers to the job. */
#include "backends/gpu/search/search.h"
#include "backends/gpu/state.h"
#include "runtime/jobs/hits.h"

#include <string.h>

enum {
    BATCH_BYTES = 16 << 10, /* bytes of answers that one thread delivers at a time */
    LEAST_THREADED_BATCHES = 4,
    MOST_THREADS = 16
};

/* With no rows there is nothing to screen, and the host only checks for bad queries. */
static bool ends_on_host(const trivet_gpu_piece *piece) {
    return piece->job->screen_only || !((const trivet_search_layout *)piece->layout)->segments;
}

static const trivet_answer_header *answer_at(const trivet_gpu_piece *piece, size_t query,
                                             size_t list) {
    const trivet_search_layout *at = piece->layout;
    const size_t answer =
        (list / at->splits * trivet_piece_queries(piece) + query) * at->splits + list % at->splits;
    return (const void *)((const char *)piece->output + answer * at->answer_bytes);
}

/* What a device wrote is checked before it is used as a size or an index. */
static bool is_sound(const trivet_search_job *job, const trivet_answer_header *answer, size_t k) {
    const trivet_store *store = job->job.host_copy;
    const trivet_hit *hits = (const void *)(answer + 1);
    if (answer->count > k) return answer->count == TRIVET_BAD_COUNT;
    bool sound = true;
    for (size_t at = 0; at < answer->count; at++) sound &= hits[at].item < store->row_count;
    return sound;
}

/* Merges and delivers a query's hits, and adds to `*effort`. False if an answer is invalid. */
static bool deliver_query(const trivet_gpu_piece *piece, size_t query, size_t *effort) {
    const trivet_search_job *job = (const trivet_search_job *)piece->job;
    const trivet_search_layout *at = piece->layout;
    const size_t lists = at->segments * at->splits;
    const size_t k = trivet_search_query(job, trivet_piece_first_query(piece) + query)->k;
    trivet_hit *merged = piece->state;
    const trivet_hit *hits = merged;
    size_t count = 0;
    for (size_t list = 0; list < lists && count != TRIVET_BAD_QUERY; list++) {
        const trivet_answer_header *answer = answer_at(piece, query, list);
        if (!is_sound(job, answer, k)) return false;
        *effort += answer->effort;
        if (answer->count == TRIVET_BAD_COUNT) {
            count = TRIVET_BAD_QUERY;
        } else if (lists == 1) {
            hits = (const void *)(answer + 1);
            count = answer->count;
        } else if (answer->count &&
                   (count < k || trivet_hit_precedes((const void *)(answer + 1), &merged[k - 1]))) {
            memcpy(merged + count, answer + 1, answer->count * sizeof *merged);
            count = trivet_hits_settle(
                merged, count, count + answer->count, k, merged + 2 * job->largest_k,
                at->seen_words ? (void *)(merged + 4 * job->largest_k) : NULL);
        }
    }
    job->deliver(job->context, trivet_piece_first_query(piece) + query, hits, count);
    return true;
}

typedef struct delivery {
    const trivet_gpu_piece *piece;
    size_t batch_queries;
    atomic_size_t effort;
    atomic_bool is_unsound;
} delivery;

static void deliver_batch(void *context, size_t batch, size_t slot) {
    (void)slot;
    delivery *self = context;
    const size_t first = batch * self->batch_queries;
    const size_t end = trivet_min(first + self->batch_queries, trivet_piece_queries(self->piece));
    size_t effort = 0;
    for (size_t query = first; query < end; query++)
        if (!deliver_query(self->piece, query, &effort)) self->is_unsound = true;
    self->effort += effort;
}

trivet_status trivet_gpu_search_collect(const trivet_gpu_piece *piece, trivet_error *error) {
    const trivet_search_job *job = (const trivet_search_job *)piece->job;
    const trivet_search_layout *at = piece->layout;
    const size_t count = trivet_piece_queries(piece);
    const trivet_services *services = trivet_gpu_services(piece->gpu);
    ((trivet_search_stretch *)job)->done += count;
    if (ends_on_host(piece))
        return services->host->rescore(services, job, trivet_piece_first_query(piece), count,
                                       piece->output, 2 * (size_t)at->parameters.groups, error);
    const size_t lists = at->segments * at->splits;
    if (lists > 1)
        memset((trivet_hit *)piece->state + 4 * job->largest_k, 0,
               at->seen_words * sizeof(uint64_t));
    delivery self = {.piece = piece,
                     .batch_queries = trivet_divide_up(BATCH_BYTES, at->answer_bytes)};
    const size_t batches = trivet_divide_up(count, self.batch_queries);
    /* Merging uses a single buffer, so it cannot be threaded. */
    const bool is_threaded = lists == 1 && batches >= LEAST_THREADED_BATCHES;
    trivet_workers_run(services->workers, batches, is_threaded ? MOST_THREADS : 1, deliver_batch,
                       &self);
    if (self.is_unsound)
        return TRIVET_FAIL(error, TRIVET_ERROR_DEVICE,
                           "the device gave a search an answer that cannot be");
    trivet_count_rescored(piece->gpu->candidate.counters, count, self.effort);
    trivet_gpu_search_learn(piece, self.effort / count);
    return TRIVET_OK;
}
