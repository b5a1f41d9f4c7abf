/* Dense steps in plain OpenCL C, with whatever dot product the dialect has. It comes after rows.cl,
 * twice: for many tokens, and then for few, when the time goes to waiting for each load.
 *
 * A thread takes TOKENS tokens, and ROWS rows of weights that are 32 apart. The teams of a
 * work-group have the same rows. A team's lanes have the same tokens, so each load of a token's
 * codes serves them all. */

#ifndef DENSE_NAME
#define DENSE_NAME encode_dense
#define TOKENS MANY_TOKENS
#define ROWS BLOCK_VALUES
#define CHUNKS_AT_ONCE 1

TRIVET_INLINE int add_chunk(int sum, uint4 a, uint4 b) {
    sum = trivet_dot4(a.y, b.y, trivet_dot4(a.x, b.x, sum));
    return trivet_dot4(a.w, b.w, trivet_dot4(a.z, b.z, sum));
}
#else
#undef DENSE_NAME
#undef TOKENS
#undef ROWS
#undef CHUNKS_AT_ONCE
#define DENSE_NAME encode_dense_few
#define TOKENS FEW_TOKENS
#define ROWS 1
#define CHUNKS_AT_ONCE TRIVET_BLOCK_CHUNKS
#endif

ENCODER_KERNEL(DENSE_NAME, THREADS) {
    const uint first_token = (GROUP_IN_TURN(1) * TEAMS + TEAM) * TOKENS;
    const uint first_row = get_group_id(0) * ROWS * TRIVET_LANES + LANE;
    const uint chunks = p.dense.inputs / 16;
    const uint blocks = PLANES * chunks / TRIVET_BLOCK_CHUNKS;
    if (first_token >= p.tokens) return;
    int sums[TOKENS * ROWS];
    TRIVET_UNROLL
    for (uint at = 0; at < TOKENS * ROWS; at++) sums[at] = 0;
    TRIVET_UNROLL_BY(1)
    for (uint round = 0; round < ROUNDS; round++) {
        __global const uint4 *token_plane = token_codes(ENCODER_CONTEXT) +
                                            trivet_row_vector(first_token, blocks) +
                                            trivet_chunk_vector(round / 2 * chunks);
        __global const uint4 *weight_plane = weight_codes(resident, p.dense) +
                                             trivet_row_vector(first_row, blocks) +
                                             trivet_chunk_vector(round % 2 * chunks);
        TRIVET_UNROLL
        for (uint at = 0; at < TOKENS * ROWS; at++)
            sums[at] = round % 2 ? shifted(sums[at]) : sums[at];
        TRIVET_UNROLL_BY(1)
        for (uint chunk = 0; chunk < chunks; chunk += CHUNKS_AT_ONCE) {
            __global const uint4 *token_chunk = token_plane + trivet_chunk_vector(chunk);
            __global const uint4 *weight_chunk = weight_plane + trivet_chunk_vector(chunk);
            uint4 weights[CHUNKS_AT_ONCE * ROWS];
            TRIVET_UNROLL
            for (uint at = 0; at < CHUNKS_AT_ONCE * ROWS; at++)
                weights[at] = weight_chunk[trivet_chunk_vector(at / ROWS) +
                                           trivet_row_vector(at % ROWS * TRIVET_LANES, 0)];
            TRIVET_UNROLL
            for (uint at = 0; at < CHUNKS_AT_ONCE * TOKENS; at++) {
                const uint4 codes = token_chunk[trivet_chunk_vector(at / TOKENS) +
                                                trivet_row_vector(at % TOKENS, 0)];
                TRIVET_UNROLL
                for (uint row = 0; row < ROWS; row++)
                    sums[at % TOKENS * ROWS + row] = add_chunk(
                        sums[at % TOKENS * ROWS + row], codes, weights[at / TOKENS * ROWS + row]);
            }
        }
    }

    __global const float *numbers = AT(const float, resident, p.dense.weights);
    __global float *results = results_of(ENCODER_CONTEXT, p.step);
    TRIVET_UNROLL
    for (uint at = 0; at < TOKENS * ROWS; at++) {
        const uint token = first_token + at / ROWS;
        const uint column = trivet_output_of_row(first_row) + at % ROWS * TRIVET_LANES;
        const float value = trivet_dense_output(sums[at], token_scale(ENCODER_CONTEXT, token),
                                                numbers[column], numbers[p.dense.outputs + column]);
        if (token < p.tokens)
            results[token * p.dense.outputs + column] =
                p.step % TRIVET_DENSE_STEPS == TRIVET_EXPAND ? trivet_short_gelu(value) : value;
    }
}
