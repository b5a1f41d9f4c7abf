#include "formats/records/reader.h"

#include "formats/records/adapter/adapter.h"
#include "runtime/base/sized.h"
#include "runtime/os/cancel.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

enum { QUOTED_BYTES = 20 };

TRIVET_DEFINE_INIT(trivet_json_reader_options, .descriptor = -1)
TRIVET_DEFINE_INIT(trivet_json_options, .most = SIZE_MAX, .waits = true, .reads_vectors = true,
                   .reads_ids = true, .shard_count = 1)

const char *const trivet_key_names[] = {
    [TRIVET_KEY_ID] = "id",
    [TRIVET_KEY_NAME] = "name",
    [TRIVET_KEY_TEXT] = "text",
    [TRIVET_KEY_EMBEDDING] = "embedding",
    [TRIVET_KEY_TAGS] = "tags",
    [TRIVET_KEY_ATTRIBUTES] = "attributes",
    [TRIVET_KEY_CAPACITY] = "capacity",
    [TRIVET_KEY_FROM_TEXT] = "from_text",
    [TRIVET_KEY_APPEND] = "append",
    [TRIVET_KEY_REQUIRE] = "require",
    [TRIVET_KEY_ANY] = "any",
    [TRIVET_KEY_FORBID] = "forbid",
    [TRIVET_KEY_EXCLUDE_AGENTS] = "exclude_agents",
    [TRIVET_KEY_EXCLUDE] = "exclude",
    [TRIVET_KEY_ONLY_AGENTS] = "only_agents",
    [TRIVET_KEY_ONLY] = "only",
    [TRIVET_KEY_RANGES] = "ranges",
    [TRIVET_KEY_MIN_SCORE] = "min_score",
    [TRIVET_KEY_MAX_DISTANCE] = "max_distance",
    [TRIVET_KEY_FEATURES] = "features",
    [TRIVET_KEY_LABEL] = "label",
    [TRIVET_KEY_WEIGHTS] = "weights",
    [TRIVET_KEY_DEFAULTS] = "defaults",
    [TRIVET_KEY_PENALTY] = "penalty",
    [TRIVET_KEY_SEED] = "seed",
    [TRIVET_KEY_MODEL_ATTRIBUTES] = "model_attributes",
    [TRIVET_KEY_MODEL_WEIGHT] = "model_weight",
    [TRIVET_KEY_MODEL_OUTPUT] = "model_output",
    [TRIVET_KEY_MODEL_CANDIDATES] = "model_candidates",
    [TRIVET_KEY_INDEX] = "index",
    [TRIVET_KEY_OBJECT] = "object",
    [TRIVET_NO_KEY] = "",
};

trivet_key trivet_key_find(trivet_key_set keys, trivet_span name) {
    for (; keys; keys &= keys - 1)
        if (trivet_span_is(name, trivet_key_names[__builtin_ctzll(keys)]))
            return (trivet_key)__builtin_ctzll(keys);
    return TRIVET_NO_KEY;
}

/* In pieces, so that the copy of a long text can be cancelled. */
static trivet_status copy_text(char *copy, const char *text, size_t bytes, trivet_error *error) {
    enum { PIECE_BYTES = 1 << 20 };
    for (size_t done = 0; done < bytes; done += PIECE_BYTES) {
        if (done) TRIVET_TRY(trivet_check_cancelled(error));
        memcpy(copy + done, text + done, bytes - done < PIECE_BYTES ? bytes - done : PIECE_BYTES);
    }
    copy[bytes] = '\0';
    return TRIVET_OK;
}

