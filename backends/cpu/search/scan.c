#include "backends/cpu/search/scan.h"

#include "runtime/jobs/filter.h"
#include "runtime/os/cancel.h"

#include <string.h>

/* After this many tiles in a row with nothing ruled out, only a chunk's first tile is screened. */
enum { MOST_UNPRUNED_TILES = 32 };
/* Queries times chunks, between checks for cancelling. */
enum { CHECKED_WORK = 128 };

typedef struct scan {
    const trivet_cpu_screen *screen;
    trivet_query_block *block;
    const trivet_store *store;
    const trivet_centre *centre; /* that the queries are quantised for, or NULL */
    trivet_screen_call call;
    trivet_tile_view view;
    uint8_t chosen[TRIVET_BLOCK_QUERIES];
    size_t unpruned_tiles, unchecked_work;
} scan;

static bool are_coprime(size_t a, size_t b) {
    while (b) {
        const size_t rest = a % b;
        a = b;
        b = rest;
    }
    return a == 1;
}

void trivet_tile_queue_init(trivet_tile_queue *queue, size_t first_tile, size_t end_tile,
                            size_t chunk_tiles) {
    atomic_init(&queue->turn, 0);
    queue->first_tile = first_tile;
    queue->end_tile = end_tile;
    queue->chunk_tiles = chunk_tiles;
    queue->chunks = trivet_divide_up(end_tile - first_tile, chunk_tiles);
    /* Steps of the golden ratio spread the chunks most evenly. */
    queue->step = queue->chunks * 618 / 1000;
    while (!are_coprime(queue->chunks, queue->step)) queue->step++;
}

static size_t tile_at_turn(const trivet_tile_queue *queue, size_t turn) {
    return queue->first_tile + (turn + 1) * queue->step % queue->chunks * queue->chunk_tiles;
}

/* Lists the queries that have a row to look at in the tile. */
static size_t choose_queries(scan *run) {
    const uint64_t *masks = run->view.masks;
    const size_t stride = run->view.mask_stride;
    size_t first = 0;
    size_t end = run->block->count;
    if (!stride) return *masks ? end : 0;
    while (first < end && !masks[first * stride]) first++;
    while (first < end && !masks[(end - 1) * stride]) end--;
    const uint64_t forced = run->screen->contiguous;
    size_t count = 0;
    for (size_t query = first; query < end; query++) {
        run->chosen[count] = (uint8_t)query;
        count += (masks[query * stride] | forced) != 0;
    }
    return count;
}

/* Prefetches what `prune` will read for this tile. */
TRIVET_INLINE void prefetch_numbers(const scan *run) {
    const float *terms = run->block->space.job->terms;
    for (size_t at = 0; at < sizeof *run->view.bounds; at += TRIVET_LINE_BYTES)
        __builtin_prefetch((const char *)run->view.bounds + at);
    for (size_t at = 0; terms && at < TRIVET_TILE_ROWS; at += TRIVET_LINE_BYTES / sizeof *terms)
        __builtin_prefetch(terms + run->call.tile * TRIVET_TILE_ROWS + at);
}

static void scan_tile(scan *run, const trivet_tile *tile, const int8_t *next_codes, bool screened) {
    trivet_query_block *block = run->block;
    trivet_screen_call *call = &run->call;
    const size_t count = choose_queries(run);
    if (!count) return;
    const size_t most = screened ? run->screen->queries : TRIVET_SCREEN_QUERIES;
    const size_t tile_bytes = call->stride * TRIVET_TILE_ROWS;
    if (screened && tile->centre != run->centre)
        trivet_query_block_quantise(block, run->centre = tile->centre, run->screen->format);
    run->view.bounds = trivet_tile_bounds_of(tile);
    call->tile_codes = trivet_codes_after(run->view.bounds);
    call->ahead = next_codes;
    call->ahead_bytes = tile_bytes / trivet_divide_up(count, most);
    if (screened) prefetch_numbers(run);
    bool pruned = false;
    for (size_t first = 0; first < count; first += most, call->ahead += call->ahead_bytes) {
        call->chosen = run->chosen + first;
        call->count = trivet_min(most, count - first);
        if (!screened) {
            block->kernels->score_all(&block->space, call, &run->view, block->collectors);
            continue;
        }
        if (block->space.job->weight != 0) run->screen->multiply(call);
        pruned |= block->kernels->prune(&block->space, call, &run->view, block->collectors);
    }
    run->unpruned_tiles = pruned ? 0 : run->unpruned_tiles + 1;
}

