/* Cuts a search into pieces and splits, chooses its method, and lays out a piece's arrays. */
#include "backends/gpu/search/search.h"

enum {
    /* Pieces let uploads overlap kernels, but each costs a few launches. */
    LEAST_PIECE_QUERIES = 256,
    MOST_PIECE_QUERIES = 1536,
    WANTED_PIECES = 2,
    SPLIT_GROUPS = 2048, /* one work-group scans this many in negligible time */
    CROWDED_SPLIT_GROUPS = 8,
    CROWDED_GROUPS_PER_UNIT = 4,
    /* Rows per hit that the first guess should let through, for few and for many answers. */
    FEW_ROWS_PER_HIT = 4,
    MANY_ROWS_PER_HIT = 2,
    SPARE_ROWS = 6,
    LEAST_GUESSED_GROUPS = 4,
    /* Efforts, in rows. Queries that take CROWDED_EFFORT more than an easy one are spread over more
     * splits, for one further piece per SPREAD_PIECE_EFFORT. */
    CROWDED_EFFORT = 1024,
    SPREAD_PIECE_EFFORT = 64,
    HIT_EFFORT = 8,
    /* The dense kernel scores this many rows in the time that select_hits scores one. */
    DENSE_ROWS_PER_EFFORT = 12,
    LEAST_DENSE_EFFORT = 256,
    /* The whole device scores this many rows in the time that one work-group finds a hit. */
    DEVICE_ROWS_PER_HIT = 768,
    LEAST_DENSE_K = 64,
    SMALL_ARRAYS_BYTES = 32 << 10 /* one query's scratch, besides the query */
};

static void find_segments(const trivet_gpu_store *replica, const trivet_search_job *job,
                          trivet_search_layout *at) {
    while (at->first_segment < replica->segment_count &&
           replica->segments[at->first_segment].end_row <= job->first_row)
        at->first_segment++;
    while (job->first_row < job->end_row &&
           at->first_segment + at->segments < replica->segment_count &&
           replica->segments[at->first_segment + at->segments].first_row < job->end_row)
        at->segments++;
    at->first_tile = job->first_row / TRIVET_TILE_ROWS;
    at->tiles = trivet_divide_up(job->end_row, TRIVET_TILE_ROWS) - at->first_tile;
}

/* A few queries cannot fill the device, so a query with much to scan or score is split by rows. */
static size_t count_splits(const trivet_gpu *gpu, const trivet_search_layout *at) {
    if (at->low_memory) return 1;
    const size_t units =
        trivet_gpu_limits_of(gpu)->compute_units * (at->spread ? CROWDED_GROUPS_PER_UNIT : 1);
    const size_t split_groups = at->spread ? CROWDED_SPLIT_GROUPS + at->parameters.largest_k
                                           : SPLIT_GROUPS + 16 * at->parameters.largest_k;
    return trivet_max(
        1, trivet_min(units / at->queries,
                      at->tiles * TRIVET_TILE_GROUPS / trivet_max(at->segments, 1) / split_groups));
}

/* With few answers, a second round adds latency, so the guess lets more rows through. With many, a
 * second round is cheaper than scoring those rows. */
static void plan_guess(const trivet_gpu *gpu, const trivet_search_job *job,
                       trivet_search_layout *at) {
    const trivet_store *store = job->job.host_copy;
    trivet_search_parameters *p = &at->parameters;
    at->few = at->queries * at->splits <= trivet_gpu_limits_of(gpu)->compute_units;
    /* An item's rows are adjacent, so one good item fills this many of the best groups. */
    const size_t item_groups =
        p->many_rows ? store->row_count / trivet_max(store->item_count, 1) / TRIVET_GROUP_ROWS : 0;
    const size_t wanted =
        job->largest_k * (item_groups + (at->few ? FEW_ROWS_PER_HIT : MANY_ROWS_PER_HIT)) +
        SPARE_ROWS;
    /* Rows fall into buckets at random, so reaching each further bucket takes more rows. */
    double rows = 0;
    for (p->guess_rank = 0; p->guess_rank < TRIVET_GUESS_BUCKETS && rows < (double)wanted;
         p->guess_rank++)
        rows += (double)TRIVET_GUESS_BUCKETS / (TRIVET_GUESS_BUCKETS - p->guess_rank);
    at->guessed_rows = (size_t)rows;
    p->guess_settles = at->few && !p->many_rows && at->guessed_rows >= wanted;
    p->most_guessed_groups = (uint32_t)trivet_max(
        LEAST_GUESSED_GROUPS, trivet_min(at->guessed_rows, p->groups / at->splits) / 3);
}

static bool dense_would_pay(const trivet_search_layout *at, size_t effort) {
    const size_t rows = at->tiles * TRIVET_TILE_ROWS;
    const size_t least =
        at->queries < TRIVET_DENSE_TEAM_QUERIES ? rows / 2 : rows / DENSE_ROWS_PER_EFFORT;
    return effort >= trivet_max(LEAST_DENSE_EFFORT, least);
}

