/* Cuts a store into segments, and uploads them whole. */
#include "backends/gpu/store/contents.h"

#include <stdlib.h>

enum {
    CODE_OVERRUN_BYTES = 2 * TRIVET_STRIDE_CHUNKS * TRIVET_CHUNK_CODES * TRIVET_TILE_ROWS,
    GATHER_BYTES = 16 << 20,
    /* Spare room for any store, and for one that has grown. Vacant rows can make a roster a seventh
     * larger before it is compacted. */
    SPARE_ROW_DIVISOR = 64,
    GROWN_SPARE_ROW_DIVISOR = 6,
    UNEVEN_DIVISOR = 64, /* two equally long ranges of rows may differ in size by 1/64 */
    /* A device that shares the host's memory gets no copy of more vectors than this. */
    MOST_DOUBLED_BYTES = 32 << 20
};

_Static_assert(offsetof(trivet_tile_bounds, along) == TRIVET_BOUNDS_ALONG * sizeof(float) &&
                   sizeof(trivet_tile_bounds) == TRIVET_BOUNDS_FLOATS * sizeof(float),
               "kernels read the bounds by these offsets");

static bool keeps_vectors(const trivet_gpu *gpu, const trivet_store *store) {
    return !trivet_gpu_limits_of(gpu)->shares_memory ||
           store->row_count * store->shape->row_bytes <= MOST_DOUBLED_BYTES;
}

static size_t code_bytes_of_tile(const trivet_gpu_store *replica) {
    return TRIVET_TILE_ROWS * replica->chunks * TRIVET_CHUNK_CODES;
}

/* Lays out a segment with room for these rows, and returns the size of its block. */
static size_t lay_out(const trivet_gpu_store *replica, const trivet_store_shape *shape,
                      trivet_interval rows, trivet_segment *out_segment) {
    const size_t tile = rows.first / TRIVET_TILE_ROWS;
    const size_t tiles = trivet_tiles_of(rows.end) - tile;
    *out_segment = (trivet_segment){.layout = {.origin = (uint32_t)(tile * TRIVET_TILE_ROWS),
                                               .tiles = (uint32_t)tiles,
                                               .has_items = shape->grouped},
                                    .first_row = rows.first,
                                    .end_row = rows.end};
    trivet_segment_layout *at = &out_segment->layout;
    size_t bytes = tiles * code_bytes_of_tile(replica) + CODE_OVERRUN_BYTES;
    at->bounds = trivet_place(&bytes, tiles * sizeof(trivet_tile_bounds));
    for (trivet_store_array array = 0; array < TRIVET_ARRAY_COUNT; array++) {
        uint64_t *offset = trivet_offset_of(at, shape, replica->has_vectors, array);
        const size_t overrun =
            array == TRIVET_ARRAY_VECTORS ? TRIVET_STEP_ELEMENTS * sizeof(float) : 0;
        if (offset)
            *offset = trivet_place(&bytes, trivet_column_count(shape, array) * tiles *
                                                   TRIVET_TILE_ROWS * shape->entry_bytes[array] +
                                               overrun);
    }
    at->centre = trivet_place(&bytes, replica->steps * TRIVET_STEP_ELEMENTS * sizeof(float));
    return bytes;
}

static size_t block_bytes(const trivet_gpu_store *replica, const trivet_store *store,
                          trivet_interval rows) {
    trivet_segment trial;
    return trivet_round_up(lay_out(replica, store->shape, rows, &trial), TRIVET_BUFFER_ALIGNMENT);
}

/* Returns the end of the longest run of whole items that fits `bytes`. It has at least one. */
static size_t items_that_fit(const trivet_gpu_store *replica, const trivet_store *store,
                             trivet_interval rows, size_t bytes) {
    size_t fits = trivet_store_item_end(store, rows.first);
    for (size_t end = rows.end; fits < end;) {
        const size_t middle = end - (end - fits) / 2;
        if (block_bytes(replica, store, (trivet_interval){rows.first, middle}) <= bytes)
            fits = middle;
        else
            end = middle - 1;
    }
    return fits < store->row_count ? trivet_store_item_of(store, fits) : fits;
}

