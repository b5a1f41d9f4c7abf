/* Dense steps in plain OpenCL C, with whatever dot product the dialect has. It comes after rows.cl.
 *
 * The teams of a work-group have the same outputs and different tokens. A team's lanes have the
 * same tokens, so each load of a token's codes serves them all. */

TRIVET_INLINE int add_chunk(int sum, uint4 a, uint4 b) {
    sum = trivet_dot4(a.y, b.y, trivet_dot4(a.x, b.x, sum));
    return trivet_dot4(a.w, b.w, trivet_dot4(a.z, b.z, sum));
}

/* A thread takes `tokens` tokens, and `outputs` rows of weights that are 32 apart. */
TRIVET_INLINE void multiply(ENCODER_ARGUMENTS, uint tokens, uint outputs, uint chunks_at_once,
                            int *sums, uint4 *weights) {
    const uint first_token = (GROUP_IN_TURN(1) * TEAMS + TEAM) * tokens;
    const uint first_row = get_group_id(0) * outputs * TRIVET_LANES + LANE;
    const uint chunks = p.dense.inputs / 16;
    const uint blocks = PLANES * chunks / TRIVET_BLOCK_CHUNKS;
    if (first_token >= p.tokens) return;
    TRIVET_UNROLL
    for (uint at = 0; at < tokens * outputs; at++) sums[at] = 0;
    TRIVET_UNROLL_BY(1)
    for (uint round = 0; round < ROUNDS; round++) {
        __global const uint4 *token_plane = token_codes(ENCODER_CONTEXT) +
                                            trivet_row_vector(first_token, blocks) +
                                            trivet_chunk_vector(round / 2 * chunks);
        __global const uint4 *weight_plane = weight_codes(resident, p.dense) +
                                             trivet_row_vector(first_row, blocks) +
                                             trivet_chunk_vector(round % 2 * chunks);
        TRIVET_UNROLL
        for (uint at = 0; at < tokens * outputs; at++)
            sums[at] = round % 2 ? shifted(sums[at]) : sums[at];
        TRIVET_UNROLL_BY(1)
        for (uint chunk = 0; chunk < chunks; chunk += chunks_at_once) {
            __global const uint4 *token_chunk = token_plane + trivet_chunk_vector(chunk);
            __global const uint4 *weight_chunk = weight_plane + trivet_chunk_vector(chunk);
            TRIVET_UNROLL
            for (uint at = 0; at < chunks_at_once * outputs; at++)
                weights[at] = weight_chunk[trivet_chunk_vector(at / outputs) +
                                           trivet_row_vector(at % outputs * TRIVET_LANES, 0)];
            TRIVET_UNROLL
            for (uint at = 0; at < chunks_at_once * tokens; at++) {
                const uint4 codes = token_chunk[trivet_chunk_vector(at / tokens) +
                                                trivet_row_vector(at % tokens, 0)];
                int *own = sums + at % tokens * outputs;
                TRIVET_UNROLL
                for (uint row = 0; row < outputs; row++)
                    own[row] = add_chunk(own[row], codes, weights[at / tokens * outputs + row]);
            }
        }
    }

    __global const float *numbers = AT(const float, resident, p.dense.weights);
    __global float *results = results_of(ENCODER_CONTEXT, p.step);
    TRIVET_UNROLL
    for (uint at = 0; at < tokens * outputs; at++) {
        const uint token = first_token + at / outputs;
        const uint output = trivet_output_of_row(first_row) + at % outputs * TRIVET_LANES;
        const float value = trivet_dense_output(sums[at], token_scale(ENCODER_CONTEXT, token),
                                                numbers[output], numbers[p.dense.outputs + output]);
        if (token < p.tokens)
            results[token * p.dense.outputs + output] =
                p.step % TRIVET_DENSE_STEPS == TRIVET_EXPAND ? trivet_short_gelu(value) : value;
    }
}

#define DENSE_KERNEL(name, tokens, outputs, chunks_at_once)                        \
    ENCODER_KERNEL(name, THREADS) {                                                \
        int sums[tokens * outputs];                                                \
        uint4 weights[chunks_at_once * outputs];                                   \
        multiply(ENCODER_CONTEXT, tokens, outputs, chunks_at_once, sums, weights); \
    }

DENSE_KERNEL(encode_dense, MANY_TOKENS, BLOCK_VALUES, 1)
/* With few tokens, the time goes to waiting for each load. */
DENSE_KERNEL(encode_dense_few, FEW_TOKENS, 1, TRIVET_BLOCK_CHUNKS)
