#include "formats/records/texts.h"

#include "formats/records/fields.h"
#include "formats/records/vectors.h"
#include "ops/collection/origin.h"

static trivet_input_rule rule_of(const trivet_origin *origin) {
    if (!origin->info) return TRIVET_VECTORS_ONLY;
    return origin->texts_only ? TRIVET_TEXTS_ONLY : TRIVET_TEXTS_OR_VECTORS;
}

trivet_input_rule trivet_rule_of_table(const trivet_table *table) {
    return rule_of(trivet_origin_of_table(table));
}

trivet_input_rule trivet_rule_of_roster(const trivet_roster *roster) {
    return rule_of(trivet_origin_of_roster(roster));
}

trivet_input_rule trivet_rule_of_options(const trivet_json_options *options) {
    if (options->encoder) return TRIVET_TEXTS_OR_VECTORS;
    return options->has_default_encoder ? TRIVET_EITHER_BUT_NOT_BOTH : TRIVET_VECTORS_ONLY;
}

bool trivet_record_is_text(const trivet_json_reader *reader) {
    const trivet_span json = trivet_record_value(reader, TRIVET_KEY_TEXT);
    return json.begin && !(*json.begin == '[' && *trivet_skip_spaces(json.begin + 1) == ']') &&
           !trivet_field_has_vectors(reader, TRIVET_KEY_EMBEDDING);
}

bool trivet_record_check_vectors(trivet_json_reader *reader, trivet_input_rule rule) {
    return rule != TRIVET_TEXTS_ONLY || !trivet_field_has_vectors(reader, TRIVET_KEY_EMBEDDING) ||
           TRIVET_RECORD_FAIL(
               reader, ORIGIN, TRIVET_KEY_EMBEDDING,
               "\"embedding\" is of unknown origin, so it cannot mix with texts that "
               "the default encoder takes: name the encoder that made it");
}

bool trivet_record_refuse_missing(trivet_json_reader *reader, trivet_input_rule rule,
                                  const char *complaint) {
    const trivet_key key = TRIVET_KEY_EMBEDDING;
    if (rule != TRIVET_VECTORS_ONLY)
        return TRIVET_RECORD_FAIL(reader, MISSING, key, "%s, and there is no \"text\"", complaint);
    if (!trivet_record_is_text(reader))
        return TRIVET_RECORD_FAIL(reader, MISSING, key, "%s", complaint);
    return TRIVET_RECORD_FAIL(
        reader, ORIGIN, key,
        "%s, and \"text\" cannot mix with vectors of unknown origin: name the "
        "encoder that made them",
        complaint);
}

static bool read_text(trivet_json_reader *reader, trivet_span json, trivet_text *out_text) {
    if (*json.begin != '"')
        return TRIVET_RECORD_FAIL(reader, TYPE, TRIVET_KEY_TEXT,
                                  "\"text\" should be a string, or a list of strings");
    char *data = trivet_read_take(reader, trivet_span_length(json), 1);
    if (!data) return false;
    out_text->data = data;
    const char *problem = trivet_unescape(json, data, &out_text->bytes);
    return !problem || TRIVET_RECORD_FAIL(reader, VALUE, TRIVET_KEY_TEXT, "\"text\" %s", problem);
}

bool trivet_record_texts(trivet_json_reader *reader, trivet_texts *out_texts) {
    const trivet_span json = reader->values[TRIVET_KEY_TEXT];
    trivet_cursor cursor = {.at = json.begin};
    trivet_span item = json;
    const bool is_list = *json.begin == '[';
    size_t count = !is_list;
    while (is_list && trivet_next_item(&cursor, &item)) count++;
    if (!trivet_field_end(reader, TRIVET_KEY_TEXT, &cursor)) return false;
    trivet_text *texts = trivet_read_take(reader, count, sizeof *texts);
    if (!texts) return false;
    cursor = (trivet_cursor){.at = json.begin};
    for (size_t at = 0; at < count; at++)
        if ((is_list && !trivet_next_item(&cursor, &item)) || !read_text(reader, item, &texts[at]))
            return false;
    *out_texts = (trivet_texts){texts, count};
    return true;
}

bool trivet_record_text(trivet_json_reader *reader, const char *noun, trivet_text *out_text) {
    trivet_texts texts;
    if (!trivet_record_texts(reader, &texts)) return false;
    if (texts.count != 1)
        return TRIVET_RECORD_FAIL(reader, VALUE, TRIVET_KEY_TEXT,
                                  "\"text\" has %zu texts, and a %s has one", texts.count, noun);
    *out_text = texts.items[0];
    return true;
}

bool trivet_read_pad(trivet_json_reader *reader, size_t list, size_t count) {
    const size_t had = reader->lists[list].count;
    if (had >= count) return true;
    float *zeros = trivet_read_append(reader, list, count - had, sizeof *zeros);
    if (zeros) memset(zeros, 0, (count - had) * sizeof *zeros);
    return zeros;
}
