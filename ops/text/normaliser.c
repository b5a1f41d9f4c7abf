#include "ops/text/normaliser.h"

#include "ops/text/charsmap.h"
#include "ops/text/normal_forms.h"
#include "ops/text/unicode.h"
#include "runtime/base/support.h"

#include <stdlib.h>

enum { REMOVED = 0xFF, DOTTED_CAPITAL_I = 0x130, DOT_ABOVE = 0x307 };

void trivet_normaliser_free(trivet_normaliser *normaliser) {
    for (size_t at = 0; at < normaliser->count; at++)
        free((void *)normaliser->steps[at].pattern.data);
}

trivet_status trivet_normaliser_add(trivet_normaliser *normaliser, trivet_rewrite step,
                                    trivet_error *error) {
    if (normaliser->count == TRIVET_MOST_TOKENISER_STEPS)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "the normalizer has over %d steps",
                           TRIVET_MOST_TOKENISER_STEPS);
    if (step.kind == TRIVET_REWRITE_CHARSMAP)
        TRIVET_TRY(trivet_charsmap_check(step.pattern, error));
    /* One block holds both, and a NUL that ends a charsmap's last string. */
    char *copy = calloc(step.pattern.bytes + step.content.bytes + 1, 1);
    if (!copy) return trivet_out_of_memory(error);
    if (step.pattern.bytes) memcpy(copy, step.pattern.data, step.pattern.bytes);
    if (step.content.bytes)
        memcpy(copy + step.pattern.bytes, step.content.data, step.content.bytes);
    step.pattern.data = copy;
    step.content.data = copy + step.pattern.bytes;
    normaliser->steps[normaliser->count++] = step;
    return TRIVET_OK;
}

static void rewrite_char(trivet_rewrite_kind kind, uint32_t code, trivet_text_buffer *out) {
    if (kind == TRIVET_REWRITE_CLEAN && !(trivet_traits_of(code) & TRIVET_CHAR_CONTROL)) {
        trivet_text_buffer_add(out, (trivet_text){" ", 1});
    } else if (kind == TRIVET_REWRITE_SPACE_CHINESE) {
        trivet_text_buffer_add(out, (trivet_text){" ", 1});
        trivet_text_buffer_add_char(out, code);
        trivet_text_buffer_add(out, (trivet_text){" ", 1});
    } else if (kind == TRIVET_REWRITE_LOWER) {
        const int32_t distance = trivet_run_value(trivet_lower_runs, trivet_lower_run_count, code);
        trivet_text_buffer_add_char(out, code + (uint32_t)distance);
        if (code == DOTTED_CAPITAL_I) trivet_text_buffer_add_char(out, DOT_ABOVE);
    }
}

/* Rewrites the characters that have any of the traits, and copies the rest. */
static void rewrite_chars(trivet_rewrite_kind kind, unsigned traits, trivet_text text,
                          trivet_text_buffer *out) {
    size_t copied = 0;
    for (size_t at = 0, next = 0; at < text.bytes; at = next) {
        const uint32_t code = trivet_next_char(text, &next);
        if (!(trivet_traits_of(code) & traits) || code == ' ') continue;
        trivet_text_buffer_add(out, trivet_slice(text, copied, at));
        rewrite_char(kind, code, out);
        copied = next;
    }
    trivet_text_buffer_add(out, trivet_slice(text, copied, text.bytes));
}

static void replace_literal(const trivet_rewrite *step, trivet_text text, bool is_open,
                            trivet_text_buffer *out) {
    const trivet_text pattern = step->pattern;
    size_t copied = 0, end = text.bytes;
    /* With memmem, AddressSanitizer would check the rest of the text at every match. */
    for (size_t at = 0; at + pattern.bytes <= end && !out->is_stopped;) {
        if (text.data[at] != pattern.data[0] ||
            memcmp(text.data + at, pattern.data, pattern.bytes) != 0) {
            at++;
            continue;
        }
        trivet_text_buffer_add(out, trivet_slice(text, copied, at));
        trivet_text_buffer_add(out, step->content);
        copied = at += pattern.bytes;
    }
    if (is_open)
        end = end - copied < pattern.bytes ? copied : trivet_char_start(text, end - pattern.bytes);
    trivet_text_buffer_add(out, trivet_slice(text, copied, end));
}

