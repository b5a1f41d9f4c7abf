/* Reads one agent back from a roster, in brief or whole. */
#include "ops/collection/version/tags.h"
#include "ops/roster/holds/leases.h"
#include "ops/roster/skills/skill_set.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/sized.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>

TRIVET_DEFINE_INIT(trivet_agent_info, .held = 0)

typedef struct found_agent {
    const trivet_store_version *version; /* for the caller to release, after a failure too */
    size_t item, held;
} found_agent;

static trivet_status find(trivet_roster *roster, trivet_id_list id, found_agent *out_agent,
                          trivet_error *error) {
    trivet_roster_begin_read(roster);
    out_agent->version = trivet_retain(trivet_collection_latest(&roster->collection));
    const trivet_status status = trivet_find_agent(out_agent->version, id, &out_agent->item, error);
    if (status == TRIVET_OK) out_agent->held = roster->loads.held[out_agent->item];
    trivet_resident_end_read(roster->collection.resident);
    return status;
}

trivet_status trivet_roster_agent(trivet_roster *roster, trivet_id id, trivet_agent_info *out_info,
                                  trivet_error *error) {
    TRIVET_REQUIRE(roster, error);
    TRIVET_REQUIRE(out_info, error);
    TRIVET_TRY(trivet_sized_check(out_info, "trivet_agent_info", error));
    found_agent agent;
    const trivet_status status = find(roster, (trivet_id_list){.plain = &id}, &agent, error);
    if (status == TRIVET_OK) {
        const trivet_store *store = &agent.version->store;
        trivet_agent_info info = {.size = sizeof info,
                                  .vector_count = trivet_skill_count(store, agent.item),
                                  .capacity =
                                      TRIVET_STORED(uint64_t, store, CAPACITIES, agent.item),
                                  .held = agent.held};
        const char *name = trivet_item_identity(agent.version, agent.item).name;
        (void)snprintf(info.name, sizeof info.name, "%s", name ? name : "");
        trivet_sized_write(out_info, &info);
    }
    trivet_release(agent.version);
    return status;
}

/* One allocation, in which the tags' list is followed by the skills' names, the vectors, and then
 * the strings. */
typedef struct whole_agent {
    trivet_agent_copy copy; /* first, so that the caller's pointer is to the whole */
    trivet_agent agent;
    trivet_given_id id;
    trivet_stored_identity *identity; /* which has the id's text, and the name */
    trivet_exact_attribute attributes[TRIVET_MAX_ATTRIBUTES];
    const char *tags[];
} whole_agent;

static const char *keep(char **text, const char *string) {
    const char *copy = *text;
    *text = stpcpy(*text, string) + 1;
    return copy;
}

/* For an attribute that is known only as float32, this is the short decimal that rounds to it,
 * where there is one: a copy of 0.8 must still pass a range that ends at 0.8. */
static double likeliest_value(const trivet_store *store, size_t attribute, size_t row) {
    const double exact = trivet_store_attribute(store, attribute, row);
    if (!isnan(exact)) return exact;
    const float rounded = trivet_store_rounded_attribute(store, attribute, row);
    for (int digits = FLT_DIG; digits <= FLT_DIG + 1; digits++) {
        char text[32];
        (void)snprintf(text, sizeof text, "%.*g", digits, rounded);
        const double decimal = strtod(text, NULL);
        if ((float)decimal == rounded) return decimal;
    }
    return rounded;
}