/* Spreading does not help a large k, since each split must then find k hits. */
static bool wants_too_many(const trivet_gpu *gpu, const trivet_search_layout *at) {
    const size_t k = at->parameters.largest_k;
    const size_t passes =
        at->queries <= TRIVET_MOST_SCORED_APART
            ? at->queries
            : TRIVET_MOST_SCORED_APART * trivet_divide_up(at->queries, TRIVET_SCREEN_QUERY_UNIT);
    return dense_would_pay(at, k * HIT_EFFORT) ||
           (at->queries <= trivet_gpu_limits_of(gpu)->compute_units &&
            k >= LEAST_DENSE_K + passes * at->tiles * TRIVET_TILE_ROWS / DEVICE_ROWS_PER_HIT);
}

static size_t read_hint(const atomic_size_t *hint) {
    return atomic_load_explicit(hint, memory_order_relaxed);
}

static void write_hint(atomic_size_t *hint, size_t value) {
    atomic_store_explicit(hint, value, memory_order_relaxed);
}

static void choose_method(const trivet_gpu *gpu, const trivet_search_replica *replica,
                          const trivet_search_job *job, trivet_search_layout *at) {
    trivet_search_parameters *p = &at->parameters;
    /* The dense method scores each row alone. A negative weight needs an item's best row first. */
    const bool can_be_dense = !at->low_memory && !job->job.screen_only &&
                              (job->weight > 0 || (job->weight < 0 && !p->many_rows));
    /* Unless k alone forces the dense method, the screen still runs, to show when it pays again. */
    p->skips_screen = can_be_dense && wants_too_many(gpu, at);
    at->dense =
        p->skips_screen || (can_be_dense && job->largest_k >= read_hint(&replica->effort_k) &&
                            dense_would_pay(at, read_hint(&replica->effort)));
    at->spread = !at->low_memory && !at->dense && read_hint(&replica->spread_pieces);
}

/* Calls may race here. Any outcome only changes speed. */
void trivet_gpu_search_learn(const trivet_gpu_piece *piece, size_t effort) {
    trivet_search_replica *replica = piece->replica;
    const trivet_search_layout *at = piece->layout;
    if (at->parameters.skips_screen) return;
    /* Small splits have low floors, so their effort says nothing. Spreading stops after a number of
     * pieces instead, which is larger if a piece without it was more costly. */
    if (at->spread) {
        const size_t left = read_hint(&replica->spread_pieces);
        write_hint(&replica->spread_pieces, left - (left > 0));
        return;
    }
    const size_t k = at->parameters.largest_k;
    const size_t easy = at->segments * at->splits * 2 * at->guessed_rows + 2 * k;
    const bool is_crowded = effort >= easy + CROWDED_EFFORT;
    write_hint(&replica->spread_pieces, is_crowded ? effort / SPREAD_PIECE_EFFORT : 0);
    write_hint(&replica->effort, effort);
    write_hint(&replica->effort_k, k);
}

static size_t vector_bytes(const trivet_gpu_store *store, size_t queries) {
    return trivet_round_up(queries, TRIVET_SCREEN_QUERY_UNIT) * store->steps *
           TRIVET_STEP_ELEMENTS * sizeof(float);
}

/* A query is held twice as floats and twice as codes. */
size_t trivet_gpu_search_scratch_bytes(const trivet_gpu_store *store) {
    const size_t floats = vector_bytes(store, 1);
    return 2 * (floats + floats / sizeof(float)) + SMALL_ARRAYS_BYTES;
}

size_t trivet_search_set_words(const trivet_search_job *job, size_t first, size_t count) {
    size_t words = 0;
    const size_t end = first + (job->shared_filter ? 1 : count);
    for (size_t query = first; query < end && words < job->set_word_count; query++) {
        const trivet_query_filter *filter = &trivet_search_query(job, query)->filter;
        for (size_t at = 0; at < trivet_filter_set_count(filter); at++)
            words += trivet_set_size(job->job.host_copy, trivet_filter_set(job, filter, at));
    }
    return trivet_min(words, job->set_word_count);
}