/* `next_chunk` is the first tile of the chunk that is likely to follow. */
static void scan_chunk(scan *run, size_t first_tile, size_t tiles, size_t next_chunk) {
    trivet_query_block *block = run->block;
    const trivet_search_job *job = block->space.job;
    const size_t stride = run->view.mask_stride;
    uint64_t any = 0;
    for (size_t query = 0; query < (stride ? block->count : 1); query++) {
        const trivet_query_filter *filter = &block->collectors[query].query->filter;
        uint64_t *masks = block->masks + query * stride;
        if (filter->short_set)
            memset(masks, 0, tiles * sizeof *masks);
        else
            trivet_filter_tiles(&block->vectors->host, job, filter, first_tile, tiles, masks);
        for (size_t tile = 0; tile < tiles && !any; tile++) any = masks[tile];
    }
    if (!any) return;
    /* All at once, so that their cache misses overlap. */
    const int8_t *codes[TRIVET_CHUNK_TILES + 1];
    for (size_t tile = 0; tile <= tiles; tile++)
        codes[tile] = trivet_codes_after(trivet_tile_bounds_of(
            trivet_store_tile(run->store, tile < tiles ? first_tile + tile : next_chunk)));
    for (size_t query = 0; query < block->count && block->collectors->shared_floor; query++)
        trivet_collector_share_floor(&block->collectors[query]);

    for (size_t tile = 0, next = 1; tile < tiles; tile = next++) {
        while (!stride && next < tiles && !block->masks[next]) next++;
        run->call.tile = first_tile + tile;
        run->view.masks = block->masks + tile;
        scan_tile(run, trivet_store_tile(run->store, run->call.tile), codes[next],
                  tile == 0 || run->unpruned_tiles < MOST_UNPRUNED_TILES);
    }
}

/* The caller's check may use the screen's registers. */
static bool is_cancelled(const scan *run) {
    if (!trivet_may_be_cancelled()) return trivet_is_cancelled();
    if (run->screen->end) run->screen->end();
    const bool stops = trivet_is_cancelled();
    if (run->screen->begin) run->screen->begin();
    return stops;
}

static void scan_queue(scan *run, trivet_tile_queue *queue) {
    while (!trivet_tile_queue_is_empty(queue)) {
        run->unchecked_work += run->block->count;
        if (run->unchecked_work >= CHECKED_WORK) {
            run->unchecked_work = 0;
            if (is_cancelled(run)) return;
        }
        const size_t turn = atomic_fetch_add_explicit(&queue->turn, 1, memory_order_relaxed);
        if (turn >= queue->chunks) return;
        const size_t tile = tile_at_turn(queue, turn);
        scan_chunk(run, tile, trivet_min(queue->chunk_tiles, queue->end_tile - tile),
                   tile_at_turn(queue, turn + 1));
    }
}

void trivet_scan(const trivet_cpu_screen *screen, trivet_query_block *block,
                 trivet_tile_queue *queues, size_t count, size_t first) {
    const trivet_search_job *job = block->space.job;
    const trivet_store *store = job->job.host_copy;
    size_t short_queries = 0;
    while (short_queries < block->count && block->collectors[short_queries].query->filter.short_set)
        short_queries++;
    if (short_queries == block->count) return;
    _Alignas(TRIVET_LINE_BYTES) int32_t products[TRIVET_SCREEN_QUERIES][TRIVET_TILE_ROWS];
    if (job->weight == 0) memset(products, 0, sizeof products);
    scan run = {
        .screen = screen,
        .block = block,
        .store = store,
        .call = {.stride = store->shape->stride,
                 .codes = block->codes,
                 .code_stride = block->code_stride,
                 .products = products},
        .view = {.code_offset = screen->format.offset,
                 .mask_stride = job->filtered && !job->shared_filter ? TRIVET_CHUNK_TILES : 0}};
    for (size_t query = 0; query < block->count; query++) run.chosen[query] = (uint8_t)query;

    if (screen->begin) screen->begin();
    for (size_t turn = 0; turn < count; turn++) scan_queue(&run, &queues[(first + turn) % count]);
    if (screen->end) screen->end();
}

static void score_short_set(trivet_query_block *block, size_t query, const uint32_t *set) {
    const trivet_search_job *job = block->space.job;
    trivet_collector *collector = &block->collectors[query];
    const uint32_t *tiles = job->set_words + set[TRIVET_SET_OFFSET];
    const size_t listed = set[TRIVET_SET_TILES];
    /* The set's own bits are at hand, so only the rest of the filter needs looking up. */
    trivet_query_filter filter = collector->query->filter;
    if (filter.end_word - filter.first_word == TRIVET_SET_WORDS &&
        filter.needs_any == filter.any_count)
        filter = (trivet_query_filter){0};
    uint32_t rows[2 * TRIVET_TILE_ROWS];
    size_t count = 0;
    for (size_t at = 0; at < listed; at++) {
        uint64_t mask;
        uint64_t own;
        memcpy(&own, tiles + listed + 2 * at, sizeof own);
        trivet_filter_tiles(&block->vectors->host, job, &filter, tiles[at], 1, &mask);
        for (mask &= own; mask; mask &= mask - 1) {
            rows[count] = tiles[at] * TRIVET_TILE_ROWS + (uint32_t)__builtin_ctzll(mask);
            count += !job->terms || job->terms[rows[count]] != TRIVET_NEVER;
        }
        if (count < TRIVET_TILE_ROWS && at + 1 < listed) continue;
        block->kernels->score(&block->space, collector, rows, count);
        count = 0;
    }
}

void trivet_score_short_sets(trivet_query_block *block) {
    for (size_t query = 0; block->space.job->filtered && query < block->count; query++) {
        const uint32_t *set = trivet_short_set(block->space.job, block->collectors[query].query);
        if (set && !trivet_query_is_bad(block, query) && !trivet_is_cancelled())
            score_short_set(block, query, set);
    }
}
