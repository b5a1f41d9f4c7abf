#include "formats/records/syntax/spellings.h"

#include <ctype.h>
#include <strings.h>

static bool is_digit(char character) { return character >= '0' && character <= '9'; }

static const char *copy_digits(const char *at, char **out) {
    char *to = *out;
    while (is_digit(*at)) *to++ = *at++;
    *out = to;
    return at;
}

static const char *copy_word(const char *at, char *to, bool is_negative, char **out) {
    static const char *const words[][2] = {
        {"infinity", "Infinity"}, {"inf", "Infinity"}, {"nan", "NaN"}};
    for (size_t i = 0; i < TRIVET_COUNT(words); i++) {
        const size_t length = strlen(words[i][0]);
        if (strncasecmp(at, words[i][0], length) != 0) continue;
        /* C prints "-nan", which JSON's readers do not take. */
        *out = stpcpy(to - (is_negative && *words[i][1] == 'N'), words[i][1]);
        return at + length;
    }
    return NULL;
}

const char *trivet_spelt_number_copy(const char *at, char mark, char **out) {
    char *to = *out;
    const bool is_negative = *at == '-';
    *to = '-';
    to += is_negative;
    at += is_negative || *at == '+';
    /* "007" is a code, and in "[0,05]" the comma is a decimal mark. */
    if (*at == '0' && is_digit(at[1])) return NULL;
    if (*at == mark && is_digit(at[1]))
        *to++ = '0';
    else if (!is_digit(*at))
        return copy_word(at, to, is_negative, out);
    at = copy_digits(at, &to);
    if (*at == mark && is_digit(*++at)) {
        *to++ = '.';
        at = copy_digits(at, &to);
    }
    if (*at == 'e' || *at == 'E') {
        *to++ = *at++;
        if (*at == '-' || *at == '+') *to++ = *at++;
        if (!is_digit(*at)) return NULL;
        at = copy_digits(at, &to);
    }
    *out = to;
    return at;
}

bool trivet_is_spelt_number(trivet_span text, char mark) {
    enum { MOST_BYTES = 64 };
    char copy[MOST_BYTES + 1] = "";
    char json[MOST_BYTES + TRIVET_NUMBER_GROWTH + 1];
    const size_t length = trivet_span_length(text);
    if (length > MOST_BYTES) return false;
    memcpy(copy, text.begin, length);
    return trivet_spelt_number_copy(copy, mark, &(char *){json}) == copy + length;
}

bool trivet_is_spelt_integer(trivet_span text) {
    const char *first = text.begin + (text.begin < text.end && *text.begin == '-');
    for (const char *at = first; at < text.end; at++)
        if (!is_digit(*at)) return false;
    return first < text.end && (*first != '0' || trivet_span_length(text) == 1);
}

bool trivet_spelt_number_add(trivet_json_text *json, trivet_span text, char mark) {
    char *out = trivet_json_text_reserve(json, trivet_span_length(text) + TRIVET_NUMBER_GROWTH);
    if (!out) return true;
    const bool is_number = trivet_spelt_number_copy(text.begin, mark, &out) == text.end;
    if (is_number) trivet_json_text_wrote(json, out);
    return is_number;
}

enum { MOST_OPEN = 6 };

typedef struct list_copy {
    const char *at;
    char *out;
    /* What closes each open bracket, or 'f' for a call such as "array(", which makes no list. */
    char open[MOST_OPEN];
    size_t open_count, depth; /* the depth counts only lists */
    bool follows_item;
    char separator, earlier_separator; /* between numbers; NUL for spaces alone */
    size_t gaps;
    trivet_spelt_list found;
} list_copy;

static bool open_bracket(list_copy *copy) {
    const size_t name = isalpha((unsigned char)*copy->at)
                            ? strspn(copy->at, "abcdefghijklmnopqrstuvwxyz0123456789_.")
                            : 0;
    const char bracket = copy->at[name];
    const bool is_list = !name && (bracket == '[' || bracket == '{' || bracket == '(');
    if ((!is_list && bracket != '(') || copy->open_count == MOST_OPEN) return false;
    if (is_list && copy->found.count && !copy->found.has_brackets) return false;
    copy->open[copy->open_count++] = (char)(name             ? 'f'
                                            : bracket == '[' ? ']'
                                            : bracket == '{' ? '}'
                                                             : ')');
    copy->at += name + 1;
    if (!is_list) return true;
    if (copy->follows_item) *copy->out++ = ',';
    *copy->out++ = '[';
    copy->depth++;
    copy->follows_item = false;
    copy->found.has_brackets = true;
    return true;
}

