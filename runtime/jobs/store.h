/* One version of a table or roster, as backends read it. ops/collection/ owns and writes it.
 *
 * A store is a list of segments, a segment is a list of tiles, and a tile has the pages that hold
 * its 64 rows. Versions share every part that no write between them has touched, and a version
 * never changes while a call holds a reference to it.
 *
 * A row is one vector. An item is what a search returns: a table's row, or an agent with its rows,
 * which follow one another. An item's number is that of its first row. An agent with no vectors has
 * one zero row. Positions, tags and attributes are repeated for each of an item's rows, so that the
 * screen never looks up an item. A roster may have vacant rows, with TRIVET_NO_ID, which every
 * job's terms rule out. Those, and the rows from the store's end to the tile's, hold any finite
 * values. */
#ifndef TRIVET_RUNTIME_JOBS_STORE_H
#define TRIVET_RUNTIME_JOBS_STORE_H

#include "runtime/base/float_bits.h"
#include "runtime/memory/slabs.h"

#include <trivet/roster.h>
#include <trivet/table.h>

#include <math.h>

enum {
    TRIVET_TILE_ROWS = 64,
    TRIVET_SEGMENT_TILES = 128,
    /* A tile's vectors are in several pages, so that a write beside a search copies less. */
    TRIVET_PAGE_VECTORS = 16,
    TRIVET_VECTOR_PAGES = TRIVET_TILE_ROWS / TRIVET_PAGE_VECTORS,
    /* Kernels read vectors in steps of this many elements. A step may run on into the next row, or
     * into zeros after a page's last; there the query is zero and the row finite. */
    TRIVET_STEP_ELEMENTS = 32
};

typedef enum trivet_page_kind {
    TRIVET_PAGE_OF_CODES,
    TRIVET_PAGE_OF_SCALES,
    TRIVET_PAGE_OF_LABELS,
    TRIVET_PAGE_OF_ATTRIBUTES,
    /* These two hold references to shared objects. A tile lacks them until it needs them. */
    TRIVET_PAGE_OF_IDENTITIES,
    TRIVET_PAGE_OF_SKILLS,
    TRIVET_PAGE_OF_VECTORS, /* and the kinds that follow it */
    TRIVET_TILE_PAGES = TRIVET_PAGE_OF_VECTORS + TRIVET_VECTOR_PAGES
} trivet_page_kind;

/* A stamp is the number of the write that last changed something. No two writes have the same
 * number, so what has the same stamp in two versions is the same. No stamp is 0. */
typedef enum trivet_stamp_kind {
    TRIVET_STAMP_OF_ROWS,       /* what devices copy, but for the attributes */
    TRIVET_STAMP_OF_ATTRIBUTES, /* they change far more often, and most searches do not read them */
    TRIVET_STAMP_OF_SEATS,      /* which agent has which rows, and its capacity */
    TRIVET_STAMP_KINDS
} trivet_stamp_kind;

/* An array's traits. The first three say which stamps a change to it sets. */
enum {
    TRIVET_ON_DEVICES = 1 << TRIVET_STAMP_OF_ROWS,
    TRIVET_BY_ATTRIBUTE = 1 << TRIVET_STAMP_OF_ATTRIBUTES, /* it has a column for each */
    TRIVET_SEATING = 1 << TRIVET_STAMP_OF_SEATS,
    TRIVET_OF_ROSTERS = 1 << 3,  /* a table lacks it */
    TRIVET_BY_ELEMENT = 1 << 4,  /* its size is for each element of a vector */
    TRIVET_OF_VECTOR = 1 << 5,   /* it is copied with the row's vector ... */
    TRIVET_OF_ITEM = 1 << 6,     /* ... or to each of the item's rows. Others are made anew */
    TRIVET_OF_FIRST_ROW = 1 << 7 /* it is a reference, which only the item's first row has */
};

/* The arrays that have an entry for each row: name, page, bytes and traits. Laying out pages,
 * copying and moving rows, and stamping all follow this table. */
