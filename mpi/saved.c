/* Extracts a rank's shard from a saved table or roster, whose parts docs/saving.md lists. Errors
 * within one shard are left for the restore functions to refuse. */
#include "mpi/group.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { READ_BYTES = 8 << 20 };

typedef struct splitter {
    const char *path;
    const trivet_snapshot *whole;
    trivet_snapshot *shard;
    trivet_part ids;
    size_t first, end; /* the shard's range of rows or agents */
    bool is_last;
    trivet_error *error;
} splitter;

/* The result's name is NULL if the file has no such part. */
static trivet_part find_part(const splitter *cut, const char *name) {
    trivet_part part;
    trivet_part_init(&part, sizeof part);
    (void)trivet_snapshot_find(cut->whole, name, &part);
    return part;
}

static size_t row_bytes(const trivet_part *part) {
    static const size_t bytes[] = {[TRIVET_PART_UINT8] = 1,
                                   [TRIVET_PART_UINT64] = 8,
                                   [TRIVET_PART_FLOAT32] = 4,
                                   [TRIVET_PART_FLOAT16] = 2};
    return part->columns * bytes[part->type];
}

static bool holds_ids(const trivet_part *part) {
    return part->type == TRIVET_PART_UINT64 && part->flat;
}

static trivet_status refuse_shape(const splitter *cut, const char *name) {
    return TRIVET_FAIL(cut->error, TRIVET_ERROR_FORMAT, "%s: \"%s\" has the wrong type or shape",
                       cut->path, name);
}

static trivet_status add_rows(const splitter *cut, trivet_part part, size_t first, size_t end) {
    if (!part.name) return TRIVET_OK;
    part.data = (const char *)part.data + first * row_bytes(&part);
    part.rows = end - first;
    return trivet_snapshot_add(cut->shard, &part, NULL, cut->error);
}

static size_t offset_of_string(const trivet_part *strings, size_t index) {
    size_t offset = 0;
    while (index && offset < strings->rows) index -= !((const char *)strings->data)[offset++];
    return offset;
}

/* The last shard takes all that is left, so that a string too many is refused there. */
static trivet_status cut_strings(const splitter *cut, const char *name, size_t first, size_t end) {
    const trivet_part strings = find_part(cut, name);
    if (strings.name && row_bytes(&strings) != 1) return refuse_shape(cut, name);
    return add_rows(cut, strings, offset_of_string(&strings, first),
                    cut->is_last ? strings.rows : offset_of_string(&strings, end));
}

static trivet_status cut_items(const splitter *cut) {
    static const char *const shared[] = {"next_id",         "metric",
                                         "tag_names",       "attribute_names",
                                         "encoder",         "encoder_fingerprint",
                                         "texts_only",      "blend",
                                         "next_token",      "time",
                                         "most_holds",      "head_scale",
                                         "fitted_min_score"};
    static const char *const of_items[] = {
        "ids",          "tags",        "vector_counts",    "capacities",
        "min_scores",   "attributes",  "exact_attributes", "from_text",
        "head_weights", "head_biases", "tag_counts"};
    for (size_t at = 0; at < TRIVET_COUNT(shared); at++) {
        const trivet_part part = find_part(cut, shared[at]);
        TRIVET_TRY(add_rows(cut, part, 0, part.rows));
    }
    for (size_t at = 0; at < TRIVET_COUNT(of_items); at++) {
        const trivet_part part = find_part(cut, of_items[at]);
        if (part.name && part.rows != cut->ids.rows) return refuse_shape(cut, part.name);
        TRIVET_TRY(add_rows(cut, part, cut->first, cut->end));
    }
    return cut_strings(cut, "names", cut->first, cut->end);
}

/* The holds that have expired and not been taken need no agent, so they stay together. */
static trivet_status add_expired(const splitter *cut) {
    trivet_part part;
    trivet_part_init(&part, sizeof part);
    for (size_t at = 0; trivet_snapshot_part(cut->whole, at, &part); at++)
        if (strncmp(part.name, "expired_", strlen("expired_")) == 0)
            TRIVET_TRY(add_rows(cut, part, 0, part.rows));
    return TRIVET_OK;
}

