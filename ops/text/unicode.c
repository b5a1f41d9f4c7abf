#include "ops/text/unicode.h"

#include "runtime/base/support.h"

#include <pthread.h>
#include <utf8proc.h>

uint16_t trivet_plane_traits[0x10000];

static void spell_out_plane(void) {
    const trivet_code_run *run = trivet_trait_runs;
    for (uint32_t code = 0; code < TRIVET_COUNT(trivet_plane_traits); code++) {
        if (code == run[1].first) run++;
        trivet_plane_traits[code] = (uint16_t)run->value;
    }
}

void trivet_unicode_prepare(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, spell_out_plane);
}

int32_t trivet_run_value(const trivet_code_run *runs, size_t count, uint32_t code) {
    for (; count > 1; count -= count / 2) runs += runs[count / 2].first <= code ? count / 2 : 0;
    return runs->value;
}

static size_t ascii_end(trivet_text text, size_t at) {
    for (uint64_t word = 0; at + sizeof word <= text.bytes; at += sizeof word) {
        memcpy(&word, text.data + at, sizeof word);
        if (word & 0x8080808080808080) break;
    }
    while (at < text.bytes && !(text.data[at] & 0x80)) at++;
    return at;
}

bool trivet_text_is_ascii(trivet_text text) { return ascii_end(text, 0) == text.bytes; }

bool trivet_text_is_utf8(trivet_text text) {
    for (size_t at = ascii_end(text, 0); at < text.bytes; at = ascii_end(text, at)) {
        utf8proc_int32_t code = 0;
        const utf8proc_ssize_t bytes = utf8proc_iterate((const utf8proc_uint8_t *)text.data + at,
                                                        (utf8proc_ssize_t)(text.bytes - at), &code);
        if (bytes <= 0) return false;
        at += (size_t)bytes;
    }
    return true;
}

size_t trivet_spaces_end(trivet_text text, size_t at) {
    for (size_t next = at; at < text.bytes; at = next)
        if (!(trivet_traits_of(trivet_next_char(text, &next)) & TRIVET_CHAR_SPACE)) break;
    return at;
}

size_t trivet_spaces_start(trivet_text text, size_t at) {
    while (at) {
        const size_t previous = trivet_char_start(text, at - 1);
        if (!(trivet_traits_at(text, previous) & TRIVET_CHAR_SPACE)) break;
        at = previous;
    }
    return at;
}

static trivet_grapheme_kind kind_of(uint32_t code) {
    return (trivet_grapheme_kind)(trivet_traits_of(code) & TRIVET_CHAR_GRAPHEME_KIND);
}

/* How far a grapheme has come through an Indic conjunct or a sequence of emoji. */
typedef enum sequence { NONE, CONSONANT, LINKED, PICTOGRAPH, JOINED } sequence;

static sequence advance(sequence state, trivet_grapheme_kind kind) {
    const bool is_indic = state == CONSONANT || state == LINKED;
    const sequence extended = state == PICTOGRAPH ? PICTOGRAPH : NONE;
    switch (kind) {
    case TRIVET_GRAPHEME_CONSONANT:
        return CONSONANT;
    case TRIVET_GRAPHEME_PICTOGRAPH:
        return PICTOGRAPH;
    case TRIVET_GRAPHEME_EXTEND:
        return extended;
    case TRIVET_GRAPHEME_CONJUNCT_EXTEND:
        return is_indic ? state : extended;
    case TRIVET_GRAPHEME_LINKER:
        return is_indic ? LINKED : extended;
    case TRIVET_GRAPHEME_JOINER:
        if (is_indic) return state;
        return state == PICTOGRAPH ? JOINED : NONE;
    default:
        return NONE;
    }
}

static bool joins(uint32_t previous, uint32_t code, sequence state) {
    const trivet_grapheme_kind before = kind_of(previous), kind = kind_of(code);
    if (before == TRIVET_GRAPHEME_CONTROL || kind == TRIVET_GRAPHEME_CONTROL)
        return previous == '\r' && code == '\n';
    if (before == TRIVET_GRAPHEME_PREPEND) return true;
    const bool is_syllable = before == TRIVET_GRAPHEME_HANGUL_SYLLABLE;
    switch (kind) {
    case TRIVET_GRAPHEME_OTHER:
    case TRIVET_GRAPHEME_PREPEND:
        return false;
    case TRIVET_GRAPHEME_CONSONANT:
        return state == LINKED;
    case TRIVET_GRAPHEME_PICTOGRAPH:
        return state == JOINED;
    case TRIVET_GRAPHEME_HANGUL_L:
    case TRIVET_GRAPHEME_HANGUL_SYLLABLE:
        return before == TRIVET_GRAPHEME_HANGUL_L;
    case TRIVET_GRAPHEME_HANGUL_V:
        /* Every 28th syllable ends in its vowel. */
        return before == TRIVET_GRAPHEME_HANGUL_L || before == TRIVET_GRAPHEME_HANGUL_V ||
               (is_syllable && (previous - 0xAC00) % 28 == 0);
    case TRIVET_GRAPHEME_HANGUL_T:
        return before == TRIVET_GRAPHEME_HANGUL_V || before == TRIVET_GRAPHEME_HANGUL_T ||
               is_syllable;
    default:
        return true;
    }
}

size_t trivet_grapheme_end(trivet_text text, size_t at) {
    uint32_t previous = trivet_next_char(text, &at);
    sequence state = NONE;
    for (size_t next = at; at < text.bytes; at = next) {
        state = advance(state, kind_of(previous));
        const uint32_t code = trivet_next_char(text, &next);
        if (!joins(previous, code, state)) break;
        previous = code;
    }
    return at;
}
