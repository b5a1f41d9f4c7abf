#include "formats/records/adapter/wide.h"

#include "formats/records/adapter/adapter.h"
#include "formats/records/fields.h"
#include "formats/records/keys/keys.h"

#include <ctype.h>
#include <stdlib.h>

/* Cuts the number off a key's name, and returns it, or SIZE_MAX if there is none. */
static size_t cut_number(char *name) {
    char *digits = name + strlen(name);
    while (digits > name && isdigit((unsigned char)digits[-1])) digits--;
    const size_t number = *digits ? strtoull(digits, NULL, 10) : SIZE_MAX;
    *digits = '\0';
    return number;
}

bool trivet_wide_start(trivet_wide *wide, trivet_json_reader *reader,
                       const trivet_read_request *request) {
    trivet_wide found = {.first = SIZE_MAX};
    size_t last = 0;
    bool has_fraction = false;
    bool has_other_use = false;
    trivet_cursor cursor = {.at = reader->record.json.begin};
    for (trivet_field field; trivet_survey_member(reader, request, NULL, &cursor, &field);) {
        if (trivet_may_be_vector(&field) || field.key == TRIVET_KEY_EMBEDDING) return true;
        has_other_use = has_other_use || trivet_is_likely_text(reader, request, &field) ||
                        field.key == TRIVET_KEY_ATTRIBUTES;
        const size_t number = cut_number(field.path);
        if (number == SIZE_MAX || field.is_attribute ||
            !trivet_value_number(field.value, &(double){0}))
            continue;
        if (found.count && strcmp(found.stem, field.path) != 0) return true;
        memcpy(found.stem, field.path, sizeof found.stem);
        found.count++;
        found.first = trivet_min(found.first, number);
        last = trivet_max(last, number);
        has_fraction = has_fraction || field.shape != TRIVET_SHAPE_INTEGER;
    }
    const size_t least = has_fraction && !has_other_use ? 2 : TRIVET_SURE_LENGTH;
    if (found.count < least || last - found.first + 1 != found.count) return true;
    found.numbers = trivet_read_allocated(reader, calloc(found.count, sizeof *found.numbers));
    if (!found.numbers) return false;
    *wide = found;
    reader->adapter->is_converted = true;
    trivet_adapter_note(reader, "taking \"%s%zu\" to \"%s%zu\" as the vector", found.stem,
                        found.first, found.stem, last);
    return true;
}

bool trivet_wide_gather(trivet_wide *wide, trivet_json_reader *reader) {
    trivet_json_text *record = &wide->built;
    trivet_json_text_open(record);
    memset(wide->numbers, 0, wide->count * sizeof *wide->numbers);
    char name[TRIVET_PATH_BYTES];
    trivet_cursor cursor = {.at = reader->record.json.begin};
    for (trivet_span key, value; trivet_next_member(&cursor, &key, &value);) {
        const size_t place =
            trivet_key_spell(key, name) ? cut_number(name) - wide->first : SIZE_MAX;
        if (place < wide->count && strcmp(name, wide->stem) == 0 && !wide->numbers[place].begin)
            wide->numbers[place] = value;
        else
            trivet_json_text_member(record, key, value);
    }
    if (!trivet_field_end(reader, TRIVET_NO_KEY, &cursor)) return false;
    trivet_json_text_key(record, "embedding");
    for (size_t at = 0; at < wide->count; at++) {
        if (!wide->numbers[at].begin)
            return TRIVET_RECORD_FAIL(reader, MISSING, TRIVET_KEY_EMBEDDING, "has no \"%s%zu\"",
                                      wide->stem, wide->first + at);
        trivet_json_text_put(record, at ? "," : "[");
        trivet_json_text_add(record, wide->numbers[at]);
    }
    trivet_json_text_put(record, "]");
    return trivet_json_text_give(record, reader);
}

void trivet_wide_clear(trivet_wide *wide) {
    free(wide->numbers);
    free(wide->built.bytes.items);
}
