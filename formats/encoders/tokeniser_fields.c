#include "formats/encoders/tokeniser_sections.h"
#include "runtime/base/support.h"

bool trivet_field_is(const json_t *value, const char *string) {
    return json_is_string(value) && json_string_length(value) == strlen(string) &&
           strcmp(json_string_value(value), string) == 0;
}

trivet_status trivet_refuse_section(const json_t *section, const char *role, trivet_error *error) {
    const json_t *type = json_object_get(section, "type");
    if (!json_is_string(type))
        return TRIVET_FAIL(error, TRIVET_ERROR_FORMAT, "the %s has no \"type\"", role);
    char name[64];
    (void)snprintf(name, sizeof name, "%s", json_string_value(type));
    for (char *at = name; *at; at++)
        if ((unsigned char)*at < ' ' || (unsigned char)*at > '~') *at = '?';
    return TRIVET_FAIL(error, TRIVET_ERROR_UNSUPPORTED, "the %s %s is not supported", role, name);
}

trivet_status trivet_refuse_field(const char *key, const char *expected, trivet_error *error) {
    return TRIVET_FAIL(error, TRIVET_ERROR_FORMAT, "\"%s\" should be %s", key, expected);
}

trivet_status trivet_field_flag(const json_t *object, const char *key, bool *flag,
                                trivet_error *error) {
    const json_t *value = json_object_get(object, key);
    if (trivet_section_is_absent(value)) return TRIVET_OK;
    if (!json_is_boolean(value)) return trivet_refuse_field(key, "true or false", error);
    *flag = json_is_true(value);
    return TRIVET_OK;
}

trivet_status trivet_field_text(const json_t *object, const char *key, trivet_text *out_text,
                                trivet_error *error) {
    const json_t *value = json_object_get(object, key);
    *out_text = (trivet_text){json_string_value(value), json_string_length(value)};
    return out_text->data ? TRIVET_OK : trivet_refuse_field(key, "a string", error);
}

trivet_status trivet_field_affix(const json_t *object, const char *key, trivet_affix *out_affix,
                                 trivet_error *error) {
    const json_t *value = json_object_get(object, key);
    if (!json_is_string(value)) return trivet_refuse_field(key, "a string", error);
    const size_t bytes = json_string_length(value);
    if (bytes > TRIVET_MOST_AFFIX_BYTES)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "\"%s\" has %zu bytes; the limit is %d", key,
                           bytes, TRIVET_MOST_AFFIX_BYTES);
    memcpy(out_affix->data, json_string_value(value), bytes);
    out_affix->bytes = (uint32_t)bytes;
    return TRIVET_OK;
}

trivet_status trivet_field_list(const json_t *object, const char *key, const json_t **out_list,
                                trivet_error *error) {
    *out_list = json_object_get(object, key);
    return json_is_array(*out_list) ? TRIVET_OK : trivet_refuse_field(key, "a list", error);
}
