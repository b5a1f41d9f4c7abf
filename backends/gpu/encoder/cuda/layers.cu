/* All the layers in one kernel, for so few tokens that launches would take longer than the work. It
 * comes after attention.cl.
 *
 * Each step is cut into tasks, which are numbered through all the steps. A work-group takes the
 * next number, starts to load the task's weights, and waits until every task of the earlier steps
 * is done. Those tasks belong to work-groups that are already running, so the kernel ends however
 * few of its work-groups fit on the device.
 *
 * A dense task has up to 16 tokens and some of the outputs. It normalises and rounds those tokens
 * itself, a warp to each, although other tasks do so too. */

#define WARPS (LAYERS_THREADS / TRIVET_LANES)
#define SUMS_STRIDE (TRIVET_TASK_OUTPUTS + 1)

/* A warp multiplies a unit at a time: one block of inputs, for four slabs or two in both planes. */
#define UNIT_SLABS (4 / PLANES)
#define UNIT_OUTPUTS (8 * UNIT_SLABS)

static_assert(WARPS == TRIVET_TASK_TOKENS, "a warp takes a token");

/* Lane 4 g + t has chunks t and 4 + t of row g of each slab, as fragments for four products. */
struct unit_weights {
    uint4 chunks[2][PLANES][UNIT_SLABS];

    __device__ __forceinline__ void load(const uint4 *codes, uint first_row, uint blocks,
                                         uint unit) {
        const uint4 *own = codes +
                           trivet_row_vector(first_row + unit / blocks * UNIT_OUTPUTS + LANE / 4,
                                             PLANES * blocks) +
                           trivet_chunk_vector(unit % blocks * TRIVET_BLOCK_CHUNKS + LANE % 4);
#pragma unroll
        for (uint at = 0; at < 2 * PLANES * UNIT_SLABS; at++) {
            const uint half = at % 2, plane = at / 2 / UNIT_SLABS, slab = at / 2 % UNIT_SLABS;
            chunks[half][plane][slab] =
                own[plane * blocks * TRIVET_TILE_VECTORS + slab * TRIVET_SLAB_VECTORS +
                    trivet_chunk_vector(4 * half)];
        }
    }
};

TRIVET_INLINE uint token_vectors(uint blocks) {
    return PLANES * blocks * TRIVET_BLOCK_CHUNKS + TRIVET_ROW_PADDING / sizeof(uint4);
}

/* Adds a unit's products to the task's sums. If the task has 8 tokens, they are multiplied twice.
 */
TRIVET_INLINE void multiply_unit(const unit_weights &weights, const uint4 *codes, uint tokens,
                                 uint blocks, uint unit, int *sums) {
    const uint4 *lower =
        codes + LANE / 4 * token_vectors(blocks) + unit % blocks * TRIVET_BLOCK_CHUNKS + LANE % 4;
    const uint4 *upper = lower + (tokens - 8) * token_vectors(blocks);
    int products[2 * PLANES - 1][UNIT_SLABS][4] = {}; /* by their power of 256, falling */
#pragma unroll
    for (uint at = 0; at < 2 * PLANES; at++) {
        const uint half = at % 2, token_plane = at / 2;
        const uint chunk = token_plane * blocks * TRIVET_BLOCK_CHUNKS + 4 * half;
        const uint4 a = lower[chunk], b = upper[chunk];
#pragma unroll
        for (uint each = 0; each < PLANES * UNIT_SLABS; each++) {
            const uint4 &w = weights.chunks[half][each / UNIT_SLABS][each % UNIT_SLABS];
            int(&own)[4] = products[token_plane + each / UNIT_SLABS][each % UNIT_SLABS];
            trivet_mma_16x8x32(own, make_uint4(a.x, b.x, a.y, b.y), w.x, w.y);
            trivet_mma_16x8x32(own, make_uint4(a.z, b.z, a.w, b.w), w.z, w.w);
        }
    }
    int *own = sums + LANE / 4 * SUMS_STRIDE + unit / blocks * UNIT_OUTPUTS + LANE % 4 * 4;
#pragma unroll
    for (uint at = 0; at < 4 * UNIT_SLABS; at++) {
        const uint slab = at / 4, is_upper = at / 2 % 2;
        uint sum = 0;
#pragma unroll
        for (const auto &power : products) sum = (sum << 8) + power[slab][at % 4];
        if (!is_upper || tokens > 8)
            atomicAdd(own + is_upper * 8 * SUMS_STRIDE + trivet_output_of_row(8 * slab + at % 2),
                      (int)sum);
    }
}

