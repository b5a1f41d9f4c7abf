/* An insert or an upsert adds a blank agent for each id that is new, and is from then on an update
 * of every field. */
#include "ops/roster/changes.h"

#include "ops/collection/change.h"
#include "ops/collection/rows.h"
#include "ops/collection/write/tagging.h"
#include "ops/collection/write/vectors.h"
#include "ops/roster/skills/skill_set.h"
#include "ops/roster/skills/texts.h"
#include "runtime/base/float_mode.h"

#include <stdlib.h>

typedef struct roster_change {
    trivet_roster *roster;
    trivet_skills given;
    bool only_adds;           /* it is an insert */
    trivet_vector_feed *feed; /* or NULL */
} roster_change;

/* Makes the set of a change that appends to the skills which its agent has. */
static trivet_status extend(const trivet_roster *roster, const trivet_store *store, size_t item,
                            const trivet_agent_fields *fields, trivet_skill_set **out_set,
                            trivet_error *error) {
    const trivet_skill_set *own = trivet_skills_of(store, item);
    trivet_skill_set whole = {.count = trivet_skill_count(store, item),
                              .from_text = own && own->from_text,
                              .names = own ? own->names : NULL};
    whole.vectors = malloc(whole.count * trivet_vector_bytes(store->shape) + 1);
    if (!whole.vectors) return trivet_out_of_memory(error);
    trivet_skills_copy(store, item, 0, whole.count, whole.vectors);
    const trivet_status status = trivet_skill_set_create(roster, &whole, fields, out_set, error);
    free(whole.vectors);
    return status;
}

static trivet_status write_rows(const trivet_roster *roster, trivet_write *write, size_t item,
                                const trivet_agent_fields *fields, const trivet_skill_set *set,
                                trivet_error *error) {
    trivet_new_vectors rows = {.first_row = item, .noun = "vector"};
    float *memory = NULL;
    trivet_status status = trivet_agent_rows(roster, fields, set, &rows.matrix, &memory, error);
    if (status == TRIVET_OK) status = trivet_write_vectors(write, &rows, error);
    free(memory);
    return status;
}

/* Gives an agent its skills, which may move it. The caller releases `*set`. */
static trivet_status write_skills(const roster_change *self, trivet_write *write, size_t index,
                                  const trivet_agent_fields *fields, size_t *item,
                                  trivet_skill_set **set, trivet_error *error) {
    const trivet_roster *roster = self->roster;
    const trivet_store *store = &write->version->store;
    if (fields->appends)
        TRIVET_TRY(extend(roster, store, *item, fields, set, error));
    else if (trivet_skills_need_set(roster, fields))
        TRIVET_TRY(trivet_skill_set_create(roster, NULL, fields, set, error));
    const size_t rows = fields->appends && *set ? (*set)->count : fields->rows;
    if (rows != trivet_store_item_end(store, *item) - *item)
        TRIVET_TRY(trivet_write_regroup(write, item, rows, error));
    const trivet_head *head = *set ? self->given.head : NULL;
    TRIVET_TRY(head ? trivet_head_write_row(head, index, write, *item, error)
                    : write_rows(roster, write, *item, fields, *set, error));
    for (size_t row = *item; row < *item + rows; row++)
        TRIVET_SET_STORED(float, write, BIASES, row, head ? head->biases[index] : 0);
    *set = trivet_skill_set_trim(roster, *set);
    trivet_write_object(write, TRIVET_ARRAY_SKILLS, *item, *set);
    trivet_write_vectorless(write, *item, !fields->vectors.rows);
    return trivet_write_status(write, error);
}

static trivet_status write_fields(trivet_write *write, size_t item,
                                  const trivet_agent_fields *fields, trivet_error *error) {
    const trivet_store *store = &write->version->store;
    const size_t end = trivet_store_item_end(store, item);
    trivet_write_stamp_item(write, item);
    for (size_t at = 0; at < store->shape->attribute_count; at++)
        if (fields->values[at] != TRIVET_KEPT_VALUE)
            trivet_write_attribute(write, item, at, fields->values[at]);
    if (fields->sets_min_score) {
        TRIVET_SET_STORED(float, write, MIN_SCORES, item, fields->min_score);
        write->version->has_min_scores |= fields->min_score > -INFINITY;
    }
    for (size_t row = item; fields->sets_capacity && row < end; row++)
        TRIVET_SET_STORED(uint64_t, write, CAPACITIES, row, fields->capacity);
    if (fields->sets_name) trivet_write_rename(write, item, fields->identity.name);
    if (fields->sets_tags) trivet_write_clear_tags(write, item, end);
    return trivet_write_add_tags(write, fields->tags, item, end, error);
}

