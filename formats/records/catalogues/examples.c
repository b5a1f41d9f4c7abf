#include "formats/records/catalogues/examples.h"

#include "formats/records/catalogues/phrases.h"
#include "formats/records/keys/keys.h"

#include <stdlib.h>
#include <strings.h>

static bool is_given(trivet_span json) { return json.begin && !trivet_span_is(json, "null"); }

static bool is_blank(trivet_span text) {
    for (const char *at = text.begin; at < text.end; at++)
        if (*at == '\\' && strchr("nrt", at[1]))
            at++;
        else if (*at != ' ')
            return false;
    return true;
}

static void open_text(trivet_skill_texts *examples) {
    trivet_json_text_separate(&examples->texts);
    trivet_json_text_put(&examples->texts, "\"");
    examples->count++;
}

/* YAML reads the example 42 as a number, so any scalar counts. */
static void add_scalar(trivet_skill_texts *examples, trivet_span json) {
    if (!is_given(json) || *json.begin == '[' || *json.begin == '{' ||
        is_blank(trivet_span_unquoted(json)))
        return;
    open_text(examples);
    trivet_json_text_add(&examples->texts, trivet_span_unquoted(json));
    trivet_json_text_put(&examples->texts, "\"");
}

static void add_item(trivet_skill_texts *examples, trivet_span item) {
    static const char *const keys[] = {"text", "utterance", "input", "query", "content"};
    const size_t before = examples->count;
    const char *parts = trivet_phrase_parts(item.begin);
    if (parts) {
        trivet_json_text_separate(&examples->texts);
        trivet_phrase_add(&examples->texts, parts);
        examples->count++;
    }
    add_scalar(examples, item);
    for (size_t at = 0; at < TRIVET_COUNT(keys) && examples->count == before; at++)
        add_scalar(examples, trivet_value_at(item.begin, keys[at]));
}

void trivet_skill_texts_add(trivet_skill_texts *examples, trivet_span json) {
    if (!json.begin) return;
    add_scalar(examples, json);
    trivet_cursor cursor = {.at = json.begin};
    for (trivet_span item; *json.begin == '[' && trivet_next_item(&cursor, &item);)
        add_item(examples, item);
}

/* Rasa marks an entity as [Paris](city) or [Paris]{"entity":"city"}. Only "Paris" is said. */
static void add_without_entities(trivet_json_text *texts, trivet_span line) {
    for (const char *at = line.begin; (at = memchr(at, ']', (size_t)(line.end - at))); at++) {
        const char *open = memrchr(line.begin, '[', (size_t)(at - line.begin));
        const char *close = at[1] == '(' || at[1] == '{'
                                ? memchr(at, at[1] == '(' ? ')' : '}', (size_t)(line.end - at))
                                : NULL;
        if (!open || !close) continue;
        trivet_json_text_add(texts, (trivet_span){line.begin, open});
        trivet_json_text_add(texts, (trivet_span){open + 1, at});
        line.begin = close + 1;
        at = close;
    }
    trivet_json_text_add(texts, line);
}

/* Rasa has all of an intent's examples in one string, with "- " before each line. */
static void add_lines(trivet_skill_texts *examples, trivet_span text) {
    for (const char *begin = text.begin, *end; begin < text.end; begin = end + 2) {
        for (end = begin; end < text.end && !(*end == '\\' && end[1] == 'n');)
            end += *end == '\\' ? 2 : 1;
        const char *dash = begin + strspn(begin, " ");
        const trivet_span line = {*dash == '-' ? dash + 1 + strspn(dash + 1, " ") : dash, end};
        if (!is_blank(line)) {
            open_text(examples);
            add_without_entities(&examples->texts, line);
            trivet_json_text_put(&examples->texts, "\"");
        }
        if (end >= text.end) return;
    }
}

static void add_card_skills(trivet_skill_texts *examples, const char *skills) {
    trivet_cursor cursor = {.at = skills};
    for (trivet_span skill; trivet_next_item(&cursor, &skill);) {
        const size_t before = examples->count;
        add_scalar(examples, skill);
        add_scalar(examples, trivet_value_at(skill.begin, "description"));
        trivet_skill_texts_add(examples, trivet_value_at(skill.begin, "examples"));
        if (examples->count == before) add_scalar(examples, trivet_value_at(skill.begin, "name"));
        const trivet_span tags = trivet_value_at(skill.begin, "tags");
        if (!tags.begin || *tags.begin != '[' || !trivet_first_item(tags.begin).begin) continue;
        trivet_json_text_separate(&examples->tags);
        trivet_json_text_add(&examples->tags, trivet_span_inside(tags));
    }
}

static void add_field(trivet_skill_texts *examples, const trivet_field *field) {
    if (strcmp(trivet_field_name(field), "skills") == 0 && *field->value.begin == '[')
        add_card_skills(examples, field->value.begin);
    else if (field->meanings & TRIVET_MEANS_EXAMPLES && strncmp(field->value.begin, "\"- ", 3) == 0)
        add_lines(examples, trivet_span_unquoted(field->value));
    else
        trivet_skill_texts_add(examples, field->value);
}

/* Adds the fields with this meaning, and of this name if there is one, from the least depth that
 * has a text. */
static void add_fields(trivet_skill_texts *examples, const trivet_field *fields, size_t count,
                       unsigned meaning, const char *name) {
    size_t depth = SIZE_MAX;
    for (size_t at = 0; at < count && fields[at].depth <= depth; at++) {
        if (!(fields[at].meanings & meaning) ||
            (name && strcasecmp(trivet_field_name(&fields[at]), name) != 0))
            continue;
        const size_t before = examples->count;
        add_field(examples, &fields[at]);
        if (examples->count == before) continue;
        depth = fields[at].depth;
        if (examples->sources) examples->sources[at] = true;
    }
}

void trivet_skill_texts_find(trivet_skill_texts *examples, const trivet_field *fields,
                             size_t count) {
    const size_t before = examples->count;
    bool is_tool = false;
    bool is_card = false;
    bool is_route = false;
    for (const trivet_field *field = fields; field < fields + count; field++) {
        is_tool = is_tool || field->meanings & TRIVET_MEANS_SCHEMA ||
                  trivet_span_is(field->value, "\"function\"");
        is_card = is_card ||
                  (strcmp(trivet_field_name(field), "skills") == 0 && *field->value.begin == '[');
        is_route = is_route || (field->meanings & TRIVET_MEANS_EXAMPLES &&
                                field->shape != TRIVET_SHAPE_OBJECTS);
    }
    /* A tool's examples are of its arguments. */
    if (is_card || (is_tool && !is_route))
        add_fields(examples, fields, count, TRIVET_MEANS_DESCRIPTION, NULL);
    if (is_card || examples->count == before)
        add_fields(examples, fields, count, TRIVET_MEANS_EXAMPLES, NULL);
    if (examples->count == before)
        add_fields(examples, fields, count, TRIVET_MEANS_DESCRIPTION, NULL);
    if (examples->count == before && is_tool)
        add_fields(examples, fields, count, TRIVET_MEANS_NAME, "title");
    if (examples->count == before && is_tool)
        add_fields(examples, fields, count, TRIVET_MEANS_NAME, "name");
}

void trivet_skill_texts_mark_sources(const trivet_field *fields, size_t count, bool *out_sources) {
    trivet_skill_texts examples = {0};
    examples.sources = out_sources;
    trivet_skill_texts_find(&examples, fields, count);
    free(examples.texts.bytes.items);
    free(examples.tags.bytes.items);
}