static void replace_runs(const trivet_rewrite *step, trivet_text text, bool is_open,
                         trivet_text_buffer *out) {
    size_t copied = 0, start = 0, length = 0;
    for (size_t at = 0; at < text.bytes;) {
        const size_t before = at;
        const uint32_t code = trivet_next_char(text, &at);
        if (code == ' ' || (step->kind == TRIVET_REWRITE_REPLACE_WHITE_SPACE &&
                            trivet_traits_of(code) & TRIVET_CHAR_SPACE)) {
            if (!length++) start = before;
            if (length == step->least) {
                trivet_text_buffer_add(out, trivet_slice(text, copied, start));
                trivet_text_buffer_add(out, step->content);
            }
            if (length >= step->least) copied = at;
        } else {
            length = 0;
        }
    }
    const bool may_grow = is_open && length && length < step->least;
    trivet_text_buffer_add(out, trivet_slice(text, copied, may_grow ? start : text.bytes));
}

static void rewrite(const trivet_rewrite *step, trivet_text text, bool is_open,
                    trivet_text_buffer *out) {
    static const unsigned traits[] = {[TRIVET_REWRITE_CLEAN] =
                                          TRIVET_CHAR_CONTROL | TRIVET_CHAR_SPACE,
                                      [TRIVET_REWRITE_SPACE_CHINESE] = TRIVET_CHAR_CHINESE,
                                      [TRIVET_REWRITE_DROP_NONSPACING] = TRIVET_CHAR_NONSPACING,
                                      [TRIVET_REWRITE_DROP_MARKS] = TRIVET_CHAR_MARK,
                                      [TRIVET_REWRITE_LOWER] = TRIVET_CHAR_CAPITAL};
    const trivet_rewrite_kind kind = step->kind;
    if (kind < TRIVET_COUNT(traits)) {
        rewrite_chars(kind, traits[kind], text, out);
    } else if (kind <= TRIVET_REWRITE_NFKC) {
        const trivet_normal_form form = {
            .is_compatible = kind == TRIVET_REWRITE_NFKD || kind == TRIVET_REWRITE_NFKC,
            .is_composed = kind == TRIVET_REWRITE_NFC || kind == TRIVET_REWRITE_NFKC};
        trivet_put_in_form(form, text, is_open, out);
    } else if (kind == TRIVET_REWRITE_STRIP_LEFT) {
        trivet_text_buffer_add(out, trivet_slice(text, trivet_spaces_end(text, 0), text.bytes));
    } else if (kind == TRIVET_REWRITE_STRIP_RIGHT) {
        trivet_text_buffer_add(out, trivet_slice(text, 0, trivet_spaces_start(text, text.bytes)));
    } else if (kind == TRIVET_REWRITE_REPLACE) {
        replace_literal(step, text, is_open, out);
    } else if (kind == TRIVET_REWRITE_CHARSMAP) {
        trivet_charsmap_apply(step->pattern, text, is_open, out);
    } else {
        replace_runs(step, text, is_open, out);
    }
}

static trivet_text map_ascii(const uint8_t *map, trivet_text text, trivet_text_buffer *out) {
    trivet_text_buffer_clear(out);
    if (!trivet_text_buffer_grow(out, text.bytes)) return trivet_text_buffer_text(out);
    char *data = out->data;
    size_t bytes = 0;
    for (size_t at = 0; at < text.bytes; at++) {
        const uint8_t mapped = map[(unsigned char)text.data[at]];
        data[bytes] = (char)mapped;
        bytes += mapped != REMOVED;
    }
    return (trivet_text){data, bytes};
}

trivet_text trivet_normalise(const trivet_normaliser *normaliser, trivet_text text, bool is_open,
                             trivet_text_buffer buffers[2]) {
    /* The last letter of an open text may yet compose with an accent. */
    if (normaliser->maps_ascii && trivet_text_is_ascii(text))
        return map_ascii(normaliser->ascii_map,
                         trivet_slice(text, 0, text.bytes - (is_open && text.bytes)), buffers);
    for (size_t at = 0; at < normaliser->count; at++) {
        trivet_text_buffer *out = &buffers[at % 2];
        trivet_text_buffer_clear(out);
        rewrite(&normaliser->steps[at], text, is_open, out);
        text = trivet_text_buffer_text(out);
    }
    return text;
}

void trivet_normaliser_prepare(trivet_normaliser *normaliser) {
    for (size_t at = 0; at < normaliser->count; at++)
        if (normaliser->steps[at].kind > TRIVET_REWRITE_NFKC) return;
    /* One character fits on the stack, so nothing fails and nothing needs freeing. */
    trivet_buffer_faults faults = {0};
    trivet_text_buffer buffers[2];
    for (size_t at = 0; at < 2; at++) trivet_text_buffer_init(&buffers[at], &faults);
    for (size_t code = 0; code < sizeof normaliser->ascii_map; code++) {
        const char byte = (char)code;
        const trivet_text to =
            trivet_normalise(normaliser, (trivet_text){&byte, 1}, false, buffers);
        normaliser->ascii_map[code] = to.bytes ? (uint8_t)to.data[0] : REMOVED;
    }
    normaliser->maps_ascii = true;
}
