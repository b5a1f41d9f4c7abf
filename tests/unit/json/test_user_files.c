/* What only a C caller sees of reading users' files. tests/cli/files has the formats. */
#include <trivet/libcsv.h>

#include "tests/dispatch/allocations.h"
#include "tests/unit/objects.h"

#include <xxhash.h>

static trivet_status open_file(const char *text, const trivet_file_options *file,
                               trivet_json_reader **out_reader) {
    DECLARE(trivet_json_reader_options, options);
    options.text = text;
    options.bytes = strlen(text);
    options.file = file;
    return trivet_json_reader_create(&options, out_reader, NULL);
}

static trivet_status read_rows(const char *text, const trivet_file_options *file,
                               trivet_error *error) {
    trivet_json_reader *reader = NULL;
    ASSERT_OK(open_file(text, file, &reader));
    const trivet_json_rows *rows = NULL;
    const trivet_status status = trivet_json_read_rows(reader, NULL, &rows, error);
    trivet_json_reader_destroy(reader);
    return status;
}

START_TEST(without_file_options_nothing_is_guessed) {
    DECLARE(trivet_file_options, file);
    static const char *const texts[] = {"{\"vector\":[1,0]}", "oak 0.6 0.8\n",
                                        "{\"data\":[{\"embedding\":[1]}]}"};
    for (size_t at = 0; at < TRIVET_COUNT(texts); at++) {
        ck_assert_int_eq(read_rows(texts[at], NULL, NULL), TRIVET_ERROR_FORMAT);
        ASSERT_OK(read_rows(texts[at], &file, NULL));
    }
}

START_TEST(csv_needs_a_splitter) {
    DECLARE(trivet_file_options, file);
    trivet_error error;
    ck_assert_int_eq(read_rows("id,x,y\na,1,2\n", &file, &error), TRIVET_ERROR_FORMAT);
    ck_assert_ptr_nonnull(strstr(error.message, "<trivet/libcsv.h>"));
    file.split_csv = trivet_split_csv;
    ASSERT_OK(read_rows("id,x,y\na,1,2\n", &file, &error));
}

/* A server tells a client's mistake from its own by the fault. */
START_TEST(bytes_that_are_no_text_are_a_fault) {
    DECLARE(trivet_file_options, file);
    trivet_json_reader *reader = NULL;
    const trivet_json_rows *rows = NULL;
    trivet_error error;
    ASSERT_OK(open_file("\x01\x02\x03\x04", &file, &reader));
    ck_assert_int_eq(trivet_json_read_rows(reader, NULL, &rows, &error), TRIVET_ERROR_FORMAT);
    const trivet_json_fault *fault = trivet_json_reader_fault(reader);
    ck_assert(fault && !fault->is_skipped);
    ck_assert_str_eq(fault->message, error.message);
    trivet_json_reader_destroy(reader);
}

START_TEST(the_key_that_was_taken_is_flagged) {
    static const char *const keys[] = {"missing", "b", "a"};
    bool found[TRIVET_COUNT(keys)] = {false};
    DECLARE(trivet_file_options, file);
    file.vector = (trivet_key_option){.keys = {keys, TRIVET_COUNT(keys)}, .found = found};
    ASSERT_OK(read_rows("{\"a\":[1],\"b\":[2]}", &file, NULL));
    ck_assert(!found[0] && found[1] && !found[2]);
    file.vector.keys.count = 1;
    ck_assert_int_eq(read_rows("{\"a\":[1]}", &file, NULL), TRIVET_ERROR_FORMAT);
    file.vector.is_optional = true;
    ASSERT_OK(read_rows("{\"a\":[1]}", &file, NULL));
    file.vector.keys.items = NULL;
    trivet_json_reader *reader = NULL;
    ck_assert_int_eq(open_file("", &file, &reader), TRIVET_ERROR_ARGUMENT);
}

static const char *const agent_files[] = {
    "text,label,tags\n\"one,\ntwo\",a,x|y\nthree four,b,\nfive six,a,z\n",
    "name;x0;x1\na;0,5;1\nb;2;3\n",
    "id,vec\na,\"[1. 2.]\"\n",
    "oak 0.6 0.8\nelm 1.0 0.0\n",
    "base: &base {capacity: 1}\nroutes:\n- <<: *base\n  name: a\n  utterances: [one, two]\n",
    "{\"result\":{\"tools\":[{\"name\":\"a\",\"description\":\"b c\",\"inputSchema\":{}}]}}",
    "{\"ids\":[\"a\",\"b\"],\"embeddings\":[[1,2],[3,4]]}",
    "[{\"d0\":0.5,\"d1\":1,\"name\":\"a\"}]"};

static uint64_t digest_of(const trivet_json_agents *found) {
    uint64_t digest = found->count;
    for (const trivet_agent *agent = found->agents; agent < found->agents + found->count; agent++) {
        digest = XXH3_64bits_withSeed(agent->given_id->text, agent->given_id->length,
                                      digest + agent->tags.count);
        digest = XXH3_64bits_withSeed(agent->vectors.data,
                                      agent->vectors.rows * agent->vectors.columns * sizeof(float),
                                      digest);
        for (size_t at = 0; at < agent->texts.count; at++)
            digest = XXH3_64bits_withSeed(agent->texts.items[at].data, agent->texts.items[at].bytes,
                                          digest);
    }
    return digest;
}

static bool run_once(int which, size_t refused, bool for_good, uint64_t *state_after) {
    DECLARE(trivet_file_options, file);
    file.split_csv = trivet_split_csv;
    DECLARE(trivet_json_options, options);
    options.has_default_encoder = true;
    trivet_json_reader *reader = NULL;
    const trivet_json_agents *found = NULL;
    const size_t outstanding = allocations_outstanding();
    allocations_refuse(refused, for_good);
    trivet_status status = open_file(agent_files[which], &file, &reader);
    if (status == TRIVET_OK) status = trivet_json_read_agents(reader, NULL, &options, &found, NULL);
    const bool reached = allocations_requested() > refused;
    allocations_refuse(SIZE_MAX, false);
    ck_assert_msg(status == TRIVET_OK || (reached && status == TRIVET_ERROR_MEMORY),
                  "file %d, request %zu: %s", which, refused, trivet_status_name(status));
    if (refused == SIZE_MAX) *state_after = digest_of(found);
    if (status == TRIVET_OK) ck_assert_uint_eq(digest_of(found), *state_after);
    trivet_json_reader_destroy(reader);
    ck_assert_uint_eq(allocations_outstanding(), outstanding);
    return reached;
}

START_TEST(lack_of_memory_is_an_error_and_never_another_result) {
    for (int which = 0; which < (int)TRIVET_COUNT(agent_files); which++)
        ck_assert_uint_gt(allocations_refuse_each(run_once, which), 5);
}

UNIT_MAIN("users' files", without_file_options_nothing_is_guessed, csv_needs_a_splitter,
          bytes_that_are_no_text_are_a_fault, the_key_that_was_taken_is_flagged,
          lack_of_memory_is_an_error_and_never_another_result)
