#include "backends/cpu/search/collector.h"

#include "backends/cpu/search/candidates_simd.h"
#include "runtime/base/support.h"
#include "runtime/jobs/hits.h"

enum {
    TILE_VECTORS = TRIVET_TILE_ROWS / TRIVET_WIDTH,
    /* A round of scoring leaves the floor nearly final, so the next may take many more rows. */
    ROUND_GROWTH = 8,
    /* From this many rows of a tile, scoring the whole tile for several queries is cheaper. */
    DENSE_ROWS = 28
};

/* Items are numbered by their first rows, which are often a power of two apart. */
TRIVET_INLINE size_t memory_slot(size_t item) {
    return (uint64_t)(uint32_t)(item * 0x9E3779B9U) * TRIVET_ITEM_MEMORY >> 32;
}

static void settle(const trivet_collector_space *space, trivet_collector *collector) {
    const size_t k = collector->query->k;
    const size_t count = trivet_hits_settle(collector->hits, collector->sorted_count,
                                            collector->hit_count, k, space->spare, space->seen);
    collector->hit_count = collector->sorted_count = (uint32_t)count;
    if (count == k && collector->hits[k - 1].score > collector->floor)
        collector->floor = collector->hits[k - 1].score;
    if (collector->shared_floor) trivet_collector_share_floor(collector);
}

/* Keeps the hit that the caller wrote at hits[hit_count]. */
TRIVET_INLINE void keep_hit(const trivet_collector_space *space, trivet_collector *collector) {
    if (++collector->hit_count == space->hit_room) settle(space, collector);
}

TRIVET_INLINE void add_hit(const trivet_collector_space *space, trivet_collector *collector,
                           size_t row, float similarity) {
    const trivet_search_job *job = space->job;
    const trivet_store *store = job->job.host_copy;
    const trivet_query *query = collector->query;
    const float score = trivet_add_term(job->terms ? job->terms[row] : 0, job->weight, similarity);
    if (score < collector->floor) return;
    const size_t item = trivet_store_item_of(store, row);
    if (job->use_min_scores && score < TRIVET_STORED(float, store, MIN_SCORES, item)) return;
    trivet_hit *hit = &collector->hits[collector->hit_count];
    *hit = (trivet_hit){
        .tie_key = trivet_tie_key(trivet_store_position(store, row), job->seeded, query->tie_salt),
        .score = score,
        .similarity = similarity,
        .item = (uint32_t)item};
    if (collector->sorted_count == query->k &&
        !trivet_hit_precedes(hit, &collector->hits[query->k - 1]))
        return;
    if (space->seen) {
        const size_t slot = memory_slot(item);
        if (collector->best_of[slot].item == item && score < collector->best_of[slot].score) return;
        collector->best_of[slot].item = hit->item;
        collector->best_of[slot].score = score;
    }
    keep_hit(space, collector);
}

/* Whether a row with this bound could be its item's best, and reach the item's minimum score. */
TRIVET_INLINE bool matters_to_item(const trivet_collector_space *space,
                                   const trivet_collector *collector, size_t row, float bound) {
    const trivet_store *store = space->job->job.host_copy;
    const size_t item = TRIVET_STORED(uint32_t, store, FIRST_ROWS, row);
    const size_t slot = memory_slot(item);
    if (space->job->use_min_scores && bound < TRIVET_STORED(float, store, MIN_SCORES, item))
        return false;
    return !space->seen || collector->best_of[slot].item != item ||
           bound >= collector->best_of[slot].score;
}

/* Under a negative weight the first row stands for the item, whose nearest row counts. */
static float nearest_of_item(const trivet_store *store, trivet_scaled query, size_t row,
                             float nearest) {
    const size_t end = trivet_store_item_end(store, row);
    for (row++; row < end; row += TRIVET_TILE_ROWS) {
        const size_t count = trivet_min(end - row, TRIVET_TILE_ROWS);
        uint32_t rows[TRIVET_TILE_ROWS];
        float cosines[TRIVET_TILE_ROWS];
        for (size_t at = 0; at < count; at++) rows[at] = (uint32_t)(row + at);
        TRIVET_SIMD(trivet_cpu_vectors).row_similarities(store, query, rows, count, cosines);
        for (size_t at = 0; at < count; at++)
            nearest = cosines[at] > nearest ? cosines[at] : nearest;
    }
    return nearest;
}

