/* Normalises and rounds tokens. A team takes one token, and lane l keeps its values l, l + 32 and
 * so on in registers. Every thread of the work-group must make each call.
 *
 * kernels.c defines the sizes, such as PLANES and the network's strides. */

/* Plain clang would unroll these loops in part before it knows their counts, and rows would then
 * stay in memory. */
#if defined(__clang__) && defined(TRIVET_SAVES_REGISTERS) && !defined(TRIVET_OPENCL_ON_CPU)
#undef TRIVET_UNROLL
#define TRIVET_UNROLL TRIVET_PRAGMA(clang loop unroll(full))
#endif

#define ENCODER_KERNEL(name, threads) TRIVET_KERNEL(name, threads, trivet_encoder_parameters)
#define ENCODER_ARGUMENTS                                                      \
    const trivet_encoder_parameters p, __global const char *restrict resident, \
        __global char *scratch
#define ENCODER_CONTEXT p, resident, scratch

#define LANE ((uint)get_local_id(0) % TRIVET_LANES)
#define TEAM ((uint)get_local_id(0) / TRIVET_LANES)
#define BLOCK_VALUES (TRIVET_CODE_TILE / TRIVET_LANES) /* of a lane */
#define X_VALUES (STRIDE / TRIVET_LANES)
#define INNER_TILES (INNER_STRIDE / TRIVET_CODE_TILE)
#define PROJECTED_STRIDE (3 * HEADS_STRIDE)

/* Successive kernels go in opposite directions, so each starts on what is still in the cache. */
#define GROUP_IN_TURN(axis) \
    ((uint)(p.reversed ? get_num_groups(axis) - 1 - get_group_id(axis) : get_group_id(axis)))

TRIVET_INLINE void load_row(float *values, uint count, __global const float *row, bool exists) {
    TRIVET_UNROLL
    for (uint at = 0; at < count; at++) values[at] = exists ? row[at * TRIVET_LANES + LANE] : 0.0F;
}

TRIVET_INLINE float sum_of_squares(__local float4 *exchange, const float *values, uint count) {
    float sum = 0.0F;
    TRIVET_UNROLL
    for (uint at = 0; at < count; at++) sum = trivet_fma(values[at], values[at], sum);
    return team_sum(exchange, sum);
}

/* The scales of the norm that precedes a step, and then its bias. */
TRIVET_INLINE __global const float *norm_numbers(ENCODER_ARGUMENTS, uint step) {
    return AT(const float, resident, p.norms) + step / 2 * 2 * STRIDE;
}

/* Gives a token's values after the norm that precedes a step, and stores them if it `keeps` them.
 */
TRIVET_INLINE void normalise(ENCODER_ARGUMENTS, __local float4 *exchange, uint step, uint token,
                             bool exists, bool keeps, float *values) {
    const uint norm = step / 2;
    __global const float *numbers = norm_numbers(ENCODER_CONTEXT, step) + LANE;
    float residual[X_VALUES];
    load_row(values, X_VALUES, AT(float, scratch, p.product) + token * STRIDE, exists);
    load_row(residual, X_VALUES, AT(float, scratch, norm % 2 ? p.even_x : p.odd_x) + token * STRIDE,
             exists && norm);
    float sum = 0.0F;
    TRIVET_UNROLL
    for (uint at = 0; at < X_VALUES; at++) sum += values[at] += residual[at];
    const float mean = team_sum(exchange, sum) * p.inverse_width;
    TRIVET_UNROLL
    for (uint at = 0; at < X_VALUES; at++) {
        const bool is_padding =
            at + BLOCK_VALUES >= X_VALUES && at * TRIVET_LANES + LANE >= p.width;
        values[at] = is_padding ? 0.0F : values[at] - mean;
    }
    const float factor =
        trivet_norm_factor(sum_of_squares(exchange, values, X_VALUES), p.inverse_width, p.epsilon);
    __global float *x = AT(float, scratch, norm % 2 ? p.odd_x : p.even_x) + token * STRIDE + LANE;
    TRIVET_UNROLL
    for (uint at = 0; at < X_VALUES; at++) {
        values[at] = trivet_norm_output(values[at], factor, numbers[at * TRIVET_LANES],
                                        numbers[STRIDE + at * TRIVET_LANES]);
        if (keeps) x[at * TRIVET_LANES] = values[at];
    }
}

TRIVET_INLINE void butterfly(float *low, float *high) {
    const float sum = *low + *high;
    *high = *low - *high;
    *low = sum;
}

