#include "tests/fuzz/user_file.h"

#include <trivet/libcsv.h>

#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

enum { REFUSED = 1 };

/* Returns a digest of what was read, or REFUSED after any fault. */
typedef uint64_t read_all(trivet_json_reader *reader, trivet_json_options *options);

static uint64_t mix(uint64_t digest, const void *bytes, size_t count) {
    return XXH3_64bits_withSeed(bytes, count, digest);
}

static uint64_t mix_matrix(uint64_t digest, trivet_matrix rows) {
    return mix(digest, rows.data, rows.rows * rows.columns * sizeof(float));
}

static uint64_t mix_texts(uint64_t digest, trivet_texts texts) {
    for (size_t at = 0; at < texts.count; at++)
        digest = mix(digest, texts.items[at].data, texts.items[at].bytes);
    return digest;
}

static uint64_t mix_id(uint64_t digest, trivet_given_id id) {
    return id.text ? mix(digest, id.text, id.length) : mix(digest, &id.number, sizeof id.number);
}

static uint64_t refusal(trivet_status status, const trivet_error *error) {
    FUZZ_REQUIRE(status == error->status && status != TRIVET_ERROR_MEMORY && *error->message);
    return REFUSED;
}

static uint64_t read_rows(trivet_json_reader *reader, trivet_json_options *options) {
    const trivet_json_rows *rows = NULL;
    trivet_error error;
    const trivet_status status = trivet_json_read_rows(reader, options, &rows, &error);
    if (status != TRIVET_OK) return refusal(status, &error);
    uint64_t digest = mix_texts(mix_matrix(rows->count, rows->vectors), rows->texts);
    for (size_t at = 0; rows->ids && at < rows->count; at++) {
        digest = mix_id(digest, rows->ids[at]);
        if (rows->names[at]) digest = mix(digest, rows->names[at], strlen(rows->names[at]));
    }
    return digest;
}

static uint64_t read_names(trivet_json_reader *reader, trivet_json_options *options) {
    options->reads_vectors = false;
    return read_rows(reader, options);
}

static uint64_t read_queries(trivet_json_reader *reader, trivet_json_options *options) {
    options->reads_ids = false;
    return read_rows(reader, options);
}

static uint64_t read_agents(trivet_json_reader *reader, trivet_json_options *options) {
    const trivet_json_agents *found = NULL;
    trivet_error error;
    const trivet_status status = trivet_json_read_agents(reader, NULL, options, &found, &error);
    if (status != TRIVET_OK) return refusal(status, &error);
    uint64_t digest = mix(0, found->text_lines, found->text_count * sizeof *found->text_lines);
    for (const trivet_agent *agent = found->agents;
         found->count && agent < found->agents + found->count; agent++)
        digest =
            mix_texts(mix_matrix(mix_id(digest, *agent->given_id), agent->vectors), agent->texts);
    return digest;
}

static bool goes_on(const trivet_json_reader *reader, trivet_status status, size_t count) {
    const trivet_json_fault *fault = trivet_json_reader_fault(reader);
    return status == TRIVET_OK ? count : fault && fault->is_skipped;
}

static uint64_t read_tasks(trivet_json_reader *reader, trivet_json_options *options) {
    static trivet_roster *roster;
    if (!roster)
        FUZZ_REQUIRE(trivet_roster_create(fuzz_runtime(), 2, NULL, &roster, NULL) == TRIVET_OK);
    options->label_key = "label";
    for (uint64_t digest = 0;;) {
        const trivet_json_tasks *batch = NULL;
        const trivet_status status =
            trivet_json_read_tasks(reader, roster, NULL, options, &batch, NULL);
        digest = status || digest == REFUSED ? REFUSED : mix_matrix(digest, batch->tasks->vectors);
        if (!goes_on(reader, status, batch->tasks->count)) return digest;
    }
}

static uint64_t read_texts(trivet_json_reader *reader, trivet_json_options *options) {
    for (uint64_t digest = 0;;) {
        const trivet_json_texts *batch = NULL;
        const trivet_status status = trivet_json_read_texts(reader, options, &batch, NULL);
        digest = status || digest == REFUSED ? REFUSED : mix_texts(digest, batch->texts);
        for (size_t at = 0; at < batch->count; at++)
            FUZZ_REQUIRE(trivet_json_write_embedded(batch, at, NULL, NULL, 0));
        if (!goes_on(reader, status, batch->count)) return digest;
    }
}

static void check_warning(void *user_data, const trivet_json_fault *warning) {
    FUZZ_REQUIRE(*warning->message);
    FUZZ_REQUIRE(warning->problem != TRIVET_JSON_NOTE || !(*(size_t *)user_data)++);
}

static uint64_t digest_of(read_all *read_kind, const char *path, const uint8_t *data, size_t taken,
                          int descriptor) {
    static const char *const keys[] = {"k", "a:c"};
    trivet_file_options file;
    trivet_file_options_init(&file, sizeof file);
    file.path = path;
    file.split_csv = trivet_split_csv;
    file.vector = (trivet_key_option){.keys = {keys, 2}, .is_optional = true};
    size_t notes = 0;
    trivet_json_reader_options source;
    trivet_json_reader_options_init(&source, sizeof source);
    source.text = (const char *)data;
    source.bytes = taken;
    source.descriptor = descriptor;
    source.file = &file;
    source.on_warning = check_warning;
    source.user_data = &notes;
    trivet_json_reader *reader = NULL;
    FUZZ_REQUIRE(trivet_json_reader_create(&source, &reader, NULL) == TRIVET_OK);
    trivet_json_options options;
    trivet_json_options_init(&options, sizeof options);
    options.has_default_encoder = true;
    const uint64_t digest = read_kind(reader, &options);
    trivet_json_reader_destroy(reader);
    return digest;
}

void fuzz_user_file(const char *path, const uint8_t *data, size_t size) {
    static read_all *const kinds[] = {read_rows,  read_names, read_agents,
                                      read_tasks, read_texts, read_queries};
    if (!size--) return;
    read_all *read_kind = kinds[*data++ % (sizeof kinds / sizeof *kinds)];
    const size_t taken = size / 2;
    const int rest = open(fuzz_file(0, data + taken, size - taken), O_RDONLY | O_CLOEXEC);
    FUZZ_REQUIRE(digest_of(read_kind, path, data, size, -1) ==
                 digest_of(read_kind, path, data, taken, rest));
    close(rest);
}
