#include "formats/records/vectors.h"

#include "formats/records/fields.h"
#include "formats/records/number.h"

static bool refuse_type(trivet_json_reader *reader, trivet_key key) {
    return TRIVET_RECORD_FAIL(reader, TYPE, key,
                              "\"%s\" should be a list of numbers, or base64 of float32",
                              reader->key_names[key]);
}

/* Each digit's value plus one, so that any other byte has 0. */
static const uint8_t base64_digits[256] = {
    ['A'] = 1,  ['B'] = 2,  ['C'] = 3,  ['D'] = 4,  ['E'] = 5,  ['F'] = 6,  ['G'] = 7,  ['H'] = 8,
    ['I'] = 9,  ['J'] = 10, ['K'] = 11, ['L'] = 12, ['M'] = 13, ['N'] = 14, ['O'] = 15, ['P'] = 16,
    ['Q'] = 17, ['R'] = 18, ['S'] = 19, ['T'] = 20, ['U'] = 21, ['V'] = 22, ['W'] = 23, ['X'] = 24,
    ['Y'] = 25, ['Z'] = 26, ['a'] = 27, ['b'] = 28, ['c'] = 29, ['d'] = 30, ['e'] = 31, ['f'] = 32,
    ['g'] = 33, ['h'] = 34, ['i'] = 35, ['j'] = 36, ['k'] = 37, ['l'] = 38, ['m'] = 39, ['n'] = 40,
    ['o'] = 41, ['p'] = 42, ['q'] = 43, ['r'] = 44, ['s'] = 45, ['t'] = 46, ['u'] = 47, ['v'] = 48,
    ['w'] = 49, ['x'] = 50, ['y'] = 51, ['z'] = 52, ['0'] = 53, ['1'] = 54, ['2'] = 55, ['3'] = 56,
    ['4'] = 57, ['5'] = 58, ['6'] = 59, ['7'] = 60, ['8'] = 61, ['9'] = 62, ['+'] = 63, ['/'] = 64};

/* Returns how many bytes it wrote, or SIZE_MAX if the text is not base64. Lines may be wrapped. */
static size_t decode_base64(trivet_span text, uint8_t *out_bytes) {
    while (text.end > text.begin &&
           (text.end[-1] == '=' || text.end[-1] == '\n' || text.end[-1] == '\r'))
        text.end--;
    uint32_t bits = 0;
    size_t digits = 0;
    size_t count = 0;
    for (const char *at = text.begin; at < text.end; at++) {
        const unsigned digit = base64_digits[(uint8_t)*at];
        if (!digit && *at != '\n' && *at != '\r') return SIZE_MAX;
        if (!digit) continue;
        bits = bits << 6 | (digit - 1);
        if (++digits % 4) continue;
        out_bytes[count++] = (uint8_t)(bits >> 16);
        out_bytes[count++] = (uint8_t)(bits >> 8);
        out_bytes[count++] = (uint8_t)bits;
    }
    for (size_t left = digits % 4 * 6; left >= 8; left -= 8)
        out_bytes[count++] = (uint8_t)(bits >> (left - 8));
    return digits % 4 == 1 ? SIZE_MAX : count;
}

static bool read_base64(trivet_json_reader *reader, trivet_key key, trivet_span quoted, size_t list,
                        size_t *out_count) {
    trivet_span text = trivet_span_inside(quoted);
    /* Some writers escape '/' or '+'. */
    if (memchr(text.begin, '\\', trivet_span_length(text))) {
        if (!trivet_field_unquote(reader, key, quoted, &text.begin)) return false;
        text.end = text.begin + strlen(text.begin);
    }
    const size_t most = trivet_span_length(text) / 4 + 1;
    uint8_t *bytes = trivet_read_append(reader, list, most, sizeof(float));
    if (!bytes) return false;
    const size_t count = decode_base64(text, bytes);
    if (count % sizeof(float)) return refuse_type(reader, key);
    *out_count = count / sizeof(float);
    reader->lists[list].count -= most - *out_count;
    return true;
}

