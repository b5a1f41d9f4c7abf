/* Creates and destroys a roster, and looks its agents up. */
#include "ops/roster/roster.h"

#include "ops/roster/skills/blend.h"
#include "runtime/base/sized.h"

#include <stdlib.h>

TRIVET_DEFINE_INIT(trivet_roster_options, .blend = NAN)

static bool resize_loads(void *owner, size_t tiles) {
    return trivet_loads_resize(&((trivet_roster *)owner)->loads, tiles);
}

static void count_loads(void *owner, size_t tile) {
    trivet_roster *roster = owner;
    trivet_loads_count(&roster->loads, &trivet_collection_latest(&roster->collection)->store,
                       &roster->holds, tile);
}

static const trivet_seating seating = {resize_loads, count_loads};

trivet_status trivet_roster_create(trivet_runtime *runtime, size_t dimension,
                                   const trivet_roster_options *options, trivet_roster **out_roster,
                                   trivet_error *error) {
    TRIVET_REQUIRE(out_roster, error);
    *out_roster = NULL;
    TRIVET_REQUIRE(runtime, error);
    trivet_roster_options known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_roster_options, &known, options, error));
    TRIVET_TRY(trivet_blend_check(known.blend, error));
    trivet_roster *roster = calloc(1, sizeof *roster);
    if (!roster) return trivet_out_of_memory(error);
    roster->runtime = runtime;
    roster->blend = known.blend;
    roster->fitted_min_score = -INFINITY;
    roster->head_scale.slope = 1;
    roster->given_time = NAN;
    roster->next_expiry = INFINITY;
    roster->collection.seating = &seating;
    const trivet_collection_options shape = {.dimension = dimension,
                                             .attributes = known.attributes,
                                             .storage = known.storage,
                                             .grouped = true,
                                             .encoder = known.encoder,
                                             .texts_only = known.texts_only};
    const trivet_status status = trivet_collection_open(&roster->collection, runtime, shape, error);
    if (status == TRIVET_OK)
        *out_roster = roster;
    else
        trivet_roster_destroy(roster);
    return status;
}

static void free_roster(void *owner) {
    trivet_roster *roster = owner;
    trivet_collection_close(&roster->collection);
    trivet_holds_clear(&roster->holds);
    trivet_expired_clear(&roster->expired);
    trivet_loads_clear(&roster->loads);
    free(roster);
}

void trivet_roster_destroy(trivet_roster *roster) {
    if (roster) trivet_resident_destroy(roster->collection.resident, free_roster, roster);
}

trivet_status trivet_find_agent(const trivet_store_version *version, trivet_id_list ids,
                                size_t *out_item, trivet_error *error) {
    *out_item = trivet_item_find(version, ids, 0);
    if (*out_item != TRIVET_NOWHERE) return TRIVET_OK;
    if (!error) return TRIVET_ERROR_NOT_FOUND;
    const trivet_given_id id = trivet_id_list_at(ids, 0);
    return TRIVET_FAIL(error, TRIVET_ERROR_NOT_FOUND, "the roster has no agent with id %s",
                       trivet_id_show(&id).text);
}

trivet_status trivet_roster_find(trivet_roster *roster, const trivet_given_id *ids, size_t count,
                                 trivet_identities *out_agents, trivet_error *error) {
    TRIVET_REQUIRE(roster, error);
    return trivet_collection_list_with_ids(&roster->collection, ids, count, out_agents, error);
}

trivet_status trivet_roster_find_name(trivet_roster *roster, const char *name,
                                      trivet_identities *out_agents, trivet_error *error) {
    TRIVET_REQUIRE(roster, error);
    return trivet_collection_list_named(&roster->collection, name, out_agents, error);
}

trivet_status trivet_roster_list(trivet_roster *roster, trivet_identities *out_agents,
                                 trivet_error *error) {
    TRIVET_REQUIRE(roster, error);
    return trivet_collection_list(&roster->collection, out_agents, error);
}

size_t trivet_roster_list_ids(trivet_roster *roster, trivet_id *out_ids, size_t most) {
    return roster ? trivet_collection_list_ids(&roster->collection, out_ids, most) : 0;
}

trivet_status trivet_roster_set_encoder(trivet_roster *roster, trivet_encoder *encoder,
                                        trivet_error *error) {
    TRIVET_REQUIRE(roster, error);
    return trivet_collection_set_encoder(&roster->collection, encoder, error);
}

trivet_encoder *trivet_roster_encoder(const trivet_roster *roster) {
    return roster ? roster->collection.origin.encoder : NULL;
}

const trivet_encoder_info *trivet_roster_origin(const trivet_roster *roster) {
    return roster ? roster->collection.origin.info : NULL;
}

const trivet_origin *trivet_origin_of_roster(const trivet_roster *roster) {
    return &roster->collection.origin;
}

size_t trivet_roster_dimension(const trivet_roster *roster) {
    return roster ? roster->collection.shape.dimension : 0;
}

trivet_type trivet_roster_storage(const trivet_roster *roster) {
    return roster ? roster->collection.shape.storage : TRIVET_FLOAT32;
}

size_t trivet_roster_agent_count(trivet_roster *roster) {
    return roster ? trivet_collection_list_ids(&roster->collection, NULL, 0) : 0;
}

float trivet_roster_blend(const trivet_roster *roster) { return roster ? roster->blend : NAN; }

bool trivet_roster_has_head(const trivet_roster *roster) { return roster && roster->has_head; }

const char *trivet_roster_attribute_name(const trivet_roster *roster, size_t index) {
    return roster && index < roster->collection.attributes.count
               ? roster->collection.attributes.names[index]
               : NULL;
}

size_t trivet_roster_term_count(const trivet_roster *roster) {
    return TRIVET_TERM_ATTRIBUTES + (roster ? roster->collection.attributes.count : 0);
}

bool trivet_roster_has_tag(trivet_roster *roster, const char *tag) {
    return roster && trivet_collection_has_tag(&roster->collection, tag);
}
