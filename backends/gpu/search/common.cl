/* What the search kernels share. None depends on a table's shape, so a device compiles them once.
 *
 * A search is three kernels: `prepare` quantises the queries and applies the filters, the backend's
 * screen summarises the bounds of each group of 32 rows, and `select_hits` scores the rows that may
 * be hits. If too many may be, dense.cl and scored.cl replace `select_hits`. */

#define TILE_ROWS 64U
#define TILE_GROUPS (TILE_ROWS / TRIVET_GROUP_ROWS)
#define SEARCH_KERNEL(name, threads) TRIVET_KERNEL(name, threads, trivet_search_parameters)

/* Functions take the kernel's parameters by value, as OpenCL 1.2 has no pointer that could reach
 * them on every device. Once inlined, that costs nothing. */
#define SEARCH_ARGUMENTS \
    __global const char *restrict resident, __global char *scratch, const trivet_search_parameters p
#define SEARCH_CONTEXT resident, scratch, p

/* A bit for each of a group's rows that lie from `first` to `end`. */
TRIVET_INLINE uint rows_between(uint group_row, uint first, uint end) {
    const uint from = min(max(first, group_row) - group_row, TRIVET_GROUP_ROWS);
    const uint to = min(max(end, group_row) - group_row, TRIVET_GROUP_ROWS);
    return (uint)((1UL << to) - 1) & ~(uint)((1UL << from) - 1);
}

TRIVET_INLINE uint first_row_of(const trivet_search_parameters p, uint group) {
    return p.first_tile * TILE_ROWS + group * TRIVET_GROUP_ROWS;
}

/* Returns a bit for each row of the group that passes the query's filter. */
TRIVET_INLINE uint group_mask(SEARCH_ARGUMENTS, uint query, uint group) {
    if (!p.mask_count) return rows_between(first_row_of(p, group), p.first_row, p.end_row);
    return AT(const uint, scratch, p.masks)[(ulong)min(query, p.mask_count - 1) * p.groups + group];
}

TRIVET_INLINE float row_term(SEARCH_ARGUMENTS, uint row) {
    return p.has_terms ? AT(const float, scratch, p.terms)[row - p.first_tile * TILE_ROWS] : 0.0F;
}

/* Points to a row's first chunk of codes. Its chunks are RUN_ROWS apart. */
TRIVET_INLINE __global const uint4 *row_codes(SEARCH_ARGUMENTS, uint row) {
    return AT(const uint4, resident, p.segment.codes) + (ulong)(row - row % RUN_ROWS) * p.chunks +
           row % RUN_ROWS;
}

/* A query's codes in plain order. */
TRIVET_INLINE __global const uint4 *query_codes(SEARCH_ARGUMENTS, uint query) {
    return AT(const uint4, scratch, p.codes) + (ulong)query * p.code_chunks;
}

TRIVET_INLINE int add_chunk(int sum, uint4 a, uint4 b) {
    return trivet_dot4(a.w, b.w,
                       trivet_dot4(a.z, b.z, trivet_dot4(a.y, b.y, trivet_dot4(a.x, b.x, sum))));
}

/* Points to a row's scale. The other terms of its bound are at the TRIVET_BOUNDS_* offsets. */
TRIVET_INLINE __global const float *row_scale(SEARCH_ARGUMENTS, uint row) {
    return AT(const float, resident, p.segment.bounds) +
           (ulong)(row / TILE_ROWS) * TRIVET_BOUNDS_FLOATS + row % TILE_ROWS;
}

typedef struct row_numbers {
    float scale, residual, norm, along, term;
} row_numbers;

TRIVET_INLINE row_numbers numbers_of(SEARCH_ARGUMENTS, uint row) {
    __global const float *scale = row_scale(SEARCH_CONTEXT, row);
    const row_numbers numbers = {scale[TRIVET_BOUNDS_SCALE], scale[TRIVET_BOUNDS_RESIDUAL],
                                 scale[TRIVET_BOUNDS_NORM], scale[TRIVET_BOUNDS_ALONG],
                                 row_term(SEARCH_CONTEXT, row)};
    return numbers;
}

TRIVET_INLINE float row_bound(row_numbers row, int product, trivet_query_bounds query) {
    return trivet_bound(product, query, row.scale, row.residual, row.norm, row.along) + row.term;
}

TRIVET_INLINE __global const trivet_prepared_query *prepared_query(SEARCH_ARGUMENTS, uint query) {
    return AT(const trivet_prepared_query, scratch, p.prepared) + query;
}

TRIVET_INLINE __global uint2 *summaries_of(__global char *scratch, __global char *output,
                                           const trivet_search_parameters p, uint query) {
    return AT(uint2, p.screen_only ? output : scratch, p.summaries) + (ulong)query * p.groups;
}
