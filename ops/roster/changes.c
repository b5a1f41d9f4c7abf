/* Updates and upserts a roster's agents. An upsert adds a blank agent for each id that is new, and
 * is from then on an update of every field. */
#include "ops/collection/rows.h"
#include "ops/collection/tags.h"
#include "ops/roster/layout.h"
#include "ops/roster/skills/skill_set.h"
#include "ops/roster/skills/texts.h"

#include <stdlib.h>

typedef struct agent_change {
    trivet_agent_fields fields;
    uint64_t position;               /* of its agent, once that is found */
    trivet_stored_identity *renamed; /* see trivet_revision_prepare_name */
    trivet_skill_set *skills;        /* all that its agent will have, or NULL */
} agent_change;

typedef struct roster_revision {
    trivet_roster *roster;
    trivet_revision revision;
    agent_change *changes;
    size_t count;
    bool adds;    /* it is an upsert */
    bool appends; /* some change does */
} roster_revision;

static size_t row_count_of(const trivet_store *store, size_t item) {
    return store->item_rows[item + 1] - store->item_rows[item];
}

static void apply(trivet_roster *roster, trivet_revision *revision, agent_change *change) {
    const trivet_agent_fields *fields = &change->fields;
    trivet_store *store = &roster->collection.store;
    size_t item = trivet_collection_item_at(&roster->collection, change->position);
    if (fields->rows && fields->rows != row_count_of(store, item))
        item = trivet_roster_regroup(roster, revision, item, fields->rows);
    const uint32_t *rows = store->item_rows + item;
    trivet_agent_state *agent = &roster->agents[item];
    if (fields->rows) {
        trivet_revision_put(revision, rows[0], rows[1]);
        trivet_skill_set_destroy(agent->skills);
        agent->skills = trivet_skill_set_trim(roster, change->skills);
        agent->bias = 0;
        change->skills = NULL;
        trivet_roster_mark_rows(roster, item, !fields->vectors.rows);
    }
    if (fields->sets_tags) trivet_revision_retag(revision, fields->tags, rows[0], rows[1]);
    for (size_t at = 0; at < store->attribute_count; at++) {
        if (fields->values[at] == TRIVET_KEPT_VALUE) continue;
        trivet_roster_set_attribute(roster, item, at, fields->values[at]);
        revision->changed = true;
    }
    if (fields->sets_min_score) {
        store->min_scores[item] = fields->min_score;
        trivet_stamp_labels(&store->stamps, rows[0], rows[1]);
        roster->has_min_scores = roster->has_min_scores || fields->min_score > -INFINITY;
        revision->changed = true;
    }
    if (fields->sets_capacity) {
        agent->capacity = fields->capacity;
        trivet_roster_set_held(roster, item, agent->held);
    }
    if (fields->sets_name) trivet_revision_rename(revision, item, &change->renamed);
}

/* Counts the rows and items that new and moved agents take. An id may repeat, so this
 * overestimates. */
static void count_room(const roster_revision *work, size_t *rows, size_t *items) {
    const trivet_collection *collection = &work->roster->collection;
    for (size_t at = 0; at < work->count; at++) {
        const trivet_agent_fields *fields = &work->changes[at].fields;
        if (!fields->rows) continue;
        const size_t item = trivet_collection_find(collection, trivet_agent_id(fields), 0);
        if (!*items && item != TRIVET_NOWHERE &&
            fields->rows == row_count_of(&collection->store, item))
            continue;
        *rows += fields->rows;
        ++*items;
    }
}

/* Finds or adds the change's agent, and does the rest of what can fail. */
static trivet_status prepare(roster_revision *work, trivet_insertion *insertion,
                             agent_change *change, trivet_error *error) {
    trivet_roster *roster = work->roster;
    const trivet_agent_fields *fields = &change->fields;
    size_t item;
    const trivet_status found =
        trivet_roster_find_agent(roster, trivet_agent_id(fields), &item, work->adds ? NULL : error);
    if (found != TRIVET_OK) {
        if (!work->adds) return found;
        item = insertion->next_item;
        TRIVET_TRY(trivet_insertion_add(insertion, &fields->identity, (trivet_names){0},
                                        fields->rows, error));
        roster->agents[item] = (trivet_agent_state){0};
    }
    change->position = roster->collection.store.positions[item];
    TRIVET_TRY(trivet_tags_number(&roster->collection, fields->tags, error));
    if (!fields->sets_name) return TRIVET_OK;
    return trivet_revision_prepare_name(&work->revision, item, fields->identity.name,
                                        &change->renamed, error);
}

static trivet_status prepare_all(roster_revision *work, trivet_error *error) {
    size_t rows = 0;
    size_t items = 0;
    count_room(work, &rows, &items);
    trivet_insertion insertion;
    TRIVET_TRY(trivet_insertion_begin(&insertion, &work->roster->collection, rows, items, error));
    trivet_status status = trivet_roster_match_room(work->roster, error);
    for (size_t at = 0; status == TRIVET_OK && at < work->count; at++) {
        agent_change *change = &work->changes[at];
        status = trivet_about_agent(&change->fields, at, prepare(work, &insertion, change, error),
                                    error);
    }
    trivet_insertion_end_blank(&insertion, status == TRIVET_OK);
    return status;
}

/* Makes the set of a change that appends to the skills which its agent has in the roster. */
static trivet_status extend_stored(const trivet_roster *roster, size_t item, agent_change *change,
                                   trivet_error *error) {
    const trivet_skill_set *own = roster->agents[item].skills;
    trivet_skill_set whole = own ? *own : (trivet_skill_set){0};
    whole.count = trivet_roster_skill_count(roster, item);
    whole.vectors = malloc(whole.count * trivet_vector_bytes(&roster->collection.store) + 1);
    if (!whole.vectors) return trivet_out_of_memory(error);
    trivet_roster_copy_skills(roster, item, whole.vectors);
    const trivet_status status =
        trivet_skill_set_create(roster, &whole, &change->fields, &change->skills, error);
    free(whole.vectors);
    return status;
}

