#include "ops/roster/skills/skill_set.h"

#include "ops/collection/rows.h"
#include "ops/roster/skills/blend.h"
#include "runtime/base/matrix.h"

#include <stdlib.h>

enum { HALF_INFINITY = 0x7C00 };

static bool is_blended(const trivet_roster *roster, size_t count, bool from_text) {
    return count > 1 && trivet_roster_blend_for(roster, from_text) != 0;
}

bool trivet_skills_need_set(const trivet_roster *roster, const trivet_agent_fields *fields) {
    const size_t count = fields->vectors.rows;
    return count && (fields->from_text || fields->skill_names.count || roster->has_head ||
                     is_blended(roster, count, false));
}

/* Cuts a long name between two characters. */
static trivet_text name_of(const trivet_skill_set *earlier, const trivet_agent_fields *fields,
                           size_t skill) {
    if (earlier && skill < earlier->count)
        return trivet_text_of(earlier->names ? earlier->names[skill] : "");
    if (earlier) skill -= earlier->count;
    const size_t first_text = fields->vectors.rows - fields->texts.count;
    trivet_text name = {0};
    if (skill >= first_text)
        name = fields->texts.items[skill - first_text];
    else if (skill < fields->skill_names.count)
        name = trivet_text_of(fields->skill_names.items[skill]);
    if (!name.data) return trivet_text_of("");
    name.bytes = strnlen(name.data, trivet_min(name.bytes, TRIVET_MAX_NAME_BYTES + 1));
    if (name.bytes <= TRIVET_MAX_NAME_BYTES) return name;
    do name.bytes--;
    while (name.bytes && (name.data[name.bytes] & 0xC0) == 0x80);
    return name;
}

static void destroy(void *object) {
    free(((trivet_skill_set *)object)->vectors);
    free(object);
}

/* One allocation: the set, then the list of names, then their bytes. */
static trivet_skill_set *allocate_named(const trivet_skill_set *earlier,
                                        const trivet_agent_fields *fields, size_t count) {
    size_t bytes = 0;
    for (size_t at = 0; at < count; at++) bytes += name_of(earlier, fields, at).bytes;
    trivet_skill_set *set = trivet_shared_init(
        calloc(1, sizeof *set + (bytes ? count * (sizeof *set->names + 1) + bytes : 0)), destroy);
    if (!set || !bytes) return set;
    set->names = (const char **)(set + 1);
    char *next = (char *)(set->names + count);
    for (size_t at = 0; at < count; at++) {
        const trivet_text name = name_of(earlier, fields, at);
        set->names[at] = memcpy(next, name.data, name.bytes);
        next += name.bytes + 1;
    }
    return set;
}

/* A value too large for float16 becomes infinity, which the store then refuses. */
static trivet_status round_vectors(const trivet_collection *collection,
                                   const trivet_matrix *vectors, uint16_t *out_halves,
                                   trivet_error *error) {
    const size_t dimension = collection->shape.dimension;
    float *row = malloc(dimension * sizeof *row);
    if (!row) return trivet_out_of_memory(error);
    for (size_t at = 0; at < vectors->rows; at++, out_halves += dimension) {
        trivet_matrix_read(vectors, at, 1, dimension, row);
        if (!collection->host->narrow(row, dimension, out_halves)) *out_halves = HALF_INFINITY;
    }
    free(row);
    return TRIVET_OK;
}

