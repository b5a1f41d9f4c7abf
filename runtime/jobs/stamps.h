/* Records when each tile, vector and tag of a store last changed, so that a copy of any age can
 * find what it lacks: whatever has a stamp later than the clock at the copy's last update. */
#ifndef TRIVET_RUNTIME_JOBS_STAMPS_H
#define TRIVET_RUNTIME_JOBS_STAMPS_H

#include <trivet/table.h>

enum { TRIVET_TILE_ROWS = 64 };

typedef struct trivet_tile_stamps {
    uint64_t contents; /* the last change to the tile's rows or their items */
    uint64_t attributes;
} trivet_tile_stamps;

typedef struct trivet_stamps {
    uint64_t clock; /* advances by one for each row that is stamped */
    /* Attributes change far more often, and most searches on a device do not read them. */
    uint64_t attribute_clock;
    uint64_t invalidated_at; /* a copy older than this cannot be patched, only uploaded again */
    trivet_tile_stamps *tiles;
    uint32_t *vectors;              /* by row; the clock's low 32 bits */
    uint64_t tags[TRIVET_MAX_TAGS]; /* when each tag number was last given to another name */
} trivet_stamps;

/* Marks everything about these rows and their items as changed, except their vectors. */
static inline void trivet_stamp_labels(trivet_stamps *stamps, size_t first, size_t end) {
    stamps->clock += end - first;
    for (size_t row = first; row < end; row = (row | (TRIVET_TILE_ROWS - 1)) + 1)
        stamps->tiles[row / TRIVET_TILE_ROWS].contents = stamps->clock;
}

static inline void trivet_stamp_rows(trivet_stamps *stamps, size_t first, size_t end) {
    trivet_stamp_labels(stamps, first, end);
    for (size_t row = first; row < end; row++) stamps->vectors[row] = (uint32_t)stamps->clock;
}

static inline void trivet_stamp_attribute(trivet_stamps *stamps, size_t row) {
    stamps->tiles[row / TRIVET_TILE_ROWS].attributes = ++stamps->attribute_clock;
}

static inline void trivet_stamp_tag(trivet_stamps *stamps, size_t tag) {
    stamps->tags[tag] = ++stamps->clock;
}

static inline void trivet_stamp_everything(trivet_stamps *stamps) {
    stamps->invalidated_at = ++stamps->clock;
}

/* The copy must be under 2^32 ticks behind. A far older vector may be reported as newer. */
static inline bool trivet_vector_is_newer(const trivet_stamps *stamps, size_t row, uint64_t seen) {
    return (uint32_t)(stamps->vectors[row] - seen - 1) < stamps->clock - seen;
}

#endif
