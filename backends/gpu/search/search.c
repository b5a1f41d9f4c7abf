/* Sends a piece of a search to the device, and launches its kernels. */
#include "backends/gpu/search/search.h"

#include "backends/gpu/operations.h"
#include "runtime/base/matrix.h"
#include "runtime/os/cancel.h"
#include "runtime/os/platform.h"

#include <string.h>

enum { CANCELLABLE_STRETCH_NS = 30000000 };

/* Scales the queries on the host, since a device that flushes denormals sees tiny ones as zero. */
static trivet_status send_scaled(const trivet_gpu_piece *piece, trivet_error *error) {
    const trivet_search_job *job = (const trivet_search_job *)piece->job;
    const size_t dimension = job->vectors.columns;
    float *vectors = piece->input;
    trivet_matrix_read(&job->vectors, trivet_piece_first_query(piece), trivet_piece_queries(piece),
                       dimension, vectors);
    for (float *vector = vectors; vector < vectors + trivet_piece_queries(piece) * dimension;
         vector += dimension) {
        uint32_t largest = 0;
        for (size_t at = 0; at < dimension; at++)
            largest = (uint32_t)trivet_max(largest, trivet_magnitude_bits(vector[at]));
        for (size_t at = 0; at < dimension; at++) vector[at] *= trivet_vector_scale(largest);
    }
    return trivet_gpu_send(piece, 0, trivet_piece_queries(piece) * dimension * sizeof(float),
                           error);
}

/* Stages the sets that a piece's filters refer to, and returns how many words that took. `words`
 * are the piece's copy of the filters' own. */
static size_t stage_sets(const trivet_search_job *job, size_t first, size_t count, uint32_t *words,
                         uint32_t *out_sets) {
    if (trivet_search_set_words(job, first, count) == job->set_word_count) {
        if (job->set_word_count)
            memcpy(out_sets, job->set_words, job->set_word_count * sizeof *words);
        return job->set_word_count;
    }
    size_t staged = 0;
    const size_t first_word = trivet_search_query(job, first)->filter.first_word;
    for (size_t query = first; query < first + (job->shared_filter ? 1 : count); query++) {
        const trivet_query_filter *filter = &trivet_search_query(job, query)->filter;
        for (size_t at = 0; at < trivet_filter_set_count(filter); at++) {
            const uint32_t *set = trivet_filter_set(job, filter, at);
            const size_t size = trivet_set_size(job->job.host_copy, set);
            if (!size) continue;
            memcpy(out_sets + staged, job->set_words + set[TRIVET_SET_OFFSET],
                   size * sizeof *words);
            words[(size_t)(set - job->filter_words) - first_word + TRIVET_SET_OFFSET] =
                (uint32_t)staged;
            staged += size;
        }
    }
    return staged;
}

static trivet_status send_input(const trivet_gpu_piece *piece, trivet_error *error) {
    const trivet_search_job *job = (const trivet_search_job *)piece->job;
    const trivet_search_layout *at = piece->layout;
    const trivet_search_parameters *p = &at->parameters;
    const size_t first = trivet_piece_first_query(piece);
    const size_t count = trivet_piece_queries(piece);
    if (job->weight != 0)
        TRIVET_TRY(p->screen_only && p->frame.metric == TRIVET_METRIC_COSINE
                       ? send_scaled(piece, error)
                       : trivet_gpu_send_rows(piece, 0, &job->vectors, first, count, error));
    char *input = piece->input;
    const trivet_query *queries = trivet_search_query(job, first);
    const size_t word_bytes =
        job->filtered ? trivet_search_words(job, first, count) * sizeof(uint32_t) : 0;
    if (!job->query_step && !job->terms && !word_bytes) return TRIVET_OK;
    memcpy(input + p->raw_queries, queries, job->query_step * count * sizeof *queries);
    if (job->terms)
        memcpy(input + p->raw_terms, job->terms + at->first_tile * TRIVET_TILE_ROWS,
               at->tiles * TRIVET_TILE_ROWS * sizeof(float));
    memcpy(input + p->filter_words, job->filter_words + queries->filter.first_word, word_bytes);
    const size_t set_words = word_bytes
                                 ? stage_sets(job, first, count, (void *)(input + p->filter_words),
                                              (void *)(input + p->set_words))
                                 : 0;
    const size_t end =
        set_words ? p->set_words + set_words * sizeof(uint32_t) : p->filter_words + word_bytes;
    return trivet_gpu_send(piece, p->raw_queries, end - p->raw_queries, error);
}