trivet_status trivet_json_reader_create(const trivet_json_reader_options *options,
                                        trivet_json_reader **out_reader, trivet_error *error) {
    TRIVET_REQUIRE(out_reader, error);
    *out_reader = NULL;
    trivet_json_reader_options known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_json_reader_options, &known, options, error));
    if (known.bytes) TRIVET_REQUIRE(known.text, error);
    if (known.other_keys.count) TRIVET_REQUIRE(known.other_keys.items, error);
    trivet_json_reader *reader = calloc(1, sizeof *reader);
    if (!reader) return trivet_out_of_memory(error);
    reader->options = known;
    reader->stream =
        (trivet_stream){.buffer = known.bytes < PTRDIFF_MAX ? malloc(known.bytes + 1) : NULL,
                        .capacity = known.bytes,
                        .filled = known.bytes,
                        .line = 1,
                        .has_ended = known.descriptor < 0};
    memcpy((void *)reader->key_names, (const void *)trivet_key_names, sizeof reader->key_names);
    trivet_status status = TRIVET_OK;
    if (!reader->stream.buffer ||
        !trivet_arena_copy_names(&reader->own_memory, &reader->options.other_keys))
        status = trivet_out_of_memory(error);
    else if (known.file)
        status = trivet_adapter_create(reader, known.file, error);
    if (status == TRIVET_OK)
        status = copy_text(reader->stream.buffer, known.text, known.bytes, error);
    if (status != TRIVET_OK) {
        trivet_json_reader_destroy(reader);
        return status;
    }
    *out_reader = reader;
    return TRIVET_OK;
}

void trivet_json_reader_destroy(trivet_json_reader *reader) {
    if (!reader) return;
    for (size_t at = 0; at < TRIVET_READER_LISTS; at++) free(reader->lists[at].items);
    trivet_adapter_destroy(reader->adapter);
    trivet_arena_clear(&reader->memory);
    trivet_arena_clear(&reader->own_memory);
    free(reader->stream.buffer);
    free(reader);
}

const trivet_json_fault *trivet_json_reader_fault(const trivet_json_reader *reader) {
    return reader && reader->fault.cause ? &reader->fault : NULL;
}

static void enter_modes(trivet_json_reader *reader) {
    reader->callers_locale = trivet_locale_enter();
    reader->callers_mode = trivet_float_mode_enter();
}

static void leave_modes(const trivet_json_reader *reader) {
    trivet_float_mode_leave(reader->callers_mode);
    trivet_locale_leave(reader->callers_locale);
}

void trivet_read_forget_fault(trivet_json_reader *reader) {
    if (reader && !reader->is_stuck) reader->fault.cause = NULL;
}

bool trivet_read_begin(trivet_json_reader *reader) {
    enter_modes(reader);
    if (reader->is_stuck) return false;
    reader->error.status = TRIVET_OK;
    trivet_arena_clear(&reader->memory);
    for (size_t at = 0; at < TRIVET_READER_LISTS; at++) reader->lists[at].count = 0;
    return true;
}

trivet_status trivet_read_end(trivet_json_reader *reader, trivet_error *error) {
    leave_modes(reader);
    reader->fault.is_skipped = !reader->is_stuck;
    if (error && reader->error.status != TRIVET_OK) *error = reader->error;
    return reader->error.status;
}

bool trivet_read_check(trivet_json_reader *reader, trivet_status status) {
    if (status == TRIVET_OK) return true;
    reader->error.status = status;
    reader->fault.cause = NULL;
    reader->is_stuck = true;
    return false;
}

void trivet_read_report_progress(trivet_json_reader *reader) {
    if (!reader->options.on_progress) return;
    leave_modes(reader);
    reader->options.on_progress(reader->options.user_data, reader->stream.count);
    enter_modes(reader);
}

trivet_status trivet_json_options_read(trivet_json_options *known, const trivet_json_options *given,
                                       trivet_error *error) {
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_json_options, known, given, error));
    if (known->shard < known->shard_count) return TRIVET_OK;
    return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "there is no shard %zu among %zu",
                       known->shard, known->shard_count);
}

void *trivet_read_allocated(trivet_json_reader *reader, void *memory) {
    if (!memory) trivet_read_check(reader, trivet_out_of_memory(&reader->error));
    return memory;
}

void *trivet_read_take(trivet_json_reader *reader, size_t count, size_t size) {
    return trivet_read_allocated(reader, trivet_arena_take(&reader->memory, count, size));
}

void *trivet_read_append(trivet_json_reader *reader, size_t list, size_t count, size_t size) {
    void *first =
        trivet_read_allocated(reader, trivet_list_reserve(&reader->lists[list], count, size));
    if (first) reader->lists[list].count += count;
    return first;
}

char *trivet_read_copy(trivet_json_reader *reader, trivet_span text) {
    const size_t length = trivet_span_length(text);
    char *copy = trivet_read_take(reader, length + 1, 1);
    if (!copy) return NULL;
    copy[length] = '\0';
    return memcpy(copy, text.begin, length);
}

