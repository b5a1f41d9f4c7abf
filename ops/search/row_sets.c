#include "ops/search/row_sets.h"

#include "runtime/base/support.h"

enum {
    LEAST_WORDS = 1024,
    DENSE_DIVISOR = 4 /* a set that is in a quarter of the tiles is dense */
};

#define MOST_WORDS ((size_t)1 << 31)

/* Takes a set's tiles in order: once to count them, and once to write them. */
typedef struct builder {
    size_t tiles, rows, last_tile;
    bool is_dense;
    uint32_t *numbers, *bits; /* NULL while counting */
} builder;

static inline void add_bits(builder *self, size_t tile, uint64_t bits) {
    if (!self->tiles || tile != self->last_tile) self->tiles++;
    self->last_tile = tile;
    if (!self->bits) return;
    uint32_t *words = self->bits + 2 * (self->is_dense ? tile : self->tiles - 1);
    if (!self->is_dense) self->numbers[self->tiles - 1] = (uint32_t)tile;
    words[0] |= (uint32_t)bits;
    words[1] |= (uint32_t)(bits >> 32);
}

static trivet_status make_room(trivet_row_sets *sets, size_t more, trivet_error *error) {
    if (sets->memory && more <= sets->room - sets->count) return TRIVET_OK;
    if (sets->count + more > MOST_WORDS)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT,
                           "one call's tags and lists of ids are past the limit of %zu words",
                           MOST_WORDS);
    const size_t room = trivet_max(2 * sets->count + more, LEAST_WORDS);
    trivet_block *memory = NULL;
    TRIVET_TRY(trivet_pool_acquire(sets->pool, NULL, room * sizeof(uint32_t), TRIVET_USE_SCRATCH,
                                   &memory, error));
    if (sets->memory) memcpy(memory->host, sets->memory->host, sets->count * sizeof(uint32_t));
    trivet_pool_release(sets->pool, sets->memory);
    sets->memory = memory;
    sets->room = room;
    return TRIVET_OK;
}

static size_t least_dense_tiles(const trivet_row_sets *sets) {
    return trivet_tiles_of(sets->version->store.row_count) / DENSE_DIVISOR + 1;
}

/* Turns a builder that has counted into one that writes. */
static trivet_status place(trivet_row_sets *sets, builder *self, bool may_be_dense,
                           trivet_row_set *out_set, trivet_error *error) {
    const size_t listed = self->tiles;
    const bool is_dense = may_be_dense && listed >= least_dense_tiles(sets);
    const size_t words =
        is_dense ? 2 * trivet_tiles_of(sets->version->store.row_count) : 3 * listed;
    TRIVET_TRY(make_room(sets, words, error));
    uint32_t *data = memset((uint32_t *)sets->memory->host + sets->count, 0, words * sizeof *data);
    *out_set =
        (trivet_row_set){{[TRIVET_SET_OFFSET] = (uint32_t)sets->count,
                          [TRIVET_SET_TILES] = is_dense ? TRIVET_SET_IS_DENSE : (uint32_t)listed,
                          [TRIVET_SET_ROWS] = (uint32_t)self->rows}};
    sets->count += words;
    *self =
        (builder){.is_dense = is_dense, .numbers = data, .bits = is_dense ? data : data + listed};
    return TRIVET_OK;
}

/* Stops once the set is known to be dense. Until then `last_tile` is the count that means so. */
static bool count_tagged(void *context, const trivet_tree_pair *pairs, size_t count) {
    builder *self = context;
    (void)pairs;
    self->tiles += count;
    return self->tiles < self->last_tile;
}

static bool write_tagged(void *context, const trivet_tree_pair *pairs, size_t count) {
    builder *self = context;
    uint32_t *bits = self->bits;
    if (self->is_dense) {
        for (size_t at = 0; at < count; at++)
            memcpy(bits + 2 * trivet_tile_of_key(pairs[at].key), &pairs[at].value,
                   sizeof(uint64_t));
        return true;
    }
    for (size_t at = 0; at < count; at++) {
        add_bits(self, trivet_tile_of_key(pairs[at].key), pairs[at].value);
        self->rows += (size_t)__builtin_popcountll(pairs[at].value);
    }
    return true;
}

trivet_status trivet_row_sets_add_tag(trivet_row_sets *sets, const trivet_tag *tag,
                                      trivet_row_set *out_set, trivet_error *error) {
    if (tag->slot != TRIVET_NO_TAG_SLOT &&
        sets->version->tiles_of_slots[tag->slot] >= least_dense_tiles(sets)) {
        *out_set = (trivet_row_set){
            {[TRIVET_SET_OFFSET] = tag->slot, [TRIVET_SET_TILES] = TRIVET_SET_IS_STORED}};
        return TRIVET_OK;
    }
    builder self = {.last_tile = least_dense_tiles(sets)};
    trivet_tag_visit(sets->version, tag, count_tagged, &self);
    TRIVET_TRY(place(sets, &self, true, out_set, error));
    trivet_tag_visit(sets->version, tag, write_tagged, &self);
    out_set->words[TRIVET_SET_ROWS] = (uint32_t)self.rows;
    return TRIVET_OK;
}

static void add_spans(builder *self, const uint32_t *spans, size_t count) {
    for (size_t at = 0, done = 0; at < count; done = spans[2 * at++ + 1]) {
        for (size_t row = trivet_max(spans[2 * at], done), run; row < spans[2 * at + 1];
             row += run) {
            run = trivet_min(spans[2 * at + 1] - row, TRIVET_TILE_ROWS - row % TRIVET_TILE_ROWS);
            add_bits(self, row / TRIVET_TILE_ROWS,
                     UINT64_MAX >> (TRIVET_TILE_ROWS - run) << row % TRIVET_TILE_ROWS);
            self->rows += run;
        }
    }
}

trivet_status trivet_row_sets_add_spans(trivet_row_sets *sets, const uint32_t *spans, size_t count,
                                        bool may_be_dense, trivet_row_set *out_set,
                                        trivet_error *error) {
    builder self = {0};
    add_spans(&self, spans, count);
    TRIVET_TRY(place(sets, &self, may_be_dense, out_set, error));
    add_spans(&self, spans, count);
    return TRIVET_OK;
}