static void score_rows(const trivet_collector_space *space, trivet_collector *collector,
                       const uint32_t *rows, size_t count) {
    const trivet_store *store = space->job->job.host_copy;
    const float weight = space->job->weight;
    collector->scored_rows += count;
    for (size_t first = 0; first < count; first += TRIVET_TILE_ROWS) {
        const uint32_t *some = rows + first;
        const size_t taken = trivet_min(count - first, TRIVET_TILE_ROWS);
        for (size_t at = 0; at < taken; at++)
            __builtin_prefetch(trivet_store_entry(store, TRIVET_ARRAY_POSITIONS, 0, some[at]));
        float similarities[TRIVET_TILE_ROWS];
        if (weight != 0)
            TRIVET_SIMD(trivet_cpu_vectors)
                .row_similarities(store, collector->vector, some, taken, similarities);
        else
            memset(similarities, 0, sizeof similarities);
        for (size_t at = 0; weight < 0 && at < taken; at++)
            similarities[at] =
                nearest_of_item(store, collector->vector, some[at], similarities[at]);
        for (size_t at = 0; at < taken; at++) add_hit(space, collector, some[at], similarities[at]);
    }
}

/* From each run of candidates of one item, keeps the one with the highest bound, whose score may
 * rule out the others. */
static size_t one_for_each_item(const trivet_store *store, const trivet_collector *collector,
                                uint32_t *places, size_t count) {
    const float *bounds = collector->candidate_bounds;
    const uint32_t *rows = collector->candidate_rows;
    size_t kept = 0;
    for (size_t at = 0; at < count; at++) {
        const uint32_t place = places[at];
        if (!kept || trivet_store_item_of(store, rows[place]) !=
                         trivet_store_item_of(store, rows[places[kept - 1]]))
            places[kept++] = place;
        else if (bounds[place] > bounds[places[kept - 1]])
            places[kept - 1] = place;
    }
    return kept;
}

/* Moves about `wanted` promising candidates to chosen_rows, and marks their entries for removal. */
static size_t choose(const trivet_collector_space *space, trivet_collector *collector,
                     size_t wanted) {
    uint32_t *chosen = space->chosen_rows;
    size_t count = trivet_candidates_find(collector, trivet_promising_bound(collector, wanted),
                                          2 * wanted, chosen);
    if (space->seen) count = one_for_each_item(space->job->job.host_copy, collector, chosen, count);
    for (size_t at = 0; at < count; at++) {
        collector->candidate_bounds[chosen[at]] = TRIVET_NEVER;
        chosen[at] = collector->candidate_rows[chosen[at]];
    }
    return count;
}

static void drop_beaten(const trivet_collector_space *space, trivet_collector *collector) {
    float *bounds = collector->candidate_bounds;
    uint32_t *rows = collector->candidate_rows;
    const size_t count = collector->candidate_count;
    collector->candidate_count = 0;
    trivet_candidates_keep(collector, bounds, rows, count);
    if (!space->seen && !space->job->use_min_scores) return;
    uint32_t kept = 0;
    for (size_t at = 0; at < collector->candidate_count; at++) {
        bounds[kept] = bounds[at];
        rows[kept] = rows[at];
        kept += matters_to_item(space, collector, rows[at], bounds[at]);
    }
    collector->candidate_count = kept;
}