/* Rounds a step's input for one token, and returns its scale. Expand has turned its own results. */
TRIVET_INLINE float round_input(ENCODER_ARGUMENTS, uint step, uint token, bool keeps, uint *codes) {
    const bool exists = token < p.tokens;
    const float *wide = AT(float, scratch, p.wide);
    if (step % TRIVET_DENSE_STEPS == TRIVET_CONTRACT) {
        float values[INNER_STRIDE / TRIVET_LANES];
        load_row(values, INNER_STRIDE / TRIVET_LANES, wide + token * INNER_STRIDE, exists);
        return round_row(nullptr, values, INNER_STRIDE / TRIVET_LANES, codes);
    }
    if (step % TRIVET_DENSE_STEPS == TRIVET_MERGE) {
        float values[HEADS_STRIDE / TRIVET_LANES];
        load_row(values, HEADS_STRIDE / TRIVET_LANES, wide + token * PROJECTED_STRIDE, exists);
        turn_row(nullptr, values, HEADS_STRIDE / TRIVET_LANES);
        return round_row(nullptr, values, HEADS_STRIDE / TRIVET_LANES, codes);
    }
    float values[X_VALUES];
    normalise(ENCODER_CONTEXT, nullptr, step, token, exists, keeps, values);
    turn_row(nullptr, values, X_VALUES);
    return round_row(nullptr, values, X_VALUES, codes);
}

TRIVET_INLINE void await_tasks(ENCODER_ARGUMENTS, uint count) {
    const uint *done = AT(uint, scratch, p.counters) + TRIVET_COUNTER_WORDS;
    if (threadIdx.x == 0)
        while (trivet_read_count(done) < count) {
        }
    __syncthreads();
}

TRIVET_INLINE void run_dense_task(const trivet_layers_parameters &all,
                                  const char *restrict resident, char *scratch, uint step,
                                  uint task, uint earlier, uint4 *memory) {
    const trivet_encoder_parameters &p = all.shared;
    const uint warp = warp_index();
    const uint kind = step % TRIVET_DENSE_STEPS;
    trivet_dense_step dense = all.dense[kind];
    dense.weights += step / TRIVET_DENSE_STEPS * all.layer_bytes;
    const uint token_tiles = (p.tokens + all.task_tokens - 1) / all.task_tokens;
    const uint token = task % token_tiles * all.task_tokens + warp;
    const uint first = task / token_tiles * all.task_outputs[kind];
    const uint outputs = min(all.task_outputs[kind], dense.outputs - first);
    const uint blocks = dense.inputs / TRIVET_CODE_TILE;
    const uint units = outputs / UNIT_OUTPUTS * blocks;

    float *numbers = (float *)memory; /* the outputs' scales, and then their bias */
    int *sums = (int *)(numbers + 2 * TRIVET_TASK_OUTPUTS);
    uint4 *codes = (uint4 *)(sums + TRIVET_TASK_TOKENS * SUMS_STRIDE);
    unit_weights weights;
    weights.load(weight_codes(resident, dense), first, blocks, min(warp, units - 1));
#pragma unroll 1
    for (uint at = LANE; at < outputs; at += TRIVET_LANES) sums[warp * SUMS_STRIDE + at] = 0;
    if (threadIdx.x % TRIVET_TASK_OUTPUTS < outputs)
        numbers[threadIdx.x] = AT(const float, resident,
                                  dense.weights)[threadIdx.x / TRIVET_TASK_OUTPUTS * dense.outputs +
                                                 first + threadIdx.x % TRIVET_TASK_OUTPUTS];
    await_tasks(ENCODER_CONTEXT, earlier);

    float scale = 0.0F;
    if (warp < all.task_tokens)
        scale = round_input(ENCODER_CONTEXT, step, token, first == 0 && token < p.tokens,
                            (uint *)(codes + warp * token_vectors(blocks)));
    __syncthreads();
#pragma unroll 1
    for (uint unit = warp; unit < units; unit += WARPS) {
        const unit_weights present = weights;
        if (unit + WARPS < units)
            weights.load(weight_codes(resident, dense), first, blocks, unit + WARPS);
        multiply_unit(present, codes, all.task_tokens, blocks, unit, sums);
    }
    __syncthreads();

    if (warp >= all.task_tokens || token >= p.tokens) return;
    float *results = results_of(ENCODER_CONTEXT, step) + token * dense.outputs + first;
#pragma unroll 1
    for (uint block = 0; block < outputs; block += TRIVET_CODE_TILE) {
        float values[BLOCK_VALUES];
#pragma unroll
        for (uint at = 0; at < BLOCK_VALUES; at++) {
            const uint output = min(block + at * TRIVET_LANES + LANE, outputs - 1);
            values[at] =
                trivet_dense_output(sums[warp * SUMS_STRIDE + output], scale, numbers[output],
                                    numbers[TRIVET_TASK_OUTPUTS + output]);
        }
        if (kind == TRIVET_EXPAND) {
#pragma unroll
            for (float &value : values) value = trivet_short_gelu(value);
            turn_row(nullptr, values, BLOCK_VALUES);
        }
#pragma unroll
        for (uint at = 0; at < BLOCK_VALUES; at++) {
            const uint output = block + at * TRIVET_LANES + LANE;
            if (output < outputs) results[output] = values[at];
        }
    }
}