/* `latest` has, by item, the skills that the call's earlier changes have left an agent, or NULL. */
static trivet_status follow_skills(const trivet_roster *roster, agent_change *change,
                                   const trivet_skill_set **latest, trivet_error *error) {
    trivet_agent_fields *fields = &change->fields;
    size_t item;
    TRIVET_TRY(trivet_roster_find_agent(roster, trivet_agent_id(fields), &item, error));
    TRIVET_TRY(fields->appends && !latest[item]
                   ? extend_stored(roster, item, change, error)
                   : trivet_skill_set_create(roster, fields->appends ? latest[item] : NULL, fields,
                                             &change->skills, error));
    latest[item] = change->skills;
    fields->rows = trivet_max(change->skills->count, 1);
    return TRIVET_OK;
}

/* Makes the changes' sets, and counts their rows. */
static trivet_status make_sets(const roster_revision *work, size_t *out_rows, trivet_error *error) {
    const trivet_roster *roster = work->roster;
    const trivet_skill_set **latest = NULL;
    if (work->appends) latest = calloc(roster->collection.store.item_count + 1, sizeof(void *));
    if (work->appends && !latest) return trivet_out_of_memory(error);
    trivet_status status = TRIVET_OK;
    for (size_t at = 0; status == TRIVET_OK && at < work->count; at++) {
        agent_change *change = &work->changes[at];
        if (latest && change->fields.rows)
            status = follow_skills(roster, change, latest, error);
        else if (trivet_skills_need_set(roster, &change->fields))
            status = trivet_skill_set_create(roster, NULL, &change->fields, &change->skills, error);
        status = trivet_about_agent(&change->fields, at, status, error);
        *out_rows += change->fields.rows;
    }
    free((void *)latest);
    return status;
}

static trivet_status stage(roster_revision *work, const agent_change *change, trivet_error *error) {
    trivet_matrix rows;
    float *memory = NULL;
    trivet_status status =
        trivet_agent_rows(work->roster, &change->fields, change->skills, &rows, &memory, error);
    if (status == TRIVET_OK)
        status = trivet_revision_stage(&work->revision, &rows, "vector", error);
    free(memory);
    return status;
}

static trivet_status revise(roster_revision *work, trivet_error *error) {
    /* An append starts from the roster's skills, so it cannot be staged before the lock. */
    if (work->appends) trivet_revision_begin_write(&work->revision);
    size_t rows = 0;
    TRIVET_TRY(make_sets(work, &rows, error));
    TRIVET_TRY(trivet_revision_reserve(&work->revision, rows, error));
    for (size_t at = 0; at < work->count; at++) {
        const agent_change *change = &work->changes[at];
        if (change->fields.rows)
            TRIVET_TRY(trivet_about_agent(&change->fields, at, stage(work, change, error), error));
    }
    if (!work->appends) trivet_revision_begin_write(&work->revision);
    TRIVET_TRY(prepare_all(work, error));
    for (size_t at = 0; at < work->count; at++)
        apply(work->roster, &work->revision, &work->changes[at]);
    trivet_roster_compact(work->roster, &work->revision);
    return TRIVET_OK;
}

static trivet_status read_and_revise(roster_revision *work, trivet_skills *given,
                                     trivet_error *error) {
    size_t rows;
    TRIVET_TRY(trivet_skills_encode(given, work->roster, &rows, error));
    for (size_t at = 0; at < work->count; at++) {
        TRIVET_TRY(trivet_skills_read(given, work->roster, at, &work->changes[at].fields, error));
        if (work->changes[at].fields.appends) work->appends = true;
    }
    trivet_status status =
        trivet_revision_open(&work->revision, &work->roster->collection, 0, error);
    if (status == TRIVET_OK) status = revise(work, error);
    trivet_revision_close(&work->revision);
    return status;
}

/* `given` has agents for an upsert, and changes for an update. */
static trivet_status run(trivet_roster *roster, trivet_skills given, trivet_error *error) {
    roster_revision work = {.roster = roster, .count = given.count, .adds = given.agents};
    if (work.count > TRIVET_MAX_ROWS)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu changes are past the limit of %d",
                           work.count, TRIVET_MAX_ROWS);
    work.changes = calloc(work.count, sizeof *work.changes);
    if (!work.changes) return trivet_out_of_memory(error);
    const trivet_float_mode mode = trivet_float_mode_enter();
    const trivet_status status = read_and_revise(&work, &given, error);
    trivet_encoded_close(&given.encoded);
    trivet_float_mode_leave(mode);
    for (size_t at = 0; at < work.count; at++) {
        trivet_stored_identity_release(work.changes[at].renamed);
        trivet_skill_set_destroy(work.changes[at].skills);
    }
    free(work.changes);
    return status;
}

trivet_status trivet_roster_update(trivet_roster *roster, const trivet_agent_change *changes,
                                   size_t count, trivet_error *error) {
    TRIVET_REQUIRE(roster, error);
    if (!count) return TRIVET_OK;
    TRIVET_REQUIRE(changes, error);
    return run(roster, (trivet_skills){.changes = changes, .count = count}, error);
}

trivet_status trivet_roster_upsert(trivet_roster *roster, const trivet_agent *agents, size_t count,
                                   trivet_error *error) {
    TRIVET_REQUIRE(roster, error);
    if (!count) return TRIVET_OK;
    TRIVET_REQUIRE(agents, error);
    return run(roster, (trivet_skills){.agents = agents, .count = count}, error);
}
