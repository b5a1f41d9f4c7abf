#include "runtime/json/strings.h"

#include "runtime/base/support.h"

#include <stdio.h>

enum { FIRST_HIGH = 0xD800, FIRST_LOW = 0xDC00, END_LOW = 0xE000, END_CODES = 0x110000 };

/* The letters of the short escapes, and what each stands for. */
static const char letters[] = "\"\\bfnrt/";
static const char meanings[] = "\"\\\b\f\n\r\t/";

static bool is_high(uint32_t code) { return code >= FIRST_HIGH && code < FIRST_LOW; }
static bool is_low(uint32_t code) { return code >= FIRST_LOW && code < END_LOW; }

/* Reads one character, and returns its length, or 0 if it is not well formed. */
static size_t read_code(const char *text, size_t left, uint32_t *out_code) {
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *out_code = bytes[0];
    if (bytes[0] < 0x80) return 1;
    const size_t length = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;
    if (bytes[0] < 0xC0 || bytes[0] >= 0xF8 || length > left) return 0;
    *out_code &= 0x7FU >> length;
    for (size_t at = 1; at < length; at++) {
        if ((bytes[at] & 0xC0) != 0x80) return 0;
        *out_code = *out_code << 6 | (bytes[at] & 0x3FU);
    }
    return *out_code >= least[length] && *out_code < END_CODES ? length : 0;
}

static char *write_code(uint32_t code, char *out) {
    const unsigned following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(following ? 0xFF80U >> following | code >> 6 * following : code);
    for (unsigned left = following; left--;) *out++ = (char)(0x80 | (code >> 6 * left & 0x3F));
    return out;
}

bool trivet_is_utf8(const char *text, size_t length, bool allows_surrogates) {
    uint32_t code = 0;
    for (size_t at = 0, bytes = 0; at < length; at += bytes) {
        const uint32_t previous = code;
        bytes = read_code(text + at, length - at, &code);
        if (!bytes) return false;
        /* Two halves that make a pair would be read back as one character. */
        if (allows_surrogates ? is_high(previous) && is_low(code) : is_high(code) || is_low(code))
            return false;
    }
    return true;
}

size_t trivet_char_bytes(const char *text, size_t left) {
    uint32_t code = 0;
    const size_t bytes = read_code(text, left, &code);
    return is_high(code) || is_low(code) ? 0 : bytes;
}

/* Reads an escape of the form \u1234, or returns END_CODES. */
static uint32_t read_escape(const char *at) {
    if (at[0] != '\\' || at[1] != 'u') return END_CODES;
    uint32_t code = 0;
    for (size_t place = 2; place < 6; place++) {
        const unsigned digit = (unsigned)(at[place] - '0');
        const unsigned letter = (unsigned)((at[place] | ' ') - 'a');
        if (digit >= 10 && letter >= 6) return END_CODES;
        code = code << 4 | (digit < 10 ? digit : letter + 10);
    }
    return code;
}

const char *trivet_unquote(trivet_span quoted, char *out_text, size_t *out_length) {
    if (!trivet_is_utf8(quoted.begin, trivet_span_length(quoted), false)) return "is not UTF-8";
    return trivet_unescape(quoted, out_text, out_length);
}

const char *trivet_unescape(trivet_span quoted, char *out_text, size_t *out_length) {
    char *out = out_text;
    for (const char *at = quoted.begin + 1; at < quoted.end - 1;) {
        if ((unsigned char)*at < ' ') return "is not valid JSON: it has a bare control character";
        if (*at != '\\') {
            *out++ = *at++;
            continue;
        }
        const char *letter = strchr(letters, at[1]);
        uint32_t code = letter ? (uint32_t)meanings[letter - letters] : read_escape(at);
        if (code == END_CODES) return "is not valid JSON: it has an unknown escape";
        at += letter ? 2 : 6;
        if (is_high(code) && is_low(read_escape(at))) {
            code = 0x10000 + ((code - FIRST_HIGH) << 10) + (read_escape(at) - FIRST_LOW);
            at += 6;
        }
        out = write_code(code, out);
    }
    *out = '\0';
    *out_length = (size_t)(out - out_text);
    return NULL;
}

void trivet_printer_add(trivet_printer *text, const char *bytes, size_t count) {
    if (count && text->length < text->room)
        memcpy(text->bytes + text->length, bytes, trivet_min(count, text->room - text->length));
    text->length += count;
}

void trivet_printer_quote(trivet_printer *text, const char *bytes, size_t count) {
    if (!bytes || !trivet_is_utf8(bytes, count, true)) {
        trivet_printer_put(text, "null");
        return;
    }
    trivet_printer_put(text, "\"");
    size_t written = 0;
    for (size_t at = 0, length = 0; at < count; at += length) {
        uint32_t code = 0;
        length = read_code(bytes + at, count - at, &code);
        if (code >= ' ' && code != '"' && code != '\\' && !is_high(code) && !is_low(code)) continue;
        const char *meaning = code && length == 1 ? strchr(meanings, (int)code) : NULL;
        char escape[16];
        if (meaning)
            (void)snprintf(escape, sizeof escape, "\\%c", letters[meaning - meanings]);
        else
            (void)snprintf(escape, sizeof escape, "\\u%04X", (unsigned)code);
        trivet_printer_add(text, bytes + written, at - written);
        trivet_printer_put(text, escape);
        written = at + length;
    }
    trivet_printer_add(text, bytes + written, count - written);
    trivet_printer_put(text, "\"");
}

size_t trivet_printer_end(trivet_printer *text) {
    if (text->room) text->bytes[trivet_min(text->length, text->room - 1)] = '\0';
    return text->length;
}