static void copy_labels(const trivet_roster *roster, const trivet_store *store, size_t row,
                        whole_agent *whole, char *text) {
    trivet_agent *agent = &whole->agent;
    const trivet_tag *tag = NULL;
    for (size_t cursor = 0; (tag = trivet_next_tag(store, row, &cursor));)
        whole->tags[agent->tags.count++] = keep(&text, tag->name);
    /* Tags are numbered by the roster's history, which should not show. */
    qsort((void *)whole->tags, agent->tags.count, sizeof *whole->tags, trivet_compare_strings);
    for (size_t at = 0; at < store->shape->attribute_count; at++)
        if (!isnan(trivet_store_rounded_attribute(store, at, row)))
            whole->attributes[agent->exact_attribute_count++] =
                (trivet_exact_attribute){keep(&text, roster->collection.attributes.names[at]),
                                         likeliest_value(store, at, row)};
    agent->tags.items = whole->tags;
    agent->exact_attributes = whole->attributes;
}

/* NULL if memory runs out. */
static trivet_agent_copy *copy_agent(const trivet_roster *roster, found_agent found) {
    const trivet_store *store = &found.version->store;
    const size_t item = found.item;
    const size_t rows = trivet_skill_count(store, item);
    size_t tag_count = 0;
    size_t text_bytes = 0;
    const trivet_tag *tag = NULL;
    for (size_t cursor = 0; (tag = trivet_next_tag(store, item, &cursor)); tag_count++)
        text_bytes += strlen(tag->name) + 1;
    for (size_t at = 0; at < store->shape->attribute_count; at++)
        text_bytes += strlen(roster->collection.attributes.names[at]) + 1;
    const trivet_skill_set *set = trivet_skills_of(store, item);
    const size_t named = set && set->names ? rows : 0;
    for (size_t at = 0; at < named; at++) text_bytes += strlen(set->names[at]) + 1;
    whole_agent *whole = malloc(sizeof *whole + (tag_count + named) * sizeof *whole->tags +
                                rows * store->shape->dimension * sizeof(float) + text_bytes);
    if (!whole) return NULL;
    const trivet_identity identity = trivet_item_identity(found.version, item);
    whole->copy =
        (trivet_agent_copy){sizeof whole->copy, &whole->agent, found.held, identity.position};
    whole->id = identity.id;
    whole->identity = trivet_retain(trivet_stored_identity_of(found.version, item));
    const char **names = whole->tags + tag_count;
    float *vectors = (void *)(names + named);
    char *text = (char *)(vectors + rows * store->shape->dimension);
    for (size_t at = 0; at < rows; at++)
        trivet_skill_read(store, item, at, vectors + at * store->shape->dimension);
    for (size_t at = 0; at < named; at++) names[at] = keep(&text, set->names[at]);
    trivet_agent *agent = &whole->agent;
    trivet_agent_init(agent, sizeof *agent);
    agent->id = identity.plain_id;
    agent->given_id = &whole->id;
    agent->name = identity.name;
    agent->vectors = trivet_matrix_of(vectors, rows, store->shape->dimension);
    agent->capacity = TRIVET_STORED(uint64_t, store, CAPACITIES, item);
    agent->min_score = TRIVET_STORED(float, store, MIN_SCORES, item);
    agent->skill_names = (trivet_names){names, named};
    agent->from_text = set && set->from_text;
    copy_labels(roster, store, item, whole, text);
    return &whole->copy;
}

trivet_status trivet_roster_copy_agent(trivet_roster *roster, trivet_given_id id,
                                       trivet_agent_copy **out_copy, trivet_error *error) {
    TRIVET_REQUIRE(out_copy, error);
    *out_copy = NULL;
    TRIVET_REQUIRE(roster, error);
    const trivet_float_mode mode = trivet_float_mode_enter();
    found_agent agent;
    const trivet_status status = find(roster, (trivet_id_list){.given = &id}, &agent, error);
    if (status == TRIVET_OK) *out_copy = copy_agent(roster, agent);
    trivet_release(agent.version);
    trivet_float_mode_leave(mode);
    return status == TRIVET_OK && !*out_copy ? trivet_out_of_memory(error) : status;
}

void trivet_agent_copy_destroy(trivet_agent_copy *copy) {
    if (copy) trivet_release(((whole_agent *)copy)->identity);
    free(copy);
}
