#include "formats/records/adapter/adapter.h"

#include "formats/records/adapter/items.h"
#include "formats/records/catalogues/catalogue.h"
#include "formats/records/csv/csv.h"
#include "formats/records/keys/keys.h"
#include "formats/records/syntax/json.h"
#include "runtime/base/sized.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

TRIVET_DEFINE_INIT(trivet_file_options, .path = NULL)

static trivet_status read_option(trivet_key_option *option, const char *default_name,
                                 trivet_error *error) {
    if (option->keys.count) TRIVET_REQUIRE(option->keys.items, error);
    for (size_t at = 0; at < option->keys.count; at++)
        TRIVET_REQUIRE(option->keys.items[at], error);
    if (!option->name) option->name = default_name;
    return TRIVET_OK;
}

trivet_status trivet_file_options_read(trivet_file_options *known, const trivet_file_options *given,
                                       trivet_error *error) {
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_file_options, known, given, error));
    TRIVET_TRY(read_option(&known->id, "the id option", error));
    TRIVET_TRY(read_option(&known->text, "the text option", error));
    TRIVET_TRY(read_option(&known->vector, "the vector option", error));
    return read_option(&known->label, "the label option", error);
}

static bool copy_option(trivet_arena *memory, trivet_key_option *option) {
    option->name = trivet_arena_copy_string(memory, option->name);
    return option->name && trivet_arena_copy_names(memory, &option->keys);
}

trivet_status trivet_adapter_create(trivet_json_reader *reader, const trivet_file_options *given,
                                    trivet_error *error) {
    reader->adapter = calloc(1, sizeof *reader->adapter);
    if (!reader->adapter) return trivet_out_of_memory(error);
    trivet_file_options *known = &reader->adapter->given;
    TRIVET_TRY(trivet_file_options_read(known, given, error));
    trivet_arena *memory = &reader->own_memory;
    known->path = trivet_arena_copy_string(memory, known->path ? known->path : "");
    const bool is_copied =
        known->path && copy_option(memory, &known->id) && copy_option(memory, &known->text) &&
        copy_option(memory, &known->vector) && copy_option(memory, &known->label);
    return is_copied ? TRIVET_OK : trivet_out_of_memory(error);
}

void trivet_adapter_destroy(trivet_adapter *adapter) {
    if (!adapter) return;
    trivet_csv_destroy(adapter->csv);
    trivet_catalogue_destroy(adapter->catalogue);
    trivet_wide_clear(&adapter->wide);
    trivet_order_clear(&adapter->order);
    free(adapter->items);
    free(adapter->built.bytes.items);
    free(adapter);
}

void trivet_adapter_note(trivet_json_reader *reader, const char *format, ...) {
    if (reader->adapter->is_settled) return;
    char *note = reader->adapter->note;
    char phrase[TRIVET_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(phrase, sizeof phrase, format, arguments);
    va_end(arguments);
    if (strstr(note, phrase)) return;
    trivet_printer text = {note, sizeof reader->adapter->note, strlen(note)};
    trivet_printer_put(&text, *note ? "; " : "");
    trivet_printer_put(&text, phrase);
    (void)trivet_printer_end(&text);
}

static bool next_line(trivet_json_reader *reader, const trivet_read_request *request) {
    return trivet_json_next(reader, request, false);
}

void trivet_adapter_of_columns(trivet_json_reader *reader, const char *note) {
    reader->adapter->next = next_line;
    reader->adapter->is_converted = reader->adapter->has_rows = true;
    trivet_adapter_note(reader, "%s", note);
}

static bool is_whole_agent(const char *object) {
    return trivet_value_at(object, "id").begin &&
           (trivet_value_at(object, "embedding").begin || trivet_value_at(object, "text").begin);
}

static bool settle(trivet_json_reader *reader, const trivet_read_request *request) {
    /* A record that is not whole shows only some of its keys, and its reader will say so. */
    trivet_cursor cursor = {.at = reader->record.json.begin};
    for (trivet_span key, value; trivet_next_member(&cursor, &key, &value);) continue;
    if (cursor.expected) return true;
    /* An agent needs no key at all, so the first may not show that a file is in Trivet's own
     * format. */
    trivet_adapter *adapter = reader->adapter;
    if (request->content == TRIVET_CONTENT_AGENTS && !adapter->is_converted &&
        reader->stream.count == 1 && !is_whole_agent(reader->record.json.begin))
        adapter->later_keys = trivet_json_later_keys(reader, request);
    if (reader->is_stuck) return false;
    if (request->takes_vectors && !adapter->wide.count &&
        !(adapter->later_keys & TRIVET_KEY_BIT(EMBEDDING)) &&
        (!trivet_wide_start(&adapter->wide, reader, request) ||
         (adapter->wide.count && !trivet_wide_gather(&adapter->wide, reader))))
        return false;
    size_t count = 0;
    trivet_field *fields = trivet_survey(reader, request, reader->record.json.begin, &count);
    const bool is_good = fields && trivet_keys_choose(reader, request, fields, count);
    free(fields);
    return is_good;
}

bool trivet_adapter_next_object(trivet_json_reader *reader, const trivet_read_request *request) {
    trivet_adapter *adapter = reader->adapter;
    reader->record = (trivet_record){0};
    if ((!adapter->next && !trivet_format_detect(reader, request)) ||
        !reader->adapter->next(reader, request) ||
        (adapter->wide.count && *reader->record.json.begin == '{' &&
         !trivet_wide_gather(&adapter->wide, reader)) ||
        (!adapter->is_settled && !settle(reader, request)))
        return false;
    if (adapter->is_settled && *adapter->note) {
        trivet_read_note(reader, adapter->note);
        *adapter->note = '\0';
    }
    return true;
}

bool trivet_adapter_next(trivet_json_reader *reader, const trivet_read_request *request) {
    if (trivet_catalogue_has_groups(reader->adapter->catalogue))
        return trivet_catalogue_next_group(reader);
    if (request->content == TRIVET_CONTENT_ROWS && !request->takes_ids && !reader->adapter->csv &&
        !reader->adapter->words.columns)
        return trivet_order_next(&reader->adapter->order, reader, request);
    do
        if (!trivet_adapter_next_object(reader, request)) return false;
    while (request->content == TRIVET_CONTENT_AGENTS && !reader->adapter->is_settled &&
           trivet_catalogue_skips(reader));
    return !reader->adapter->rewrites_agents || trivet_catalogue_rewrite(reader, request);
}

void trivet_adapter_bind(trivet_json_reader *reader) {
    const trivet_adapter *adapter = reader->adapter;
    for (trivet_key_role role = 0; !adapter->rewrites_agents && role < TRIVET_ROLE_COUNT; role++) {
        const trivet_key_choice *choice = &adapter->choices[role];
        const trivet_key key = trivet_key_of_role(role);
        if (!choice->is_made || strcmp(choice->path, trivet_key_names[key]) == 0) continue;
        const bool is_none = choice->is_named && !*choice->path;
        const trivet_span value =
            is_none ? (trivet_span){0} : trivet_value_at(reader->record.json.begin, choice->path);
        const bool stands_aside =
            !choice->is_named && reader->values[key].begin && *reader->values[key].begin != '{';
        reader->key_names[key] = stands_aside ? trivet_key_names[key] : choice->path;
        if (!stands_aside) reader->values[key] = value;
    }
}