static trivet_status find_or_add(const roster_change *self, trivet_write *write,
                                 const trivet_agent_fields *fields, size_t *out_item,
                                 trivet_error *error) {
    const trivet_id_list id = trivet_agent_id(fields);
    if (self->given.changes) return trivet_find_agent(write->version, id, out_item, error);
    *out_item = self->only_adds ? TRIVET_NOWHERE : trivet_item_find(write->version, id, 0);
    if (*out_item != TRIVET_NOWHERE) return TRIVET_OK;
    *out_item = write->version->store.row_count;
    TRIVET_TRY(trivet_write_append(write, fields->rows, error));
    return trivet_write_add_item(write, *out_item, fields->rows, &fields->identity, error);
}

static trivet_status write_agent(const roster_change *self, trivet_write *write, size_t index,
                                 const trivet_agent_fields *fields, trivet_error *error) {
    size_t item;
    TRIVET_TRY(find_or_add(self, write, fields, &item, error));
    trivet_skill_set *set = NULL;
    const trivet_status status =
        fields->rows ? write_skills(self, write, index, fields, &item, &set, error) : TRIVET_OK;
    trivet_release(set);
    TRIVET_TRY(status);
    TRIVET_TRY(write_fields(write, item, fields, error));
    TRIVET_TRY(trivet_write_status(write, error));
    return trivet_check_cancelled(error);
}

static trivet_status write_agents(trivet_write *write, void *context, trivet_error *error) {
    roster_change *self = context;
    self->given.next_row = 0;
    for (size_t at = 0, fed = 0; at < self->given.count; at++) {
        trivet_agent_fields fields;
        TRIVET_TRY(trivet_skills_read(&self->given, self->roster, at, &fields, error));
        if (self->feed)
            TRIVET_TRY(trivet_vector_feed_take(self->feed, fed, fields.vectors.rows,
                                               &fields.vectors, error));
        fed += fields.vectors.rows;
        TRIVET_TRY(
            trivet_about_agent(&fields, at, write_agent(self, write, at, &fields, error), error));
    }
    return TRIVET_OK;
}

size_t trivet_roster_guess_rows(const trivet_roster *roster, size_t agents) {
    const trivet_store_version *version = trivet_collection_pin(&roster->collection);
    const size_t each = version->store.row_count / trivet_max(version->store.item_count, 1);
    trivet_release(version);
    return trivet_min(agents, TRIVET_MAX_ROWS) * trivet_max(each, 1);
}

static trivet_status encode_and_write(roster_change *self, trivet_error *error) {
    const trivet_skills *given = &self->given;
    size_t rows;
    TRIVET_TRY(trivet_skills_encode(&self->given, self->roster, &rows, error));
    if (rows > TRIVET_MAX_ROWS)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu more rows are past the limit of %d",
                           rows, TRIVET_MAX_ROWS);
    const bool adds = given->agents;
    const size_t touched =
        adds ? given->count : trivet_roster_guess_rows(self->roster, given->count);
    const trivet_change change = {.apply = write_agents,
                                  .context = self,
                                  .items = touched,
                                  .vectors = rows + (given->appends ? touched : 0),
                                  .tags = given->tag_count,
                                  .adds = adds,
                                  .appends = self->only_adds,
                                  .replaces = adds && !self->only_adds};
    return trivet_collection_change(&self->roster->collection, &change, error);
}

static trivet_status run(roster_change self, trivet_error *error) {
    if (self.given.count > TRIVET_MAX_ROWS)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu %s are past the limit of %d",
                           self.given.count, self.only_adds ? "agents" : "changes",
                           TRIVET_MAX_ROWS);
    const trivet_float_mode mode = trivet_float_mode_enter();
    const trivet_status status = encode_and_write(&self, error);
    trivet_encoded_close(&self.given.encoded);
    trivet_float_mode_leave(mode);
    return status;
}

trivet_status trivet_roster_fill(trivet_roster *roster, const trivet_agent *agents, size_t count,
                                 const trivet_head *head, trivet_vector_feed *vectors,
                                 trivet_error *error) {
    if (head) roster->has_head = true;
    if (!count) return TRIVET_OK;
    TRIVET_REQUIRE(agents, error);
    return run(
        (roster_change){roster, {.agents = agents, .count = count, .head = head}, true, vectors},
        error);
}

trivet_status trivet_roster_insert(trivet_roster *roster, const trivet_agent *agents, size_t count,
                                   trivet_error *error) {
    TRIVET_REQUIRE(roster, error);
    return trivet_roster_fill(roster, agents, count, NULL, NULL, error);
}

trivet_status trivet_roster_update(trivet_roster *roster, const trivet_agent_change *changes,
                                   size_t count, trivet_error *error) {
    TRIVET_REQUIRE(roster, error);
    if (!count) return TRIVET_OK;
    TRIVET_REQUIRE(changes, error);
    return run((roster_change){.roster = roster, .given = {.changes = changes, .count = count}},
               error);
}

trivet_status trivet_roster_upsert(trivet_roster *roster, const trivet_agent *agents, size_t count,
                                   trivet_error *error) {
    TRIVET_REQUIRE(roster, error);
    if (!count) return TRIVET_OK;
    TRIVET_REQUIRE(agents, error);
    return run((roster_change){.roster = roster, .given = {.agents = agents, .count = count}},
               error);
}