static trivet_search_parameters parameters_for(const trivet_gpu_piece *piece, size_t index) {
    const trivet_search_job *job = (const trivet_search_job *)piece->job;
    const trivet_search_layout *at = piece->layout;
    const trivet_segment *segment =
        &((const trivet_search_replica *)piece->replica)->store.segments[at->first_segment + index];
    const size_t origin = segment->layout.origin;
    size_t first_row = segment->first_row;
    size_t end_row = segment->end_row;
    /* Summaries for the host ignore items, and all of a tile's must come from one segment. */
    if (job->job.screen_only) {
        first_row = origin;
        if (index + 1 < at->segments) end_row = segment[1].layout.origin;
    }
    first_row = trivet_max(first_row, job->first_row);
    end_row = trivet_min(end_row, job->end_row);

    trivet_search_parameters p = at->parameters;
    p.segment = segment->layout;
    p.count = (uint32_t)trivet_piece_queries(piece);
    p.first_word = trivet_search_query(job, trivet_piece_first_query(piece))->filter.first_word;
    p.mask_count = !job->filtered ? 0 : job->shared_filter ? 1 : p.count;
    p.first_row = (uint32_t)(first_row - origin);
    p.end_row = (uint32_t)(end_row - origin);
    p.first_tile = p.first_row / TRIVET_TILE_ROWS;
    p.tiles = (uint32_t)trivet_divide_up(p.end_row, TRIVET_TILE_ROWS) - p.first_tile;
    const size_t tiles_before = first_row / TRIVET_TILE_ROWS - at->first_tile;
    p.raw_terms += tiles_before * TRIVET_TILE_ROWS * sizeof(float);
    if (job->job.screen_only)
        p.summaries += tiles_before * TRIVET_TILE_GROUPS * 2 * sizeof(uint32_t);
    p.split_groups = (uint32_t)trivet_divide_up((size_t)p.tiles * TRIVET_TILE_GROUPS, at->splits);
    p.answers = index * p.count * at->splits * at->answer_bytes;
    return p;
}

/* Runs the kernels of dense.cl. `launch` is complete except for its kernel and groups. */
static trivet_status score_every_row(const trivet_gpu_piece *piece, trivet_gpu_launch launch,
                                     trivet_error *error) {
    const trivet_search_replica *replica = piece->replica;
    const trivet_search_parameters *p = launch.parameters;
    if (p->count <= TRIVET_MOST_SCORED_APART) {
        launch.kernel = replica->score_each;
        launch.groups[0] =
            (size_t)p->tiles * TRIVET_TILE_ROWS * TRIVET_ROW_THREADS / replica->threads;
        launch.groups[1] = p->count;
        return trivet_gpu_run(piece, &launch, error);
    }
    const size_t blocks =
        trivet_divide_up(p->count, replica->threads / TRIVET_LANES * TRIVET_DENSE_TEAM_QUERIES);
    launch.kernel = replica->deal_queries;
    launch.groups[0] = blocks;
    launch.groups[1] = p->steps;
    TRIVET_TRY(trivet_gpu_run(piece, &launch, error));
    launch.kernel = replica->score_all;
    launch.groups[0] = p->tiles;
    launch.groups[1] = blocks;
    return trivet_gpu_run(piece, &launch, error);
}

static trivet_status search_segment(const trivet_gpu_piece *piece, size_t index,
                                    trivet_error *error) {
    const trivet_search_replica *replica = piece->replica;
    const trivet_search_layout *at = piece->layout;
    trivet_search_parameters p = parameters_for(piece, index);
    if (!p.tiles) return TRIVET_OK;
    trivet_gpu_launch screen = {.resident =
                                    replica->store.segments[at->first_segment + index].block,
                                .parameters = &p,
                                .parameter_bytes = sizeof p};
    trivet_gpu_launch prepare = screen;
    trivet_gpu_launch select = screen;
    const trivet_gpu_limits *limits = trivet_gpu_limits_of(piece->gpu);
    const size_t chosen =
        trivet_gpu_screen_of(piece->gpu)->arrange(limits, &replica->screen, &p, screen.groups);
    screen.kernel = replica->screens[chosen];
    const size_t tiles = p.tiles;
    prepare.kernel = replica->prepare;
    prepare.groups[0] =
        p.padded_count / (replica->threads / TRIVET_LANES) +
        (p.has_terms ? trivet_divide_up(tiles * TRIVET_TILE_ROWS / 4, replica->threads) : 0) +
        p.mask_count * trivet_divide_up(tiles * TRIVET_TILE_GROUPS,
                                        TRIVET_MASK_GROUPS_PER_THREAD * replica->threads);
    select.kernel = at->dense ? replica->select_scored
                    : at->few ? replica->select_few
                              : replica->select;
    select.groups[0] = p.count;
    select.groups[1] = at->splits;
    TRIVET_TRY(trivet_gpu_run(piece, &prepare, error));
    if (!p.skips_screen) TRIVET_TRY(trivet_gpu_run(piece, &screen, error));
    if (at->dense) TRIVET_TRY(score_every_row(piece, select, error));
    return p.screen_only ? TRIVET_OK : trivet_gpu_run(piece, &select, error);
}

