#include "ops/collection/saving/saved_ids.h"

#include "runtime/base/support.h"

#include <stdlib.h>

/* The format fixes this name. Every front end reads and writes the part. */
#define PART "python.ids"

static size_t write_ids(trivet_part_writer *writer, const trivet_saved_ids *saved, size_t count,
                        trivet_printer text) {
    trivet_printer_put(&text, "{\"ids\":[");
    for (size_t at = 0; at < count && trivet_parts_go_on(writer, at); at++) {
        if (at) trivet_printer_put(&text, ",");
        trivet_printer_add_id(&text, &saved->ids[at]);
    }
    trivet_printer_put(&text, "],\"next\":");
    const trivet_given_id next =
        trivet_id_of_number(trivet_min(saved->next_position, TRIVET_NO_ID - 1));
    trivet_printer_add_id(&text, &next);
    trivet_printer_put(&text, saved->ids_differ ? ",\"ids_differ\":true}" : "}");
    return text.length;
}

void trivet_saved_ids_add(trivet_part_writer *writer, const trivet_saved_ids *saved, size_t count) {
    if (writer->status != TRIVET_OK) return;
    const size_t bytes = write_ids(writer, saved, count, (trivet_printer){0});
    char *data = trivet_parts_add(writer, PART, TRIVET_PART_UINT8, bytes, TRIVET_FLAT);
    if (data) write_ids(writer, saved, count, (trivet_printer){data, bytes, 0});
}

/* Each id's text goes to the offset that its JSON has in `whole`, where it always fits. */
static bool read_id(const char *whole, trivet_span json, trivet_saved_ids *saved,
                    trivet_given_id *out_id) {
    return !trivet_id_read(json, saved->text + (json.begin - whole), out_id) &&
           trivet_id_is_set(out_id);
}

static bool read_list(const char *whole, trivet_span list, size_t count, trivet_saved_ids *saved) {
    if (*list.begin != '[') return false;
    trivet_cursor cursor = {.at = list.begin};
    size_t found = 0;
    for (trivet_span item; trivet_next_item(&cursor, &item); found++)
        if (found == count || (found % 1024 == 1023 && trivet_is_cancelled()) ||
            !read_id(whole, item, saved, &saved->ids[found]))
            return false;
    return !cursor.expected && found == count;
}

static bool read_object(const char *whole, size_t bytes, size_t count, trivet_saved_ids *saved) {
    trivet_cursor cursor = {.at = trivet_skip_spaces(whole)};
    if (*cursor.at != '{') return false;
    bool has_ids = false;
    trivet_given_id next = trivet_id_of_number(0);
    for (trivet_span key, value; trivet_next_member(&cursor, &key, &value);) {
        if (trivet_span_is(key, "\"ids\"")) has_ids = read_list(whole, value, count, saved);
        if (trivet_span_is(key, "\"next\"") && !read_id(whole, value, saved, &next)) return false;
        if (trivet_span_is(key, "\"ids_differ\""))
            saved->ids_differ = trivet_span_is(value, "true");
    }
    saved->next_position = next.number;
    return has_ids && next.kind == TRIVET_ID_NUMBER && !cursor.expected &&
           trivet_skip_spaces(cursor.at + 1) == whole + bytes;
}

trivet_saved_ids trivet_saved_ids_get(trivet_part_reader *reader, size_t count) {
    trivet_saved_ids saved = {0};
    if (!trivet_parts_has(reader, PART)) return saved;
    const trivet_part part =
        trivet_parts_get(reader, PART, TRIVET_PART_UINT8, TRIVET_ANY, TRIVET_FLAT);
    saved.ids = trivet_parts_allocate(reader, count, sizeof *saved.ids);
    saved.text = trivet_parts_allocate(reader, part.rows + 1, 1);
    char *whole = trivet_parts_allocate(reader, part.rows + 1, 1);
    if (whole && !read_object(memcpy(whole, part.data, part.rows), part.rows, count, &saved))
        reader->status = trivet_is_cancelled()
                             ? trivet_check_cancelled(reader->error)
                             : TRIVET_FAIL(reader->error, TRIVET_ERROR_FORMAT,
                                           "\"" PART "\" is not a JSON object with %zu ids", count);
    free(whole);
    return saved;
}

void trivet_saved_ids_free(trivet_saved_ids *saved) {
    free(saved->ids);
    free(saved->text);
}

bool trivet_ids_differ(const trivet_given_id *ids, const uint64_t *positions, size_t count) {
    for (size_t at = 0; at < count; at++)
        if (ids[at].kind == TRIVET_ID_NUMBER && ids[at].number != positions[at]) return true;
    return false;
}
