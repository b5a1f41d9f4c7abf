#include "backends/common/gpu_store.h"

#include "backends/common/gpu_operations.h"
#include "runtime/support.h"

#include <stdio.h>
#include <stdlib.h>

extern const char trivet_text_common_arithmetic_h[], trivet_text_common_metric_h[],
    trivet_text_common_bound_h[], trivet_text_runtime_search_types_h[],
    trivet_text_common_search_parameters_h[], trivet_text_common_teams_cl[],
    trivet_text_common_search_common_cl[], trivet_text_common_search_prepare_cl[],
    trivet_text_common_search_list_cl[], trivet_text_common_search_score_cl[],
    trivet_text_common_search_answer_cl[], trivet_text_common_search_select_cl[],
    trivet_text_common_search_dense_cl[];

enum {
    MOST_THREADS = 128,
    FIXED_SPANS = 16, /* besides one for each tag and attribute */
    CODE_OVERRUN_BYTES = 2 * TRIVET_STRIDE_CHUNKS * TRIVET_CHUNK_CODES * TRIVET_TILE_ROWS,
    REPACK_BYTES = 16 << 20
};

_Static_assert(offsetof(trivet_tile_bounds, along) == TRIVET_BOUNDS_ALONG * sizeof(float) &&
                   sizeof(trivet_tile_bounds) == TRIVET_BOUNDS_FLOATS * sizeof(float),
               "kernels read the bounds by these offsets");

static trivet_status compile(trivet_gpu *gpu, void *built, size_t threads, trivet_error *error) {
    trivet_gpu_store *replica = built;
    replica->threads = threads;
    const trivet_gpu_screen *screen = trivet_gpu_screen_of(gpu);
    trivet_screen_shape *shape = &replica->screen;
    screen->shape(trivet_gpu_limits_of(gpu), replica->chunks, threads, shape);
    char defines[2 * sizeof shape->defines];
    (void)snprintf(defines, sizeof defines,
                   "#define THREADS %zu\n#define SELECT_THREADS %zu\n#define RUN_ROWS "
                   "%zuU\n#define MASK_GROUPS_PER_THREAD %d\n%s",
                   threads, shape->select_threads, shape->run_rows, TRIVET_MASK_GROUPS_PER_THREAD,
                   shape->defines);
    const char *const texts[] = {trivet_text_common_arithmetic_h,
                                 trivet_text_common_metric_h,
                                 trivet_text_common_bound_h,
                                 trivet_text_runtime_search_types_h,
                                 trivet_text_common_search_parameters_h,
                                 trivet_text_common_teams_cl,
                                 trivet_text_common_search_common_cl,
                                 screen->texts[0],
                                 screen->texts[1],
                                 screen->texts[2],
                                 trivet_text_common_search_prepare_cl,
                                 trivet_text_common_search_list_cl,
                                 trivet_text_common_search_score_cl,
                                 trivet_text_common_search_answer_cl,
                                 trivet_text_common_search_select_cl,
                                 trivet_text_common_search_dense_cl,
                                 NULL};
    trivet_gpu_module_destroy(replica->module);
    replica->module = NULL;
    TRIVET_TRY(trivet_gpu_module_create(gpu, "search", defines, texts, &replica->module, error));
    for (size_t at = 0; at < TRIVET_SCREEN_KERNELS && shape->kernels[at].name; at++) {
        const trivet_screen_kernel *kernel = &shape->kernels[at];
        TRIVET_TRY(trivet_gpu_module_kernel(replica->module, kernel->name, kernel->threads,
                                            kernel->shared_bytes, &replica->screens[at], error));
    }
    TRIVET_TRY(trivet_gpu_module_kernel(replica->module, "prepare", replica->threads, 0,
                                        &replica->prepare, error));
    TRIVET_TRY(trivet_gpu_module_kernel(
        replica->module, shape->select_threads > threads ? "select_hits_few" : "select_hits",
        shape->select_threads, 0, &replica->select_few, error));
    TRIVET_TRY(trivet_gpu_module_kernel(replica->module, "score_all", replica->threads, 0,
                                        &replica->score_all, error));
    TRIVET_TRY(trivet_gpu_module_kernel(replica->module, "select_scored", replica->threads, 0,
                                        &replica->select_scored, error));
    return trivet_gpu_module_kernel(replica->module, "select_hits", replica->threads, 0,
                                    &replica->select, error);
}

