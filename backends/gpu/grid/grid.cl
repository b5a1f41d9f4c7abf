/* A whole pipeline in one launch. A work-group takes one grid.
 *
 *     input --table--> scratch <--marking--> other half of scratch --turns and flips--> output
 *
 * The input and output may be across the bus, so each is accessed once, in whole words. */

typedef struct grid_shape {
    uint rows, columns, cells;
} grid_shape;

TRIVET_INLINE uint recolour_word(const __local uint8_t *table, uint word) {
    uint result = 0;
    TRIVET_UNROLL
    for (uint shift = 0; shift < 32; shift += 8)
        result |= (uint)table[word >> shift & 0xFF] << shift;
    return result;
}

TRIVET_INLINE bool has_neighbour(const __global uint8_t *cells, grid_shape shape, uint at) {
    const uint column = at % shape.columns;
    uint around = 0;
    if (at >= shape.columns) around |= cells[at - shape.columns];
    if (at + shape.columns < shape.cells) around |= cells[at + shape.columns];
    if (column) around |= cells[at - 1];
    if (column + 1 < shape.columns) around |= cells[at + 1];
    return around != 0;
}

/* Where cell `at` of the result is in the grid. */
TRIVET_INLINE uint source_of(const trivet_grid_parameters p, grid_shape shape, uint at) {
    const uint width = p.transposes ? shape.rows : shape.columns;
    const uint down = at / width, across = at - down * width;
    const uint row = p.transposes ? across : down, column = p.transposes ? down : across;
    return (p.flips_rows ? shape.rows - 1 - row : row) * shape.columns +
           (p.flips_columns ? shape.columns - 1 - column : column);
}

TRIVET_KERNEL(run_grids, THREADS, trivet_grid_parameters) {
    TRIVET_SHARED uint rule_words[TRIVET_GRID_RULE_BYTES / 4];
    const __local uint8_t *table = (const __local uint8_t *)rule_words;
    const __local uint8_t *marks = table + TRIVET_GRID_TABLE_BYTES;
    const uint thread = get_local_id(0);
    const uint grid = get_group_id(0);
    for (uint at = thread; 4 * at < TRIVET_GRID_TABLE_BYTES + 2 * p.markings; at += THREADS)
        rule_words[at] = ((const __global uint *)input)[at];
    const trivet_grid_entry entry =
        ((const __global trivet_grid_entry *)(input + TRIVET_GRID_RULE_BYTES))[grid];
    grid_shape shape;
    shape.rows = entry.shape >> 16;
    shape.columns = entry.shape & 0xFFFF;
    shape.cells = shape.rows * shape.columns;
    barrier(CLK_LOCAL_MEM_FENCE);

    const __global uint *given = (const __global uint *)(input + p.cells + entry.offset);
    __global uint8_t *halves = (__global uint8_t *)scratch + entry.offset;
    for (uint word = thread; 4 * word < shape.cells; word += THREADS)
        ((__global uint *)halves)[word] = recolour_word(table, given[word]);
    barrier(CLK_GLOBAL_MEM_FENCE);

    for (uint marking = 0; marking < p.markings; marking++) {
        const __global uint8_t *before = halves + marking % 2 * p.cell_bytes;
        __global uint8_t *after = halves + (marking + 1) % 2 * p.cell_bytes;
        for (uint at = thread; at < shape.cells; at += THREADS)
            after[at] = marks[2 * marking + has_neighbour(before, shape, at)];
        barrier(CLK_GLOBAL_MEM_FENCE);
    }

    const __global uint8_t *cells = halves + p.markings % 2 * p.cell_bytes;
    for (uint word = thread; 4 * word < shape.cells; word += THREADS) {
        uint result = 0;
        TRIVET_UNROLL
        for (uint byte = 0; byte < 4; byte++)
            if (4 * word + byte < shape.cells)
                result |= (uint)cells[source_of(p, shape, 4 * word + byte)] << 8 * byte;
        ((__global uint *)(output + entry.offset))[word] = result;
    }
}