trivet_record_place trivet_record_here(const trivet_json_reader *reader) {
    const trivet_stream *stream = &reader->stream;
    return (trivet_record_place){stream->count ? stream->count - 1 : 0,
                                 reader->record.line ? reader->record.line : stream->line,
                                 reader->id};
}

/* The fault points at `cause`, and at the message that it writes to `out_error`. */
static trivet_json_fault describe(const trivet_json_reader *reader, trivet_record_place place,
                                  trivet_status status, const char *cause,
                                  trivet_error *out_error) {
    if (reader->adapter && reader->adapter->has_rows)
        trivet_error_set(out_error, status, "row %zu (counting from 0): %s", place.index, cause);
    else if (reader->record.is_item)
        trivet_error_set(out_error, status, "line %zu, item %zu: %s", place.line, place.index + 1,
                         cause);
    else
        trivet_error_set(out_error, status, "line %zu: %s", place.line, cause);
    return (trivet_json_fault){.size = sizeof(trivet_json_fault),
                               .index = place.index,
                               .line = place.line,
                               .id = place.id,
                               .cause = cause,
                               .message = out_error->message};
}

static void refuse_at(trivet_json_reader *reader, trivet_record_place place, trivet_refusal why,
                      trivet_key key) {
    const trivet_status status = why == TRIVET_REFUSE_LIMIT     ? TRIVET_ERROR_LIMIT
                                 : why == TRIVET_REFUSE_UNKNOWN ? TRIVET_ERROR_NOT_FOUND
                                                                : TRIVET_ERROR_FORMAT;
    reader->fault = describe(reader, place, status, reader->cause, &reader->error);
    reader->fault.problem =
        why >= TRIVET_REFUSE_LIMIT ? TRIVET_JSON_BAD_VALUE : (trivet_json_problem)why;
    reader->fault.key = trivet_key_names[key];
}

void trivet_record_refuse(trivet_json_reader *reader, trivet_refusal why, trivet_key key,
                          const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(reader->cause, sizeof reader->cause, format, arguments);
    va_end(arguments);
    refuse_at(reader, trivet_record_here(reader), why, key);
}

void trivet_record_refuse_at(trivet_json_reader *reader, trivet_record_place place,
                             trivet_refusal why, trivet_key key, const char *cause) {
    (void)snprintf(reader->cause, sizeof reader->cause, "%s", cause);
    refuse_at(reader, place, why, key);
}

void trivet_record_expect(trivet_json_reader *reader, trivet_key key, const char *at,
                          const char *expected) {
    trivet_record_place place = trivet_record_here(reader);
    const char *begin = reader->record.json.begin;
    if (!begin) begin = reader->stream.buffer + reader->stream.start;
    place.line += trivet_span_count((trivet_span){begin, at}, '\n');
    const int quoted = (int)trivet_min(strcspn(at, "\r\n"), QUOTED_BYTES);
    (void)snprintf(reader->cause, sizeof reader->cause, "expected %s%s%.*s", expected,
                   quoted ? ", and found: " : "", quoted, at);
    refuse_at(reader, place, TRIVET_REFUSE_SYNTAX, key);
}

bool trivet_record_should_warn(trivet_json_reader *reader, const char *topic) {
    if (!reader->options.on_warning || reader->warning_count == TRIVET_MOST_WARNINGS) return false;
    const uint64_t hash = XXH3_64bits(topic, strlen(topic));
    for (size_t at = 0; at < reader->warning_count; at++)
        if (reader->warned[at] == hash) return false;
    reader->warned[reader->warning_count++] = hash;
    return true;
}

static void pass_on(trivet_json_reader *reader, const trivet_json_fault *warning) {
    if (!reader->options.on_warning) return;
    leave_modes(reader);
    reader->options.on_warning(reader->options.user_data, warning);
    enter_modes(reader);
}

void trivet_record_warn(trivet_json_reader *reader, trivet_record_place place, const char *key,
                        const char *format, ...) {
    char cause[TRIVET_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    trivet_error message;
    trivet_json_fault warning = describe(reader, place, TRIVET_ERROR_FORMAT, cause, &message);
    warning.problem = TRIVET_JSON_WARNING;
    warning.key = key;
    pass_on(reader, &warning);
}

void trivet_read_note(trivet_json_reader *reader, const char *note) {
    const trivet_json_fault told = trivet_note_of(note);
    pass_on(reader, &told);
}
