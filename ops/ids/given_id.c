#include "ops/ids/given_id.h"

#include "runtime/base/support.h"

#include <xxhash.h>

trivet_given_id trivet_id_of_number(trivet_id number) {
    return (trivet_given_id){.kind = TRIVET_ID_NUMBER, .number = number};
}

trivet_given_id trivet_id_of_string(const char *text) {
    if (!text) return (trivet_given_id){0};
    return (trivet_given_id){.kind = TRIVET_ID_STRING, .text = text, .length = strlen(text)};
}

/* Returns the end of one or more digits, or NULL. */
static const char *pass_digits(const char *at, const char *end) {
    const char *first = at;
    while (at < end && *at >= '0' && *at <= '9') at++;
    return at > first ? at : NULL;
}

/* Whether what follows a number's whole part is a fraction, an exponent, both or nothing. */
static bool ends_a_number(const char *at, const char *end) {
    if (at < end && *at == '.') at = pass_digits(at + 1, end);
    if (at && at < end && (*at == 'e' || *at == 'E'))
        at = pass_digits(at + 1 + (at + 1 < end && (at[1] == '+' || at[1] == '-')), end);
    return at == end;
}

static trivet_given_id read_number(const char *text, size_t length) {
    const char *end = text + length;
    const char *digits = text + (length && *text == '-');
    const char *point = pass_digits(digits, end);
    if (!point || (*digits == '0' && point > digits + 1) || !ends_a_number(point, end))
        return (trivet_given_id){0};
    /* pandas writes 7 as 7.0. */
    const char *zeros = point + (point < end && *point == '.');
    while (zeros < end && *zeros == '0') zeros++;
    if (zeros == end) end = point;
    trivet_id number = 0;
    bool fits = digits == text && end == point;
    for (const char *at = digits; fits && at < point; at++)
        fits = !__builtin_mul_overflow(number, 10, &number) &&
               !__builtin_add_overflow(number, *at - '0', &number);
    if (fits && number != TRIVET_NO_ID) return trivet_id_of_number(number);
    return (trivet_given_id){
        .kind = TRIVET_ID_DECIMAL, .text = text, .length = (size_t)(end - text)};
}

trivet_given_id trivet_id_of_decimal(const char *text) {
    trivet_given_id id = text ? read_number(text, strlen(text)) : (trivet_given_id){0};
    if (id.kind == TRIVET_ID_NONE) id.text = text;
    return id;
}

bool trivet_id_equals(trivet_given_id a, trivet_given_id b) {
    if (a.kind != b.kind || !trivet_id_is_set(&a) || !trivet_id_is_set(&b)) return false;
    if (a.kind == TRIVET_ID_NUMBER) return a.number == b.number;
    return a.length == b.length && (!b.length || memcmp(a.text, b.text, a.length) == 0);
}

trivet_status trivet_id_check(const trivet_given_id *id, trivet_error *error) {
    const char *fault = NULL;
    if (id->kind == TRIVET_ID_NUMBER && id->number == TRIVET_NO_ID)
        fault = "is TRIVET_NO_ID, which is reserved";
    else if (id->kind == TRIVET_ID_NONE && id->text)
        fault = "is not a number";
    else if (id->kind != TRIVET_ID_NONE && !trivet_id_is_set(id))
        fault = "has no text, or an unknown kind";
    else if (id->kind == TRIVET_ID_STRING && !trivet_is_utf8(id->text, id->length, true))
        fault = "is not UTF-8";
    else if (id->kind == TRIVET_ID_DECIMAL &&
             !trivet_id_equals(*id, read_number(id->text, id->length)))
        fault = "is not a number as trivet_id_of_decimal gives it";
    return fault ? TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "its id %s", fault) : TRIVET_OK;
}

trivet_id trivet_id_hash(const trivet_given_id *id) {
    if (id->kind == TRIVET_ID_NUMBER) return id->number;
    const trivet_id hash =
        XXH3_64bits_withSeed(id->text, id->length, id->kind == TRIVET_ID_DECIMAL);
    return hash == TRIVET_NO_ID ? 0 : hash;
}

static trivet_given_id spell(trivet_id number, char digits[TRIVET_ID_DIGITS]) {
    char *first = digits + TRIVET_ID_DIGITS - 1;
    *first = '\0';
    do *--first = (char)('0' + number % 10);
    while (number /= 10);
    return trivet_id_of_string(first);
}

trivet_given_id trivet_id_lookalike(const trivet_given_id *id, char digits[TRIVET_ID_DIGITS]) {
    if (!trivet_id_is_set(id)) return (trivet_given_id){0};
    if (id->kind == TRIVET_ID_NUMBER) return spell(id->number, digits);
    if (id->kind == TRIVET_ID_DECIMAL)
        return (trivet_given_id){.kind = TRIVET_ID_STRING, .text = id->text, .length = id->length};
    const trivet_given_id number = read_number(id->text, id->length);
    const size_t length =
        number.kind == TRIVET_ID_NUMBER ? spell(number.number, digits).length : number.length;
    return length == id->length ? number : (trivet_given_id){0};
}

const char *trivet_id_read(trivet_span json, char *out_text, trivet_given_id *out_id) {
    if (*json.begin == '"') {
        *out_id = (trivet_given_id){.kind = TRIVET_ID_STRING, .text = out_text};
        return trivet_unquote(json, out_text, &out_id->length);
    }
    *out_id = read_number(json.begin, trivet_span_length(json));
    if (out_id->kind == TRIVET_ID_DECIMAL) {
        out_id->text = memcpy(out_text, json.begin, out_id->length);
        out_text[out_id->length] = '\0';
    }
    return NULL;
}

void trivet_printer_add_id(trivet_printer *text, const trivet_given_id *id) {
    char digits[TRIVET_ID_DIGITS];
    if (!trivet_id_is_set(id) || trivet_id_check(id, NULL) != TRIVET_OK)
        trivet_printer_put(text, "null");
    else if (id->kind == TRIVET_ID_NUMBER)
        trivet_printer_put(text, spell(id->number, digits).text);
    else if (id->kind == TRIVET_ID_STRING)
        trivet_printer_quote(text, id->text, id->length);
    else
        trivet_printer_add(text, id->text, id->length);
}

trivet_shown_id trivet_id_show(const trivet_given_id *id) {
    static const char cut[] = "...";
    trivet_shown_id shown;
    trivet_printer text = {shown.text, sizeof shown.text, 0};
    trivet_printer_add_id(&text, id);
    if (trivet_printer_end(&text) < sizeof shown.text) return shown;
    size_t kept = sizeof shown.text - sizeof cut;
    while ((shown.text[kept] & 0xC0) == 0x80) kept--; /* not inside a character */
    memcpy(shown.text + kept, cut, sizeof cut);
    return shown;
}
