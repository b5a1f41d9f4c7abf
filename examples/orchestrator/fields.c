/* From JSON to what Trivet takes. */
#include "orchestrator.h"

#include <event2/buffer.h>
#include <math.h>
#include <stdlib.h>

/* Parses the body, and takes it apart as json_unpack does. */
trivet_status unpack_body(exchange *x, trivet_error *error, const char *format, ...) {
    struct evbuffer *input = evhttp_request_get_input_buffer(x->http);
    const char *text = (const char *)evbuffer_pullup(input, -1);
    json_error_t cause;
    x->body = json_loadb(text ? text : "", text ? evbuffer_get_length(input) : 0,
                         JSON_REJECT_DUPLICATES, &cause);
    if (!x->body)
        return trivet_error_set(error, TRIVET_ERROR_ARGUMENT, "the body is not JSON at byte %d: %s",
                                cause.position, cause.text);
    va_list outputs;
    va_start(outputs, format);
    const int failed = json_vunpack_ex(x->body, &cause, JSON_STRICT, format, outputs);
    va_end(outputs);
    return failed ? trivet_error_set(error, TRIVET_ERROR_ARGUMENT, "in the body: %s", cause.text)
                  : TRIVET_OK;
}

/* A list of numbers is one row, and a list of such lists is several. */
trivet_status read_rows(const json_t *value, const char *key, size_t columns, trivet_matrix *out,
                        trivet_error *error) {
    const bool is_nested = json_is_array(json_array_get(value, 0));
    const size_t rows = is_nested ? json_array_size(value) : 1;
    for (size_t r = 0; r < rows; r++) {
        const size_t count = json_array_size(is_nested ? json_array_get(value, r) : value);
        if (count != columns)
            return trivet_error_set(error, TRIVET_ERROR_ARGUMENT,
                                    "'%s' must be a list of %zu numbers, and has %zu", key, columns,
                                    count);
    }
    float *numbers = calloc(rows * columns + 1, sizeof *numbers);
    if (!numbers) return trivet_error_set(error, TRIVET_ERROR_MEMORY, "no memory for '%s'", key);
    *out = trivet_matrix_of(NULL, rows, columns);
    out->data = numbers;
    for (size_t i = 0; i < rows * columns; i++) {
        const json_t *row = is_nested ? json_array_get(value, i / columns) : value;
        const json_t *number = json_array_get(row, i % columns);
        numbers[i] = (float)json_number_value(number);
        if (!json_is_number(number) || !isfinite(numbers[i]))
            return trivet_error_set(error, TRIVET_ERROR_ARGUMENT,
                                    "item %zu of '%s' is not a number that fits a float32", i, key);
    }
    return TRIVET_OK;
}

/* NULL is an empty list. The strings stay in the body. */
trivet_status read_names(const json_t *value, const char *key, trivet_names *out,
                         trivet_error *error) {
    const size_t count = json_array_size(value);
    const char **items = calloc(count + 1, sizeof *items);
    if (!items) return trivet_error_set(error, TRIVET_ERROR_MEMORY, "no memory for '%s'", key);
    *out = (trivet_names){items, count};
    bool is_sound = !value || json_is_array(value);
    for (size_t i = 0; is_sound && i < count; i++) {
        items[i] = json_string_value(json_array_get(value, i));
        is_sound = items[i] != NULL;
    }
    if (is_sound) return TRIVET_OK;
    return trivet_error_set(error, TRIVET_ERROR_ARGUMENT, "'%s' must be a list of strings", key);
}