static void size_piece(const trivet_gpu *gpu, const trivet_search_replica *replica,
                       const trivet_search_job *job, trivet_search_layout *at,
                       trivet_gpu_plan *plan) {
    trivet_search_parameters *p = &at->parameters;
    const size_t queries = at->queries;
    const size_t room = trivet_round_up(queries, TRIVET_SCREEN_QUERY_UNIT);
    const size_t term_bytes = job->terms ? at->tiles * TRIVET_TILE_ROWS * sizeof(float) : 0;
    const size_t summary_bytes = queries * p->groups * 2 * sizeof(uint32_t);
    size_t words = 0;
    size_t set_words = 0;
    for (size_t first = 0; job->filtered && first < job->job.count; first += queries) {
        const size_t count = trivet_min(queries, job->job.count - first);
        words = trivet_max(words, trivet_search_words(job, job->job.first + first, count));
        set_words =
            trivet_max(set_words, trivet_search_set_words(job, job->job.first + first, count));
    }
    choose_method(gpu, replica, job, at);
    at->splits = count_splits(gpu, at);
    plan_guess(gpu, job, at);

    *plan = (trivet_gpu_plan){.pieces = trivet_divide_up(job->job.count, queries)};
    plan->input_bytes = job->weight != 0 ? queries * p->dimension * sizeof(float) : 0;
    plan->sequential_output = !job->job.screen_only;
    plan->sequential_input = plan->sequential_output && !job->query_step && !job->terms && !words;
    p->raw_queries =
        trivet_place(&plan->input_bytes, job->query_step * queries * sizeof(trivet_query));
    p->raw_terms = trivet_place(&plan->input_bytes, term_bytes);
    p->filter_words = trivet_place(&plan->input_bytes, words * sizeof(uint32_t));
    p->set_words = trivet_place(&plan->input_bytes, set_words * sizeof(uint32_t));
    p->vectors = trivet_place(&plan->scratch_bytes, vector_bytes(&replica->store, queries));
    p->codes = trivet_place(&plan->scratch_bytes, room * p->code_chunks * TRIVET_CHUNK_CODES);
    p->screen_codes =
        trivet_place(&plan->scratch_bytes, room * p->code_chunks * TRIVET_CHUNK_CODES);
    p->prepared = trivet_place(&plan->scratch_bytes, room * sizeof(trivet_prepared_query));
    p->masks = trivet_place(
        &plan->scratch_bytes,
        !job->filtered ? 0 : (job->shared_filter ? 1 : queries) * p->groups * sizeof(uint32_t));
    p->terms = trivet_place(&plan->scratch_bytes, term_bytes);
    if (job->job.screen_only) {
        p->summaries = trivet_place(&plan->output_bytes, summary_bytes);
        return;
    }
    p->summaries = trivet_place(&plan->scratch_bytes, summary_bytes);
    p->lists = trivet_place(&plan->scratch_bytes,
                            queries * at->splits * 2 * job->largest_k * sizeof(trivet_hit));
    if (at->dense) {
        p->similarities = trivet_place(&plan->scratch_bytes,
                                       queries * p->groups * TRIVET_GROUP_ROWS * sizeof(float));
        p->dealt = trivet_place(&plan->scratch_bytes, vector_bytes(&replica->store, queries));
    }
    plan->output_bytes = at->segments * queries * at->splits * at->answer_bytes;
    if (at->segments * at->splits > 1)
        plan->state_bytes =
            4 * job->largest_k * sizeof(trivet_hit) + at->seen_words * sizeof(uint64_t);
}

void trivet_gpu_search_plan(const trivet_gpu *gpu, const void *replica, const trivet_job *job,
                            size_t budget_bytes, void *out_layout, trivet_gpu_plan *out_plan) {
    const trivet_search_job *asked = (const trivet_search_job *)job;
    const trivet_store *store = job->host_copy;
    const trivet_search_replica *copy = replica;
    const bool many_rows = store->row_count > store->item_count;
    trivet_search_layout *at = out_layout;
    *at = (trivet_search_layout){.answer_bytes = sizeof(trivet_answer_header) +
                                                 asked->largest_k * sizeof(trivet_hit),
                                 .seen_words = trivet_seen_words(store),
                                 .low_memory = budget_bytes <= TRIVET_GPU_LAST_BUDGET};
    find_segments(&copy->store, asked, at);
    at->parameters = (trivet_search_parameters){
        .dimension = (uint32_t)store->shape->dimension,
        .stride = (uint32_t)store->shape->stride,
        .steps = (uint32_t)copy->store.steps,
        .has_halves = store->shape->storage == TRIVET_FLOAT16,
        .frame = trivet_frame_of(store->shape, copy->store.centre),
        .weight = asked->weight,
        .query_step = (uint32_t)asked->query_step,
        .groups = (uint32_t)(at->tiles * TRIVET_TILE_GROUPS),
        .has_terms = asked->terms != NULL,
        .use_min_scores = asked->use_min_scores,
        .seeded = asked->seeded,
        .many_rows = many_rows,
        .screen_only = job->screen_only,
        .largest_k = (uint32_t)asked->largest_k,
        .chunks = (uint32_t)copy->store.chunks,
        .code_chunks = (uint32_t)copy->screen.code_chunks,
        .every_query = *trivet_search_query(asked, job->first),
    };
    const size_t wanted =
        trivet_round_up(trivet_divide_up(job->count, WANTED_PIECES), LEAST_PIECE_QUERIES);
    at->queries = trivet_min(job->count, trivet_min(wanted, MOST_PIECE_QUERIES));
    for (;; at->queries = at->queries > TRIVET_SCREEN_QUERY_UNIT
                              ? trivet_round_up(at->queries / 2, TRIVET_SCREEN_QUERY_UNIT)
                              : at->queries / 2) {
        size_piece(gpu, replica, asked, at, out_plan);
        if (at->queries == 1 ||
            out_plan->input_bytes + out_plan->scratch_bytes + out_plan->output_bytes <=
                budget_bytes)
            break;
    }
}