static trivet_status submit(const trivet_gpu_piece *piece, trivet_error *error) {
    const trivet_search_layout *at = piece->layout;
    if (!at->segments) return TRIVET_OK;
    TRIVET_TRY(send_input(piece, error));
    for (size_t index = 0; index < at->segments; index++)
        TRIVET_TRY(search_segment(piece, index, error));
    const size_t query_bytes = piece->job->screen_only
                                   ? (size_t)at->parameters.groups * 2 * sizeof(uint32_t)
                                   : at->segments * at->splits * at->answer_bytes;
    return trivet_gpu_fetch(piece, trivet_piece_queries(piece) * query_bytes, error);
}

static bool has_ranges(const trivet_search_job *job) {
    const size_t queries = job->query_step ? job->job.count : 1;
    for (size_t at = 0; job->filtered && at < queries; at++)
        if (trivet_search_query(job, job->job.first + at)->filter.range_count) return true;
    return false;
}

static bool stops(void *replica, const trivet_job *job) {
    const trivet_search_stretch *stretch = (const trivet_search_stretch *)job;
    const uint64_t now_ns = trivet_now_ns();
    return now_ns >= stretch->ends_at_ns ||
           (now_ns >= stretch->yields_at_ns && trivet_gpu_store_is_wanted(replica));
}

/* Runs some of the job's first queries, with the replica held at the job's version. */
static trivet_status run_stretch(trivet_gpu *gpu, trivet_gpu_store *replica,
                                 trivet_search_stretch *stretch, bool reads_attributes,
                                 bool may_be_cancelled, trivet_error *error) {
    static const trivet_gpu_steps steps = {.plan = trivet_gpu_search_plan,
                                           .submit = submit,
                                           .collect = trivet_gpu_search_collect,
                                           .stops = stops};
    trivet_job *job = &stretch->job.job;
    uint64_t patch_ns = 0;
    TRIVET_TRY(trivet_gpu_store_enter(gpu, replica, job, reads_attributes, &patch_ns, error));
    /* It runs for at least as long as it took to get its version back. */
    const uint64_t now_ns = job->count > 1 ? trivet_now_ns() : 0;
    stretch->yields_at_ns = now_ns + patch_ns;
    stretch->ends_at_ns = may_be_cancelled ? now_ns + CANCELLABLE_STRETCH_NS : UINT64_MAX;
    job->screen_only |= !replica->has_vectors;
    const trivet_status status = trivet_gpu_run_to_end(gpu, &steps, replica, job, error);
    trivet_gpu_store_leave(replica);
    return status;
}

static trivet_status start(void *device, void *replica, const trivet_job *job, void **out_ticket,
                           trivet_error *error) {
    *out_ticket = NULL;
    const bool reads_attributes = has_ranges((const trivet_search_job *)job);
    const bool may_be_cancelled = trivet_may_be_cancelled();
    for (size_t done = 0; done < job->count;) {
        if (done) TRIVET_TRY(trivet_check_cancelled(error));
        trivet_search_stretch stretch = {.job = *(const trivet_search_job *)job};
        stretch.job.job.first += done;
        stretch.job.job.count -= done;
        /* The caller's check must not run while other jobs wait for the replica. */
        trivet_cancel_defer();
        const trivet_status status =
            run_stretch(device, replica, &stretch, reads_attributes, may_be_cancelled, error);
        trivet_cancel_resume();
        TRIVET_TRY(status);
        done += stretch.done;
    }
    return TRIVET_OK;
}

static size_t rows_that_fit(void *device, const void *replica, const void *host_copy) {
    const trivet_gpu_store empty = trivet_gpu_store_empty(host_copy);
    return trivet_gpu_store_rows_that_fit(device, replica, host_copy,
                                          trivet_gpu_search_scratch_bytes(&empty));
}

const trivet_backend_operation trivet_gpu_search = {
    .create_replica = trivet_gpu_search_create,
    .update_replica = trivet_gpu_store_update,
    .destroy_replica = trivet_gpu_search_destroy,
    .follows = trivet_gpu_store_follows,
    .start = start,
    .rows_that_fit = rows_that_fit,
    .hold_rows = trivet_gpu_store_hold_rows,
};
