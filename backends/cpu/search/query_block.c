#include "backends/cpu/search/query_block.h"

#include "runtime/base/matrix.h"
#include "runtime/base/support.h"

#include <string.h>

typedef struct layout {
    size_t vector_stride, code_stride, candidate_room, hit_room, list_bytes;
    size_t collectors, queries, values, codes, masks, lists, chosen_rows, spare, seen, bytes;
} layout;

/* A tile may be added to a nearly full list, and kernels read whole vectors past its end. */
static size_t candidate_slots(size_t room) { return room + 2 * (size_t)TRIVET_TILE_ROWS; }

static layout lay_out(const trivet_search_job *job, size_t count) {
    const trivet_store *store = job->job.host_copy;
    const size_t k = job->largest_k;
    layout at = {
        .vector_stride = trivet_padded(store->shape->dimension),
        .code_stride = trivet_round_up(store->shape->dimension, TRIVET_CODE_STEP),
        /* Each round of scoring then covers about 16 times as many rows as the last. */
        .candidate_room =
            trivet_round_up(trivet_min(16 * k + 256, job->end_row - job->first_row + 1), 16),
        .hit_room = trivet_round_up(2 * k + 16, 8),
    };
    const size_t slots = candidate_slots(at.candidate_room);
    at.list_bytes = slots * (sizeof(float) + sizeof(uint32_t)) + at.hit_room * sizeof(trivet_hit);
    /* The collectors' shared scratch comes first, so that its place does not depend on `count`. */
    at.chosen_rows = trivet_place(&at.bytes, slots * sizeof(uint32_t));
    at.spare = trivet_place(&at.bytes, at.hit_room * sizeof(trivet_hit));
    at.seen = trivet_place(&at.bytes, trivet_seen_words(store) * sizeof(uint64_t));
    at.collectors = trivet_place(&at.bytes, count * sizeof(trivet_collector));
    at.queries = trivet_place(&at.bytes, count * sizeof(trivet_scaled));
    at.values = trivet_place(&at.bytes, (count + 1) * at.vector_stride * sizeof(float));
    at.codes = trivet_place(&at.bytes, (count + TRIVET_SCREEN_QUERIES) * at.code_stride);
    at.masks = trivet_place(&at.bytes, count * TRIVET_CHUNK_TILES * sizeof(uint64_t));
    at.lists = trivet_place(&at.bytes, count * at.list_bytes);
    return at;
}

size_t trivet_query_block_bytes(const trivet_search_job *job, size_t count) {
    return trivet_round_up(lay_out(job, count).bytes, TRIVET_BUFFER_ALIGNMENT);
}

trivet_collector_space trivet_query_block_space(const trivet_search_job *job, void *scratch) {
    const layout at = lay_out(job, 0);
    const size_t seen_bytes = trivet_seen_words(job->job.host_copy) * sizeof(uint64_t);
    char *base = scratch;
    return (trivet_collector_space){.job = job,
                                    .candidate_room = at.candidate_room,
                                    .hit_room = at.hit_room,
                                    .chosen_rows = (void *)(base + at.chosen_rows),
                                    .spare = (void *)(base + at.spare),
                                    .seen =
                                        seen_bytes ? memset(base + at.seen, 0, seen_bytes) : NULL};
}

static void open_collector(trivet_query_block *block, size_t query) {
    const size_t slots = candidate_slots(block->space.candidate_room);
    float *bounds = (void *)(block->lists + query * block->list_bytes);
    const trivet_query *asked = trivet_search_query(block->space.job, block->first + query);
    trivet_collector *collector = &block->collectors[query];
    /* Field by field, since most searches never touch the item memory. */
    collector->floor = trivet_query_is_bad(block, query) ? INFINITY : asked->min_score;
    collector->bounds = (trivet_query_bounds){0};
    collector->candidate_count = collector->hit_count = collector->sorted_count = 0;
    collector->candidates_due = (uint32_t)block->space.candidate_room;
    collector->crowded = false;
    collector->scored_rows = 0;
    collector->candidate_bounds = bounds;
    collector->candidate_rows = (void *)(bounds + slots);
    collector->hits = (void *)(bounds + 2 * slots);
    collector->query = asked;
    collector->vector = block->queries[query];
    collector->shared_floor = NULL;
    if (block->space.seen)
        for (size_t at = 0; at < TRIVET_ITEM_MEMORY; at++) collector->best_of[at].item = UINT32_MAX;
}

