#include "ops/routing/row_terms.h"

#include "runtime/base/support.h"
#include "runtime/os/cancel.h"

#include <math.h>

enum { PIECE_TILES = 1024, PREFETCHED_TILES = 8 };

typedef struct pass {
    const trivet_routing *routing;
    void (*run)(struct pass *, size_t first_tile, size_t end_tile);
    float *terms;
    bool weighs_attributes, rules_out_busy;
    atomic_bool has_terms;
} pass;

static size_t tile_count(const trivet_routing *routing) {
    return trivet_tiles_of(routing->version->store.row_count);
}

static void run_piece(void *context, size_t piece, size_t slot) {
    (void)slot;
    pass *self = context;
    self->run(self, piece * PIECE_TILES,
              trivet_min((piece + 1) * PIECE_TILES, tile_count(self->routing)));
}

/* On a large roster, one thread would take longer over this than a GPU does over the search. */
static void run_pass(pass *self) {
    const size_t tiles = tile_count(self->routing);
    if (tiles < (size_t)2 * PIECE_TILES) {
        self->run(self, 0, tiles);
        return;
    }
    trivet_workers *workers = self->routing->roster->collection.services->workers;
    trivet_cancel_defer();
    trivet_workers_run(workers, trivet_divide_up(tiles, PIECE_TILES),
                       trivet_workers_threads(workers), run_piece, self);
    trivet_cancel_resume();
}

static void copy_loads(pass *self, size_t first, size_t end) {
    const trivet_loads *from = &self->routing->roster->loads;
    const trivet_loads *to = &self->routing->loads;
    if (first == end) return;
    memcpy(to->busy + first, from->busy + first, (end - first) * sizeof *to->busy);
    if (to->held)
        memcpy(to->held + first * TRIVET_TILE_ROWS, from->held + first * TRIVET_TILE_ROWS,
               (end - first) * TRIVET_TILE_ROWS * sizeof *to->held);
}

void trivet_row_terms_copy_loads(trivet_routing *routing, void *memory) {
    const size_t tiles = tile_count(routing);
    const bool counts_holds = routing->assigns || routing->policy.penalty != 0 ||
                              routing->policy.model || routing->is_collective;
    routing->loads =
        (trivet_loads){.tile_room = tiles,
                       .held = counts_holds ? memory : NULL,
                       .busy = (void *)((uint32_t *)memory + tiles * TRIVET_TILE_ROWS)};
    pass self = {.routing = routing, .run = copy_loads};
    if (counts_holds)
        run_pass(&self);
    else
        copy_loads(&self, 0, tiles);
}

static void rule_out(float *terms, uint64_t rows) {
    for (; rows; rows &= rows - 1) terms[__builtin_ctzll(rows)] = TRIVET_NEVER;
}

/* A head's biases come first, and then the attributes that the policy reads. */
typedef struct column_list {
    trivet_term_column columns[TRIVET_MAX_ATTRIBUTES + 1];
    size_t attributes[TRIVET_MAX_ATTRIBUTES + 1];
    size_t count;
} column_list;

static void list_columns(const pass *self, column_list *out_list) {
    const trivet_routing *routing = self->routing;
    bool for_model[TRIVET_MAX_ATTRIBUTES] = {0};
    for (size_t at = 0; at < routing->model_attribute_count; at++)
        for_model[routing->model_attributes[at]] = true;
    size_t count = 0;
    if (routing->roster->has_head)
        out_list->columns[count++] =
            (trivet_term_column){.weight = routing->policy.similarity_weight};
    for (size_t at = 0;
         self->weighs_attributes && at < routing->version->store.shape->attribute_count; at++) {
        if (routing->weights[at] == 0 && !for_model[at]) continue;
        out_list->attributes[count] = at;
        out_list->columns[count++] = (trivet_term_column){.weight = routing->weights[at],
                                                          .fallback = (float)routing->defaults[at]};
    }
    out_list->count = count;
}

