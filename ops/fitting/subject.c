#include "ops/fitting/subject.h"

#include "ops/ids/given_id.h"
#include "ops/ids/unknown_agent.h"
#include "runtime/base/sized.h"
#include "runtime/os/cancel.h"

#include <math.h>

trivet_status trivet_roster_restore_like(const trivet_roster *roster,
                                         const trivet_snapshot *snapshot, float blend,
                                         trivet_roster **out_roster, trivet_error *error) {
    trivet_roster_options options;
    trivet_roster_options_init(&options, sizeof options);
    options.encoder = trivet_roster_encoder(roster);
    options.texts_only = roster->collection.origin.texts_only;
    options.blend = blend;
    return trivet_roster_restore(roster->runtime, snapshot, &options, out_roster, error);
}

trivet_status trivet_roster_clone(trivet_roster *roster, float blend, trivet_roster **out_roster,
                                  trivet_error *error) {
    trivet_snapshot *snapshot = NULL;
    TRIVET_TRY(trivet_roster_snapshot(roster, &snapshot, error));
    const trivet_status status =
        trivet_roster_restore_like(roster, snapshot, blend, out_roster, error);
    trivet_snapshot_destroy(snapshot);
    return status;
}

trivet_status trivet_subject_open(trivet_subject *subject, trivet_roster *roster, float blend,
                                  trivet_error *error) {
    TRIVET_TRY(trivet_roster_clone(roster, blend, &subject->roster, error));
    TRIVET_TRY(trivet_identities_create(&subject->identities, error));
    TRIVET_TRY(trivet_roster_list(subject->roster, subject->identities, error));
    subject->count = trivet_identities_count(subject->identities);
    subject->dimension = trivet_roster_dimension(subject->roster);
    return subject->count ? TRIVET_OK
                          : TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "the roster has no agents");
}

void trivet_subject_close(trivet_subject *subject) {
    for (size_t at = 0; subject->copies && at < subject->count; at++)
        trivet_agent_copy_destroy(subject->copies[at]);
    trivet_identities_destroy(subject->identities);
    trivet_roster_destroy(subject->roster);
    trivet_arena_clear(&subject->memory);
}

trivet_status trivet_subject_read_agents(trivet_subject *subject, trivet_error *error) {
    subject->copies =
        trivet_arena_take_zeroed(&subject->memory, subject->count, sizeof(trivet_agent_copy *));
    if (!subject->copies) return trivet_out_of_memory(error);
    for (size_t at = 0; at < subject->count; at++) {
        TRIVET_TRY(trivet_check_cancelled(error));
        TRIVET_TRY(trivet_roster_copy_agent(subject->roster,
                                            trivet_identities_at(subject->identities, at).id,
                                            &subject->copies[at], error));
    }
    return TRIVET_OK;
}

size_t trivet_subject_index(const trivet_subject *subject, uint64_t position) {
    const uint64_t *positions = subject->identities->positions;
    size_t low = 0;
    for (size_t high = subject->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (positions[middle] < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low < subject->count && positions[low] == position ? low : TRIVET_NO_AGENT;
}

static trivet_status find_label(const trivet_subject *subject, const trivet_given_id *label,
                                size_t task, size_t *out_agent, trivet_error *error) {
    const trivet_store_version *version = trivet_collection_latest(&subject->roster->collection);
    *out_agent = TRIVET_NO_AGENT;
    if (trivet_id_is_absent(label)) return TRIVET_OK;
    const size_t item = trivet_item_find(version, (trivet_id_list){.given = label}, 0);
    if (item != TRIVET_NOWHERE) {
        *out_agent = trivet_subject_index(subject, trivet_store_position(&version->store, item));
        return TRIVET_OK;
    }
    char cause[TRIVET_MESSAGE_BYTES];
    if (!trivet_describe_unknown_agent(label, subject->identities, cause))
        return trivet_out_of_memory(error);
    return TRIVET_FAIL(error, TRIVET_ERROR_NOT_FOUND, "task %zu: its label is %s", task, cause);
}

trivet_status trivet_subject_read_labels(trivet_subject *subject, const trivet_tasks *tasks,
                                         const trivet_given_id *labels, trivet_tasks *out_tasks,
                                         size_t **out_agents, trivet_error *error) {
    if (labels) TRIVET_REQUIRE(tasks, error);
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_tasks, out_tasks, tasks, error));
    if (out_tasks->count) TRIVET_REQUIRE(labels, error);
    *out_agents = trivet_arena_take(&subject->memory, out_tasks->count, sizeof **out_agents);
    if (!*out_agents) return trivet_out_of_memory(error);
    for (size_t task = 0; task < out_tasks->count; task++)
        TRIVET_TRY(find_label(subject, &labels[task], task, *out_agents + task, error));
    return TRIVET_OK;
}

trivet_agent_change trivet_subject_change(const trivet_subject *subject, size_t index) {
    trivet_agent_change change;
    trivet_agent_change_init(&change, sizeof change);
    change.given_id = trivet_subject_agent(subject, index)->given_id;
    return change;
}

trivet_status trivet_subject_remove_min_scores(trivet_subject *subject, trivet_error *error) {
    static const float none = -INFINITY;
    trivet_agent_change *changes =
        trivet_arena_take(&subject->memory, subject->count, sizeof *changes);
    if (!changes) return trivet_out_of_memory(error);
    for (size_t index = 0; index < subject->count; index++) {
        changes[index] = trivet_subject_change(subject, index);
        changes[index].min_score = &none;
    }
    return trivet_roster_update(subject->roster, changes, subject->count, error);
}