trivet_status trivet_gpu_store_create(void *device, const void *host_copy, void **out_replica,
                                      trivet_error *error) {
    const trivet_store *store = host_copy;
    trivet_gpu_store *replica = calloc(1, sizeof *replica);
    if (!replica) return trivet_out_of_memory(error);
    replica->steps = trivet_max(1, trivet_divide_up(store->dimension, TRIVET_STEP_ELEMENTS));
    replica->chunks = trivet_divide_up(store->dimension, TRIVET_CHUNK_CODES);
    const trivet_status status =
        trivet_gpu_compile_for_teams(device, MOST_THREADS, compile, replica, error);
    if (status == TRIVET_OK)
        *out_replica = replica;
    else
        trivet_gpu_store_destroy(device, replica);
    return status;
}

typedef struct span_list {
    trivet_gpu_span *spans;
    size_t count;
    size_t bytes;
} span_list;

/* Adds bytes right after the last; NULL adds zeros. */
static void extend(span_list *list, const void *host, size_t bytes) {
    if (bytes)
        list->spans[list->count++] =
            (trivet_gpu_span){.offset = list->bytes, .host = host, .bytes = bytes};
    list->bytes += bytes;
}

static uint64_t add_array(span_list *list, const void *host, size_t bytes) {
    const size_t offset = trivet_place(&list->bytes, 0);
    extend(list, host, bytes);
    return offset;
}

/* Lists what goes where for these items, and returns the size of their block. */
static size_t lay_out(const trivet_gpu_store *replica, const trivet_store *store, size_t first_item,
                      size_t end_item, span_list *list, trivet_segment *out_segment) {
    const size_t first_row = trivet_store_first_row(store, first_item);
    const size_t end_row = trivet_store_first_row(store, end_item);
    const size_t tile = first_row / TRIVET_TILE_ROWS;
    const size_t tiles = trivet_divide_up(end_row, TRIVET_TILE_ROWS) - tile;
    const size_t origin = tile * TRIVET_TILE_ROWS;
    const size_t rows = tiles * TRIVET_TILE_ROWS;
    const size_t items = end_item - first_item;
    *out_segment = (trivet_segment){.first_row = first_row, .end_row = end_row};
    trivet_segment_layout *at = &out_segment->layout;
    *at = (trivet_segment_layout){.origin = (uint32_t)origin,
                                  .first_item = (uint32_t)first_item,
                                  .tiles = (uint32_t)tiles,
                                  .has_items = store->row_items != NULL};
    list->count = 0;
    list->bytes = rows * replica->chunks * TRIVET_CHUNK_CODES; /* the codes go up apart */
    extend(list, NULL, CODE_OVERRUN_BYTES);
    at->bounds = add_array(list, store->bounds + tile, tiles * sizeof *store->bounds);
    const char *first = trivet_store_row(store, origin);
    at->rows_are_input = replica->shared_store != 0;
    if (at->rows_are_input) {
        at->rows = (uint64_t)(first - (const char *)store->memory->host);
    } else {
        at->rows = add_array(list, first, rows * store->row_bytes);
        extend(list, NULL, TRIVET_STEP_ELEMENTS * sizeof(float));
    }
    at->inverse_norms = add_array(list, store->inverse_norms + origin, rows * sizeof(float));
    if (store->storage == TRIVET_FLOAT16)
        at->factors = add_array(list, store->factors + origin, rows * sizeof(float));
    at->centre = add_array(list, store->dimension ? store->centre : NULL,
                           replica->steps * TRIVET_STEP_ELEMENTS * sizeof(float));
    at->ids = add_array(list, store->ids + first_item, items * sizeof(trivet_id));
    at->tag_bits = add_array(list, NULL, 0);
    for (size_t tag = 0; tag < store->tag_count; tag++)
        extend(list, store->tag_bits[tag] + tile, tiles * sizeof(uint64_t));
    if (!store->row_items) return list->bytes;
    at->attributes = add_array(list, NULL, 0);
    for (size_t next = 0; next < store->attribute_count; next++)
        extend(list, store->attributes[next] + origin, rows * sizeof(float));
    at->row_items = add_array(list, store->row_items + origin, rows * sizeof(uint32_t));
    at->item_rows = add_array(list, store->item_rows + first_item, (items + 1) * sizeof(uint32_t));
    at->min_scores = add_array(list, store->min_scores + first_item, items * sizeof(float));
    return list->bytes;
}

typedef struct repacking {
    const trivet_gpu_store *replica;
    const trivet_store *store;
    size_t first_tile;
    uint32_t *words;
} repacking;