#define TASK_KEYS TRIVET_TASK_KEYS(HEAD_STRIDE)
#define PAIR_VECTORS (TRIVET_TASK_HEADS * HEAD_VECTORS + 1)
#define LANE_COLUMNS (HEAD_STRIDE / TRIVET_KEY_BLOCK)

/* Starts to copy rows of the task's heads. The text's last row stands in for those past it. */
TRIVET_INLINE void stage_rows(float4 *to, const float4 *from, uint heads, uint first, uint rows,
                              uint length) {
#pragma unroll 1
    for (uint at = threadIdx.x; at < rows * (PAIR_VECTORS - 1); at += LAYERS_THREADS) {
        const uint row = at / (PAIR_VECTORS - 1), vector = at % (PAIR_VECTORS - 1);
        if (vector < heads * HEAD_VECTORS)
            trivet_copy_async(to + row * PAIR_VECTORS + vector,
                              from + min(first + row, length - 1) * PROJECTED_VECTORS + vector);
    }
}

/* Coarsens the queries, if they are new, and `count` rows of the keys and of the values, which
 * follow them. A row's padding gets the steps of its heads. */
TRIVET_INLINE void coarsen_rows(float4 *queries, uint heads, bool has_queries, uint count) {
    const uint head = threadIdx.x % TRIVET_TASK_HEADS, row = threadIdx.x / TRIVET_TASK_HEADS;
    const uint key = row - TRIVET_QUERY_TILE;
    const bool is_staged =
        row < TRIVET_QUERY_TILE ? has_queries : key < 2 * TASK_KEYS && key % TASK_KEYS < count;
    float4 *own = queries + row * PAIR_VECTORS;
    if (is_staged && head < heads)
        ((float *)(own + PAIR_VECTORS - 1))[head] =
            coarsen_row(own + head * HEAD_VECTORS, row >= TRIVET_QUERY_TILE + TASK_KEYS);
    __syncthreads();
}

/* Over the 16 lanes that have a query. */
TRIVET_INLINE float largest_of_keys(float value) {
#pragma unroll
    for (uint gap = 2; gap < TRIVET_LANES; gap *= 2) value = fmax(value, swap_lanes(value, gap));
    return value;
}

/* Lets the lane's total and results decay, and adds a block to them. `own` is its key's weight. */
TRIVET_INLINE void add_block(const float4 *values, uint head, float own, float decay, float &total,
                             float (&results)[LANE_COLUMNS]) {
    const uint slot = LANE / 2;
    const auto weight_of = [&](uint key) { return __shfl_sync(~0U, own, 2 * key + LANE % 2); };
    float sums[LANE_COLUMNS];
    total *= decay;
#pragma unroll
    for (uint at = 0; at < LANE_COLUMNS; at++) sums[at] = IS_COARSE ? 0.0F : results[at] * decay;
    if (IS_COARSE) {
#pragma unroll
        for (uint key = 0; key < TRIVET_KEY_BLOCK; key += TOTALS)
            total += weight_of(key + slot % TOTALS);
        own *= ((const float *)(values + (slot + 1) * PAIR_VECTORS - 1))[head];
        own = trivet_coarsen(own, trivet_coarse_step(largest_of_keys(own)));
    }
#pragma unroll
    for (uint key = 0; key < TRIVET_KEY_BLOCK; key++) {
        const float weight = weight_of(key);
        const float *columns =
            (const float *)(values + key * PAIR_VECTORS + head * HEAD_VECTORS) + slot;
        if (!IS_COARSE) total += weight;
#pragma unroll
        for (uint at = 0; at < LANE_COLUMNS; at++)
            sums[at] = trivet_fma(weight, columns[at * TRIVET_KEY_BLOCK], sums[at]);
    }
#pragma unroll
    for (uint at = 0; at < LANE_COLUMNS; at++)
        results[at] = IS_COARSE ? trivet_fma(results[at], decay, sums[at]) : sums[at];
}

/* A task has a tile of queries and two heads, and a warp has two queries of one head. Lane 2 j + q
 * scores key j of a block for query q, and keeps total j % TOTALS and columns j, j + 16 and so on
 * of its result. */