static bool close_bracket(list_copy *copy) {
    if (!copy->open_count) return false;
    const char closing = copy->open[copy->open_count - 1];
    if (*copy->at != (closing == 'f' ? ')' : closing)) return false;
    copy->open_count--;
    copy->at++;
    if (closing == 'f') return true;
    *copy->out++ = ']';
    copy->depth--;
    copy->follows_item = true;
    return true;
}

static void pass_separator(list_copy *copy) {
    copy->at = trivet_skip_spaces(copy->at);
    if (*copy->at != ',' && *copy->at != ';' && *copy->at != '|') return;
    copy->separator = *copy->at;
    copy->at = trivet_skip_spaces(copy->at + 1);
}

static bool copy_number(list_copy *copy) {
    char *out = copy->out;
    *out = copy->follows_item ? ',' : '[';
    out += copy->follows_item || !copy->found.has_brackets;
    const char *end = trivet_spelt_number_copy(copy->at, '.', &out);
    if (!end || (*end != ',' && !strchr(" ;|])}\r\n\t", *end))) return false;
    /* In "[0,6 0,8]" the commas are decimal marks. */
    if (copy->follows_item && copy->gaps++ && copy->separator != copy->earlier_separator)
        return false;
    if (copy->follows_item) copy->earlier_separator = copy->separator;
    copy->separator = '\0';
    copy->at = end;
    copy->out = out;
    copy->follows_item = true;
    copy->found.count++;
    return true;
}

static trivet_spelt_verdict copy_list(list_copy *copy) {
    while (*copy->at && (copy->depth || !copy->found.has_brackets)) {
        if (copy_number(copy) || close_bracket(copy))
            pass_separator(copy);
        else if (open_bracket(copy))
            copy->at = trivet_skip_spaces(copy->at);
        else
            return strncmp(copy->at, "...", 3) == 0 ? TRIVET_SPELT_SHORTENED : TRIVET_SPELT_OTHER;
    }
    if (!copy->found.has_brackets) {
        *copy->out++ = ']';
        return copy->found.count && !copy->open_count ? TRIVET_SPELT_WHOLE : TRIVET_SPELT_OTHER;
    }
    if (copy->depth) return TRIVET_SPELT_UNCLOSED;
    /* Within a call, the rest is such as "dtype=float32)". */
    return (copy->open_count && !strchr(copy->at, '[')) || !*copy->at ? TRIVET_SPELT_WHOLE
                                                                      : TRIVET_SPELT_OTHER;
}

trivet_spelt_list trivet_spelt_list_add(trivet_json_text *json, const char *text) {
    /* The most growth is that of "inf " to "Infinity,". */
    list_copy copy = {.at = trivet_skip_spaces(text),
                      .out = trivet_json_text_reserve(json, 3 * strlen(text) + 2)};
    if (!copy.out) return copy.found;
    copy.found.verdict = copy_list(&copy);
    copy.found.stop = copy.at;
    if (copy.found.verdict == TRIVET_SPELT_WHOLE) trivet_json_text_wrote(json, copy.out);
    return copy.found;
}

/* Returns where the string ends, or NULL. Of Python's escapes, JSON lacks only \' and \xNN. */
static const char *add_string(trivet_json_text *json, const char *at) {
    const char quote = *at++;
    trivet_json_text_put(json, "\"");
    for (; *at != quote; at++) {
        if ((unsigned char)*at < ' ' || (*at == '\\' && (unsigned char)at[1] < ' ')) return NULL;
        if (*at == '\\' && at[1] == 'x') {
            trivet_json_text_put(json, "\\u00");
            at++;
            continue;
        }
        const bool is_escaped = *at == '\\';
        at += is_escaped;
        if (*at == '"' || (is_escaped && *at != '\'')) trivet_json_text_put(json, "\\");
        trivet_json_text_add(json, (trivet_span){at, at + 1});
    }
    trivet_json_text_put(json, "\"");
    return at + 1;
}

bool trivet_spelt_strings_add(trivet_json_text *json, const char *text) {
    if (*text != '[') return false;
    const size_t before = json->bytes.count;
    trivet_json_text_put(json, "[");
    const char *at = trivet_skip_spaces(text + 1);
    while (at && (*at == '"' || *at == '\'')) {
        trivet_json_text_separate(json);
        at = add_string(json, at);
        if (at) at += strspn(at, ", \r\n");
    }
    trivet_json_text_put(json, "]");
    const bool is_list = at && strcmp(at, "]") == 0;
    if (!is_list) json->bytes.count = before;
    return is_list;
}
