/* Updates and removes a roster's agents.
 *
 * An agent's rows are consecutive, so another agent cannot simply take its place. Removing an
 * agent, or changing its number of vectors, leaves a vacant item until the next compaction. */
#include "ops/collection/revision.h"
#include "ops/collection/rows.h"
#include "ops/collection/tags.h"
#include "ops/roster/roster.h"
#include "runtime/base/sized.h"
#include "runtime/base/support.h"
#include "runtime/jobs/filter.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Compact once over 1/VACANT_SHARE of the rows are vacant, for a constant amortised cost. */
enum { VACANT_SHARE = 8 };

TRIVET_DEFINE_INIT(trivet_agent_change, .name = NULL)

/* A change that has been checked, and can no longer fail. */
typedef struct checked_change {
    trivet_agent_change given;
    size_t rows;                         /* 0 to keep the vectors */
    float values[TRIVET_MAX_ATTRIBUTES]; /* NaN to unset, and KEPT to leave alone */
    char *name;                          /* a copy, to be swapped with the agent's name */
} checked_change;

#define KEPT INFINITY

static void vacate(trivet_roster *roster, trivet_revision *revision, size_t item) {
    const uint32_t *rows = roster->collection.store.item_rows + item;
    const size_t tiles = trivet_tiles_of(roster->row_room);
    trivet_revision_vacate(revision, item);
    roster->agents[item] = (trivet_agent_state){.capacity = TRIVET_UNLIMITED};
    trivet_roster_set_held(roster, item, 0);
    /* Together these two bits exclude a row, whatever the weight on similarity. */
    trivet_bits_fill(roster->vectorless, tiles, rows[0], rows[1], true);
    trivet_bits_fill(roster->following, tiles, rows[0], rows[1], true);
}

/* Moves the agent's per-item data from `from` to `to`, and gives `to` the rows `first` to `end`. */
static void move_agent(trivet_roster *roster, trivet_revision *revision, size_t from, size_t to,
                       size_t first, size_t end) {
    trivet_collection *collection = &roster->collection;
    trivet_revision_move_id(revision, from, to);
    trivet_collection_group(collection, to, first, end);
    collection->store.min_scores[to] = collection->store.min_scores[from];
    roster->agents[to] = roster->agents[from];
}

static void compact(trivet_roster *roster, trivet_revision *revision) {
    trivet_collection *collection = &roster->collection;
    const trivet_store *store = &collection->store;
    if (collection->vacant_rows * VACANT_SHARE <= store->row_count) return;
    size_t items = 0;
    size_t rows = 0;
    for (size_t item = 0; item < store->item_count; item++) {
        if (store->ids[item] == TRIVET_NO_ID) continue;
        const size_t first = store->item_rows[item];
        const size_t count = store->item_rows[item + 1] - first;
        if (item != items) {
            const bool vectorless = trivet_bit(roster->vectorless, first);
            for (size_t at = 0; at < count; at++)
                trivet_rows_move(collection, first + at, rows + at);
            move_agent(roster, revision, item, items, rows, rows + count);
            trivet_roster_mark_rows(roster, items, vectorless);
        }
        items++;
        rows += count;
    }
    trivet_revision_truncate(revision, rows, items);
    trivet_stamp_everything(&collection->store.stamps);
    /* A failure is harmless: the arrays either shrink, or grow to room that is not needed yet. */
    (void)trivet_roster_match_room(roster, NULL);
}

/* Moves an agent to the end of the store, with `rows` rows. The caller then writes its vectors. */
static size_t regroup(trivet_roster *roster, trivet_revision *revision, size_t item, size_t rows) {
    trivet_collection *collection = &roster->collection;
    trivet_store *store = &collection->store;
    const size_t old_row = store->item_rows[item];
    const size_t first = store->row_count;
    const size_t last = store->item_count;
    trivet_rows_pad(collection, first + rows, last + 1);
    store->row_count += rows;
    store->item_count++;
    move_agent(roster, revision, item, last, first, first + rows);
    trivet_tags_copy(collection, old_row, first, first + rows);
    for (size_t at = 0; at < store->attribute_count; at++)
        trivet_roster_set_attribute(roster, last, at, store->attributes[at][old_row]);
    vacate(roster, revision, item);
    return last;
}