#define TRIVET_STORE_ARRAYS(X)                                                                    \
    /* A trivet_tile_bounds, and then the codes, four dimensions to a word: [stride / 4][row][4]. \
     */                                                                                           \
    X(BOUNDS, CODES, 20, 0)                                                                       \
    X(CODES, CODES, 1, TRIVET_BY_ELEMENT)                                                         \
    /* Twice the bytes for float32, which is multiplied by its factor already. */                 \
    X(VECTORS, VECTORS, 2, TRIVET_BY_ELEMENT | TRIVET_OF_VECTOR | TRIVET_ON_DEVICES)              \
    /* A row is scored times its factor, a power of two, and this is its inverse norm then. Both  \
     * are 1 unless the metric is the cosine. */                                                  \
    X(INVERSE_NORMS, SCALES, 4, TRIVET_OF_VECTOR | TRIVET_ON_DEVICES)                             \
    X(FACTORS, SCALES, 4, TRIVET_OF_VECTOR | TRIVET_ON_DEVICES)                                   \
    X(ROW_STAMPS, SCALES, 8, 0)                                                                   \
    /* What breaks ties; see docs/ids.md. */                                                      \
    X(POSITIONS, LABELS, 8, TRIVET_OF_ITEM | TRIVET_ON_DEVICES | TRIVET_SEATING)                  \
    /* Of any change to the item but a move. */                                                   \
    X(ITEM_STAMPS, LABELS, 8, TRIVET_OF_ITEM)                                                     \
    /* Not by row: entry `n` has a bit for each of the tile's rows with the tag in slot `n`. */   \
    X(SLOTTED_TAGS, LABELS, 8, 0)                                                                 \
    X(FIRST_ROWS, LABELS, 4, TRIVET_OF_ROSTERS | TRIVET_ON_DEVICES)                               \
    X(END_ROWS, LABELS, 4, TRIVET_OF_ROSTERS | TRIVET_ON_DEVICES)                                 \
    X(MIN_SCORES, LABELS, 4, TRIVET_OF_ROSTERS | TRIVET_OF_ITEM | TRIVET_ON_DEVICES)              \
    X(BIASES, LABELS, 4, TRIVET_OF_ROSTERS | TRIVET_OF_ITEM)                                      \
    X(CAPACITIES, LABELS, 8, TRIVET_OF_ROSTERS | TRIVET_OF_ITEM | TRIVET_SEATING)                 \
    /* NaN where it is missing. Ranges take the float64 form, and scores the float32 one. */      \
    X(EXACT_ATTRIBUTES, ATTRIBUTES, 8, TRIVET_OF_ITEM | TRIVET_BY_ATTRIBUTE)                      \
    X(ATTRIBUTES, ATTRIBUTES, 4, TRIVET_OF_ROSTERS | TRIVET_OF_ITEM | TRIVET_BY_ATTRIBUTE)        \
    X(IDENTITIES, IDENTITIES, sizeof(void *), TRIVET_OF_FIRST_ROW)                                \
    X(SKILLS, SKILLS, sizeof(void *), TRIVET_OF_ROSTERS | TRIVET_OF_FIRST_ROW)

#define TRIVET_ARRAY_NAME(name, page, bytes, traits) TRIVET_ARRAY_##name,
typedef enum trivet_store_array {
    TRIVET_STORE_ARRAYS(TRIVET_ARRAY_NAME) TRIVET_ARRAY_COUNT
} trivet_store_array;

#define TRIVET_ARRAY_FORM(name, page, bytes, traits) {TRIVET_PAGE_OF_##page, bytes, traits},
static const struct trivet_array_form {
    uint8_t page, bytes, traits;
} trivet_array_forms[] = {TRIVET_STORE_ARRAYS(TRIVET_ARRAY_FORM)};

/* What turns the int8 product of a query and a row into a bound on their score. With x the row, at
 * unit length for a cosine, and m the centre, x - m is scale * codes plus a residual. */
typedef struct trivet_tile_bounds {
    float scale[TRIVET_TILE_ROWS];
    float residual[TRIVET_TILE_ROWS];   /* the residual's norm, to within the bound's slack */
    float norm[TRIVET_TILE_ROWS];       /* likewise, the norm of scale * codes */
    float along[TRIVET_TILE_ROWS];      /* m . (x - m) or, for distances, |x - m|^2 */
    int32_t code_sum[TRIVET_TILE_ROWS]; /* for instructions that take the query unsigned */
} trivet_tile_bounds;

