/* Writes the arrays that go with a .npz file's matrix as a JSON record for each row, so that its id
 * and name are chosen as those of any other file are. */
#include "formats/io/support.h"
#include "formats/records/adapter/adapter.h"
#include "formats/vectors/npz.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

enum { MOST_COLUMNS = 16, CODE_BYTES = 4 };

typedef struct column {
    const char *name;
    trivet_source source;
    trivet_array array;
} column;

/* Converts in place, since no character is longer in UTF-8. NULs pad a string. */
static size_t convert_utf32(unsigned char *item, const trivet_array *array) {
    size_t length = 0;
    for (size_t at = 0; at < array->item_bytes; at += CODE_BYTES) {
        const uint32_t stored = (uint32_t)little_endian(item + at, CODE_BYTES);
        const uint32_t code = array->big_endian ? __builtin_bswap32(stored) : stored;
        if (!code) break;
        length += (size_t)utf8proc_encode_char(
            utf8proc_codepoint_valid((int32_t)code) ? (int32_t)code : 0xFFFD, item + length);
    }
    return length;
}

static void add_integer(trivet_json_text *json, const unsigned char *item,
                        const trivet_array *array) {
    const unsigned unused_bits = (64 - 8 * (unsigned)array->item_bytes) % 64;
    uint64_t bits = little_endian(item, array->item_bytes);
    if (array->big_endian) bits = __builtin_bswap64(bits) >> unused_bits;
    char digits[32];
    if (array->kind == 'i')
        (void)snprintf(digits, sizeof digits, "%" PRId64,
                       (int64_t)(bits << unused_bits) >> unused_bits);
    else
        (void)snprintf(digits, sizeof digits, "%" PRIu64, bits);
    trivet_json_text_put(json, digits);
}

static trivet_status add_cell(trivet_json_text *json, column *from, trivet_bytes *item,
                              trivet_error *error) {
    const trivet_array *array = &from->array;
    const trivet_status status =
        trivet_source_fill(&from->source, array->item_bytes, from->name, item, error);
    if (status != TRIVET_OK) return status;
    trivet_json_text_key(json, from->name);
    const char *text = (const char *)item->data;
    if (array->kind == 'U' || array->kind == 'S')
        trivet_json_text_quote(
            json,
            (trivet_span){text, text + (array->kind == 'U' ? convert_utf32(item->data, array)
                                                           : strnlen(text, array->item_bytes))});
    else
        add_integer(json, item->data, array);
    return TRIVET_OK;
}

static trivet_status write_columns(trivet_npz *npz, trivet_json_text *json, trivet_error *error) {
    column columns[MOST_COLUMNS];
    size_t count = 0;
    trivet_status status = TRIVET_OK;
    for (size_t at = 0; status == TRIVET_OK && at < npz->archive.count && count < MOST_COLUMNS;
         at++) {
        const trivet_archive_entry *entry = &npz->archive.entries[at];
        const size_t items = entry->array.rows * entry->array.columns;
        if (entry->array.rank == 1 && items != npz->rows &&
            trivet_meanings_of(entry->name) & TRIVET_MEANS_ID)
            status = REFUSE(error, FORMAT, "\"%.200s\" has %zu items, and there are %zu rows",
                            entry->name, items, npz->rows);
        if (!trivet_npz_is_column(npz, entry)) continue;
        column *added = &columns[count++];
        added->name = entry->name;
        status =
            trivet_archive_begin(&npz->archive, entry, true, &added->source, &added->array, error);
    }
    trivet_bytes item = {0};
    for (size_t row = 0; status == TRIVET_OK && count && row < npz->rows; row++) {
        trivet_json_text_put(json, "{");
        for (size_t at = 0; status == TRIVET_OK && at < count; at++)
            status = add_cell(json, &columns[at], &item, error);
        trivet_json_text_put(json, "}\n");
    }
    free(item.data);
    for (column *each = columns; each < columns + count; each++) {
        if (status == TRIVET_OK) {
            status = trivet_source_ended(&each->source, &(bool){false}, error);
            if (status != TRIVET_OK && error)
                trivet_error_set(error, status, "\"%.200s\": %s", each->name, error->message);
        }
        trivet_archive_end(&each->source);
    }
    return status;
}

static void write_names(const trivet_archive *archive, trivet_json_text *json) {
    for (size_t at = 0; at < archive->count; at++) {
        trivet_json_text_put(json, "{\"id\":");
        trivet_json_text_quote(json, trivet_span_of(archive->entries[at].name));
        trivet_json_text_put(json, "}\n");
    }
}

trivet_status trivet_npz_read_labels(trivet_npz *npz, const trivet_json_reader_options *options,
                                     trivet_json_reader **out_reader, trivet_error *error) {
    trivet_json_text json = {0};
    trivet_status status = TRIVET_OK;
    if (npz->matrix)
        status = write_columns(npz, &json, error);
    else
        write_names(&npz->archive, &json);
    if (status == TRIVET_OK && json.has_failed) status = NO_MEMORY(error);
    trivet_json_reader_options own = *options;
    own.text = json.bytes.items;
    own.bytes = json.bytes.count;
    own.descriptor = -1;
    if (status == TRIVET_OK && own.bytes)
        status = trivet_json_reader_create(&own, out_reader, error);
    free(json.bytes.items);
    if (!*out_reader) return status;
    trivet_adapter_of_columns(*out_reader, npz->note);
    *npz->note = '\0';
    return TRIVET_OK;
}