trivet_status trivet_skill_set_create(const trivet_roster *roster, const trivet_skill_set *earlier,
                                      const trivet_agent_fields *fields, trivet_skill_set **out_set,
                                      trivet_error *error) {
    const trivet_store_shape *shape = &roster->collection.shape;
    const size_t had = earlier ? earlier->count : 0;
    const size_t added = fields->vectors.rows;
    if (added > TRIVET_MAX_ROWS - had)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "its vectors are past the limit of %d",
                           TRIVET_MAX_ROWS);
    trivet_skill_set *set = *out_set = allocate_named(earlier, fields, had + added);
    const size_t bytes = trivet_vector_bytes(shape);
    if (set) set->vectors = malloc((had + added) * bytes + 1);
    if (!set || !set->vectors) return trivet_out_of_memory(error);
    set->count = had + added;
    set->from_text = (added && fields->from_text) || (had && earlier->from_text);
    if (had) memcpy(set->vectors, earlier->vectors, had * bytes);
    void *rest = set->vectors + had * bytes;
    if (!added) return TRIVET_OK;
    if (shape->storage == TRIVET_FLOAT16)
        return round_vectors(&roster->collection, &fields->vectors, rest, error);
    trivet_matrix_read(&fields->vectors, 0, added, shape->dimension, rest);
    return TRIVET_OK;
}

static trivet_matrix matrix_of(const trivet_store_shape *shape, const trivet_skill_set *set) {
    return trivet_stored_matrix(set->vectors, shape->storage, set->count, shape->dimension);
}

trivet_status trivet_agent_rows(const trivet_roster *roster, const trivet_agent_fields *fields,
                                const trivet_skill_set *set, trivet_matrix *out_rows,
                                float **out_memory, trivet_error *error) {
    *out_rows = set ? matrix_of(&roster->collection.shape, set) : fields->vectors;
    if (!out_rows->rows) *out_rows = (trivet_matrix){.rows = 1};
    if (!set || !is_blended(roster, set->count, set->from_text)) return TRIVET_OK;
    const size_t dimension = out_rows->columns;
    const size_t stride = trivet_blend_stride(dimension);
    float *rows = *out_memory = malloc((set->count + 1) * stride * sizeof *rows);
    if (!rows) return trivet_out_of_memory(error);
    trivet_matrix_read(out_rows, 0, set->count, stride, rows);
    trivet_blend_rows(roster->collection.host, trivet_roster_blend_for(roster, set->from_text),
                      rows, set->count, dimension, rows + set->count * stride);
    *out_rows = trivet_matrix_of(rows, set->count, dimension);
    out_rows->row_stride = (ptrdiff_t)(stride * sizeof *rows);
    return TRIVET_OK;
}

trivet_skill_set *trivet_skill_set_trim(const trivet_roster *roster, trivet_skill_set *set) {
    if (!set || (set->count && roster->has_head) || is_blended(roster, set->count, set->from_text))
        return set;
    free(set->vectors);
    set->vectors = NULL;
    if (set->names || set->from_text) return set;
    free(set);
    return NULL;
}

size_t trivet_skill_count(const trivet_store *store, size_t item) {
    const trivet_skill_set *set = trivet_skills_of(store, item);
    if (set) return set->count;
    if (trivet_tile_of_row(store, item)->vectorless >> item % TRIVET_TILE_ROWS & 1) return 0;
    return trivet_store_item_end(store, item) - item;
}

const char *trivet_skill_name(const trivet_store *store, size_t item, size_t skill) {
    const trivet_skill_set *set = trivet_skills_of(store, item);
    return set && set->names ? set->names[skill] : "";
}

void trivet_skill_read(const trivet_store *store, size_t item, size_t skill, float *out_vector) {
    const trivet_skill_set *set = trivet_skills_of(store, item);
    if (!set || !set->vectors) {
        trivet_rows_read(store, item + skill, out_vector);
        return;
    }
    const trivet_matrix vectors = matrix_of(store->shape, set);
    trivet_matrix_read(&vectors, skill, 1, store->shape->dimension, out_vector);
}

void trivet_skills_copy(const trivet_store *store, size_t item, size_t first, size_t count,
                        char *out_vectors) {
    const trivet_skill_set *set = trivet_skills_of(store, item);
    const size_t bytes = trivet_vector_bytes(store->shape);
    if (set && set->vectors)
        memcpy(out_vectors, set->vectors + first * bytes, count * bytes);
    else
        trivet_rows_copy(store, item + first, count, out_vectors);
}