/* This loop is most of the time that a file of embeddings takes, so it does without a cursor. */
static bool read_numbers(trivet_json_reader *reader, trivet_key key, trivet_span json, size_t list,
                         size_t *out_count) {
    const size_t most = trivet_span_length(json) / 2;
    float *numbers = trivet_read_append(reader, list, most, sizeof *numbers);
    if (!numbers) return false;
    size_t count = 0;
    const char *at = trivet_skip_spaces(json.begin + 1);
    for (bool is_more = *at != ']'; is_more;) {
        const char *end = trivet_number_read(at, &numbers[count++]);
        if (!end)
            return trivet_field_end(
                reader, key,
                &(trivet_cursor){.at = at,
                                 .expected = *at == ']' ? "an item after the comma" : "a number"});
        end = trivet_skip_spaces(end);
        is_more = *end != ']';
        if (is_more && *end != ',')
            return trivet_field_end(reader, key,
                                    &(trivet_cursor){.at = end, .expected = "',' or ']'"});
        at = trivet_skip_spaces(end + 1);
    }
    *out_count = count;
    reader->lists[list].count -= most - count;
    return true;
}

static bool read_vector(trivet_json_reader *reader, trivet_key key, trivet_span json, size_t list,
                        size_t *out_count) {
    if (*json.begin == '[') return read_numbers(reader, key, json, list, out_count);
    /* A list in a string, as databases and converted CSV have it. */
    if (*json.begin == '"' && json.begin[1] == '[' &&
        trivet_span_of_value(json.begin + 1).end == json.end - 1)
        return read_numbers(reader, key, trivet_span_inside(json), list, out_count);
    return *json.begin == '"' ? read_base64(reader, key, json, list, out_count)
                              : refuse_type(reader, key);
}

static bool read_several(trivet_json_reader *reader, trivet_key key, trivet_span json, size_t list,
                         trivet_vector_shape *shape) {
    trivet_cursor cursor = {.at = json.begin};
    for (trivet_span item; trivet_next_item(&cursor, &item);) {
        size_t count = 0;
        if (!read_vector(reader, key, item, list, &count)) return false;
        if (!shape->rows++) shape->columns = count;
        if (count != shape->columns)
            return TRIVET_RECORD_FAIL(reader, VALUE, key,
                                      "\"%s\": vector %zu has %zu numbers, and the first has %zu",
                                      reader->key_names[key], shape->rows, count, shape->columns);
    }
    return trivet_field_end(reader, key, &cursor);
}

bool trivet_field_vectors(trivet_json_reader *reader, trivet_key key, size_t list,
                          trivet_vector_shape *out_shape) {
    const trivet_span json = trivet_record_value(reader, key);
    *out_shape = (trivet_vector_shape){0};
    if (!json.begin) return true;
    const trivet_matrix *beside = &reader->record.vector;
    if (beside->rows && key == TRIVET_KEY_EMBEDDING) {
        float *numbers = trivet_read_append(reader, list, beside->columns, sizeof *numbers);
        *out_shape = (trivet_vector_shape){1, beside->columns};
        return numbers && memcpy(numbers, beside->data, beside->columns * sizeof *numbers);
    }
    const char *first = trivet_skip_spaces(json.begin + 1);
    const bool is_nested = *json.begin == '[' && (*first == '[' || *first == '"');
    out_shape->rows = !is_nested;
    if (!(is_nested ? read_several(reader, key, json, list, out_shape)
                    : read_vector(reader, key, json, list, &out_shape->columns)))
        return false;
    if (!out_shape->columns) out_shape->rows = 0;
    return true;
}

bool trivet_field_has_vectors(const trivet_json_reader *reader, trivet_key key) {
    const trivet_span json = trivet_record_value(reader, key);
    return json.begin && strspn(json.begin, "[]\", \t\r\n") < trivet_span_length(json);
}
