/* Search on the CPU. Queries scan the rows in blocks. If blocks would be too few or too small for
 * the threads, a block's rows are divided into splits, each with its own thread and collectors.
 * Each query's collectors are merged at the end. */
#include "backends/cpu/operations.h"
#include "backends/cpu/search/scan.h"
#include "runtime/jobs/filter.h"
#include "runtime/os/cancel.h"

/* Costs are counted in bytes of rows that could be read in the time. */
enum {
    THREAD_COST = 200000,  /* the least work that repays another thread */
    ROW_COST = 32,         /* besides its codes */
    QUERIES_PER_READ = 5,  /* multiplying this many takes about as long as reading the rows */
    SPLIT_COST = 15000,    /* of one more split, for each query ... */
    SPLIT_HIT_COST = 1000, /* ... and for each of its k */

    BLOCK_BYTES = 4 << 20,       /* of scratch for one thread, unless one query needs more */
    SMALL_STORE_BYTES = 4 << 20, /* stays in cache, so that small blocks cost little ... */
    SMALL_BLOCK_QUERIES = 64,    /* ... and balance threads of different speeds */
    LEAST_CHUNK_TILES = 4,
    SPLIT_CHUNKS = 8,
    MERGE_QUERIES = 2 /* in one piece */
};

typedef struct search_split {
    _Alignas(TRIVET_LINE_BYTES) atomic_bool taken;
    trivet_query_block block; /* empty if the others took all its rows, unless it is the first */
} search_split;

typedef struct search {
    const trivet_cpu *cpu;
    const trivet_cpu_screen *screen;
    const trivet_search_job *job;
    size_t first_tile, tiles;
    size_t threads, blocks, block_queries, block_splits;
    char *slots; /* scratch for each thread or, if there are splits, for each split */
    size_t slot_bytes;

    /* Only with several splits to a block. Each starts on its own rows, which a repeated call finds
     * in that core's cache, and then helps the other splits. */
    search_split *splits;      /* [block][split] */
    trivet_tile_queue *queues; /* [block][split] */
    _Atomic uint32_t *floors;  /* [query] */
} search;

/* With p splits, each thread reads 1/p of the rows but serves p times as many queries. Returns the
 * p with the lowest total cost. */
static size_t cheapest_splits(const search *run, size_t bytes, size_t most_block_queries) {
    const size_t count = run->job->job.count;
    const size_t query_cost = SPLIT_COST + SPLIT_HIT_COST * run->job->largest_k;
    /* Each split keeps its own best k, which is wasteful unless it has more rows than that. */
    const size_t most_splits =
        run->tiles * TRIVET_TILE_ROWS / trivet_max(2 * run->job->largest_k, TRIVET_TILE_ROWS);
    size_t cheapest = 1;
    size_t least_cost = SIZE_MAX;
    for (size_t splits = 1; splits <= trivet_min(run->threads, most_splits); splits++) {
        const size_t queries = trivet_divide_up(count, run->threads / splits);
        if (queries > most_block_queries) break;
        const size_t cost =
            bytes / splits * (QUERIES_PER_READ + queries) / QUERIES_PER_READ + queries * query_cost;
        if (cost >= least_cost) continue;
        least_cost = cost;
        cheapest = splits;
    }
    return cheapest;
}

static void plan(search *run) {
    const trivet_search_job *job = run->job;
    const trivet_store *store = job->job.host_copy;
    const size_t count = job->job.count;
    const size_t row_bytes = (job->weight != 0 ? store->shape->stride : 0) + ROW_COST;
    const size_t short_rows = trivet_search_short_rows(job);
    const bool screens = short_rows == SIZE_MAX;
    const size_t bytes = screens ? run->tiles * TRIVET_TILE_ROWS * row_bytes : 0;
    const double cost = (double)bytes * (1 + (double)(count - 1) / QUERIES_PER_READ) +
                        (screens ? 0 : (double)short_rows * (double)(sizeof(float) * row_bytes)) +
                        (double)(count * job->largest_k) * SPLIT_HIT_COST;
    const size_t threads = trivet_workers_threads(run->cpu->services->workers);
    run->threads =
        cost / THREAD_COST < (double)threads ? (size_t)(cost / THREAD_COST) + 1 : threads;

    const size_t query_bytes =
        trivet_query_block_bytes(job, 2) - trivet_query_block_bytes(job, 1) + 1;
    const size_t most_queries =
        trivet_min(bytes <= SMALL_STORE_BYTES ? SMALL_BLOCK_QUERIES : TRIVET_BLOCK_QUERIES,
                   BLOCK_BYTES / query_bytes + 1);
    run->block_splits = cheapest_splits(run, bytes, most_queries);
    const size_t blocks =
        trivet_round_up(trivet_divide_up(count, most_queries), run->threads / run->block_splits);
    run->block_queries = trivet_divide_up(count, blocks);
    run->blocks = trivet_divide_up(count, run->block_queries);
    run->threads = trivet_min(run->threads, run->blocks * run->block_splits);
}

static void open_block(const search *run, trivet_query_block *block, size_t index, size_t slot) {
    const trivet_job *job = &run->job->job;
    const size_t offset = index * run->block_queries;
    trivet_query_block_open(block, run->job, run->cpu->simd, job->first + offset,
                            trivet_min(run->block_queries, job->count - offset),
                            run->slots + slot * run->slot_bytes);
}

static void search_block(void *context, size_t index, size_t slot) {
    const search *run = context;
    if (trivet_is_cancelled()) return;
    trivet_query_block block;
    open_block(run, &block, index, slot);
    trivet_score_short_sets(&block);
    trivet_tile_queue queue;
    trivet_tile_queue_init(&queue, run->first_tile, run->first_tile + run->tiles,
                           TRIVET_CHUNK_TILES);
    trivet_scan(run->screen, &block, &queue, 1, 0);
    if (trivet_is_cancelled()) return;
    for (size_t query = 0; query < block.count; query++)
        trivet_query_block_deliver(&block, &block.space, query, run->cpu->services->host_counters);
}

