/* Brings a replica to another version, by comparing stamps. The rows that differ are gathered into
 * one transfer, and a kernel scatters them. Tags and attributes are sent for whole tiles. */
#include "backends/gpu/store/contents.h"

#include <string.h>

enum {
    MOST_CELLS = 1 << 17, /* in one transfer */
    CELL_BYTES = sizeof(((trivet_patch_cell *)0)->words),
    BOUNDS_SENT = 4 /* the arrays of trivet_tile_bounds that kernels read */
};

typedef struct patch {
    trivet_gpu *gpu;
    const trivet_gpu_store *replica;
    const trivet_job *job;
    const trivet_store *store;
    size_t kinds; /* of stamps to compare */
    trivet_segment *segment;
    trivet_device_array arrays[TRIVET_MOST_DEVICE_ARRAYS];
    size_t array_count;
    /* A first pass sends what differs and forgets its stamps. Only after that has arrived does a
     * second record them. */
    bool records;
    trivet_patch_cell *cells;
    size_t count;
    char *scratch;
    trivet_status status; /* after a failure, nothing more is sent */
    trivet_error *error;
} patch;

static void plan_cells(const trivet_gpu *gpu, const void *replica, const trivet_job *job,
                       size_t budget_bytes, void *out_layout, trivet_gpu_plan *out_plan) {
    (void)gpu, (void)job;
    const patch *self = replica;
    const size_t cells = trivet_min(self->count, budget_bytes / sizeof *self->cells);
    memcpy(out_layout, &cells, sizeof cells);
    *out_plan = (trivet_gpu_plan){.pieces = trivet_divide_up(self->count, cells),
                                  .input_bytes = cells * sizeof *self->cells};
}

static trivet_status submit_cells(const trivet_gpu_piece *piece, trivet_error *error) {
    const patch *self = piece->replica;
    const size_t most = *(const size_t *)piece->layout;
    const trivet_patch_parameters p = {trivet_min(most, self->count - piece->index * most)};
    memcpy(piece->input, self->cells + piece->index * most, p.cells * sizeof *self->cells);
    TRIVET_TRY(trivet_gpu_send(piece, 0, p.cells * sizeof *self->cells, error));
    const trivet_gpu_launch launch = {
        .kernel = self->replica->patch,
        .groups = {trivet_divide_up(p.cells, self->replica->patch_threads)},
        .parameters = &p,
        .parameter_bytes = sizeof p,
        .target = self->segment->block};
    return trivet_gpu_run(piece, &launch, error);
}

static void flush(patch *self) {
    static const trivet_gpu_steps steps = {.plan = plan_cells, .submit = submit_cells};
    if (self->count && self->status == TRIVET_OK)
        self->status = trivet_gpu_run_to_end(self->gpu, &steps, self, self->job, self->error);
    self->count = 0;
}

/* `offset` and `bytes` must be multiples of 4. */
static void add(patch *self, size_t offset, const void *host, size_t bytes) {
    for (size_t done = 0; done < bytes; done += CELL_BYTES) {
        if (self->count == MOST_CELLS) flush(self);
        trivet_patch_cell *cell = &self->cells[self->count++];
        const size_t taken = trivet_min(bytes - done, CELL_BYTES);
        *cell = (trivet_patch_cell){.place = offset + done + taken / sizeof *cell->words - 1};
        memcpy(cell->words, (const char *)host + done, taken);
    }
}

static bool is_attribute(const trivet_device_array *array) {
    return trivet_array_forms[array->array].traits & TRIVET_BY_ATTRIBUTE;
}

static void add_entries(patch *self, const trivet_device_array *array, size_t row, size_t count) {
    add(self, array->offset + (row - self->segment->layout.origin) * array->entry_bytes,
        trivet_store_entry(self->store, array->array, array->column, row),
        count * array->entry_bytes);
}

static void add_row(patch *self, const trivet_tile_bounds *bounds, size_t row) {
    const trivet_segment_layout *at = &self->segment->layout;
    const size_t own = row - at->origin;
    const size_t run = self->replica->run_rows;
    for (size_t chunk = 0; chunk < self->replica->chunks; chunk++) {
        uint32_t words[4];
        trivet_read_chunk(bounds, self->store->shape->stride, row, chunk, words);
        const size_t place = (own - own % run) * self->replica->chunks + chunk * run + own % run;
        add(self, at->codes + place * sizeof words, words, sizeof words);
    }
    for (size_t array = 0; array < BOUNDS_SENT; array++) {
        const size_t offset = (array * TRIVET_TILE_ROWS + row % TRIVET_TILE_ROWS) * sizeof(float);
        add(self, at->bounds + own / TRIVET_TILE_ROWS * sizeof *bounds + offset,
            (const char *)bounds + offset, sizeof(float));
    }
    for (const trivet_device_array *array = self->arrays; array < self->arrays + self->array_count;
         array++)
        if (trivet_array_forms[array->array].traits & TRIVET_ON_DEVICES)
            add_entries(self, array, row, 1);
}

