#include "ops/roster/saved_holds.h"

#include <inttypes.h>
#include <stdlib.h>

static size_t write_ids(const trivet_holds *holds, trivet_printer text) {
    for (size_t at = 0; at < holds->count; at++) {
        const trivet_hold *hold = &holds->picks[at];
        const trivet_given_id id =
            hold->task ? hold->task->id : trivet_id_of_number(holds->hashes[at]);
        if (!hold->has_only_hash) trivet_printer_add_id(&text, &id);
        trivet_printer_add(&text, "", 1);
    }
    return text.length;
}

static void add_tasks(const trivet_holds *holds, trivet_part_writer *writer) {
    const size_t bytes = write_ids(holds, (trivet_printer){0});
    char *ids = trivet_parts_add(writer, "hold_ids", TRIVET_PART_UINT8, bytes, TRIVET_FLAT);
    uint64_t *filters =
        trivet_parts_add(writer, "hold_filters", TRIVET_PART_UINT64, holds->count, TRIVET_FLAT);
    const char **names = trivet_parts_scratch(writer, holds->count, sizeof *names);
    if (!names) return;
    write_ids(holds, (trivet_printer){ids, bytes, 0});
    for (size_t at = 0; at < holds->count; at++) {
        filters[at] = holds->picks[at].filter;
        if (holds->picks[at].task) names[at] = holds->picks[at].task->name;
    }
    trivet_parts_add_strings(writer, "hold_names", names, holds->count);
    free((void *)names);
}

void trivet_holds_add_parts(const trivet_roster *roster, trivet_part_writer *writer) {
    const trivet_holds *holds = &roster->holds;
    const size_t count = holds->count;
    const size_t width = TRIVET_TERM_ATTRIBUTES + roster->attributes.count;
    trivet_id *hashes =
        trivet_parts_add(writer, "hold_tasks", TRIVET_PART_UINT64, count, TRIVET_FLAT);
    uint64_t *agents =
        trivet_parts_add(writer, "hold_agents", TRIVET_PART_UINT64, count, TRIVET_FLAT);
    float *scores =
        trivet_parts_add(writer, "hold_scores", TRIVET_PART_FLOAT32, count, TRIVET_FLAT);
    float *terms = trivet_parts_add(writer, "hold_terms", TRIVET_PART_FLOAT32, count, width);
    for (size_t at = 0; writer->status == TRIVET_OK && at < count; at++) {
        hashes[at] = holds->hashes[at];
        agents[at] = holds->picks[at].agent;
        scores[at] = holds->picks[at].score;
        memcpy(terms + at * width, holds->picks[at].terms, width * sizeof *terms);
    }
    if (count) add_tasks(holds, writer);
}

typedef struct saved_holds {
    size_t count, width;
    const trivet_id *hashes;
    const uint64_t *agents;
    const float *scores, *terms;
    /* These three are optional. */
    const uint64_t *filters;
    trivet_names ids, names;
} saved_holds;

static trivet_names get_optional(trivet_part_reader *reader, const char *name, size_t count) {
    return trivet_parts_has(reader, name) ? trivet_parts_get_strings(reader, name, count, count)
                                          : (trivet_names){0};
}

static saved_holds get_holds(trivet_part_reader *reader, size_t width) {
    const trivet_part hashes =
        trivet_parts_get(reader, "hold_tasks", TRIVET_PART_UINT64, TRIVET_ANY, TRIVET_FLAT);
    const size_t count = hashes.rows;
    saved_holds saved = {.count = count, .width = width, .hashes = hashes.data};
    saved.agents =
        trivet_parts_get(reader, "hold_agents", TRIVET_PART_UINT64, count, TRIVET_FLAT).data;
    saved.scores =
        trivet_parts_get(reader, "hold_scores", TRIVET_PART_FLOAT32, count, TRIVET_FLAT).data;
    saved.terms = trivet_parts_get(reader, "hold_terms", TRIVET_PART_FLOAT32, count, width).data;
    if (trivet_parts_has(reader, "hold_filters"))
        saved.filters =
            trivet_parts_get(reader, "hold_filters", TRIVET_PART_UINT64, count, TRIVET_FLAT).data;
    saved.ids = get_optional(reader, "hold_ids", count);
    saved.names = get_optional(reader, "hold_names", count);
    return saved;
}

/* False if the JSON is not the id with this hash. `text` has room for the JSON. */
static bool read_id(const char *json, trivet_id hash, char *text, trivet_given_id *out_id) {
    *out_id = trivet_id_of_number(hash);
    if (!*json) return hash != TRIVET_NO_ID;
    const trivet_span value = trivet_span_of_value(json);
    return !*value.end && !trivet_id_read(value, text, out_id) &&
           trivet_task_hash(out_id) == hash &&
           (trivet_id_is_set(out_id) || trivet_span_is(value, "null"));
}

static trivet_status restore_hold(trivet_roster *roster, const saved_holds *saved, size_t at,
                                  char *text, trivet_error *error) {
    const char *json = saved->ids.count ? saved->ids.items[at] : "";
    const size_t item = trivet_collection_item_at(&roster->collection, saved->agents[at]);
    trivet_given_id id;
    if (item == TRIVET_NOWHERE || !read_id(json, saved->hashes[at], text, &id) ||
        trivet_holds_find(&roster->holds, &id) != TRIVET_NOWHERE)
        return TRIVET_FAIL(error, TRIVET_ERROR_FORMAT,
                           "hold %zu, of agent %" PRIu64 " by task %" PRIu64
                           ", has no such agent, or no task of its own",
                           at, saved->agents[at], saved->hashes[at]);
    trivet_hold hold = {.agent = saved->agents[at],
                        .filter = saved->filters ? saved->filters[at] : 0,
                        .has_only_hash = !*json,
                        .score = saved->scores[at]};
    memcpy(hold.terms, saved->terms + at * saved->width, saved->width * sizeof *hold.terms);
    TRIVET_TRY(trivet_task_identity(&id, saved->names.count ? saved->names.items[at] : NULL,
                                    &hold.task, error));
    *trivet_holds_add(&roster->holds, saved->hashes[at]) = hold;
    trivet_roster_set_held(roster, item, roster->agents[item].held + 1);
    return TRIVET_OK;
}

void trivet_holds_restore(trivet_roster *roster, size_t attribute_count,
                          trivet_part_reader *reader) {
    const saved_holds saved = get_holds(reader, TRIVET_TERM_ATTRIBUTES + attribute_count);
    size_t longest = 0;
    for (size_t at = 0; at < saved.ids.count; at++)
        longest = trivet_max(longest, strlen(saved.ids.items[at]));
    char *text = trivet_parts_allocate(reader, longest + 1, 1);
    if (text) reader->status = trivet_holds_reserve(&roster->holds, saved.count, reader->error);
    for (size_t at = 0; reader->status == TRIVET_OK && at < saved.count; at++)
        reader->status = restore_hold(roster, &saved, at, text, reader->error);
    free(text);
    free((void *)saved.ids.items);
    free((void *)saved.names.items);
}
