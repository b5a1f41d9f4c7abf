/* The shards join an entry for each slot, and then the texts that the entries measure. Each shard
 * leaves zeros for the rows that it does not have. */
#include "ops/shards/identities.h"

#include "ops/shards/lists.h"
#include "runtime/base/support.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct entry {
    uint64_t kind; /* TRIVET_ID_NONE if the slot's id is its position, and it has no name */
    trivet_id number;
    uint64_t id_bytes, name_bytes; /* a name has its NUL */
    /* Of the id. Once joined, they share a bit only if two shards have different ids here. */
    uint64_t hash, inverted_hash;
} entry;

typedef struct joined_entries {
    trivet_id_traits traits;
    entry entries[];
} joined_entries;

uint64_t trivet_shards_vote(const trivet_store_version *version, const trivet_shards_call *call) {
    return version->numbering.ids_differ || (version->identity_count && call->identifies)
               ? TRIVET_IDENTITY_VOTE
               : 0;
}

static void describe_own(const trivet_store_version *version, const trivet_identities *list,
                         joined_entries *all) {
    all->traits = list->traits;
    for (size_t at = 0; at < list->count; at++) {
        if (trivet_item_at(version, list->positions[at]) == TRIVET_NOWHERE) continue;
        const trivet_identity own = trivet_identities_at(list, at);
        const bool is_stored = trivet_needs_identity(&own.id, own.name, own.position);
        const uint64_t hash = trivet_id_hash(&own.id);
        all->entries[at] = (entry){.kind = is_stored ? own.id.kind : TRIVET_ID_NONE,
                                   .number = own.id.number,
                                   .id_bytes = own.id.length,
                                   .name_bytes = own.name ? strlen(own.name) + 1 : 0,
                                   .hash = hash,
                                   .inverted_hash = ~hash};
    }
}

/* Every rank has the same entries, and so gives the same verdict. */
static trivet_status check_positions(const trivet_identities *list, const joined_entries *all,
                                     trivet_error *error) {
    for (size_t at = 0; at < list->count; at++)
        if (all->entries[at].hash & all->entries[at].inverted_hash)
            return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                               "position %" PRIu64 " is in two shards: with given ids, set "
                               "positions that no other shard has",
                               list->positions[at]);
    return TRIVET_OK;
}

static void write_own(const trivet_identities *list, const entry *entries, char *text) {
    for (size_t at = 0; list->traits.has_stored && at < list->count; at++) {
        const trivet_stored_identity *own = list->stored[at];
        if (own && own->id.length) memcpy(text, own->id.text, own->id.length);
        text += entries[at].id_bytes;
        if (own && own->name) memcpy(text, own->name, entries[at].name_bytes);
        text += entries[at].name_bytes;
    }
}

static trivet_status read_others(trivet_identities *list, const joined_entries *all,
                                 const char *text, trivet_error *error) {
    if (!list->traits.has_stored && list->count)
        memset((void *)list->stored, 0, list->count * sizeof(void *));
    list->traits = all->traits;
    for (size_t at = 0; at < list->count; at++) {
        const entry *other = &all->entries[at];
        const trivet_given_id id = {(trivet_id_kind)other->kind, other->number, text,
                                    other->id_bytes};
        const char *name = other->name_bytes ? text + other->id_bytes : NULL;
        text += other->id_bytes + other->name_bytes;
        if (id.kind == TRIVET_ID_NONE || list->stored[at]) continue;
        list->stored[at] = trivet_stored_identity_create(&id, name, list->positions[at]);
        if (!list->stored[at]) return trivet_out_of_memory(error);
    }
    return TRIVET_OK;
}

/* Zeroed memory on every rank, or a failure on every rank. The caller frees it either way. */
static trivet_status allocate(const trivet_exchange *exchange, size_t bytes, void **out_memory,
                              trivet_error *error) {
    *out_memory = calloc(bytes + 1, 1);
    const trivet_status own = *out_memory ? TRIVET_OK : trivet_out_of_memory(error);
    const trivet_status agreed = trivet_shards_agree(exchange, own, error);
    return agreed != TRIVET_OK ? agreed : own;
}

static trivet_status join_texts(const trivet_exchange *exchange, trivet_identities *list,
                                const joined_entries *all, trivet_error *error) {
    size_t bytes = 0;
    for (size_t at = 0; at < list->count; at++)
        bytes += all->entries[at].id_bytes + all->entries[at].name_bytes;
    void *text = NULL;
    trivet_status status = allocate(exchange, bytes, &text, error);
    if (status == TRIVET_OK) {
        write_own(list, all->entries, text);
        status = exchange->join(exchange->context, text, bytes, error);
    }
    if (status == TRIVET_OK)
        status = trivet_shards_agree(exchange, read_others(list, all, text, error), error);
    free(text);
    return status;
}

trivet_status trivet_shards_identify(const trivet_exchange *exchange,
                                     const trivet_store_version *version,
                                     const trivet_results *results, bool identifies, size_t slots,
                                     uint64_t votes, trivet_error *error) {
    trivet_identities *list = results->identities;
    if (votes >= TRIVET_IDENTITY_VOTE || identifies)
        trivet_identities_look_up(list, slots, version);
    if (votes < TRIVET_IDENTITY_VOTE) return TRIVET_OK;
    const size_t bytes = sizeof(joined_entries) + slots * sizeof(entry);
    void *all = NULL;
    trivet_status status = allocate(exchange, bytes, &all, error);
    if (status == TRIVET_OK) {
        describe_own(version, list, all);
        status = exchange->join(exchange->context, all, bytes, error);
    }
    if (status == TRIVET_OK) status = check_positions(list, all, error);
    if (status == TRIVET_OK) status = join_texts(exchange, list, all, error);
    free(all);
    for (size_t at = 0; status == TRIVET_OK && results->ids && at < slots; at++)
        results->ids[at] = trivet_identities_at(list, at).plain_id;
    return status;
}
