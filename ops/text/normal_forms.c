/* utf8proc's own normaliser would also rewrite the characters that are newer than Hugging Face's
 * tables, and takes quadratic time on a long run of marks. */
#include "ops/text/normal_forms.h"

#include "ops/text/unicode.h"
#include "runtime/base/support.h"

#include <stdlib.h>
#include <utf8proc.h>

enum { CODE_BITS = 24, CLASS_SHIFT = 56, LONGEST_DECOMPOSITION = 18 };

/* The last starter and the marks after it, which later characters may still change. From the top,
 * each has its combining class, its place and its code point, so that sorting is stable. */
typedef struct pending {
    trivet_text_buffer buffer;
    bool is_composed, is_unsorted;
    trivet_text_buffer *out;
} pending;

static uint64_t *chars_of(const pending *held) { return (uint64_t *)(void *)held->buffer.data; }
static size_t count_of(const pending *held) { return held->buffer.bytes / sizeof(uint64_t); }
static uint32_t code_of(uint64_t item) { return (uint32_t)item & ((1U << CODE_BITS) - 1); }
static unsigned class_of(uint64_t item) { return (unsigned)(item >> CLASS_SHIFT); }
static bool normalises(uint32_t code) { return trivet_traits_of(code) & TRIVET_CHAR_NORMALISES; }

static int compare(const void *a, const void *b) {
    const uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

/* Replaces the starter with what it makes with `code`, if they make anything. */
static bool compose(uint64_t *starter, uint32_t code) {
    if (code < 0x300) return false; /* none of these is the second of a pair */
    utf8proc_int32_t pair[] = {(utf8proc_int32_t)code_of(*starter), (utf8proc_int32_t)code};
    if (utf8proc_normalize_utf32(pair, 2, UTF8PROC_COMPOSE | UTF8PROC_STABLE) != 1) return false;
    const uint32_t made = (uint32_t)pair[0];
    /* Some releases let a Hangul syllable swallow U+11A7, and stay as it was. */
    if (made == code_of(*starter) || !normalises(made)) return false;
    *starter = made;
    return true;
}

/* Orders the marks, and composes those that can be. */
static void settle(pending *held) {
    uint64_t *chars = chars_of(held);
    const size_t count = count_of(held);
    if (held->is_unsorted) qsort(chars, count, sizeof *chars, compare);
    held->is_unsorted = false;
    if (!held->is_composed || count < 2 || class_of(chars[0])) return;
    size_t kept = 1;
    for (size_t at = 1; at < count; at++) {
        const bool is_blocked = class_of(chars[kept - 1]) == class_of(chars[at]);
        if (is_blocked || !compose(chars, code_of(chars[at]))) chars[kept++] = chars[at];
    }
    held->buffer.bytes = kept * sizeof *chars;
}

static void flush(pending *held) {
    for (size_t at = 0; at < count_of(held); at++)
        trivet_text_buffer_add_char(held->out, code_of(chars_of(held)[at]));
    held->buffer.bytes = 0;
}

static void take(pending *held, uint32_t code) {
    const uint64_t class =
        normalises(code) ? (uint64_t)utf8proc_get_property((utf8proc_int32_t)code)->combining_class
                         : 0;
    if (!class) {
        settle(held);
        if (held->is_composed && count_of(held) == 1 && !class_of(chars_of(held)[0]) &&
            compose(chars_of(held), code))
            return;
        flush(held);
    }
    const size_t count = count_of(held), bytes = held->buffer.bytes + sizeof(uint64_t);
    if (!trivet_text_buffer_reserve(&held->buffer, bytes)) return;
    if (count && class < class_of(chars_of(held)[count - 1])) held->is_unsorted = true;
    chars_of(held)[count] = class << CLASS_SHIFT | (uint64_t)count << CODE_BITS | code;
    held->buffer.bytes = bytes;
}

static void take_decomposed(pending *held, uint32_t code, bool is_compatible) {
    utf8proc_int32_t parts[LONGEST_DECOMPOSITION] = {(utf8proc_int32_t)code};
    utf8proc_ssize_t count = 1;
    int unused_state = 0;
    if (normalises(code))
        count = utf8proc_decompose_char(parts[0], parts, LONGEST_DECOMPOSITION,
                                        UTF8PROC_DECOMPOSE | (is_compatible ? UTF8PROC_COMPAT : 0),
                                        &unused_state);
    for (utf8proc_ssize_t at = 0; at < count; at++) take(held, (uint32_t)parts[at]);
}

/* Where the characters from `at` that stay as they are end, less the last, which may compose. */
static size_t plain_end(trivet_normal_form form, trivet_text text, size_t at) {
    size_t last = at;
    for (size_t next = at; at < text.bytes; last = at, at = next) {
        const uint32_t code = trivet_next_char(text, &next);
        if (normalises(code) || (form.is_composed && code >= 0x300)) break;
    }
    return last;
}

void trivet_put_in_form(trivet_normal_form form, trivet_text text, bool is_open,
                        trivet_text_buffer *out) {
    pending held;
    trivet_text_buffer_init(&held.buffer, out->faults);
    held.is_composed = form.is_composed;
    held.is_unsorted = false;
    held.out = out;
    for (size_t at = 0; at < text.bytes && !held.buffer.is_stopped;) {
        const size_t end = plain_end(form, text, at);
        if (end > at) {
            settle(&held);
            flush(&held);
            trivet_text_buffer_add(out, trivet_slice(text, at, end));
            at = end;
        }
        take_decomposed(&held, trivet_next_char(text, &at), form.is_compatible);
    }
    if (!is_open) {
        settle(&held);
        flush(&held);
    }
    trivet_text_buffer_free(&held.buffer);
}