/* What is subtracted from rows before they are quantised. It never changes. */
typedef struct trivet_centre {
    trivet_shared shared;
    uint64_t stamp;
    float norm;           /* no more than the longest x had */
    float inverse_square; /* 1 / (m . m), or 0 for no centre */
    float values[];       /* zero-padded to a whole step */
} trivet_centre;

typedef struct trivet_tile {
    trivet_shared shared;
    const trivet_centre *centre; /* of its codes */
    char *data[TRIVET_TILE_PAGES];
    /* A bit for each row of a roster. A vacant row has both. */
    uint64_t vectorless; /* the zero row of an agent with no vectors */
    uint64_t following;  /* not its agent's first */
    uint64_t stamps[TRIVET_STAMP_KINDS];
    struct trivet_tile_tags *tags; /* NULL for none */

    /* The rest is for ops/collection/. */
    trivet_page *pages[TRIVET_TILE_PAGES];
    uint64_t listed_in;        /* the last round of a write to touch it */
    uint64_t changed, uncoded; /* a bit for each row, until that round ends */
} trivet_tile;

typedef struct trivet_store_segment {
    trivet_shared shared;
    uint64_t stamps[TRIVET_STAMP_KINDS];
    trivet_tile *tiles[TRIVET_SEGMENT_TILES];
} trivet_store_segment;

typedef struct trivet_segment_list {
    trivet_shared shared;
    size_t room;
    trivet_store_segment *segments[];
} trivet_segment_list;

/* What never changes. */
typedef struct trivet_store_shape {
    size_t dimension; /* may be 0 */
    size_t stride;    /* the dimension, rounded up to 4 */
    size_t row_bytes; /* of `stride` elements */
    size_t attribute_count;
    trivet_metric metric;
    trivet_type storage; /* float32 or float16 */
    bool grouped;        /* it is a roster, so an item may have many rows */
    /* Of each array: where it begins in its page, and the bytes of an entry; 0 if it is absent. */
    uint32_t offsets[TRIVET_ARRAY_COUNT], entry_bytes[TRIVET_ARRAY_COUNT];
    size_t page_bytes[TRIVET_PAGE_OF_VECTORS + 1];
} trivet_store_shape;

typedef struct trivet_store {
    trivet_shared shared;
    const trivet_store_shape *shape;
    size_t row_count;
    size_t item_count; /* with no vacant rows */
    trivet_segment_list *list;
    /* The best known. Tiles change to it one by one, so some may still have an earlier one. */
    const trivet_centre *centre;
    uint64_t stamps[TRIVET_STAMP_KINDS];
    /* How many rows have ever been added, and changed: a guess at how much two versions differ. */
    uint64_t added_rows, rewritten_rows;
} trivet_store;

/* Completes a shape whose dimension, attributes, metric, storage and grouping are set. */
void trivet_store_shape_lay_out(trivet_store_shape *shape);

static inline size_t trivet_tiles_of(size_t rows) {
    return (rows + TRIVET_TILE_ROWS - 1) / TRIVET_TILE_ROWS;
}

static inline const trivet_tile *trivet_store_tile(const trivet_store *store, size_t tile) {
    return store->list->segments[tile / TRIVET_SEGMENT_TILES]->tiles[tile % TRIVET_SEGMENT_TILES];
}

static inline const trivet_tile *trivet_tile_of_row(const trivet_store *store, size_t row) {
    return trivet_store_tile(store, row / TRIVET_TILE_ROWS);
}

static inline size_t trivet_column_count(const trivet_store_shape *shape,
                                         trivet_store_array array) {
    return trivet_array_forms[array].traits & TRIVET_BY_ATTRIBUTE ? shape->attribute_count : 1;
}

static inline size_t trivet_page_of(trivet_store_array array, size_t row) {
    return trivet_array_forms[array].page +
           (array == TRIVET_ARRAY_VECTORS ? row % TRIVET_TILE_ROWS / TRIVET_PAGE_VECTORS : 0);
}