static size_t row_count_of(const trivet_store *store, size_t item) {
    return store->item_rows[item + 1] - store->item_rows[item];
}

static void apply(trivet_roster *roster, trivet_revision *revision, checked_change *change) {
    const trivet_agent_change *given = &change->given;
    trivet_store *store = &roster->collection.store;
    size_t item = trivet_collection_find(&roster->collection, given->id);
    if (change->rows && change->rows != row_count_of(store, item))
        item = regroup(roster, revision, item, change->rows);
    const uint32_t *rows = store->item_rows + item;
    trivet_agent_state *agent = &roster->agents[item];
    if (change->rows) {
        trivet_revision_put(revision, rows[0], rows[1]);
        trivet_roster_mark_rows(roster, item, !given->vectors->rows);
    }
    if (given->tags) trivet_revision_retag(revision, *given->tags, rows[0], rows[1]);
    for (size_t at = 0; at < store->attribute_count; at++) {
        if (change->values[at] == KEPT) continue;
        trivet_roster_set_attribute(roster, item, at, change->values[at]);
        revision->changed = true;
    }
    if (given->min_score) {
        store->min_scores[item] = *given->min_score;
        trivet_stamp_labels(&store->stamps, rows[0], rows[1]);
        roster->has_min_scores = roster->has_min_scores || *given->min_score > -INFINITY;
        revision->changed = true;
    }
    if (given->capacity) {
        agent->capacity = *given->capacity;
        trivet_roster_set_held(roster, item, agent->held);
    }
    if (given->name) {
        char *old_name = agent->name;
        agent->name = change->name;
        change->name = old_name;
    }
}

static trivet_status read_values(const trivet_roster *roster, checked_change *change,
                                 trivet_error *error) {
    const trivet_agent_change *given = &change->given;
    for (size_t at = 0; at < TRIVET_MAX_ATTRIBUTES; at++) change->values[at] = KEPT;
    TRIVET_TRY(trivet_roster_read_values(roster, given->attributes, given->attribute_count, "value",
                                         change->values, error));
    TRIVET_TRY(trivet_names_check(given->unset, "an attribute's name", error));
    for (size_t at = 0; at < given->unset.count; at++) {
        size_t attribute;
        TRIVET_TRY(trivet_roster_find_attribute(roster, given->unset.items[at], &attribute, error));
        if (isfinite(change->values[attribute]))
            return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                               "attribute \"%.200s\" is both set and unset",
                               given->unset.items[at]);
        change->values[attribute] = NAN;
    }
    return TRIVET_OK;
}

/* Makes the checks that need no lock, except those on the values in the vectors. */
static trivet_status check(const trivet_roster *roster, checked_change *change,
                           trivet_error *error) {
    const trivet_agent_change *given = &change->given;
    if (given->vectors)
        TRIVET_TRY(trivet_roster_count_rows(roster, given->vectors, &change->rows, error));
    TRIVET_TRY(read_values(roster, change, error));
    if (given->min_score && isnan(*given->min_score))
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "min_score is NaN");
    if (!given->name) return TRIVET_OK;
    TRIVET_TRY(trivet_name_check(given->name, "its name", error));
    change->name = strdup(given->name);
    return change->name ? TRIVET_OK : trivet_out_of_memory(error);
}

/* Checks ids and tags, and reserves room for moves. An id may repeat, so this overestimates. */
static trivet_status make_room(trivet_roster *roster, const checked_change *changes, size_t count,
                               trivet_error *error) {
    trivet_collection *collection = &roster->collection;
    const trivet_store *store = &collection->store;
    size_t rows = 0;
    size_t items = 0;
    for (size_t at = 0; at < count; at++) {
        const checked_change *change = &changes[at];
        size_t item;
        trivet_status status = trivet_roster_find_agent(roster, change->given.id, &item, error);
        if (status == TRIVET_OK && change->given.tags)
            status = trivet_tags_number(collection, *change->given.tags, error);
        if (status != TRIVET_OK) return trivet_about_agent(at, status, error);
        if (!change->rows || (!items && change->rows == row_count_of(store, item))) continue;
        rows += change->rows;
        items++;
    }
    if (!items) return TRIVET_OK;
    TRIVET_TRY(trivet_collection_reserve(collection, store->row_count + rows,
                                         store->item_count + items, error));
    return trivet_roster_match_room(roster, error);
}

