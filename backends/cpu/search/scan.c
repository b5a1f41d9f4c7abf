#include "backends/cpu/search/scan.h"

#include "runtime/jobs/filter.h"

#include <string.h>

/* After this many tiles in a row with nothing ruled out, only a chunk's first tile is screened. */
enum { MOST_UNPRUNED_TILES = 32 };

typedef struct scan {
    const trivet_cpu_screen *screen;
    trivet_query_block *block;
    trivet_screen_call call;
    trivet_tile_view view;
    uint8_t chosen[TRIVET_BLOCK_QUERIES];
    size_t unpruned_tiles;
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

static void scan_tile(scan *run, size_t next_tile, bool screened) {
    trivet_query_block *block = run->block;
    trivet_screen_call *call = &run->call;
    const size_t count = choose_queries(run);
    if (!count) return;
    const size_t most = screened ? run->screen->queries : TRIVET_SCREEN_QUERIES;
    const size_t tile_bytes = call->store->stride * TRIVET_TILE_ROWS;
    call->ahead = call->store->codes + next_tile * tile_bytes;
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
    for (size_t query = 0; query < (stride ? block->count : 1); query++)
        trivet_filter_tiles(&block->vectors->host, job, &block->collectors[query].query->filter,
                            first_tile, tiles, block->masks + query * stride);
    for (size_t query = 0; query < block->count && block->collectors->shared_floor; query++)
        trivet_collector_share_floor(&block->collectors[query]);

    for (size_t tile = 0, next = 1; tile < tiles; tile = next++) {
        while (!stride && next < tiles && !block->masks[next]) next++;
        run->call.tile = first_tile + tile;
        run->view.masks = block->masks + tile;
        run->view.bounds = &run->call.store->bounds[run->call.tile];
        scan_tile(run, next < tiles ? first_tile + next : next_chunk,
                  tile == 0 || run->unpruned_tiles < MOST_UNPRUNED_TILES);
    }
}

static void scan_queue(scan *run, trivet_tile_queue *queue) {
    while (!trivet_tile_queue_is_empty(queue)) {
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
    _Alignas(TRIVET_LINE_BYTES) int32_t products[TRIVET_SCREEN_QUERIES][TRIVET_TILE_ROWS];
    if (job->weight == 0) memset(products, 0, sizeof products);
    scan run = {
        .screen = screen,
        .block = block,
        .call = {.store = job->job.host_copy,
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
