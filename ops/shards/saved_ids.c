/* Cuts the given ids of a saved table or roster, for one shard. */
#include "ops/collection/saving/saved_ids.h"

#include "ops/ids/id_index.h"
#include "ops/shards/shards.h"
#include "runtime/base/support.h"

#include <stdlib.h>

typedef struct seen_ids {
    const trivet_given_id *ids;
    trivet_id *hashes;
    trivet_id_index index;
} seen_ids;

static bool was_seen(const seen_ids *seen, const trivet_given_id *id) {
    for (size_t probes = 0; trivet_id_is_set(id);) {
        const size_t at =
            trivet_id_index_next(&seen->index, seen->hashes, trivet_id_hash(id), &probes);
        if (at == TRIVET_NOWHERE) break;
        if (trivet_id_equals(seen->ids[at], *id)) return true;
    }
    return false;
}

/* No single shard would see that another has the same id. */
static trivet_status check_distinct(const trivet_given_id *ids, size_t count, trivet_error *error) {
    seen_ids seen = {.ids = ids, .hashes = malloc((count + 1) * sizeof *seen.hashes)};
    trivet_status status = seen.hashes ? trivet_id_index_resize(&seen.index, NULL, 0, count, error)
                                       : trivet_out_of_memory(error);
    for (size_t at = 0; status == TRIVET_OK && at < count; at++) {
        char digits[TRIVET_ID_DIGITS];
        const trivet_given_id lookalike = trivet_id_lookalike(&ids[at], digits);
        if (was_seen(&seen, &ids[at]) || was_seen(&seen, &lookalike))
            status = TRIVET_FAIL(error, TRIVET_ERROR_FORMAT, "id %s is repeated",
                                 trivet_id_show(&ids[at]).text);
        seen.hashes[at] = trivet_id_hash(&ids[at]);
        trivet_id_index_append(&seen.index, seen.hashes, at);
    }
    trivet_id_index_clear(&seen.index);
    free(seen.hashes);
    return status;
}

trivet_status trivet_shards_cut_ids(const trivet_snapshot *whole, size_t first, size_t end,
                                    bool checks_whole, trivet_snapshot *shard,
                                    trivet_error *error) {
    trivet_part_reader reader = {.snapshot = whole, .error = error};
    const trivet_part positions =
        trivet_parts_get(&reader, "ids", TRIVET_PART_UINT64, TRIVET_ANY, TRIVET_FLAT);
    trivet_saved_ids saved = trivet_saved_ids_get(&reader, positions.rows);
    if (checks_whole && saved.ids && reader.status == TRIVET_OK)
        reader.status = check_distinct(saved.ids, positions.rows, error);
    trivet_part_writer writer = {.snapshot = shard, .status = reader.status, .error = error};
    if (saved.ids && reader.status == TRIVET_OK) {
        const trivet_saved_ids own = {
            .ids = saved.ids + first,
            .next_position = saved.next_position,
            .ids_differ =
                saved.ids_differ || trivet_ids_differ(saved.ids, positions.data, positions.rows)};
        trivet_saved_ids_add(&writer, &own, end - first);
    }
    trivet_saved_ids_free(&saved);
    return writer.status;
}

bool trivet_shards_knows_version(const trivet_snapshot *snapshot) {
    return trivet_parts_knows_version(snapshot);
}