size_t trivet_gpu_store_rows_that_fit(trivet_gpu *gpu, const trivet_gpu_store *old,
                                      const trivet_store *store, size_t scratch_bytes) {
    const size_t most_bytes = trivet_gpu_limits_of(gpu)->allocation_bytes;
    trivet_gpu_store model = trivet_gpu_store_empty(store);
    model.has_vectors = keeps_vectors(gpu, store);
    size_t room = trivet_gpu_room(gpu, scratch_bytes) + (old ? old->bytes : 0);
    trivet_interval rows = {0, store->row_count};
    while (rows.first < rows.end) {
        const size_t end = items_that_fit(&model, store, rows, trivet_min(room, most_bytes));
        const size_t bytes = block_bytes(&model, store, (trivet_interval){rows.first, end});
        if (bytes > room) break;
        room -= bytes;
        rows.first = end;
    }
    if (rows.first == rows.end) return SIZE_MAX;
    /* A later shard may begin in the middle of a tile, and so need more memory. */
    return rows.first - trivet_min(rows.first, TRIVET_TILE_ROWS + rows.first / UNEVEN_DIVISOR);
}

/* Gathers some tiles from their pages, into a run for each of the segment's arrays. */
typedef struct gathering {
    const trivet_gpu *gpu;
    const trivet_gpu_store *replica;
    const trivet_store *store;
    trivet_segment *segment;
    /* The codes, their bounds, and then the arrays. Only those have an `array`. */
    trivet_device_array runs[2 + TRIVET_MOST_DEVICE_ARRAYS];
    char *data[2 + TRIVET_MOST_DEVICE_ARRAYS];
    size_t run_count;
    size_t first_tile; /* in the segment */
    char *scratch;     /* for each slot */
} gathering;

static size_t tile_bytes(const trivet_device_array *run) {
    return run->entry_bytes * TRIVET_TILE_ROWS;
}

static void gather_tile(void *context, size_t piece, size_t slot) {
    const gathering *work = context;
    const trivet_store *store = work->store;
    const size_t chunks = work->replica->chunks;
    const size_t run = work->replica->run_rows;
    const size_t origin =
        work->segment->layout.origin + (work->first_tile + piece) * TRIVET_TILE_ROWS;
    const trivet_tile *tile = trivet_tile_of_row(store, origin);
    const trivet_tile_bounds *bounds =
        trivet_codes_for(work->gpu, work->replica, store, origin / TRIVET_TILE_ROWS, UINT64_MAX,
                         work->scratch + slot * trivet_recoding_bytes(store->shape));
    uint32_t *to = (void *)(work->data[0] + piece * tile_bytes(&work->runs[0]));
    for (size_t first = 0; first < TRIVET_TILE_ROWS; first += run)
        for (size_t chunk = 0; chunk < chunks; chunk++)
            for (size_t row = first; row < first + run; row++, to += 4)
                trivet_read_chunk(bounds, store->shape->stride, row, chunk, to);
    memcpy(work->data[1] + piece * sizeof *bounds, bounds, sizeof *bounds);
    for (size_t at = 2; at < work->run_count; at++) {
        const trivet_device_array *array = &work->runs[at];
        for (size_t row = 0; row < TRIVET_TILE_ROWS; row += TRIVET_PAGE_VECTORS)
            memcpy(work->data[at] + (piece * TRIVET_TILE_ROWS + row) * array->entry_bytes,
                   trivet_tile_entry(store->shape, tile, array->array, array->column, row),
                   TRIVET_PAGE_VECTORS * array->entry_bytes);
    }
    struct trivet_held_tile *held = &work->segment->tiles[work->first_tile + piece];
    held->may_have_tags = tile->tags;
    memcpy(held->stamps, tile->stamps, sizeof held->stamps);
    memcpy(held->row_stamps, trivet_tile_entry(store->shape, tile, TRIVET_ARRAY_ROW_STAMPS, 0, 0),
           sizeof held->row_stamps);
}

