/* Writes the input's cells into a segment. The segment is passed as the output, since resident
 * memory is read-only to kernels. */
TRIVET_KERNEL(patch, THREADS, trivet_patch_parameters) {
    const ulong at = (ulong)get_group_id(0) * THREADS + get_local_id(0);
    if (at >= p.cells) return;
    const trivet_patch_cell cell = AT(const trivet_patch_cell, input, 0)[at];
    __global uint *words = AT(uint, output, cell.place & ~3UL);
    TRIVET_UNROLL
    for (uint word = 0; word < 4; word++)
        if (word <= (cell.place & 3)) words[word] = cell.words[word];
}