/* Scores candidates, the most promising first, until at most `left` remain. */
static void resolve(const trivet_collector_space *space, trivet_collector *collector, size_t left) {
    size_t scored = 0;
    if (collector->shared_floor) {
        trivet_collector_share_floor(collector);
        drop_beaten(space, collector);
    }
    for (size_t wanted = collector->query->k; collector->candidate_count > left;
         wanted *= ROUND_GROWTH) {
        wanted = trivet_min(wanted, collector->candidate_count);
        const size_t count = choose(space, collector, wanted);
        score_rows(space, collector, space->chosen_rows, count);
        settle(space, collector);
        drop_beaten(space, collector);
        scored += count;
    }
    if (scored > space->candidate_room / 2) collector->crowded = true;
}

static void make_room(const trivet_collector_space *space, trivet_collector *collector) {
    resolve(space, collector, space->candidate_room / 4);
}

static void score_masked(const trivet_collector_space *space, trivet_collector *collector,
                         size_t tile, uint64_t mask) {
    uint32_t rows[TRIVET_TILE_ROWS];
    size_t count = 0;
    for (; mask; mask &= mask - 1)
        rows[count++] = (uint32_t)(tile * TRIVET_TILE_ROWS) + (uint32_t)__builtin_ctzll(mask);
    score_rows(space, collector, rows, count);
}

static void offer(const trivet_collector_space *space, trivet_collector *collector, size_t tile,
                  uint64_t mask, const float *bounds) {
    if (collector->crowded) {
        score_masked(space, collector, tile, mask);
        return;
    }
    trivet_candidates_append(collector, tile, mask, bounds);
    if (collector->candidate_count >= collector->candidates_due) make_room(space, collector);
}

static void merge(const trivet_collector_space *space, trivet_collector *collector,
                  const trivet_collector *other) {
    collector->scored_rows += other->scored_rows;
    for (size_t at = 0; at < other->hit_count; at++) {
        collector->hits[collector->hit_count] = other->hits[at];
        if (other->hits[at].score >= collector->floor) keep_hit(space, collector);
    }
    for (size_t first = 0; first < other->candidate_count; first += TRIVET_TILE_ROWS) {
        trivet_candidates_keep(collector, other->candidate_bounds + first,
                               other->candidate_rows + first,
                               trivet_min(other->candidate_count - first, TRIVET_TILE_ROWS));
        if (collector->candidate_count >= space->candidate_room) make_room(space, collector);
    }
}

/* The crowded queries of one call that want most of the tile. */
typedef struct dense_queries {
    size_t count;
    trivet_collector *collectors[TRIVET_SCREEN_QUERIES];
    trivet_scaled vectors[TRIVET_SCREEN_QUERIES];
    uint64_t masks[TRIVET_SCREEN_QUERIES];
} dense_queries;

/* Lists a tile's rows, omitting known duplicates, and maps every row to its place in the list.
 * Gives up and returns DENSE_ROWS once the list is that long. */
static size_t list_distinct(const trivet_store *store, size_t first_row,
                            uint32_t out_rows[DENSE_ROWS], uint8_t out_places[TRIVET_TILE_ROWS]) {
    const float *residuals = trivet_tile_bounds_of(trivet_tile_of_row(store, first_row))->residual;
    size_t count = 0;
    for (size_t at = 0; at < TRIVET_TILE_ROWS && count < DENSE_ROWS; at++) {
        const size_t row = first_row + at;
        size_t place = 0;
        while (place < count && residuals[out_rows[place] - first_row] != residuals[at]) place++;
        if (place == count || memcmp(trivet_store_row(store, out_rows[place]),
                                     trivet_store_row(store, row), store->shape->row_bytes) != 0) {
            place = count++;
            out_rows[place] = (uint32_t)row;
        }
        out_places[at] = (uint8_t)place;
    }
    return count;
}

