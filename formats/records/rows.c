/* Reads the rows of a table, or queries. */
#include "formats/records/adapter/adapter.h"
#include "formats/records/labels.h"
#include "formats/records/row_attributes.h"
#include "formats/records/texts.h"
#include "formats/records/vectors.h"

#include <stdio.h>

enum { NUMBERS = TRIVET_LABEL_LISTS, NAMES, TAGS, TEXTS, LINES, ATTRIBUTES };

static const trivet_key_set keys = TRIVET_KEY_BIT(ID) | TRIVET_KEY_BIT(NAME) |
                                   TRIVET_KEY_BIT(TEXT) | TRIVET_KEY_BIT(EMBEDDING) |
                                   TRIVET_KEY_BIT(TAGS) | TRIVET_SERVICE_KEYS;

typedef struct row_read {
    trivet_json_reader *reader;
    trivet_input_rule rule;
    bool has_encoders_columns; /* rather than the first vector's */
    size_t own, text_count;    /* this shard's rows so far, and those that are texts */
} row_read;

static row_read begin(trivet_json_reader *reader, const trivet_json_options *options) {
    const trivet_table *table = options->table;
    row_read work = {.reader = reader,
                     .rule = table ? trivet_rule_of_table(table) : trivet_rule_of_options(options)};
    const trivet_encoder_info *encoder =
        table ? trivet_table_origin(table) : trivet_encoder_describe(options->encoder);
    work.has_encoders_columns = encoder;
    if (encoder) reader->columns = encoder->dimension;
    if (work.rule == TRIVET_EITHER_BUT_NOT_BOTH && reader->columns) work.rule = TRIVET_VECTORS_ONLY;
    if (work.rule == TRIVET_EITHER_BUT_NOT_BOTH && reader->rows_are_texts)
        work.rule = TRIVET_TEXTS_ONLY;
    return work;
}

/* Rows are answered as they come, so the first decides for the rest. */
static void settle_rule(row_read *work) {
    trivet_json_reader *reader = work->reader;
    if (work->rule != TRIVET_EITHER_BUT_NOT_BOTH) return;
    /* A blank cell in a column of vectors does not make the table one of texts. */
    const bool has_vectors = trivet_field_has_vectors(reader, TRIVET_KEY_EMBEDDING) ||
                             trivet_adapter_has_vector_column(reader);
    reader->rows_are_texts = !has_vectors && trivet_record_is_text(reader);
    if (reader->rows_are_texts) work->rule = TRIVET_TEXTS_ONLY;
    if (has_vectors) work->rule = TRIVET_VECTORS_ONLY;
}

static bool read_vector(const row_read *work) {
    trivet_json_reader *reader = work->reader;
    const trivet_key key = TRIVET_KEY_EMBEDDING;
    trivet_vector_shape shape;
    if (!trivet_record_check_vectors(reader, work->rule) ||
        !trivet_read_pad(reader, NUMBERS, work->own * reader->columns) ||
        !trivet_field_vectors(reader, key, NUMBERS, &shape))
        return false;
    if (!shape.rows) {
        char complaint[TRIVET_MESSAGE_BYTES];
        (void)snprintf(complaint, sizeof complaint, "\"%s\" is missing or empty",
                       reader->key_names[key]);
        return trivet_record_refuse_missing(reader, work->rule, complaint);
    }
    if (shape.rows > 1)
        return TRIVET_RECORD_FAIL(reader, VALUE, key, "\"%s\" has %zu vectors, and a row is one",
                                  reader->key_names[key], shape.rows);
    if (!reader->columns) reader->columns = shape.columns;
    return shape.columns == reader->columns ||
           TRIVET_RECORD_FAIL(
               reader, VALUE, key, "the vector has dimension %zu, and %s have %zu", shape.columns,
               work->has_encoders_columns ? "the encoder's" : "earlier ones", reader->columns);
}

/* Exports write null or [] for a blank cell. Among texts, that is an empty one. */
static bool is_blank_text(const row_read *work) {
    return (work->rule == TRIVET_TEXTS_ONLY || work->rule == TRIVET_TEXTS_OR_VECTORS) &&
           trivet_record_has(work->reader, TRIVET_KEY_TEXT) &&
           !trivet_record_is_text(work->reader) &&
           !trivet_field_has_vectors(work->reader, TRIVET_KEY_EMBEDDING);
}

/* Of another shard's rows, one is read if that is the only way to know the columns. */
static bool read_input(row_read *work, bool is_own) {
    trivet_json_reader *reader = work->reader;
    settle_rule(work);
    const bool is_blank = is_blank_text(work);
    const bool is_text = is_blank || trivet_record_gives_text(reader, work->rule);
    if (!is_own) {
        if (is_text || reader->columns) return true;
        const bool is_good = read_vector(work);
        reader->lists[NUMBERS].count = 0;
        return is_good;
    }
    trivet_text text = {is_blank ? "" : NULL, 0};
    if (!(is_text ? is_blank || trivet_record_text(reader, "row", &text) : read_vector(work)) ||
        !trivet_record_note_line(reader, LINES))
        return false;
    work->own++;
    work->text_count += is_text;
    if (work->rule == TRIVET_VECTORS_ONLY) return true;
    trivet_text *listed = trivet_read_append(reader, TEXTS, 1, sizeof *listed);
    if (listed) *listed = text;
    return listed;
}

