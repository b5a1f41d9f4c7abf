#include "cli/input/labelled_tasks.h"

#include "cli/base/message.h"
#include "cli/input/notes.h"

bool labelled_read(labelled_file *file, session *run, agent_file *agents,
                   const trivet_policy *policy) {
    if (!file->path) return true;
    if (!records_open(&file->input, file->path, (file_keys){.choices = agents->keys.choices}))
        return false;
    trivet_json_options options;
    trivet_json_options_init(&options, sizeof options);
    options.label_key = "label";
    trivet_error error;
    const trivet_status status = trivet_json_read_tasks(file->input.reader, agents->roster, policy,
                                                        &options, &file->read, &error);
    if (!records_succeeded(file->input.name, file->input.reader, status, &error)) return false;
    file->tasks = file->read->tasks;
    file->labels = file->read->labels;
    if (!file->tasks->count) return FAIL("%s: holds no tasks", file->input.name);
    file->verdicts = arena_take(&run->memory, file->tasks->count, sizeof *file->verdicts);
    return !file->tasks->texts.count || agents_load_encoder(agents, run->runtime);
}

void labelled_warn(const labelled_file *file, const agent_file *agents, size_t bad_inputs,
                   const char *fate) {
    if (!file->tasks) return;
    line_notes notes = {.name = file->input.name};
    for (size_t at = 0; at < file->tasks->texts.count; at++)
        notes_warn_of_text(&notes, trivet_roster_encoder(agents->roster), file->read->lines[at],
                           file->verdicts[at]);
    (void)notes_finish(&notes, file->tasks->count, "tasks");
    if (bad_inputs)
        say("warning: %s: a bad text or vector in %zu of %zu tasks; %s", file->input.name,
            bad_inputs, file->tasks->count, fate);
}