static trivet_status revise(trivet_roster *roster, trivet_revision *revision,
                            checked_change *changes, size_t count, trivet_error *error) {
    for (size_t at = 0; at < count; at++) {
        if (!changes[at].rows) continue;
        const trivet_matrix rows = trivet_rows_for(changes[at].given.vectors);
        const trivet_status status = trivet_revision_stage(revision, &rows, "vector", error);
        if (status != TRIVET_OK) return trivet_about_agent(at, status, error);
    }
    trivet_revision_begin_write(revision);
    TRIVET_TRY(make_room(roster, changes, count, error));
    for (size_t at = 0; at < count; at++) apply(roster, revision, &changes[at]);
    compact(roster, revision);
    return TRIVET_OK;
}

static trivet_status update(trivet_roster *roster, const trivet_agent_change *given,
                            checked_change *changes, size_t count, trivet_error *error) {
    size_t rows = 0;
    for (size_t at = 0; at < count; at++) {
        TRIVET_TRY(TRIVET_READ_SIZED_AT(trivet_agent_change, &changes[at].given, given, at, error));
        const trivet_status status = check(roster, &changes[at], error);
        if (status != TRIVET_OK) return trivet_about_agent(at, status, error);
        rows += changes[at].rows;
    }
    trivet_revision revision;
    trivet_status status = trivet_revision_open(&revision, &roster->collection, rows, error);
    if (status == TRIVET_OK) status = revise(roster, &revision, changes, count, error);
    trivet_revision_close(&revision);
    return status;
}

trivet_status trivet_roster_update(trivet_roster *roster, const trivet_agent_change *changes,
                                   size_t count, trivet_error *error) {
    TRIVET_REQUIRE(roster, error);
    if (!count) return TRIVET_OK;
    TRIVET_REQUIRE(changes, error);
    if (count > TRIVET_MAX_ROWS)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu changes are past the limit of %d", count,
                           TRIVET_MAX_ROWS);
    checked_change *checked = calloc(count, sizeof *checked);
    if (!checked) return trivet_out_of_memory(error);
    const trivet_status status = update(roster, changes, checked, count, error);
    for (size_t at = 0; at < count; at++) free(checked[at].name);
    free(checked);
    return status;
}

static void drop_orphaned_holds(trivet_roster *roster) {
    trivet_holds *holds = &roster->holds;
    for (size_t position = holds->count; position-- > 0;)
        if (trivet_collection_find(&roster->collection, holds->picks[position].agent) ==
            TRIVET_NOWHERE)
            trivet_holds_remove(holds, position);
}

static size_t remove_agents(trivet_roster *roster, trivet_revision *revision, const trivet_id *ids,
                            size_t count) {
    size_t removed = 0;
    size_t held = 0;
    trivet_revision_begin_write(revision);
    for (size_t at = 0; at < count; at++) {
        const size_t item = trivet_collection_find(&roster->collection, ids[at]);
        if (item == TRIVET_NOWHERE) continue;
        held += roster->agents[item].held;
        free(roster->agents[item].name);
        vacate(roster, revision, item);
        removed++;
    }
    if (held) drop_orphaned_holds(roster);
    compact(roster, revision);
    return removed;
}

trivet_status trivet_roster_remove(trivet_roster *roster, const trivet_id *ids, size_t count,
                                   size_t *out_removed, trivet_error *error) {
    TRIVET_REQUIRE(roster, error);
    if (count) TRIVET_REQUIRE(ids, error);
    trivet_revision revision;
    const trivet_status status = trivet_revision_open(&revision, &roster->collection, 0, error);
    const size_t removed = status == TRIVET_OK ? remove_agents(roster, &revision, ids, count) : 0;
    trivet_revision_close(&revision);
    if (out_removed) *out_removed = removed;
    return status;
}