/* No screen can tell copies of a vector apart, so they are a common cause of crowding. */
static void dense_similarities(const trivet_store *store, const dense_queries *dense,
                               size_t first_row, float (*out)[TRIVET_TILE_ROWS]) {
    const trivet_cpu_vectors *vectors = &TRIVET_SIMD(trivet_cpu_vectors);
    uint32_t rows[DENSE_ROWS];
    uint8_t places[TRIVET_TILE_ROWS];
    const size_t distinct = list_distinct(store, first_row, rows, places);
    if (distinct == DENSE_ROWS) {
        vectors->tile_similarities(store, dense->vectors, dense->count, first_row, out[0]);
        return;
    }
    for (size_t query = 0; query < dense->count; query++) {
        float similarities[TRIVET_TILE_ROWS];
        vectors->row_similarities(store, dense->vectors[query], rows, distinct, similarities);
        for (size_t at = 0; at < TRIVET_TILE_ROWS; at++) out[query][at] = similarities[places[at]];
    }
}

static void score_dense(const trivet_collector_space *space, const dense_queries *dense,
                        size_t tile) {
    const trivet_search_job *job = space->job;
    const trivet_store *store = job->job.host_copy;
    const size_t first_row = tile * TRIVET_TILE_ROWS;
    float similarities[TRIVET_SCREEN_QUERIES][TRIVET_TILE_ROWS];
    dense_similarities(store, dense, first_row, similarities);
    /* Among equal rows, a tile whose ids all come after the k-th hit's has nothing to add. */
    trivet_id lowest_id = 0;
    if (!job->seeded && !store->shape->grouped) {
        const uint64_t *positions = trivet_store_entry(store, TRIVET_ARRAY_POSITIONS, 0, first_row);
        lowest_id = TRIVET_NO_ID;
        for (size_t at = 0; at < TRIVET_TILE_ROWS; at++)
            lowest_id = positions[at] < lowest_id ? positions[at] : lowest_id;
    }
    for (size_t query = 0; query < dense->count; query++) {
        trivet_collector *collector = dense->collectors[query];
        const trivet_hit *last = &collector->hits[collector->query->k - 1];
        float least = collector->floor;
        if (collector->sorted_count == collector->query->k && last->score == least &&
            last->tie_key < lowest_id)
            least = nextafterf(least, INFINITY);
        uint64_t mask = 0;
        TRIVET_UNROLL for (size_t at = 0; at < TRIVET_TILE_ROWS; at += TRIVET_WIDTH) {
            const trivet_floats terms =
                job->terms ? trivet_load(job->terms + first_row + at) : trivet_splat(0);
            const trivet_floats scores = trivet_fma_floats(
                trivet_splat(job->weight), trivet_load(similarities[query] + at), terms);
            mask |= trivet_lanes_at_least(scores, trivet_splat(least)) << at;
        }
        for (mask &= dense->masks[query]; mask; mask &= mask - 1) {
            const size_t at = (size_t)__builtin_ctzll(mask);
            add_hit(space, collector, first_row + at, similarities[query][at]);
        }
    }
}

/* Scores these rows now or, if they are many, adds the query to `dense` to be scored later. */
TRIVET_INLINE void score_soon(const trivet_collector_space *space, const trivet_screen_call *call,
                              trivet_collector *collector, uint64_t mask, dense_queries *dense) {
    if (call->count > 1 && space->job->weight > 0 && trivet_bit_count(mask) >= DENSE_ROWS) {
        collector->scored_rows += TRIVET_TILE_ROWS;
        dense->collectors[dense->count] = collector;
        dense->vectors[dense->count] = collector->vector;
        dense->masks[dense->count++] = mask;
    } else {
        score_masked(space, collector, call->tile, mask);
    }
}

static void score_all(const trivet_collector_space *space, const trivet_screen_call *call,
                      const trivet_tile_view *tile, trivet_collector *collectors) {
    dense_queries dense;
    dense.count = 0;
    for (size_t at = 0; at < call->count; at++) {
        const size_t query = call->chosen[at];
        score_soon(space, call, &collectors[query], tile->masks[query * tile->mask_stride], &dense);
    }
    if (dense.count) score_dense(space, &dense, call->tile);
}