/* Returns the index of `item`'s first vector or tag. Saturates at SIZE_MAX, which no file reaches.
 */
static size_t first_of_item(const trivet_part *counts, size_t item) {
    if (!counts->name) return item;
    size_t row = 0;
    for (size_t at = 0; at < item; at++)
        row += trivet_min(((const uint64_t *)counts->data)[at], SIZE_MAX - row);
    return row;
}

/* With many distinct tags, the file lists each item's in turn. */
static trivet_status cut_tag_numbers(const splitter *cut) {
    const trivet_part counts = find_part(cut, "tag_counts");
    const trivet_part numbers = find_part(cut, "tag_numbers");
    if (!numbers.name) return TRIVET_OK;
    if (!counts.name || !holds_ids(&counts)) return refuse_shape(cut, "tag_counts");
    if (numbers.rows != first_of_item(&counts, counts.rows)) return refuse_shape(cut, numbers.name);
    return add_rows(cut, numbers, first_of_item(&counts, cut->first),
                    first_of_item(&counts, cut->end));
}

static trivet_status read_vectors(const splitter *cut, trivet_reader *reader, trivet_part part,
                                  size_t first) {
    void *data = NULL;
    TRIVET_TRY(trivet_snapshot_add(cut->shard, &part, &data, cut->error));
    TRIVET_TRY(trivet_reader_skip(reader, first, cut->error));
    const size_t bytes = row_bytes(&part);
    for (size_t done = 0; done < part.rows;) {
        trivet_matrix rows;
        TRIVET_TRY(trivet_reader_read(reader, trivet_min(part.rows - done, READ_BYTES / bytes + 1),
                                      &rows, cut->error));
        if ((size_t)rows.row_stride != bytes) return refuse_shape(cut, part.name);
        memcpy((char *)data + done * bytes, rows.data, rows.rows * bytes);
        done += rows.rows;
    }
    return TRIVET_OK;
}

static trivet_status cut_vectors(const splitter *cut) {
    trivet_part part = find_part(cut, "vectors");
    const trivet_part counts = find_part(cut, "vector_counts");
    if (counts.name && !holds_ids(&counts)) return refuse_shape(cut, counts.name);
    if (!part.name || !part.columns) return add_rows(cut, part, 0, 0);
    const size_t first = first_of_item(&counts, cut->first);
    TRIVET_TRY(cut_strings(cut, "skill_names", first, first_of_item(&counts, cut->end)));
    trivet_reader_options options;
    trivet_reader_options_init(&options, sizeof options);
    options.tensor = part.name;
    trivet_reader *reader = NULL;
    TRIVET_TRY(trivet_reader_create(cut->path, &options, &reader, cut->error));
    part.rows = first_of_item(&counts, cut->end) - first;
    part.data = NULL;
    const trivet_status status = trivet_reader_rows(reader) == first_of_item(&counts, cut->ids.rows)
                                     ? read_vectors(cut, reader, part, first)
                                     : refuse_shape(cut, part.name);
    trivet_reader_destroy(reader);
    return status;
}

static int compare_ids(const void *a, const void *b) {
    return (*(const trivet_id *)a > *(const trivet_id *)b) -
           (*(const trivet_id *)a < *(const trivet_id *)b);
}

/* Gives a sorted copy of the ids, and refuses repeats. The caller frees it, even on failure. */
static trivet_status sort_ids(const splitter *cut, const trivet_part *part, size_t first,
                              size_t end, trivet_id **out_ids) {
    const size_t count = end - first;
    trivet_id *ids = *out_ids = malloc(count * sizeof *ids + 1);
    if (!ids) return trivet_out_of_memory(cut->error);
    if (count) memcpy(ids, (const trivet_id *)part->data + first, count * sizeof *ids);
    qsort(ids, count, sizeof *ids, compare_ids);
    for (size_t at = 1; at < count; at++)
        if (ids[at] == ids[at - 1])
            return TRIVET_FAIL(cut->error, TRIVET_ERROR_FORMAT,
                               "%s: \"%s\" repeats the id %" PRIu64, cut->path, part->name,
                               ids[at]);
    return TRIVET_OK;
}