TRIVET_INLINE void butterflies_of_four(float *values) {
    butterfly(&values[0], &values[1]);
    butterfly(&values[2], &values[3]);
    butterfly(&values[0], &values[2]);
    butterfly(&values[1], &values[3]);
}

/* Negates a value if bit 0 of `signs` is set. */
TRIVET_INLINE float negate_by(float value, uint signs) {
    return trivet_float(trivet_bits(value) ^ signs << 31);
}

TRIVET_INLINE float lane_sign(uint bit) { return LANE & bit ? -1.0F : 1.0F; }

/* The butterflies between the lanes of a team. */
#ifdef TRIVET_WARP_IS_TEAM
TRIVET_INLINE float lane_butterfly(float value, uint distance) {
    return trivet_fma(lane_sign(distance), value, swap_lanes(value, distance));
}

TRIVET_INLINE float turn_lanes(__local float4 *exchange, float value) {
    TRIVET_UNROLL
    for (uint distance = 1; distance < TRIVET_LANES; distance *= 2)
        value = lane_butterfly(value, distance);
    return value;
}
#else
TRIVET_INLINE float own_half(float low, float high, uint distance) {
    return trivet_fma(lane_sign(distance), high, low);
}

TRIVET_INLINE float own_eighth(const __local float4 *lanes) {
    const float4 a = lanes[0];
    const float4 b = lanes[1];
    return own_half(own_half(own_half(a.x, a.y, 1), own_half(a.z, a.w, 1), 2),
                    own_half(own_half(b.x, b.y, 1), own_half(b.z, b.w, 1), 2), 4);
}

TRIVET_INLINE float turn_lanes(__local float4 *exchange, float value) {
    const __local float4 *lanes = publish(exchange, value);
    return own_half(own_half(own_eighth(lanes), own_eighth(lanes + 2), 8),
                    own_half(own_eighth(lanes + 4), own_eighth(lanes + 6), 8), 16);
}
#endif

/* int8's Hadamard transform. It does nothing for int16. */
TRIVET_INLINE void turn_row(__local float4 *exchange, float *values, uint count) {
#if PLANES == 1
    TRIVET_UNROLL
    for (uint at = 0; at < count; at++)
        values[at] = turn_lanes(
            exchange, negate_by(values[at], trivet_turn_signs(at % BLOCK_VALUES) >> LANE));
    TRIVET_UNROLL
    for (uint at = 0; at < count; at += BLOCK_VALUES) butterflies_of_four(values + at);
#endif
}

TRIVET_INLINE uint low_bytes(uint a, uint b, uint c, uint d) {
#ifdef __CUDACC__
    return __byte_perm(__byte_perm(a, b, 0x40), __byte_perm(c, d, 0x40), 0x5410);
#else
    return (a & 0xFF) | (b & 0xFF) << 8 | (c & 0xFF) << 16 | d << 24;
#endif
}

/* One plane of four values' codes. Adding 128 makes up for the low byte's being signed. */
TRIVET_INLINE uint code_word(float a, float b, float c, float d, float factor, bool is_high) {
#define CODE_BYTE(value) \
    (is_high ? (trivet_code_bits(value, factor) + 128) >> 8 : trivet_code_bits(value, factor))
    return low_bytes(CODE_BYTE(a), CODE_BYTE(b), CODE_BYTE(c), CODE_BYTE(d));
#undef CODE_BYTE
}

/* Rounds a turned row, writes its planes one after the other, and returns its scale. */
TRIVET_INLINE float round_row(__local float4 *exchange, const float *values, uint count,
                              __local uint *codes) {
    float own = 0.0F;
    TRIVET_UNROLL
    for (uint at = 0; at < count; at++) own = max(own, trivet_absolute(values[at]));
    const float largest = trivet_float(team_largest(exchange, trivet_bits(own)));
#if PLANES == 1
    const trivet_rounding rounding = trivet_int8_rounding(largest);
#else
    const trivet_rounding rounding =
        trivet_int16_rounding(sum_of_squares(exchange, values, count), largest);
#endif
    TRIVET_UNROLL
    for (uint at = 0; at < count; at += BLOCK_VALUES) {
        TRIVET_UNROLL
        for (uint plane = 0; plane < PLANES; plane++)
            codes[(plane * count + at) / BLOCK_VALUES * TRIVET_LANES + LANE] =
                code_word(values[at], values[at + 1], values[at + 2], values[at + 3],
                          rounding.factor, plane + 1 < PLANES);
    }
    return rounding.scale;
}