/* Returns whether the stamp differs, and forgets or records it. */
static bool compare(const patch *self, uint64_t *held, uint64_t stamp) {
    if (*held == stamp) return false;
    *held = self->records ? stamp : 0;
    return true;
}

static void patch_rows(patch *self, size_t tile, struct trivet_held_tile *held) {
    const size_t first = tile * TRIVET_TILE_ROWS;
    const uint64_t *stamps = trivet_store_entry(self->store, TRIVET_ARRAY_ROW_STAMPS, 0, first);
    uint64_t rows = 0;
    for (size_t at = 0; at < trivet_min(TRIVET_TILE_ROWS, self->store->row_count - first); at++)
        rows |= (uint64_t)compare(self, &held->row_stamps[at], stamps[at]) << at;
    if (self->records || !rows) return;
    const trivet_tile_bounds *bounds =
        trivet_codes_for(self->gpu, self->replica, self->store, tile, rows, self->scratch);
    for (; rows; rows &= rows - 1) add_row(self, bounds, first + (size_t)__builtin_ctzll(rows));
}

static void patch_tags(patch *self, size_t tile, struct trivet_held_tile *held) {
    const size_t first = tile * TRIVET_TILE_ROWS;
    const trivet_segment_layout *at = &self->segment->layout;
    held->may_have_tags =
        trivet_store_tile(self->store, tile)->tags || (held->may_have_tags && !self->records);
    if (held->may_have_tags && !self->records)
        add(self, at->slotted_tags + (first - at->origin) * sizeof(uint64_t),
            trivet_store_entry(self->store, TRIVET_ARRAY_SLOTTED_TAGS, 0, first),
            TRIVET_TILE_ROWS * sizeof(uint64_t));
}

static void patch_tile(patch *self, size_t tile, size_t kind) {
    struct trivet_held_tile *held =
        &self->segment->tiles[tile - self->segment->layout.origin / TRIVET_TILE_ROWS];
    if (!compare(self, &held->stamps[kind], trivet_store_tile(self->store, tile)->stamps[kind]))
        return;
    if (kind == TRIVET_STAMP_OF_ROWS) {
        patch_rows(self, tile, held);
        patch_tags(self, tile, held);
        return;
    }
    for (size_t at = 0; !self->records && at < self->array_count; at++)
        if (is_attribute(&self->arrays[at]))
            add_entries(self, &self->arrays[at], tile * TRIVET_TILE_ROWS, TRIVET_TILE_ROWS);
}

static void patch_segment(patch *self) {
    const size_t first = self->segment->layout.origin / TRIVET_TILE_ROWS;
    const size_t end = first + trivet_segment_used_tiles(self->segment, self->store);
    for (size_t tile = first, next; tile < end; tile = next) {
        const size_t index = tile / TRIVET_SEGMENT_TILES;
        next = trivet_min((index + 1) * TRIVET_SEGMENT_TILES, end);
        uint64_t *held = self->segment->stamps[index - first / TRIVET_SEGMENT_TILES];
        for (size_t kind = 0; kind < self->kinds; kind++) {
            if (!compare(self, &held[kind], self->store->list->segments[index]->stamps[kind]))
                continue;
            for (size_t at = tile; at < next; at++) patch_tile(self, at, kind);
        }
    }
}

trivet_status trivet_gpu_store_patch(trivet_gpu *gpu, trivet_gpu_store *replica,
                                     const trivet_store *store, const trivet_job *job,
                                     bool sends_attributes, trivet_error *error) {
    static const trivet_job update = {.operation = TRIVET_OPERATION_SEARCH};
    trivet_pool *pool = trivet_gpu_services(gpu)->pool;
    const size_t cell_bytes = MOST_CELLS * sizeof(trivet_patch_cell);
    trivet_block *memory = NULL;
    TRIVET_TRY(trivet_pool_acquire(pool, NULL, cell_bytes + trivet_recoding_bytes(store->shape),
                                   TRIVET_USE_SCRATCH, &memory, error));
    patch self = {.gpu = gpu,
                  .replica = replica,
                  .job = job ? job : &update,
                  .store = store,
                  .kinds = sends_attributes ? TRIVET_COUNT(replica->stamps) : 1,
                  .cells = memory->host,
                  .scratch = (char *)memory->host + cell_bytes,
                  .error = error};
    for (size_t at = 0; at < replica->segment_count && self.status == TRIVET_OK; at++) {
        self.segment = &replica->segments[at];
        self.array_count = trivet_segment_arrays(store->shape, replica->has_vectors,
                                                 &self.segment->layout, self.arrays);
        self.records = false;
        patch_segment(&self);
        flush(&self);
        self.records = true;
        if (self.status == TRIVET_OK) patch_segment(&self);
    }
    trivet_pool_release(pool, memory);
    return self.status;
}