static bool has_id(const trivet_id *sorted, size_t count, trivet_id id) {
    return bsearch(&id, sorted, count, sizeof id, compare_ids) != NULL;
}

/* Keeps the rows or strings of a part that are about this shard's holds. `copy` has room for all.
 */
static trivet_status cut_hold_part(const splitter *cut, trivet_part part, bool has_strings,
                                   const trivet_part *agents, const trivet_id *own, char *copy) {
    const char *next = part.data;
    const char *end = next + part.rows * row_bytes(&part);
    size_t kept = 0;
    size_t bytes = 0;
    for (size_t hold = 0; hold < agents->rows; hold++) {
        const size_t length =
            has_strings ? strnlen(next, (size_t)(end - next)) + 1 : row_bytes(&part);
        if (length > (size_t)(end - next)) return refuse_shape(cut, part.name);
        if (has_id(own, cut->end - cut->first, ((const trivet_id *)agents->data)[hold])) {
            memcpy(copy + bytes, next, length);
            bytes += length;
            kept++;
        }
        next += length;
    }
    if (next != end || (has_strings && row_bytes(&part) != 1)) return refuse_shape(cut, part.name);
    part.rows = has_strings ? bytes : kept;
    part.data = copy;
    return trivet_snapshot_add(cut->shard, &part, NULL, cut->error);
}

/* A hold belongs to its agent's shard. */
static trivet_status cut_holds(const splitter *cut, const trivet_part *agents,
                               const trivet_id *own) {
    static const struct {
        const char *name;
        bool has_strings;
    } parts[] = {{"hold_tasks", false},      {"hold_agents", false},  {"hold_scores", false},
                 {"hold_terms", false},      {"hold_filters", false}, {"hold_ids", true},
                 {"hold_names", true},       {"hold_tokens", false},  {"hold_times", false},
                 {"hold_better_busy", false}};
    trivet_status status = TRIVET_OK;
    for (size_t at = 0; status == TRIVET_OK && at < TRIVET_COUNT(parts); at++) {
        const trivet_part whole = find_part(cut, parts[at].name);
        if (!whole.name) continue;
        char *copy = malloc(whole.rows * row_bytes(&whole) + 1);
        status = copy ? cut_hold_part(cut, whole, parts[at].has_strings, agents, own, copy)
                      : trivet_out_of_memory(cut->error);
        free(copy);
    }
    return status;
}

/* Two tasks' ids may have the same hash, so where the ids were saved, it is they that must differ.
 */
static trivet_status check_task_ids(const splitter *cut, const trivet_part *part, size_t most) {
    const char **ids = calloc(most + 1, sizeof *ids);
    if (!ids) return trivet_out_of_memory(cut->error);
    size_t count = 0;
    const char *end = (const char *)part->data + part->rows * row_bytes(part);
    for (const char *id = part->data, *stop;
         count < most && (stop = memchr(id, 0, (size_t)(end - id))); id = stop + 1)
        if (*id && strcmp(id, "null") != 0) ids[count++] = id;
    qsort((void *)ids, count, sizeof *ids, trivet_compare_strings);
    trivet_status status = TRIVET_OK;
    for (size_t at = 1; status == TRIVET_OK && at < count; at++)
        if (strcmp(ids[at], ids[at - 1]) == 0)
            status =
                TRIVET_FAIL(cut->error, TRIVET_ERROR_FORMAT, "%s: \"%s\" repeats the id %.200s",
                            cut->path, part->name, ids[at]);
    free((void *)ids);
    return status;
}

