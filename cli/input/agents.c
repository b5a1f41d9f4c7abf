#include "cli/input/agents.h"

#include "cli/base/message.h"
#include "cli/base/ranks.h"
#include "cli/base/session.h"
#include "cli/input/notes.h"
#include "cli/input/records.h"
#include "cli/input/saved.h"

static bool needs_all_agents(void) { return ranks_count() > 1 && !ranks_self(); }

/* A bad text fails the whole insert, whose error could not name its line. */
static bool check_texts(const agent_file *agents, const trivet_json_agents *found) {
    line_notes notes = {.name = agents->name};
    for (size_t at = 0, text = 0; at < found->count; at++) {
        const trivet_agent *agent = &found->agents[at];
        for (size_t i = 0; i < agent->texts.count; i++, text++)
            if (trivet_text_is_bad(agent->verdicts[i]))
                notes_add_text(&notes, agents->encoder->encoder, found->text_lines[text],
                               agent->verdicts[i]);
    }
    return notes_finish(&notes, found->text_count, "texts");
}

static bool warn_of_cuts(const agent_file *agents, const trivet_json_agents *found) {
    const trivet_encoder *encoder = trivet_roster_encoder(agents->roster);
    if (!encoder) return true;
    arena memory = {0};
    size_t *lines = arena_take(&memory, found->count, sizeof *lines);
    for (size_t at = 0, text = 0; at < found->count; at++)
        for (size_t i = 0; i < found->agents[at].texts.count; i++, text++)
            if (found->agents[at].verdicts[i] == TRIVET_TEXT_CUT && !lines[at])
                lines[at] = found->text_lines[text];
    const bool ok = notes_tell_of_cuts(agents->name, encoder, lines, found->count, "agents");
    arena_free(&memory);
    return ok;
}

/* Makes this rank's shard or, with `takes_all`, a roster of every agent's id alone. */
static bool make_roster(agent_file *agents, trivet_runtime *runtime,
                        const trivet_json_agents *found, bool takes_all) {
    arena memory = {0};
    trivet_agent *chosen = arena_take(&memory, found->count, sizeof *chosen);
    size_t count = 0;
    for (size_t at = 0; at < found->count; at++) {
        if (takes_all) {
            trivet_agent_init(&chosen[count], sizeof *chosen);
            chosen[count++].given_id = found->agents[at].given_id;
        } else if (ranks_own_record(at)) {
            chosen[count++] = found->agents[at];
        }
    }
    trivet_roster_options options;
    trivet_roster_options_init(&options, sizeof options);
    options.attributes = found->attributes;
    options.storage = storage_of(agents->storage);
    if (agents->blend.given) options.blend = agents->blend.value;
    if (agents->encoder && !takes_all) {
        options.encoder = agents->encoder->encoder;
        options.texts_only = found->needs_default_encoder;
    }
    trivet_roster **roster = takes_all ? &agents->all_agents : &agents->roster;
    trivet_error error;
    trivet_status status =
        trivet_roster_create(runtime, takes_all ? 0 : found->dimension, &options, roster, &error);
    if (status == TRIVET_OK) status = trivet_roster_insert(*roster, chosen, count, &error);
    arena_free(&memory);
    return (status == TRIVET_OK || check_texts(agents, found)) &&
           succeeded(status, &error, agents->name);
}