static const float *column_in(const trivet_routing *routing, const column_list *list, size_t at,
                              size_t tile) {
    const trivet_store *store = &routing->version->store;
    return routing->roster->has_head && !at
               ? trivet_store_entry(store, TRIVET_ARRAY_BIASES, 0, tile * TRIVET_TILE_ROWS)
               : trivet_store_entry(store, TRIVET_ARRAY_ATTRIBUTES, list->attributes[at],
                                    tile * TRIVET_TILE_ROWS);
}

/* Tiles and their pages are scattered, so the hardware cannot tell what comes next. */
static void prefetch(const trivet_routing *routing, const column_list *list, size_t tile,
                     size_t end) {
    if (tile + PREFETCHED_TILES >= end) return;
    const trivet_tile *later = trivet_store_tile(&routing->version->store, tile + PREFETCHED_TILES);
    __builtin_prefetch(later->data + TRIVET_PAGE_OF_ATTRIBUTES);
    __builtin_prefetch(&later->vectorless);
    for (size_t at = 0; at < list->count; at++)
        trivet_prefetch_bytes(column_in(routing, list, at, tile + PREFETCHED_TILES / 2),
                              TRIVET_TILE_ROWS * sizeof(float));
}

/* Each row's terms but the penalty. */
static void make_terms(pass *self, size_t first, size_t end) {
    const trivet_routing *routing = self->routing;
    const trivet_store *store = &routing->version->store;
    const float weight = routing->policy.similarity_weight;
    column_list list;
    list_columns(self, &list);
    if (!list.count)
        memset(self->terms + first * TRIVET_TILE_ROWS, 0,
               (end - first) * TRIVET_TILE_ROWS * sizeof *self->terms);
    bool has_terms = list.count || weight <= 0;
    for (size_t index = first; index < end; index++) {
        const trivet_tile *tile = trivet_store_tile(store, index);
        const size_t row = index * TRIVET_TILE_ROWS;
        prefetch(routing, &list, index, end);
        for (size_t at = 0; at < list.count; at++)
            list.columns[at].values = column_in(routing, &list, at, index);
        if (list.count)
            routing->roster->collection.host->add_terms(NULL, list.columns, list.count, 1,
                                                        self->terms + row);
        const uint64_t out =
            (weight != 0 ? tile->vectorless : 0) | (weight <= 0 ? tile->following : 0);
        rule_out(self->terms + row, out);
        has_terms |= out && row + (size_t)__builtin_ctzll(out) < store->row_count;
    }
    if (has_terms) atomic_store_explicit(&self->has_terms, true, memory_order_relaxed);
}

void trivet_row_terms_open(trivet_routing *routing) {
    pass self = {.routing = routing,
                 .run = make_terms,
                 .terms = routing->attribute_terms,
                 .weighs_attributes = true};
    run_pass(&self);
    routing->has_attribute_terms = self.has_terms;
}

static void apply_loads(pass *self, size_t first, size_t end) {
    const trivet_routing *routing = self->routing;
    const size_t row = first * TRIVET_TILE_ROWS;
    const bool has_penalty = routing->policy.penalty != 0;
    const trivet_term_column penalty = {.values = has_penalty ? routing->loads.held + row : NULL,
                                        .weight = -routing->policy.penalty,
                                        .fallback = NAN,
                                        .are_counts = true};
    routing->roster->collection.host->add_terms(routing->attribute_terms + row, &penalty,
                                                has_penalty, end - first, self->terms + row);
    for (size_t tile = first; self->rules_out_busy && tile < end; tile++)
        rule_out(self->terms + tile * TRIVET_TILE_ROWS, routing->loads.busy[tile]);
}

const float *trivet_row_terms_now(const trivet_routing *routing, trivet_view view) {
    uint64_t busy = 0;
    for (size_t tile = 0, end = tile_count(routing); tile < end && view == TRIVET_VIEW_FREE; tile++)
        busy |= routing->loads.busy[tile];
    if (view != TRIVET_VIEW_SKILLED && !busy && routing->policy.penalty == 0)
        return routing->has_attribute_terms ? routing->attribute_terms : NULL;
    pass self = {.routing = routing,
                 .run = view == TRIVET_VIEW_SKILLED ? make_terms : apply_loads,
                 .terms = routing->terms,
                 .rules_out_busy = busy};
    run_pass(&self);
    return routing->terms;
}