/* A row's entry, which those of the page's later rows follow. `column` is an attribute, or 0. */
static inline void *trivet_tile_entry(const trivet_store_shape *shape, const trivet_tile *tile,
                                      trivet_store_array array, size_t column, size_t row) {
    const size_t place = array == TRIVET_ARRAY_VECTORS
                             ? row % TRIVET_PAGE_VECTORS
                             : column * TRIVET_TILE_ROWS + row % TRIVET_TILE_ROWS;
    return tile->data[trivet_page_of(array, row)] + shape->offsets[array] +
           place * shape->entry_bytes[array];
}

static inline void *trivet_store_entry(const trivet_store *store, trivet_store_array array,
                                       size_t column, size_t row) {
    return trivet_tile_entry(store->shape, trivet_tile_of_row(store, row), array, column, row);
}

/* A row's value in an array of one column, such as TRIVET_STORED(float, store, BIASES, row). */
#define TRIVET_STORED(type, store, array, row) \
    (*(const type *)trivet_store_entry(store, TRIVET_ARRAY_##array, 0, row))

static inline const trivet_tile_bounds *trivet_tile_bounds_of(const trivet_tile *tile) {
    return (const void *)tile->data[TRIVET_PAGE_OF_CODES];
}

static inline const int8_t *trivet_codes_after(const trivet_tile_bounds *bounds) {
    return (const int8_t *)(bounds + 1);
}

static inline const void *trivet_store_row(const trivet_store *store, size_t row) {
    return trivet_store_entry(store, TRIVET_ARRAY_VECTORS, 0, row);
}

static inline uint64_t trivet_store_position(const trivet_store *store, size_t row) {
    return TRIVET_STORED(uint64_t, store, POSITIONS, row);
}

/* A vacant row counts as an item of one row in these two. */
static inline size_t trivet_store_item_of(const trivet_store *store, size_t row) {
    return store->shape->grouped ? TRIVET_STORED(uint32_t, store, FIRST_ROWS, row) : row;
}

static inline size_t trivet_store_item_end(const trivet_store *store, size_t row) {
    return store->shape->grouped ? TRIVET_STORED(uint32_t, store, END_ROWS, row) : row + 1;
}

/* Whether the store may be cut before this row, which may be past its end. */
static inline bool trivet_store_has_edge(const trivet_store *store, size_t row) {
    return row >= store->row_count || trivet_store_item_of(store, row) == row;
}

/* The words that trivet_hits_settle needs as `seen` for this store. */
static inline size_t trivet_seen_words(const trivet_store *store) {
    return store->row_count > store->item_count ? store->row_count / 64 + 1 : 0;
}

/* Above every attribute, and not above any trivet_rounded_key. */
#define TRIVET_PAST_ATTRIBUTES 0x1p70

/* A file may have only the float32 that an attribute rounded to. A range must then be rounded too,
 * or it would miss the very number that was given. So the exact form of such an attribute is this
 * key, which is ordered as the floats are, and lies apart from all exact values. */
static inline double trivet_rounded_key(float value) {
    const uint32_t bits = trivet_bits(value + 0.0F);
    return 2 * TRIVET_PAST_ATTRIBUTES + (bits >> 31 ? ~bits : bits | 1U << 31) * 0x1p20;
}

static inline float trivet_store_rounded_attribute(const trivet_store *store, size_t attribute,
                                                   size_t row) {
    if (store->shape->grouped)
        return *(const float *)trivet_store_entry(store, TRIVET_ARRAY_ATTRIBUTES, attribute, row);
    const double *exact = trivet_store_entry(store, TRIVET_ARRAY_EXACT_ATTRIBUTES, attribute, row);
    return (float)*exact;
}

/* The value that was set, in a roster with the sign of a zero; NaN if it is missing, or known only
 * as float32. */
static inline double trivet_store_attribute(const trivet_store *store, size_t attribute,
                                            size_t row) {
    const double *exact = trivet_store_entry(store, TRIVET_ARRAY_EXACT_ATTRIBUTES, attribute, row);
    return *exact < TRIVET_PAST_ATTRIBUTES
               ? copysign(*exact, trivet_store_rounded_attribute(store, attribute, row))
               : NAN;
}

#endif
