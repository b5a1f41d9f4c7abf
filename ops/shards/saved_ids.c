/* Cuts the given ids of a saved table or roster, for one shard. */
#include "ops/collection/saved_ids.h"

#include "ops/shards/shards.h"
#include "runtime/base/support.h"

/* No single shard would see that another has the same id. */
static trivet_status add_unused(trivet_directory *directory, const trivet_given_id *id,
                                trivet_error *error) {
    char digits[TRIVET_ID_DIGITS];
    const trivet_given_id lookalike = trivet_id_lookalike(id, digits);
    if (trivet_directory_with_id(directory, id) || trivet_directory_with_id(directory, &lookalike))
        return TRIVET_FAIL(error, TRIVET_ERROR_FORMAT, "id %s is repeated",
                           trivet_id_show(id).text);
    TRIVET_TRY(trivet_directory_reserve(directory, 1, error));
    trivet_stored_identity *stored = trivet_stored_identity_create(id, NULL, directory->count);
    if (!stored) return trivet_out_of_memory(error);
    trivet_directory_add(directory, stored);
    return TRIVET_OK;
}

trivet_status trivet_shards_cut_ids(const trivet_snapshot *whole, size_t first, size_t end,
                                    bool checks_whole, trivet_snapshot *shard,
                                    trivet_error *error) {
    trivet_part_reader reader = {.snapshot = whole, .error = error};
    const trivet_part positions =
        trivet_parts_get(&reader, "ids", TRIVET_PART_UINT64, TRIVET_ANY, TRIVET_FLAT);
    trivet_saved_ids saved = trivet_saved_ids_get(&reader, positions.rows);
    trivet_directory seen = {0};
    for (size_t at = 0;
         checks_whole && saved.ids && reader.status == TRIVET_OK && at < positions.rows; at++)
        reader.status = add_unused(&seen, &saved.ids[at], error);
    trivet_directory_clear(&seen);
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