/* Sends `count` tiles of each run. The last tiles are followed by zeros as far as the next run, and
 * then by the centre. */
static trivet_status send_runs(trivet_gpu *gpu, const gathering *work, size_t count, bool is_last,
                               trivet_error *error) {
    const trivet_segment *segment = work->segment;
    trivet_gpu_span spans[2 * TRIVET_COUNT(work->runs) + 2];
    size_t used = 0;
    for (size_t at = 0; at < work->run_count; at++) {
        const size_t bytes = tile_bytes(&work->runs[at]);
        const size_t start = work->runs[at].offset + work->first_tile * bytes;
        spans[used++] = (trivet_gpu_span){start, work->data[at], count * bytes};
        const size_t next =
            at + 1 < work->run_count ? work->runs[at + 1].offset : segment->layout.centre;
        if (is_last)
            spans[used++] =
                (trivet_gpu_span){start + count * bytes, NULL, next - start - count * bytes};
        /* An upload may overwrite the gaps between its spans, which hold earlier tiles. */
        if (is_last && !work->first_tile) continue;
        TRIVET_TRY(trivet_gpu_upload(gpu, segment->block, spans, used, error));
        used = 0;
    }
    if (!is_last) return TRIVET_OK;
    const size_t bytes = work->store->shape->dimension * sizeof(float);
    spans[used++] = (trivet_gpu_span){segment->layout.centre, work->replica->centre->values, bytes};
    spans[used++] =
        (trivet_gpu_span){segment->layout.centre + bytes, NULL,
                          work->replica->steps * TRIVET_STEP_ELEMENTS * sizeof(float) - bytes};
    return trivet_gpu_upload(gpu, segment->block, spans, used, error);
}

static trivet_status fill(trivet_gpu *gpu, const trivet_gpu_store *replica,
                          const trivet_store *store, trivet_segment *segment, trivet_error *error) {
    const trivet_services *services = trivet_gpu_services(gpu);
    gathering work = {.gpu = gpu, .replica = replica, .store = store, .segment = segment};
    work.runs[0].entry_bytes = code_bytes_of_tile(replica) / TRIVET_TILE_ROWS;
    work.runs[1] =
        (trivet_device_array){.entry_bytes = sizeof(trivet_tile_bounds) / TRIVET_TILE_ROWS,
                              .offset = segment->layout.bounds};
    work.run_count = 2 + trivet_segment_arrays(store->shape, replica->has_vectors, &segment->layout,
                                               work.runs + 2);
    size_t bytes = 0;
    for (size_t at = 0; at < work.run_count; at++) bytes += tile_bytes(&work.runs[at]);
    const size_t tiles = trivet_segment_used_tiles(segment, store);
    const size_t step = trivet_min(tiles, GATHER_BYTES / bytes + 1);
    const size_t slots = trivet_min(trivet_workers_threads(services->workers),
                                    step * bytes / (GATHER_BYTES / 16) + 1);
    trivet_block *memory = NULL;
    TRIVET_TRY(trivet_pool_acquire(services->pool, NULL,
                                   step * bytes + slots * trivet_recoding_bytes(store->shape),
                                   TRIVET_USE_SCRATCH, &memory, error));
    work.scratch = memory->host;
    for (size_t at = 0; at < work.run_count; at++) {
        work.data[at] = work.scratch;
        work.scratch += step * tile_bytes(&work.runs[at]);
    }
    trivet_status status = TRIVET_OK;
    for (; work.first_tile < tiles && status == TRIVET_OK; work.first_tile += step) {
        const size_t count = trivet_min(step, tiles - work.first_tile);
        trivet_workers_run(services->workers, count, slots, gather_tile, &work);
        status = send_runs(gpu, &work, count, work.first_tile + count == tiles, error);
    }
    trivet_pool_release(services->pool, memory);
    return status;
}

