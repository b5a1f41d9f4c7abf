/* Fuzzes records that have texts. A table or roster must take whatever the library reads for it,
 * bad texts apart, and a record that is written with its embedding must be UTF-8, and its good
 * texts must read back the same. */
#include "runtime/json/strings.h"
#include "tests/encoder/tiny.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

enum { WIDTH = 4 };

static trivet_json_reader *reader_of(const void *data, size_t size) {
    const trivet_json_reader_options options = {
        .size = sizeof options, .text = data, .bytes = size, .descriptor = -1};
    trivet_json_reader *reader = NULL;
    FUZZ_REQUIRE(trivet_json_reader_create(&options, &reader, NULL) == TRIVET_OK);
    return reader;
}

static void route(trivet_encoder *encoder, const trivet_json_options *options, const uint8_t *data,
                  size_t size) {
    trivet_json_reader *reader = reader_of(data, size);
    const trivet_json_agents *agents = NULL;
    trivet_roster_options kind;
    trivet_roster_options_init(&kind, sizeof kind);
    kind.encoder = encoder;
    const bool has_agents =
        trivet_json_read_agents(reader, NULL, options, &agents, NULL) == TRIVET_OK &&
        (options->encoder || agents->needs_default_encoder);
    if (has_agents) kind.attributes = agents->attributes, kind.texts_only = !options->encoder;
    trivet_roster *roster = NULL;
    trivet_error error;
    FUZZ_REQUIRE(trivet_roster_create(fuzz_runtime(), 0, &kind, &roster, NULL) == TRIVET_OK);
    if (has_agents && trivet_roster_insert(roster, agents->agents, agents->count, &error))
        FUZZ_REQUIRE(strstr(error.message, ": text "));
    trivet_json_reader_destroy(reader);

    reader = reader_of(data, size);
    const trivet_results results = {.size = sizeof results};
    for (bool goes_on = true; goes_on;) {
        const trivet_json_tasks *batch = NULL;
        goes_on = trivet_json_read_tasks(reader, roster, NULL, NULL, &batch, NULL) &&
                  trivet_json_reader_fault(reader)->is_skipped;
        FUZZ_REQUIRE(!trivet_roster_score(roster, batch->tasks, NULL, 1, NULL, &results, NULL));
    }
    trivet_json_reader_destroy(reader);
    trivet_roster_destroy(roster);
}

static void search(trivet_encoder *encoder, const trivet_json_options *options, const uint8_t *data,
                   size_t size) {
    trivet_json_reader *reader = reader_of(data, size);
    const trivet_json_rows *rows = NULL;
    if (trivet_json_read_rows(reader, options, &rows, NULL) == TRIVET_OK && rows->texts.count) {
        const trivet_table_options kind = {
            .size = sizeof kind, .encoder = encoder, .texts_only = rows->needs_default_encoder};
        const trivet_search_options asked = {.size = sizeof asked, .texts = rows->texts};
        const trivet_results results = {.size = sizeof results};
        trivet_table *table = NULL;
        FUZZ_REQUIRE(rows->texts.count == rows->count);
        FUZZ_REQUIRE(!trivet_table_create(fuzz_runtime(), 0, &kind, &table, NULL));
        FUZZ_REQUIRE(!trivet_table_search(table, &rows->vectors, 1, &asked, &results, NULL));
        trivet_table_destroy(table);
    }
    trivet_json_reader_destroy(reader);
}

static void write_back(const trivet_json_texts *read, size_t record) {
    const trivet_matrix ones = {.data = &(float){1}, .rows = read->texts.count, .columns = WIDTH};
    const size_t bytes = trivet_json_write_embedded(read, record, &ones, NULL, 0);
    char *line = malloc(bytes + 1);
    FUZZ_REQUIRE(trivet_json_write_embedded(read, record, &ones, line, bytes + 1) == bytes);
    FUZZ_REQUIRE(!memchr(line, '\n', bytes) && trivet_is_utf8(line, bytes, false));
    trivet_json_reader *reader = reader_of(line, bytes);
    const trivet_json_texts *again = NULL;
    FUZZ_REQUIRE(trivet_json_read_texts(reader, NULL, &again, NULL) == TRIVET_OK);
    const trivet_text *first = read->texts.items + read->starts[record];
    FUZZ_REQUIRE(again->texts.count == read->starts[record + 1] - read->starts[record]);
    for (size_t at = 0; at < again->texts.count; at++)
        if (trivet_is_utf8(first[at].data, first[at].bytes, false))
            FUZZ_REQUIRE(again->texts.items[at].bytes == first[at].bytes &&
                         memcmp(again->texts.items[at].data, first[at].data, first[at].bytes) == 0);
    trivet_json_reader_destroy(reader);
    free(line);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static trivet_encoder *encoder;
    const tiny_options shape = {.layers = 1, .width = WIDTH, .heads = 1, .most_tokens = 8};
    if (!encoder) encoder = tiny_encoder(fuzz_runtime(), &shape, TRIVET_PRECISION_INT16);
    trivet_json_options options;
    trivet_json_options_init(&options, sizeof options);
    options.has_default_encoder = true;
    for (int is_named = 0; is_named < 2; is_named++) {
        options.encoder = is_named ? encoder : NULL;
        route(encoder, &options, data, size);
        search(encoder, &options, data, size);
    }
    trivet_json_reader *reader = reader_of(data, size);
    for (bool goes_on = true; goes_on;) {
        const trivet_json_texts *read = NULL;
        goes_on = trivet_json_read_texts(reader, NULL, &read, NULL) &&
                  trivet_json_reader_fault(reader)->is_skipped;
        for (size_t record = 0; record < read->count; record++) write_back(read, record);
    }
    trivet_json_reader_destroy(reader);
    return 0;
}
