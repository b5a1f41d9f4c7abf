#include "ops/text/charsmap.h"

#include "ops/text/unicode.h"
#include "runtime/base/support.h"

/* A unit is a node, with the byte that leads to it at the bottom, or a replacement's offset. */
#define IS_VALUE 0x80000000U
enum { HAS_VALUE = 1 << 8, HAS_WIDE_OFFSET = 1 << 9, SHORT_GRAPHEME_BYTES = 5 };

static uint32_t word_at(trivet_text charsmap, size_t index) {
    const unsigned char *at = (const unsigned char *)charsmap.data + 4 * index;
    return at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
}

static uint32_t unit_at(trivet_text charsmap, size_t index) { return word_at(charsmap, 1 + index); }

/* Where a node's value is. Its child for a byte is at that index XOR the byte. */
static size_t base_of(size_t index, uint32_t unit) {
    return index ^ (size_t)(unit >> 10) << (unit & HAS_WIDE_OFFSET ? 8 : 0);
}

static trivet_text replacements_of(trivet_text charsmap) {
    return trivet_slice(charsmap, 4 + (size_t)word_at(charsmap, 0) / 4 * 4, charsmap.bytes);
}

static trivet_status damaged(const char *fault, trivet_error *error) {
    return TRIVET_FAIL(error, TRIVET_ERROR_FORMAT, "the precompiled_charsmap is damaged: %s",
                       fault);
}

trivet_status trivet_charsmap_check(trivet_text charsmap, trivet_error *error) {
    if (charsmap.bytes < 8 || word_at(charsmap, 0) < 4 || word_at(charsmap, 0) > charsmap.bytes - 4)
        return damaged("its trie's size is wrong", error);
    const size_t count = word_at(charsmap, 0) / 4;
    const trivet_text replacements = replacements_of(charsmap);
    if (!trivet_text_is_utf8(replacements)) return damaged("a replacement is not UTF-8", error);
    for (size_t index = 0; index < count; index++) {
        const uint32_t unit = unit_at(charsmap, index);
        if (index && unit & IS_VALUE) continue;
        const size_t base = base_of(index, unit);
        if ((base | 0xFF) >= count) return damaged("a node points outside its trie", error);
        if (!(unit & HAS_VALUE)) continue;
        const size_t offset = unit_at(charsmap, base) & ~IS_VALUE;
        if (offset >= replacements.bytes || trivet_continues_char(replacements.data[offset]))
            return damaged("a node points to no replacement", error);
    }
    return TRIVET_OK;
}

/* Returns the replacement for the shortest key that `text` starts with, or NULL. */
static inline const char *find(trivet_text charsmap, trivet_text text) {
    size_t base = base_of(0, unit_at(charsmap, 0));
    for (size_t at = 0; at < text.bytes && text.data[at]; at++) {
        const unsigned char byte = (unsigned char)text.data[at];
        const uint32_t unit = unit_at(charsmap, base ^ byte);
        if ((unit & (IS_VALUE | 0xFF)) != byte) break;
        base = base_of(base ^ byte, unit);
        if (unit & HAS_VALUE)
            return replacements_of(charsmap).data + (unit_at(charsmap, base) & ~IS_VALUE);
    }
    return NULL;
}

static size_t grapheme_end(trivet_text text, size_t at) {
    /* Of two ASCII characters, only CR LF make one grapheme. */
    const bool is_plain = at + 1 < text.bytes && !((text.data[at] | text.data[at + 1]) & 0x80) &&
                          text.data[at] != '\r';
    return is_plain ? at + 1 : trivet_grapheme_end(text, at);
}

/* SentencePiece replaces the longest key at each place. Hugging Face instead replaces the whole of
 * a short grapheme if any key starts it, and otherwise takes its characters one by one. */
void trivet_charsmap_apply(trivet_text charsmap, trivet_text text, bool is_open,
                           trivet_text_buffer *out) {
    size_t copied = 0, at = 0;
    for (size_t end = 0; at < text.bytes && !out->is_stopped;) {
        const char *replacement = NULL;
        size_t next = at;
        (void)trivet_next_char(text, &next);
        if (at == end) {
            end = grapheme_end(text, at);
            const bool is_short = end - at <= SHORT_GRAPHEME_BYTES;
            if (is_short && is_open && end == text.bytes) break;
            if (is_short && end > next) replacement = find(charsmap, trivet_slice(text, at, end));
            if (replacement) next = end;
        }
        if (!replacement) replacement = find(charsmap, trivet_slice(text, at, next));
        if (replacement) {
            trivet_text_buffer_add(out, trivet_slice(text, copied, at));
            trivet_text_buffer_add(out, (trivet_text){replacement, strlen(replacement)});
            copied = next;
        }
        at = next;
    }
    trivet_text_buffer_add(out, trivet_slice(text, copied, at));
}