static void give_inputs(const row_read *work, trivet_json_rows *rows) {
    trivet_json_reader *reader = work->reader;
    const size_t vector_rows = work->text_count < work->own ? work->own : 0;
    (void)trivet_read_pad(reader, NUMBERS, vector_rows * reader->columns);
    rows->vectors = trivet_matrix_of(reader->lists[NUMBERS].items, vector_rows, reader->columns);
    if (work->text_count) rows->texts = (trivet_texts){reader->lists[TEXTS].items, work->own};
    rows->lines = reader->lists[LINES].items;
    rows->needs_default_encoder = work->rule == TRIVET_TEXTS_ONLY && !work->has_encoders_columns;
}

static bool read_labels(trivet_json_reader *reader, trivet_labels *labels) {
    const char **name = trivet_read_append(reader, NAMES, 1, sizeof *name);
    trivet_names *tags = trivet_read_append(reader, TAGS, 1, sizeof *tags);
    return name && tags && trivet_labels_read(labels, reader, true, name, tags);
}

/* An "index" that is the row's place says no more than the place does. */
static bool has_own_id(const trivet_json_reader *reader) {
    return trivet_record_value(reader, TRIVET_KEY_ID).begin ||
           reader->id.number != trivet_record_here(reader).index;
}

static void check_order(trivet_json_reader *reader) {
    const trivet_given_id index = trivet_record_index(reader);
    const trivet_record_place here = trivet_record_here(reader);
    if (index.kind != TRIVET_ID_NONE && index.number != here.index &&
        trivet_record_should_warn(reader, "\"index\""))
        trivet_record_warn(
            reader, here, "index",
            "\"index\" is %zu, but these vectors count in the file's order, where this is %zu",
            (size_t)index.number, here.index);
}

static void read_rows(trivet_json_reader *reader, const trivet_json_options *options,
                      trivet_json_rows *rows) {
    row_read work = begin(reader, options);
    trivet_read_request request =
        trivet_read_request_of(TRIVET_CONTENT_ROWS, keys, options->reads_vectors, work.rule);
    request.takes_ids = options->reads_ids;
    trivet_row_attributes attributes;
    if (!trivet_row_attributes_begin(&attributes, reader, options, ATTRIBUTES)) return;
    if (options->reads_ids) request.attributes = &attributes.wanted;
    if (!options->most && options->reads_vectors && !reader->columns && !reader->rows_are_texts)
        reader->record.is_unread = trivet_record_next(reader, &request) && read_input(&work, false);
    trivet_labels labels = {0};
    for (; rows->count < options->most &&
           (options->waits || !rows->count || trivet_record_is_ready(reader)) &&
           trivet_record_next(reader, &request);
         rows->count++) {
        const bool is_own = (reader->stream.count - 1) % options->shard_count == options->shard;
        if (options->reads_ids && !read_labels(reader, &labels)) break;
        if (options->reads_ids && !trivet_row_attributes_read(&attributes, rows->count)) break;
        if (options->reads_ids && !rows->has_ids) rows->has_ids = has_own_id(reader);
        if (!options->reads_ids) check_order(reader);
        if (options->reads_vectors && !read_input(&work, is_own)) break;
    }
    rows->distinct_tags = trivet_labels_close(&labels, reader);
    give_inputs(&work, rows);
    if (!options->reads_ids) return;
    rows->ids = reader->lists[TRIVET_LIST_IDS].items;
    rows->names = reader->lists[NAMES].items;
    rows->tags = reader->lists[TAGS].items;
    trivet_row_attributes_give(&attributes, rows);
}

trivet_status trivet_json_read_rows(trivet_json_reader *reader, const trivet_json_options *options,
                                    const trivet_json_rows **out_rows, trivet_error *error) {
    trivet_read_forget_fault(reader);
    TRIVET_REQUIRE(out_rows, error);
    *out_rows = NULL;
    TRIVET_REQUIRE(reader, error);
    trivet_json_options known;
    TRIVET_TRY(trivet_json_options_read(&known, options, error));
    trivet_json_rows *rows =
        trivet_read_begin(reader) ? trivet_read_take(reader, 1, sizeof *rows) : NULL;
    if (rows) {
        *rows = (trivet_json_rows){.size = sizeof *rows};
        read_rows(reader, &known, rows);
    }
    TRIVET_TRY(trivet_read_end(reader, error));
    *out_rows = rows;
    return TRIVET_OK;
}
