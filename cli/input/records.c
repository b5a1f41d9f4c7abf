#include "cli/input/records.h"

#include "cli/base/message.h"
#include "cli/base/progress.h"
#include "cli/base/ranks.h"

#include <unistd.h>

static void print_warning(void *name, const trivet_json_fault *warning) {
    say("%s: %s: %s", warning->problem == TRIVET_JSON_NOTE ? "note" : "warning",
        *(const char **)name, warning->message);
}

static void show_progress(void *name, size_t count) {
    progress_show(*(const char **)name, count, TRIVET_ALL_ROWS);
}

trivet_json_reader_options records_printing_options(const char **name,
                                                    const trivet_file_options *file_options) {
    trivet_json_reader_options options;
    trivet_json_reader_options_init(&options, sizeof options);
    options.on_warning = print_warning;
    options.on_progress = show_progress;
    options.user_data = (void *)name;
    options.file = file_options;
    return options;
}

bool records_open(records *input, const char *path, file_keys keys) {
    input->descriptor = open_input(path, &input->name);
    if (input->descriptor < 0) return false;
    const trivet_file_options file_options = keys_file_options(keys, input->name);
    trivet_json_reader_options options = records_printing_options(&input->name, &file_options);
    options.descriptor = input->descriptor;
    trivet_error error;
    return succeeded(trivet_json_reader_create(&options, &input->reader, &error), &error,
                     input->name);
}

void records_close(records *input) {
    if (input->descriptor > STDIN_FILENO) close(input->descriptor);
    trivet_json_reader_destroy(input->reader);
    *input = (records){.name = input->name};
}

trivet_json_options records_shared_options(void) {
    trivet_json_options options;
    trivet_json_options_init(&options, sizeof options);
    options.shard = ranks_self();
    options.shard_count = ranks_count();
    return options;
}

const char *records_hint(const trivet_json_fault *fault) {
    return fault && fault->problem == TRIVET_JSON_NEEDS_ENCODER ? " (--encoder)" : "";
}

bool records_succeeded(const char *name, const trivet_json_reader *reader, trivet_status status,
                       const trivet_error *error) {
    return status == TRIVET_OK ||
           FAIL("%s: %s%s", name, error->message, records_hint(trivet_json_reader_fault(reader)));
}

bool warn_of_zero_vectors(const char *file_name, size_t zeros, size_t total) {
    uint64_t counts[] = {zeros, total};
    if (!ranks_sum(counts, sizeof counts / sizeof *counts)) return false;
    char warning[TRIVET_MESSAGE_BYTES];
    if (counts[0])
        say("warning: %s: %s", file_name,
            trivet_describe_zero_vectors(counts[0], counts[1], warning));
    return true;
}