static bool read_lines(agent_file *agents, trivet_runtime *runtime, agents_use use) {
    trivet_json_options options = records_shared_options();
    options.reads_vectors = use != AGENTS_BY_ATTRIBUTES;
    options.storage = storage_of(agents->storage);
    encoder_source *source = agents->encoder;
    records input = {0};
    bool ok = records_open(&input, agents->path, agents->keys) &&
              (!encoder_is_chosen(source, NULL) || encoder_load_on_all_ranks(source, runtime));
    options.encoder = source ? source->encoder : NULL;
    options.has_default_encoder = source;
    const trivet_json_agents *found = NULL;
    trivet_error error;
    ok = ok && records_succeeded(
                   input.name, input.reader,
                   trivet_json_read_agents(input.reader, NULL, &options, &found, &error), &error);
    agents->name = input.name;
    agents->count = ok ? found->count : 0;
    const bool is_unasked = ok && found->needs_default_encoder;
    ok = ok && (!is_unasked || encoder_load_on_all_ranks(source, runtime)) &&
         make_roster(agents, runtime, found, false);
    if (!ok && is_unasked && use == AGENTS_TO_SAVE)
        say("if the agents' texts are only labels, --no-encoder saves them without a model");
    ok = ok && warn_of_cuts(agents, found) &&
         (!needs_all_agents() || make_roster(agents, runtime, found, true)) &&
         warn_of_zero_vectors(agents->name, found->zero_vectors, found->vector_count);
    records_close(&input);
    return ok;
}

static bool restore_all_agents(agent_file *agents, trivet_runtime *runtime,
                               const saved_file *saved) {
    trivet_snapshot *outline = saved_without_vectors(saved);
    trivet_error error;
    const trivet_status status =
        trivet_roster_restore(runtime, outline, NULL, &agents->all_agents, &error);
    trivet_snapshot_destroy(outline);
    return succeeded(status, &error, saved->name);
}

static bool restore(agent_file *agents, trivet_runtime *runtime) {
    saved_file saved = {0};
    trivet_roster_options options;
    trivet_roster_options_init(&options, sizeof options);
    options.texts_only = agents->encoder && !agents->encoder->model;
    if (agents->blend.given) options.blend = agents->blend.value;
    const bool ok = saved_load_roster(&saved, agents->path, runtime, &options, &agents->roster) &&
                    saved_check_choice(&saved, "--storage", agents->storage, storage_words,
                                       trivet_roster_storage(agents->roster) == TRIVET_FLOAT16) &&
                    (!needs_all_agents() || restore_all_agents(agents, runtime, &saved));
    agents->name = saved.name;
    agents->count = saved.count;
    saved_close(&saved);
    return ok;
}

bool agents_load_encoder(agent_file *agents, trivet_runtime *runtime) {
    trivet_roster *roster = agents->roster;
    trivet_error error;
    return trivet_roster_encoder(roster) ||
           (encoder_load(agents->encoder, runtime, trivet_roster_origin(roster)) &&
            succeeded(trivet_roster_set_encoder(roster, agents->encoder->encoder, &error), &error,
                      agents->name));
}

bool agents_read(agent_file *agents, trivet_runtime *runtime, agents_use use) {
    if (use == AGENTS_BY_ATTRIBUTES) agents->encoder = NULL;
    if (!ranks_check_shared(agents->path) ||
        !(saved_is_at(agents->path) ? restore(agents, runtime) : read_lines(agents, runtime, use)))
        return false;
    if (ranks_self()) return true;
    if (!agents->count) return FAIL("%s: holds no agents", agents->name);
    if (use == AGENTS_BY_SIMILARITY && !trivet_roster_dimension(agents->roster))
        return FAIL("%s: no agent has an \"embedding\" or a \"text\"; --weight similarity=0 needs "
                    "neither",
                    agents->name);
    return !encoder_is_chosen(agents->encoder, trivet_roster_origin(agents->roster)) ||
           agents_load_encoder(agents, runtime);
}

void agents_free(agent_file *agents) {
    trivet_roster_destroy(agents->roster);
    trivet_roster_destroy(agents->all_agents);
}

trivet_names agents_attributes(const agent_file *agents, arena *memory) {
    const char **names = arena_take(memory, TRIVET_MAX_ATTRIBUTES + 1, sizeof *names);
    size_t count = 0;
    while ((names[count] = trivet_roster_attribute_name(agents->roster, count))) count++;
    return (trivet_names){names, count};
}
