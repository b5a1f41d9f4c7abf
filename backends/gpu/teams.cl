/* Reductions by teams of 32 threads, one for each lane of the defined dot product. A team uses
 * shuffles if it is known to be a warp, and shared memory otherwise. Every thread of the work-group
 * must make each call. */

#define TEAMS (THREADS / TRIVET_LANES)
#define AT(type, base, offset) ((__global type *)((base) + (offset)))

TRIVET_INLINE float4 add4(float4 a, float4 b) {
    return make_float4(a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w);
}

TRIVET_INLINE float4 subtract4(float4 a, float4 b) {
    return make_float4(a.x - b.x, a.y - b.y, a.z - b.z, a.w - b.w);
}

TRIVET_INLINE float4 fma4(float4 a, float4 b, float4 c) {
    return make_float4(trivet_fma(a.x, b.x, c.x), trivet_fma(a.y, b.y, c.y),
                       trivet_fma(a.z, b.z, c.z), trivet_fma(a.w, b.w, c.w));
}

/* Adds 32 lanes in the order of the defined tree. */
TRIVET_INLINE float sum_lanes(const __local float4 *lanes) {
    const float4 even = add4(add4(lanes[0], lanes[4]), add4(lanes[2], lanes[6]));
    const float4 odd = add4(add4(lanes[1], lanes[5]), add4(lanes[3], lanes[7]));
    const float4 sum = add4(even, odd);
    return (sum.x + sum.z) + (sum.y + sum.w);
}

#ifdef TRIVET_WARP_IS_TEAM
/* Returns the value of lane (own lane ^ distance). */
TRIVET_INLINE float swap_lanes(float value, uint distance) {
    return trivet_float(trivet_swap_bits(trivet_bits(value), distance));
}

/* Adds the team's values in the order of the defined tree. */
TRIVET_INLINE float team_sum(__local float4 *exchange, float value) {
    TRIVET_UNROLL
    for (uint gap = TRIVET_LANES / 2; gap; gap /= 2) value += swap_lanes(value, gap);
    return value;
}

TRIVET_INLINE uint team_largest(__local float4 *exchange, uint magnitude_bits) {
    TRIVET_UNROLL
    for (uint gap = TRIVET_LANES / 2; gap; gap /= 2)
        magnitude_bits = max(magnitude_bits, trivet_swap_bits(magnitude_bits, gap));
    return magnitude_bits;
}
#else
/* Writes `value` to `exchange`, which has THREADS / 4 elements. Returns the team's 32 values. */
TRIVET_INLINE const __local float4 *publish(__local float4 *exchange, float value) {
    barrier(CLK_LOCAL_MEM_FENCE);
    ((__local float *)exchange)[get_local_id(0)] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    return exchange + get_local_id(0) / TRIVET_LANES * (TRIVET_LANES / 4);
}

TRIVET_INLINE float team_sum(__local float4 *exchange, float value) {
    return sum_lanes(publish(exchange, value));
}

TRIVET_INLINE uint team_largest(__local float4 *exchange, uint magnitude_bits) {
    const __local float4 *lanes = publish(exchange, trivet_float(magnitude_bits));
    uint largest = 0;
    TRIVET_UNROLL
    for (uint at = 0; at < TRIVET_LANES / 4; at++) {
        const float4 four = lanes[at];
        largest = max(largest, max(max(trivet_bits(four.x), trivet_bits(four.y)),
                                   max(trivet_bits(four.z), trivet_bits(four.w))));
    }
    return largest;
}
#endif
