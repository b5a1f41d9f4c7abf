/* UTF-8, and what Hugging Face's tokenizers takes each character to be.
 *
 * That library mixes tables of several Unicode versions, and utf8proc's version varies by machine,
 * so the traits come from a table of our own. utf8proc is asked only for what Unicode promises
 * never to change: how an old character decomposes, and its combining class. */
#ifndef TRIVET_OPS_TEXT_UNICODE_H
#define TRIVET_OPS_TEXT_UNICODE_H

#include <trivet/encoder.h>

/* A character's part in the rules for graphemes (UAX 29). */
typedef enum trivet_grapheme_kind {
    TRIVET_GRAPHEME_OTHER,
    TRIVET_GRAPHEME_CONTROL,
    TRIVET_GRAPHEME_PREPEND,
    TRIVET_GRAPHEME_SPACING_MARK,
    TRIVET_GRAPHEME_EXTEND,
    TRIVET_GRAPHEME_CONJUNCT_EXTEND, /* may also stand inside an Indic conjunct */
    TRIVET_GRAPHEME_LINKER,
    TRIVET_GRAPHEME_JOINER,
    TRIVET_GRAPHEME_CONSONANT,
    TRIVET_GRAPHEME_PICTOGRAPH,
    TRIVET_GRAPHEME_HANGUL_L,
    TRIVET_GRAPHEME_HANGUL_V,
    TRIVET_GRAPHEME_HANGUL_T,
    TRIVET_GRAPHEME_HANGUL_SYLLABLE
} trivet_grapheme_kind;

enum {
    TRIVET_CHAR_GRAPHEME_KIND = 15,
    TRIVET_CHAR_CONTROL = 1 << 4, /* BertNormalizer removes it */
    TRIVET_CHAR_SPACE = 1 << 5,
    TRIVET_CHAR_PUNCTUATION = 1 << 6,
    TRIVET_CHAR_WORD = 1 << 7,       /* \w matches it */
    TRIVET_CHAR_NONSPACING = 1 << 8, /* an accent, to BertNormalizer */
    TRIVET_CHAR_MARK = 1 << 9,       /* an accent, to StripAccents */
    TRIVET_CHAR_CHINESE = 1 << 10,
    TRIVET_CHAR_CAPITAL = 1 << 11,
    TRIVET_CHAR_NORMALISES = 1 << 12 /* it decomposes, or has a combining class */
};

/* A value for the code points from `first` up to the next run's. */
typedef struct trivet_code_run {
    uint32_t first;
    int32_t value;
} trivet_code_run;

/* The traits, and the distance from a capital to its small letter. */
extern const trivet_code_run trivet_trait_runs[], trivet_lower_runs[];
extern const size_t trivet_trait_run_count, trivet_lower_run_count;

/* The traits of the first plane, spelt out by trivet_unicode_prepare. */
extern uint16_t trivet_plane_traits[0x10000];

/* Call it before trivet_traits_of. Later calls do nothing. */
void trivet_unicode_prepare(void);

int32_t trivet_run_value(const trivet_code_run *runs, size_t count, uint32_t code);

static inline unsigned trivet_traits_of(uint32_t code) {
    if (code < 0x10000) return trivet_plane_traits[code];
    return (unsigned)trivet_run_value(trivet_trait_runs, trivet_trait_run_count, code);
}

bool trivet_text_is_utf8(trivet_text text);
bool trivet_text_is_ascii(trivet_text text);

/* The rest take valid UTF-8, and offsets that lie between characters. */

static inline bool trivet_continues_char(char byte) { return (byte & 0xC0) == 0x80; }

static inline trivet_text trivet_slice(trivet_text text, size_t begin, size_t end) {
    return (trivet_text){text.data + begin, end - begin};
}

/* Returns the character at `*at`, and moves past it. */
static inline uint32_t trivet_next_char(trivet_text text, size_t *at) {
    const unsigned char *bytes = (const unsigned char *)text.data;
    uint32_t code = bytes[(*at)++];
    if (code < 0x80) return code;
    const unsigned following = 1 + (code >= 0xE0) + (code >= 0xF0);
    code &= 0x3FU >> following;
    for (unsigned left = following; left; left--) code = code << 6 | (bytes[(*at)++] & 0x3FU);
    return code;
}

/* The start of the character that holds the byte at `at`, which may be any offset in the text. */
static inline size_t trivet_char_start(trivet_text text, size_t at) {
    while (at && trivet_continues_char(text.data[at])) at--;
    return at;
}

static inline unsigned trivet_traits_at(trivet_text text, size_t at) {
    return trivet_traits_of(trivet_next_char(text, &at));
}

/* Where the white space that begins at `at` ends, and where that which ends at `at` begins. */
size_t trivet_spaces_end(trivet_text text, size_t at);
size_t trivet_spaces_start(trivet_text text, size_t at);

/* Where the grapheme that begins at `at` ends. A flag counts as two, which no caller can tell. */
size_t trivet_grapheme_end(trivet_text text, size_t at);

#endif