/* Finds what no single shard shows: an id in two shards, or a hold whose agent is in none. */
static trivet_status check_whole(const splitter *cut, const trivet_part *agents) {
    const trivet_part tasks = find_part(cut, "hold_tasks");
    trivet_id *ids = NULL;
    trivet_id *task_ids = NULL;
    trivet_status status = sort_ids(cut, &cut->ids, 0, cut->ids.rows, &ids);
    const trivet_part given = find_part(cut, "hold_ids");
    if (status == TRIVET_OK && given.name)
        status = check_task_ids(cut, &given, agents->rows);
    else if (status == TRIVET_OK && holds_ids(&tasks))
        status = sort_ids(cut, &tasks, 0, tasks.rows, &task_ids);
    for (size_t hold = 0; status == TRIVET_OK && hold < agents->rows; hold++)
        if (!has_id(ids, cut->ids.rows, ((const trivet_id *)agents->data)[hold]))
            status = TRIVET_FAIL(cut->error, TRIVET_ERROR_FORMAT, "%s: hold %zu has no such agent",
                                 cut->path, hold);
    free(ids);
    free(task_ids);
    return status;
}

static trivet_status cut_share(const trivet_mpi_group *group, splitter *cut) {
    const uint32_t version = trivet_snapshot_version(cut->whole);
    TRIVET_TRY(
        trivet_snapshot_create(trivet_snapshot_kind(cut->whole), version, &cut->shard, cut->error));
    cut->ids = find_part(cut, "ids");
    /* Leave the shard empty: restoring it will refuse its kind or version. */
    if (!cut->ids.name || !trivet_shards_knows_version(cut->whole)) return TRIVET_OK;
    const trivet_part agents = find_part(cut, "hold_agents");
    if (!holds_ids(&cut->ids)) return refuse_shape(cut, cut->ids.name);
    if (agents.name && !holds_ids(&agents)) return refuse_shape(cut, agents.name);
    cut->first = trivet_mpi_share(cut->ids.rows, group->rank, group->size);
    cut->end = trivet_mpi_share(cut->ids.rows, group->rank + 1, group->size);
    cut->is_last = group->rank == group->size - 1;
    if (!group->rank) TRIVET_TRY(check_whole(cut, &agents));
    if (!group->rank) TRIVET_TRY(add_expired(cut));
    TRIVET_TRY(cut_items(cut));
    TRIVET_TRY(cut_tag_numbers(cut));
    TRIVET_TRY(cut_vectors(cut));
    trivet_status status = trivet_shards_cut_ids(cut->whole, cut->first, cut->end, !group->rank,
                                                 cut->shard, cut->error);
    if (status != TRIVET_OK)
        return TRIVET_FAIL(cut->error, status, "%s: %s", cut->path, cut->error->message);
    if (!agents.name) return TRIVET_OK;
    trivet_id *own = NULL;
    status = sort_ids(cut, &cut->ids, cut->first, cut->end, &own);
    if (status == TRIVET_OK) status = cut_holds(cut, &agents, own);
    free(own);
    return status;
}

trivet_status trivet_mpi_snapshot_load(trivet_mpi_group *group, const char *path,
                                       trivet_snapshot **out_shard, trivet_snapshot **out_outline,
                                       trivet_error *error) {
    error = TRIVET_MPI_ERROR(error);
    if (out_outline) *out_outline = NULL;
    TRIVET_REQUIRE(out_shard, error);
    *out_shard = NULL;
    TRIVET_REQUIRE(group, error);
    trivet_snapshot *outline = NULL;
    trivet_status status = trivet_shards_load_outline(path, &outline, error);
    splitter cut = {.path = path, .whole = outline, .error = error};
    if (status == TRIVET_OK) status = cut_share(group, &cut);
    status = trivet_mpi_settle(group, status, error);
    if (status == TRIVET_OK)
        *out_shard = cut.shard;
    else
        trivet_snapshot_destroy(cut.shard);
    if (status == TRIVET_OK && out_outline)
        *out_outline = outline;
    else
        trivet_snapshot_destroy(outline);
    return status;
}