TRIVET_INLINE void run_attention_task(ENCODER_ARGUMENTS, uint task, uint earlier, float4 *queries) {
    const trivet_query_tile tile = AT(trivet_query_tile, scratch, p.tables)[task % p.tiles];
    const uint first_head = task / p.tiles * TRIVET_TASK_HEADS;
    const uint heads = min(p.heads - first_head, TRIVET_TASK_HEADS);
    const uint warp = warp_index();
    const uint head = warp / 8, row = warp % 8 * 2 + LANE % 2, slot = LANE / 2;
    const uint query = tile.index * TRIVET_QUERY_TILE + row;
    float4 *text =
        AT(float4, scratch, p.wide) + tile.start * PROJECTED_VECTORS + first_head * HEAD_VECTORS;
    float4 *keys = queries + TRIVET_QUERY_TILE * PAIR_VECTORS;
    float4 *values = keys + TASK_KEYS * PAIR_VECTORS;
    await_tasks(ENCODER_CONTEXT, earlier);

    stage_rows(queries, text, heads, query - row, TRIVET_QUERY_TILE, tile.length);
    float largest = TRIVET_NO_SCORE, total = 0.0F, results[LANE_COLUMNS] = {};
    for (uint first = 0; first < tile.length; first += TASK_KEYS) {
        const uint count = min(tile.length - first, TASK_KEYS);
        const uint padded = (count + TRIVET_KEY_BLOCK - 1) / TRIVET_KEY_BLOCK * TRIVET_KEY_BLOCK;
        if (first) __syncthreads();
        stage_rows(keys, text + HEADS_STRIDE / 4, heads, first, padded, tile.length);
        stage_rows(values, text + 2 * HEADS_STRIDE / 4, heads, first, padded, tile.length);
        trivet_await_copies();
        __syncthreads();
        if (IS_COARSE) coarsen_rows(queries, heads, first == 0, padded);
#pragma unroll 1
        for (uint block = 0; block < count && head < heads; block += TRIVET_KEY_BLOCK) {
            /* Keys past the last repeat it, and so leave the largest score as it is. */
            const float bias = distance_bias(ENCODER_CONTEXT, first_head + head, query,
                                             first + min(block + slot, count - 1));
            float score = IS_COARSE ? 0.0F : bias;
#pragma unroll
            for (uint at = head * HEAD_VECTORS, left = HEAD_VECTORS; left; at++, left--)
                score = add_products(score, queries[row * PAIR_VECTORS + at],
                                     keys[(block + slot) * PAIR_VECTORS + at]);
            if (IS_COARSE) score += bias;
            const float top = largest_of_keys(fmax(largest, score));
            const float decay = trivet_short_exp2(largest - top);
            const float own = block + slot < count ? trivet_short_exp2(score - top) : 0.0F;
            largest = top;
            add_block(values + block * PAIR_VECTORS, head, own, decay, total, results);
        }
    }
#pragma unroll
    for (uint gap = 1; gap < TOTALS; gap *= 2) total += swap_lanes(total, 2 * gap);
    const float inverse = trivet_divide(1.0F, total);
    if (head >= heads || query >= tile.length) return;
    float *columns = (float *)(text + query * PROJECTED_VECTORS + head * HEAD_VECTORS) + slot;
#pragma unroll
    for (uint at = 0; at < LANE_COLUMNS; at++)
        columns[at * TRIVET_KEY_BLOCK] = results[at] * inverse;
}

#undef TRIVET_GROUPS_PER_UNIT
#define TRIVET_GROUPS_PER_UNIT 1

/* The first counter hands out the tasks, and the second counts those that are done. */
TRIVET_KERNEL(encode_layers, LAYERS_THREADS, trivet_layers_parameters) {
    TRIVET_DYNAMIC_SHARED(uint4, memory);
    TRIVET_SHARED uint taken;
    uint *counters = AT(uint, scratch, p.shared.counters);
    const uint layer_tasks = p.starts[TRIVET_DENSE_STEPS + 1];
    for (;;) {
        /* Another warp than the one that is still counting the last task. */
        if (threadIdx.x == TRIVET_LANES) taken = atomicAdd(counters, 1);
        __syncthreads();
        const uint layer = taken / layer_tasks, task = taken % layer_tasks;
        if (layer >= p.layers) return;
        uint phase = 0;
#pragma unroll
        for (uint at = 1; at <= TRIVET_DENSE_STEPS; at++) phase += task >= p.starts[at];
        const uint earlier = layer * layer_tasks + p.starts[phase];
        if (phase == 1)
            run_attention_task(p.shared, resident, scratch, task - p.starts[phase], earlier,
                               (float4 *)memory);
        else
            run_dense_task(p, resident, scratch, layer * TRIVET_DENSE_STEPS + phase - (phase > 0),
                           task - p.starts[phase], earlier, memory);
        __syncthreads();
        if (threadIdx.x == 0) trivet_count_done(counters + TRIVET_COUNTER_WORDS);
    }
}
