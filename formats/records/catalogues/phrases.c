#include "formats/records/catalogues/phrases.h"

#include "formats/records/keys/survey.h"

static bool is_part(const char *object) {
    static const char *const keys[] = {"text",  "entity", "entityType",  "slot_name",
                                       "alias", "meta",   "userDefined", "parameterId"};
    const trivet_span text = trivet_value_at(object, "text");
    if (!text.begin || *text.begin != '"') return false;
    trivet_cursor cursor = {.at = object};
    for (trivet_span key, value; trivet_next_member(&cursor, &key, &value);) {
        size_t at = 0;
        while (at < TRIVET_COUNT(keys) && !trivet_span_is(trivet_span_inside(key), keys[at])) at++;
        if (at == TRIVET_COUNT(keys)) return false;
    }
    return true;
}

/* Any list of records may be under "data". Parts have nothing but their texts and entities, and the
 * spaces between their words. */
const char *trivet_phrase_parts(const char *value) {
    const trivet_span parts = trivet_value_at(value, "parts");
    const trivet_span list = parts.begin ? parts : trivet_value_at(value, "data");
    if (!list.begin || *list.begin != '[') return NULL;
    size_t count = 0;
    bool has_gap = parts.begin;
    trivet_cursor cursor = {.at = list.begin};
    for (trivet_span part; trivet_next_item(&cursor, &part); count++) {
        if (!is_part(part.begin)) return NULL;
        const trivet_span text = trivet_value_at(part.begin, "text");
        has_gap = has_gap || text.begin[1] == ' ' || text.end[-2] == ' ' ||
                  trivet_value_at(part.begin, "entity").begin ||
                  trivet_value_at(part.begin, "alias").begin;
    }
    return count == 1 || (count && has_gap) ? list.begin : NULL;
}

void trivet_phrase_add(trivet_json_text *json, const char *parts) {
    trivet_json_text_put(json, "\"");
    trivet_cursor cursor = {.at = parts};
    for (trivet_span part; trivet_next_item(&cursor, &part);) {
        const trivet_span text = trivet_value_at(part.begin, "text");
        trivet_json_text_add(json, trivet_span_inside(text));
    }
    trivet_json_text_put(json, "\"");
}