/* The queries of one call for which some row of the tile reaches the floor. */
typedef struct passing {
    _Alignas(TRIVET_LINE_BYTES) float bounds[TRIVET_SCREEN_QUERIES][TRIVET_TILE_ROWS];
    uint64_t masks[TRIVET_SCREEN_QUERIES];
    uint8_t places[TRIVET_SCREEN_QUERIES]; /* in the call */
} passing;

/* trivet_bound, a vector of rows at a time, with no branch that depends on it. */
TRIVET_INLINE size_t bound_tile(const trivet_screen_call *call, const trivet_tile_view *tile,
                                const trivet_collector *collectors, const float *terms,
                                passing *restrict out) {
    const trivet_tile_bounds *rows = tile->bounds;
    trivet_ints excess[TILE_VECTORS];
    TRIVET_UNROLL for (size_t at = 0; at < TILE_VECTORS; at++) excess[at] =
        trivet_load_ints(rows->code_sum + at * TRIVET_WIDTH) * tile->code_offset;
    size_t count = 0;
    for (size_t place = 0; place < call->count; place++) {
        const size_t query = call->chosen[place];
        const trivet_query_bounds factors = collectors[query].bounds;
        const trivet_floats floor = trivet_splat(collectors[query].floor);
        uint64_t mask = 0;
        TRIVET_UNROLL for (size_t at = 0; at < TRIVET_TILE_ROWS; at += TRIVET_WIDTH) {
            const trivet_floats product = __builtin_convertvector(
                trivet_load_ints(call->products[place] + at) - excess[at / TRIVET_WIDTH],
                trivet_floats);
            trivet_floats bound = trivet_splat(factors.offset);
            bound = trivet_fma_floats(trivet_splat(factors.along), trivet_load(rows->along + at),
                                      bound);
            bound = trivet_fma_floats(trivet_splat(factors.norm), trivet_load(rows->residual + at),
                                      bound);
            bound = trivet_fma_floats(trivet_splat(factors.residual), trivet_load(rows->norm + at),
                                      bound);
            bound = trivet_fma_floats(product * trivet_load(rows->scale + at),
                                      trivet_splat(factors.scale), bound);
            if (terms) bound += trivet_load(terms + at);
            trivet_store_floats(out->bounds[place] + at, bound);
            mask |= trivet_lanes_at_least(bound, floor) << at;
        }
        mask &= tile->masks[query * tile->mask_stride];
        out->masks[count] = mask;
        out->places[count] = (uint8_t)place;
        count += mask != 0;
    }
    return count;
}

static bool prune(const trivet_collector_space *space, const trivet_screen_call *call,
                  const trivet_tile_view *tile, trivet_collector *collectors) {
    const float *terms = space->job->terms;
    passing passed;
    const size_t count =
        terms ? bound_tile(call, tile, collectors, terms + call->tile * TRIVET_TILE_ROWS, &passed)
              : bound_tile(call, tile, collectors, NULL, &passed);
    dense_queries dense;
    dense.count = 0;
    size_t unpruned = 0;
    for (size_t at = 0; at < count; at++) {
        const size_t query = call->chosen[passed.places[at]];
        trivet_collector *collector = &collectors[query];
        if (collector->crowded) {
            unpruned += passed.masks[at] == tile->masks[query * tile->mask_stride];
            score_soon(space, call, collector, passed.masks[at], &dense);
            continue;
        }
        trivet_candidates_append(collector, call->tile, passed.masks[at],
                                 passed.bounds[passed.places[at]]);
        if (collector->candidate_count >= collector->candidates_due) make_room(space, collector);
    }
    if (dense.count) score_dense(space, &dense, call->tile);
    return unpruned < call->count;
}

static void finish(const trivet_collector_space *space, trivet_collector *collector) {
    resolve(space, collector, 0);
    if (collector->hit_count > collector->sorted_count) settle(space, collector);
}

const trivet_cpu_collectors TRIVET_SIMD(trivet_cpu_collectors) = {.prune = prune,
                                                                  .score_all = score_all,
                                                                  .offer = offer,
                                                                  .score = score_rows,
                                                                  .merge = merge,
                                                                  .finish = finish};
