#include "cli/input/records.h"

#include "cli/base/message.h"
#include "cli/base/progress.h"
#include "cli/base/ranks.h"

#include <unistd.h>

static void print_warning(void *user_data, const trivet_json_fault *warning) {
    say("warning: %s: %s", ((const records *)user_data)->name, warning->message);
}

static void show_progress(void *user_data, size_t count) {
    progress_show(((const records *)user_data)->name, count, TRIVET_ALL_ROWS);
}

void records_resume(records *input, const char *name, int descriptor, const char *taken,
                    size_t taken_bytes) {
    *input = (records){.name = name, .descriptor = descriptor};
    trivet_json_reader_options options;
    trivet_json_reader_options_init(&options, sizeof options);
    options.text = taken;
    options.bytes = taken_bytes;
    options.descriptor = descriptor;
    options.on_warning = print_warning;
    options.on_progress = show_progress;
    options.user_data = input;
    (void)allocated(trivet_json_reader_create(&options, &input->reader, NULL) == TRIVET_OK ? input
                                                                                           : NULL);
}

bool records_open(records *input, const char *path) {
    const int descriptor = open_input(path, &input->name);
    if (descriptor >= 0) records_resume(input, input->name, descriptor, NULL, 0);
    return descriptor >= 0;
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

bool records_succeeded(const records *input, trivet_status status, const trivet_error *error) {
    return status == TRIVET_OK || FAIL("%s: %s%s", input->name, error->message,
                                       records_hint(trivet_json_reader_fault(input->reader)));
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
