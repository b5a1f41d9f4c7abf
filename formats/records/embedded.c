/* Reads records of any kind for their texts. */
#include "formats/records/embedded.h"

#include "formats/records/texts.h"

#include <stdio.h>

enum { TEXTS, STARTS, LINES, RECORDS };
enum { ESCAPE_BYTES = 6 };

/* No string has a line break, so one can go, with the spaces that follow it. A byte that is not
 * UTF-8 becomes a lone surrogate's escape, as in Python: that is JSON, and still a bad text.
 * Returns the length, and writes nothing if `out_line` is NULL. */
static size_t write_as_one_line(trivet_span json, char *out_line) {
    size_t length = 0;
    for (const char *at = json.begin; at < json.end;) {
        if (*at == '\n' || *at == '\r') {
            at = trivet_skip_spaces(at);
            continue;
        }
        const size_t bytes = trivet_char_bytes(at, (size_t)(json.end - at));
        if (out_line && bytes) memcpy(out_line + length, at, bytes);
        if (out_line && !bytes)
            (void)snprintf(out_line + length, ESCAPE_BYTES + 1, "\\udc%02x", (unsigned char)*at);
        length += bytes ? bytes : ESCAPE_BYTES;
        at += trivet_max(bytes, 1);
    }
    if (out_line) out_line[length] = '\0';
    return length;
}

static const char *copy_as_one_line(trivet_json_reader *reader, trivet_span json) {
    char *copy = trivet_read_take(reader, write_as_one_line(json, NULL) + 1, 1);
    if (copy) (void)write_as_one_line(json, copy);
    return copy;
}

static bool keep_record(trivet_json_reader *reader) {
    const char *begin = reader->record.json.begin;
    const char *end = reader->record.json.end;
    trivet_span value = reader->values[TRIVET_KEY_EMBEDDING];
    const bool lacks_key = !value.begin;
    if (lacks_key) value = (trivet_span){end - 1, end - 1};
    trivet_text_record *record = trivet_read_append(reader, RECORDS, 1, sizeof *record);
    if (!record) return false;
    *record =
        (trivet_text_record){.before = copy_as_one_line(reader, (trivet_span){begin, value.begin}),
                             .after = copy_as_one_line(reader, (trivet_span){value.end, end}),
                             .lacks_key = lacks_key,
                             .is_list = *reader->values[TRIVET_KEY_TEXT].begin == '['};
    return record->before && record->after;
}

static bool note_start(trivet_json_reader *reader) {
    size_t *start = trivet_read_append(reader, STARTS, 1, sizeof *start);
    if (start) *start = reader->lists[TEXTS].count;
    return start;
}

/* Exports write null or [] for a blank cell. That is one empty text, so that the record is kept. */
static bool read_texts(trivet_json_reader *reader, trivet_texts *out_texts) {
    static const trivet_text blank = {"", 0};
    if (!trivet_record_has(reader, TRIVET_KEY_TEXT))
        return TRIVET_RECORD_FAIL(reader, MISSING, TRIVET_KEY_TEXT, "the record has no \"%s\"",
                                  reader->key_names[TRIVET_KEY_TEXT]);
    if (trivet_record_value(reader, TRIVET_KEY_TEXT).begin &&
        !trivet_record_texts(reader, out_texts))
        return false;
    if (!out_texts->count) *out_texts = (trivet_texts){&blank, 1};
    return true;
}

static bool read_record(trivet_json_reader *reader) {
    trivet_texts texts = {0};
    if (!read_texts(reader, &texts)) {
        trivet_record_salvage_id(reader);
        return false;
    }
    trivet_text *listed = trivet_read_append(reader, TEXTS, texts.count, sizeof *listed);
    if (listed) memcpy(listed, texts.items, texts.count * sizeof *listed);
    return listed && keep_record(reader) && trivet_record_note_line(reader, LINES) &&
           note_start(reader);
}

static const trivet_json_texts *read_batch(trivet_json_reader *reader,
                                           const trivet_json_options *options) {
    trivet_text_records *batch = trivet_read_take(reader, 1, sizeof *batch);
    if (!batch || !note_start(reader)) return NULL;
    const trivet_read_request request = {.content = TRIVET_CONTENT_TEXTS,
                                         .keys = TRIVET_KEY_BIT(TEXT) | TRIVET_KEY_BIT(EMBEDDING),
                                         .takes_texts = true,
                                         .is_awaited = !options->waits};
    size_t count = 0;
    for (size_t bytes = 0; trivet_batch_has_room(reader, options, count, bytes) &&
                           trivet_record_next(reader, &request) && read_record(reader);
         count++)
        bytes += trivet_span_length(reader->record.json);
    const trivet_list *lists = reader->lists;
    const size_t *starts = lists[STARTS].items;
    *batch = (trivet_text_records){.shown = {.size = sizeof batch->shown,
                                             .count = count,
                                             .texts = {lists[TEXTS].items, starts[count]},
                                             .starts = starts,
                                             .lines = lists[LINES].items},
                                   .records = lists[RECORDS].items};
    return &batch->shown;
}

trivet_status trivet_json_read_texts(trivet_json_reader *reader, const trivet_json_options *options,
                                     const trivet_json_texts **out_texts, trivet_error *error) {
    static const size_t start = 0;
    static const trivet_json_texts empty = {.size = sizeof empty, .starts = &start};
    trivet_read_forget_fault(reader);
    TRIVET_REQUIRE(out_texts, error);
    *out_texts = &empty;
    TRIVET_REQUIRE(reader, error);
    trivet_json_options known;
    TRIVET_TRY(trivet_json_options_read(&known, options, error));
    const trivet_json_texts *batch = trivet_read_begin(reader) ? read_batch(reader, &known) : NULL;
    if (batch) *out_texts = batch;
    return trivet_read_end(reader, error);
}