static void repack_tile(void *context, size_t tile, size_t slot) {
    (void)slot;
    const repacking *work = context;
    const size_t chunks = work->replica->chunks;
    const size_t run = work->replica->screen.run_rows;
    const size_t stored = work->store->stride / 4;
    const uint32_t *from = (const uint32_t *)(const void *)work->store->codes +
                           (work->first_tile + tile) * TRIVET_TILE_ROWS * stored;
    uint32_t *to = work->words + tile * TRIVET_TILE_ROWS * chunks * 4;
    for (size_t first = 0; first < TRIVET_TILE_ROWS; first += run)
        for (size_t chunk = 0; chunk < chunks; chunk++)
            for (size_t row = first; row < first + run; row++)
                for (size_t word = 4 * chunk; word < 4 * chunk + 4; word++)
                    *to++ = word < stored ? from[word * TRIVET_TILE_ROWS + row] : 0;
}

static trivet_status upload_codes(trivet_gpu *gpu, const trivet_gpu_store *replica,
                                  const trivet_store *store, const trivet_segment *segment,
                                  trivet_error *error) {
    const trivet_services *services = trivet_gpu_services(gpu);
    const size_t tile_bytes = TRIVET_TILE_ROWS * replica->chunks * TRIVET_CHUNK_CODES;
    if (!tile_bytes) return TRIVET_OK;
    const size_t tiles = segment->layout.tiles;
    const size_t step = trivet_min(tiles, REPACK_BYTES / tile_bytes);
    trivet_block *memory = NULL;
    trivet_status status = trivet_pool_acquire(services->pool, NULL, step * tile_bytes,
                                               TRIVET_USE_SCRATCH, &memory, error);
    for (size_t tile = 0; tile < tiles && status == TRIVET_OK; tile += step) {
        const size_t count = trivet_min(step, tiles - tile);
        repacking work = {replica, store, segment->layout.origin / TRIVET_TILE_ROWS + tile,
                          memory->host};
        trivet_workers_run(services->workers, count, count * tile_bytes / (REPACK_BYTES / 8) + 1,
                           repack_tile, &work);
        const trivet_gpu_span span = {
            .offset = tile * tile_bytes, .host = memory->host, .bytes = count * tile_bytes};
        status = trivet_gpu_upload(gpu, segment->block, &span, 1, error);
    }
    trivet_pool_release(services->pool, memory);
    return status;
}

/* Uploads as many items from `*next_item` on as fit one block, and moves past them. */
static trivet_status add_segment(trivet_gpu *gpu, trivet_gpu_store *replica,
                                 const trivet_store *store, span_list *list, size_t *next_item,
                                 trivet_error *error) {
    trivet_segment *segments =
        realloc(replica->segments, (replica->segment_count + 1) * sizeof *segments);
    if (!segments) return trivet_out_of_memory(error);
    replica->segments = segments;
    trivet_segment *segment = &segments[replica->segment_count];
    const size_t first = *next_item;
    size_t fits = first + 1;
    for (size_t end = store->item_count; fits < end;) {
        const size_t middle = end - (end - fits) / 2;
        if (lay_out(replica, store, first, middle, list, segment) <=
            trivet_gpu_limits_of(gpu)->allocation_bytes)
            fits = middle;
        else
            end = middle - 1;
    }
    const size_t bytes = lay_out(replica, store, first, fits, list, segment);
    TRIVET_TRY(trivet_gpu_allocate(gpu, bytes, &segment->block, error));
    replica->segment_count++;
    *next_item = fits;
    TRIVET_TRY(upload_codes(gpu, replica, store, segment, error));
    return trivet_gpu_upload(gpu, segment->block, list->spans, list->count, error);
}

static void drop_segments(trivet_gpu *gpu, trivet_gpu_store *replica) {
    while (replica->segment_count)
        trivet_gpu_release(gpu, replica->segments[--replica->segment_count].block);
}

trivet_status trivet_gpu_store_update(void *device, void *replica, const void *host_copy,
                                      trivet_error *error) {
    const trivet_store *store = host_copy;
    drop_segments(device, replica);
    TRIVET_TRY(trivet_gpu_share(device, store->memory, &((trivet_gpu_store *)replica)->shared_store,
                                error));
    span_list list = {.spans = malloc((FIXED_SPANS + store->tag_count + store->attribute_count) *
                                      sizeof *list.spans)};
    trivet_status status = list.spans ? TRIVET_OK : trivet_out_of_memory(error);
    for (size_t item = 0; item < store->item_count && status == TRIVET_OK;)
        status = add_segment(device, replica, store, &list, &item, error);
    free(list.spans);
    if (status == TRIVET_ERROR_MEMORY) drop_segments(device, replica);
    return status;
}

void trivet_gpu_store_destroy(void *device, void *replica) {
    trivet_gpu_store *self = replica;
    drop_segments(device, self);
    trivet_gpu_module_destroy(self->module);
    free(self->segments);
    free(self);
}