/* Of a token's codes in shared memory, with one more against bank conflicts. */
#define STAGED_VECTORS(stride) (PLANES * (stride) / 16 + 1)

/* Makes the teams' tokens a dense step's input. Their codes pass through shared memory, so that the
 * work-group writes whole lines. */
TRIVET_INLINE void round_tokens(ENCODER_ARGUMENTS, __local float4 *exchange, __local uint4 *staged,
                                float *values, uint stride, uint codes_offset, uint scales_offset) {
    const uint first = GROUP_IN_TURN(0) * TEAMS;
    const uint chunks = STAGED_VECTORS(stride) - 1;
    turn_row(exchange, values, stride / TRIVET_LANES);
    const float scale = round_row(exchange, values, stride / TRIVET_LANES,
                                  (__local uint *)(staged + TEAM * STAGED_VECTORS(stride)));
    if (LANE == 0) AT(float, scratch, scales_offset)[first + TEAM] = scale;
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint row = get_local_id(0) % TEAMS;
    __global uint4 *codes = AT(uint4, scratch, codes_offset) +
                            trivet_row_vector(first + row, chunks / TRIVET_BLOCK_CHUNKS);
    for (uint chunk = get_local_id(0) / TEAMS; chunk < chunks; chunk += TRIVET_LANES)
        codes[trivet_chunk_vector(chunk)] = staged[row * STAGED_VECTORS(stride) + chunk];
}

/* These three fill whole tiles of a dense kernel's tokens, as if zeros followed the last. */

ENCODER_KERNEL(encode_norm, THREADS) {
    TRIVET_SHARED float4 exchange[THREADS / 4];
    TRIVET_SHARED uint4 staged[TEAMS * STAGED_VECTORS(STRIDE)];
    const uint token = GROUP_IN_TURN(0) * TEAMS + TEAM;
    float values[X_VALUES];
    normalise(ENCODER_CONTEXT, exchange, p.step, token, token < p.tokens, true, values);
#if EXPAND_ROUNDS
    for (uint tile = LANE; p.step == 0 && tile < INNER_TILES; tile += TRIVET_LANES)
        AT(uint, scratch, p.largest)[token * INNER_TILES + tile] = ~0U;
#endif
    round_tokens(ENCODER_CONTEXT, exchange, staged, values, STRIDE, p.codes, p.scales);
}

#define ROUNDING_KERNEL(name, stride, row_stride)                                                \
    ENCODER_KERNEL(name, THREADS) {                                                              \
        TRIVET_SHARED float4 exchange[THREADS / 4];                                              \
        TRIVET_SHARED uint4 staged[TEAMS * STAGED_VECTORS(stride)];                              \
        const uint token = GROUP_IN_TURN(0) * TEAMS + TEAM;                                      \
        float values[stride / TRIVET_LANES];                                                     \
        load_row(values, stride / TRIVET_LANES, AT(float, scratch, p.wide) + token * row_stride, \
                 token < p.tokens);                                                              \
        round_tokens(ENCODER_CONTEXT, exchange, staged, values, stride, p.inner_codes,           \
                     p.inner_scales);                                                            \
    }

#if !ATTEND_TILES
ROUNDING_KERNEL(encode_round_heads, HEADS_STRIDE, PROJECTED_STRIDE)
#endif
#if !EXPAND_ROUNDS
ROUNDING_KERNEL(encode_round_inner, INNER_STRIDE, INNER_STRIDE)
#endif

/* Where a dense step puts its results. */
TRIVET_INLINE __global float *results_of(ENCODER_ARGUMENTS, uint step) {
    return AT(float, scratch, step % 2 ? p.product : p.wide);
}

TRIVET_INLINE __global const uint4 *token_codes(ENCODER_ARGUMENTS) {
    return AT(const uint4, scratch, p.step % 2 ? p.inner_codes : p.codes);
}

TRIVET_INLINE float token_scale(ENCODER_ARGUMENTS, uint token) {
    return AT(const float, scratch, p.step % 2 ? p.inner_scales : p.scales)[token];
}

TRIVET_INLINE __global const uint4 *weight_codes(__global const char *resident,
                                                 trivet_dense_step dense) {
    return AT(const uint4, resident, dense.weights + 2 * sizeof(float) * dense.outputs);
}

/* int16 takes four rounds of products of planes, by Horner's rule: high by high, a shift, high by
 * low, low by high, a shift, low by low. Round r has plane r / 2 of tokens and r % 2 of weights. */
#define ROUNDS (PLANES * PLANES)

TRIVET_INLINE int shifted(int sum) { return (int)((uint)sum << 8); }