void trivet_query_block_open(trivet_query_block *block, const trivet_search_job *job,
                             trivet_simd simd, size_t first, size_t count, void *scratch) {
    static const trivet_cpu_collectors *const builds[TRIVET_SIMD_COUNT] =
        TRIVET_LIST_SIMD(trivet_cpu_collectors);
    const trivet_store *store = job->job.host_copy;
    const layout at = lay_out(job, count);
    char *base = scratch;
    *block = (trivet_query_block){
        .vectors = trivet_cpu_vectors_for(simd),
        .kernels = builds[simd],
        .space = trivet_query_block_space(job, scratch),
        .first = first,
        .count = count,
        .vector_stride = at.vector_stride,
        .code_stride = at.code_stride,
        .collectors = (void *)(base + at.collectors),
        .queries = (void *)(base + at.queries),
        .values = (void *)(base + at.values),
        .codes = (void *)(base + at.codes),
        .masks = (void *)(base + at.masks),
        .lists = base + at.lists,
        .list_bytes = at.list_bytes,
    };
    for (size_t query = 0; query < count; query++) {
        float *values = block->values + query * at.vector_stride;
        float inverse_norm = 1;
        if (job->weight != 0) {
            trivet_matrix_read(&job->vectors, first + query, 1, at.vector_stride, values);
            inverse_norm = block->vectors->host.scale(store->shape->metric, values,
                                                      store->shape->dimension, NULL);
        }
        /* A bad query may still be multiplied, beside good ones. */
        if (isnan(inverse_norm)) {
            memset(values, 0, at.vector_stride * sizeof(float));
            inverse_norm = 0;
        }
        block->queries[query] = (trivet_scaled){values, inverse_norm};
        open_collector(block, query);
    }
}

void trivet_query_block_quantise(trivet_query_block *block, const trivet_centre *centre,
                                 trivet_code_format format) {
    const trivet_search_job *job = block->space.job;
    const trivet_store *store = job->job.host_copy;
    if (job->weight == 0) return;
    float *scratch = block->values + block->count * block->vector_stride;
    memset(block->codes, 0, block->count * block->code_stride);
    for (size_t query = 0; query < block->count; query++)
        block->collectors[query].bounds = block->vectors->quantise_query(
            store, centre, block->queries[query], job->weight, format, scratch,
            block->codes + query * block->code_stride);
}

void trivet_query_block_prefetch(const trivet_query_block *block, size_t query) {
    const size_t array_bytes = candidate_slots(block->space.candidate_room) * sizeof(float);
    __builtin_prefetch(&block->collectors[query]);
    for (size_t array = 0; array < 3; array++)
        for (size_t line = 0; line < 4; line++)
            __builtin_prefetch(block->lists + query * block->list_bytes + array * array_bytes +
                               line * TRIVET_LINE_BYTES);
}

void trivet_query_block_deliver(const trivet_query_block *block,
                                const trivet_collector_space *space, size_t query,
                                trivet_device_counters *counters) {
    const trivet_search_job *job = space->job;
    trivet_collector *collector = &block->collectors[query];
    block->kernels->finish(space, collector);
    trivet_count_rescored(counters, 1, collector->scored_rows);
    job->deliver(job->context, block->first + query, collector->hits,
                 trivet_query_is_bad(block, query) ? TRIVET_BAD_QUERY : collector->hit_count);
}