/* Uploads as many of `rows` as fit one block, and advances `rows->first` past them. */
static trivet_status add_segment(trivet_gpu *gpu, trivet_gpu_store *replica,
                                 const trivet_store *store, trivet_interval *rows, size_t spare,
                                 trivet_error *error) {
    trivet_segment *segments =
        realloc(replica->segments, (replica->segment_count + 1) * sizeof *segments);
    if (!segments) return trivet_out_of_memory(error);
    replica->segments = segments;
    trivet_segment *segment = &segments[replica->segment_count];
    const size_t most_bytes = trivet_gpu_limits_of(gpu)->allocation_bytes;
    const size_t first = rows->first;
    const size_t end = rows->first = items_that_fit(replica, store, *rows, most_bytes);
    if (end < store->row_count) spare = 0;
    const size_t room = trivet_min(most_bytes, trivet_gpu_room(gpu, replica->scratch_bytes));
    size_t bytes;
    while ((bytes = lay_out(replica, store->shape, (trivet_interval){first, end + spare},
                            segment)) > room &&
           spare)
        spare /= 2;
    TRIVET_TRY(trivet_gpu_allocate(gpu, bytes, &segment->block, error));
    replica->segment_count++;
    replica->bytes += bytes;
    segment->tiles = calloc(segment->layout.tiles, sizeof *segment->tiles);
    segment->stamps =
        calloc(segment->layout.tiles / TRIVET_SEGMENT_TILES + 2, sizeof *segment->stamps);
    if (!segment->tiles || !segment->stamps) return trivet_out_of_memory(error);
    return fill(gpu, replica, store, segment, error);
}

void trivet_gpu_store_drop(trivet_gpu *gpu, trivet_gpu_store *replica) {
    while (replica->segment_count) {
        const trivet_segment *segment = &replica->segments[--replica->segment_count];
        trivet_gpu_release(gpu, segment->block);
        free(segment->tiles);
        free(segment->stamps);
    }
    free(replica->segments);
    trivet_release(replica->centre);
    replica->segments = NULL;
    replica->centre = NULL;
    replica->bytes = 0;
}

static trivet_status add_segments(trivet_gpu *gpu, trivet_gpu_store *replica,
                                  const trivet_store *store, trivet_interval rows, size_t spare,
                                  trivet_error *error) {
    trivet_gpu_store_drop(gpu, replica);
    replica->centre = trivet_retain(store->centre);
    replica->has_vectors = keeps_vectors(gpu, store);
    /* The range was planned for another version, where its edges may have been those of items. */
    rows.end = rows.end && rows.end < store->row_count ? trivet_store_item_end(store, rows.end - 1)
                                                       : trivet_min(rows.end, store->row_count);
    if (rows.first < rows.end) rows.first = trivet_store_item_of(store, rows.first);
    trivet_status status = TRIVET_OK;
    while (rows.first < rows.end && status == TRIVET_OK)
        status = add_segment(gpu, replica, store, &rows, spare, error);
    /* A device that has failed may still be writing to the blocks. */
    if (status == TRIVET_OK) return status;
    if (status == TRIVET_ERROR_MEMORY) trivet_gpu_store_drop(gpu, replica);
    trivet_release(replica->centre);
    replica->centre = NULL;
    return status;
}

trivet_status trivet_gpu_store_upload(trivet_gpu *gpu, trivet_gpu_store *replica,
                                      const trivet_store *store, trivet_interval rows,
                                      trivet_error *error) {
    const size_t spare = replica->grows
                             ? store->row_count / GROWN_SPARE_ROW_DIVISOR + TRIVET_TILE_ROWS
                             : store->row_count / SPARE_ROW_DIVISOR;
    const trivet_status status = add_segments(gpu, replica, store, rows, spare, error);
    if (status != TRIVET_ERROR_MEMORY || !spare) return status;
    return add_segments(gpu, replica, store, rows, 0, error);
}