/* For each query, one split starts scoring early, so that the others can use its floor. */
static void share_floors(const search *run, trivet_query_block *block, size_t split) {
    for (size_t query = 0; query < block->count; query++) {
        trivet_collector *collector = &block->collectors[query];
        collector->shared_floor = &run->floors[block->first - run->job->job.first + query];
        if (query % run->block_splits == split)
            collector->candidates_due -= collector->candidates_due / 3;
    }
}

static void scan_split(void *context, size_t piece, size_t slot) {
    (void)piece;
    const search *run = context;
    size_t own = slot;
    while (atomic_exchange_explicit(&run->splits[own].taken, true, memory_order_relaxed))
        own = (own + 1) % run->threads;
    const size_t split = own % run->block_splits;
    trivet_query_block *block = &run->splits[own].block;
    block->count = 0;
    if (split && trivet_tile_queue_is_empty(&run->queues[own])) return;

    open_block(run, block, own / run->block_splits, own);
    share_floors(run, block, split);
    if (!split) trivet_score_short_sets(block);
    trivet_scan(run->screen, block, &run->queues[own - split], run->block_splits, split);
    /* If one thread would merge everything, the splits score first: more rows, but in parallel. */
    if (run->job->job.count > MERGE_QUERIES) return;
    for (size_t query = 0; query < block->count; query++)
        block->kernels->finish(&block->space, &block->collectors[query]);
}

static void merge_query(const search *run, const trivet_collector_space *space, size_t index) {
    const search_split *splits = run->splits + index / run->block_queries * run->block_splits;
    const search_split *end = splits + run->block_splits;
    const size_t query = index % run->block_queries;
    for (const search_split *other = splits; other < end; other++)
        if (other->block.count) trivet_query_block_prefetch(&other->block, query);
    const trivet_query_block *block = &splits->block;
    trivet_collector *collector = &block->collectors[query];
    trivet_collector_share_floor(collector);
    for (const search_split *other = splits + 1; other < end; other++)
        if (other->block.count)
            block->kernels->merge(space, collector, &other->block.collectors[query]);
    trivet_query_block_deliver(block, space, query, run->cpu->services->host_counters);
}

static void merge_splits(void *context, size_t piece, size_t slot) {
    const search *run = context;
    const trivet_collector_space space =
        trivet_query_block_space(run->job, run->slots + slot * run->slot_bytes);
    const size_t end = trivet_min((piece + 1) * MERGE_QUERIES, run->job->job.count);
    for (size_t index = piece * MERGE_QUERIES; index < end; index++)
        merge_query(run, &space, index);
}

static void search_in_splits(search *run) {
    const size_t count = run->job->job.count;
    const size_t splits = run->block_splits;
    const size_t chunk_tiles = trivet_max(
        LEAST_CHUNK_TILES, trivet_min(run->tiles / splits / SPLIT_CHUNKS, TRIVET_CHUNK_TILES));
    for (size_t query = 0; query < count; query++) atomic_init(&run->floors[query], 0);
    for (size_t at = 0; at < run->threads; at++) {
        atomic_init(&run->splits[at].taken, false);
        trivet_tile_queue_init(
            &run->queues[at], run->first_tile + run->tiles * (at % splits) / splits,
            run->first_tile + run->tiles * (at % splits + 1) / splits, chunk_tiles);
    }
    trivet_workers *workers = run->cpu->services->workers;
    trivet_workers_run(workers, run->threads, run->threads, scan_split, run);
    if (trivet_is_cancelled()) return;
    trivet_workers_run(workers, trivet_divide_up(count, MERGE_QUERIES), run->threads, merge_splits,
                       run);
}

static trivet_status start(void *device, void *replica, const trivet_job *job, void **out_ticket,
                           trivet_error *error) {
    (void)replica;
    *out_ticket = NULL;
    const trivet_search_job *asked = (const trivet_search_job *)job;
    search run = {.cpu = device,
                  .screen = trivet_cpu_screen_of(device),
                  .job = asked,
                  .first_tile = asked->first_row / TRIVET_TILE_ROWS};
    run.tiles = trivet_divide_up(asked->end_row, TRIVET_TILE_ROWS) - run.first_tile;
    plan(&run);

    const size_t split_count = run.block_splits > 1 ? run.threads : 0;
    run.slot_bytes = trivet_query_block_bytes(asked, run.block_queries);
    size_t bytes = run.threads * run.slot_bytes;
    const size_t splits = trivet_place(&bytes, split_count * sizeof *run.splits);
    const size_t queues = trivet_place(&bytes, split_count * sizeof *run.queues);
    const size_t floors = trivet_place(&bytes, split_count ? job->count * sizeof *run.floors : 0);
    const trivet_services *services = run.cpu->services;
    trivet_block *scratch = NULL;
    TRIVET_TRY(
        trivet_pool_acquire(services->pool, NULL, bytes, TRIVET_USE_SCRATCH, &scratch, error));
    run.slots = scratch->host;
    run.splits = (void *)(run.slots + splits);
    run.queues = (void *)(run.slots + queues);
    run.floors = (void *)(run.slots + floors);

    if (split_count)
        search_in_splits(&run);
    else
        trivet_workers_run(services->workers, run.blocks, run.threads, search_block, &run);
    trivet_pool_release(services->pool, scratch);
    return trivet_check_cancelled(error);
}

const trivet_backend_operation trivet_cpu_search = {.start = start};
