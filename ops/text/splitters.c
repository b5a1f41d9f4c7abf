/* The pre-tokenisers. Each hands its pieces to the next, and the last to the model. */
#include "ops/text/pass.h"
#include "ops/text/unicode.h"

/* Passes ASCII letters, eight at a time: a loop over each would mispredict every word's end. It may
 * stop short in the text's last bytes. */
static size_t letters_end(trivet_text text, size_t at) {
    const uint64_t ones = 0x0101010101010101;
    for (uint64_t eight = 0; text.bytes - at >= sizeof eight; at += sizeof eight) {
        memcpy(&eight, text.data + at, sizeof eight);
        const uint64_t small = (eight | 0x20 * ones) & 0x7F * ones;
        const uint64_t others =
            (eight | ~(small + (0x80 - 'a') * ones) | (small + (0x7F - 'z') * ones)) & 0x80 * ones;
        if (others) return at + (size_t)__builtin_ctzll(others) / 8;
    }
    return at;
}

/* The depth is that of the tokeniser's list of splitters. NOLINTBEGIN(misc-no-recursion) */

static bool ends_open(trivet_piece piece, trivet_text part) {
    return piece.is_open && part.data + part.bytes == piece.text.data + piece.text.bytes;
}

static void hand_on(trivet_text_pass *pass, trivet_piece piece, const trivet_text *parts,
                    size_t count, size_t step) {
    if (count && step + 1 == pass->tokeniser->splitter_count && !pass->tokeniser->is_unigram) {
        trivet_pass_wordpiece(pass, parts, count, ends_open(piece, parts[count - 1]));
        return;
    }
    for (size_t at = 0; at < count && !pass->is_over; at++) {
        const trivet_piece part = {parts[at], ends_open(piece, parts[at]),
                                   piece.is_first && parts[at].data == piece.text.data};
        trivet_pass_split(pass, part, step + 1);
    }
}

/* A piece is a run of characters that agree in `traits`, or one punctuation mark. */
static void split_by_traits(trivet_text_pass *pass, trivet_piece piece, size_t step,
                            unsigned traits) {
    const trivet_text text = piece.text;
    const unsigned letter = trivet_traits_of('a') & traits;
    trivet_text parts[TRIVET_WORDS_AT_ONCE];
    for (size_t at = 0; at < text.bytes && !pass->is_over;) {
        size_t count = 0;
        while (at < text.bytes && count < TRIVET_WORDS_AT_ONCE) {
            const size_t start = at;
            const unsigned first = trivet_traits_of(trivet_next_char(text, &at)) & traits;
            if (first & TRIVET_CHAR_SPACE) continue;
            if (first == letter) at = letters_end(text, at);
            if (!(first & TRIVET_CHAR_PUNCTUATION))
                for (size_t next = at; at < text.bytes; at = next)
                    if ((trivet_traits_of(trivet_next_char(text, &next)) & traits) != first) break;
            parts[count++] = trivet_slice(text, start, at);
        }
        hand_on(pass, piece, parts, count, step);
    }
}

static bool is_marker_at(trivet_text text, size_t at, trivet_text marker) {
    return text.data[at] == marker.data[0] && text.bytes - at >= marker.bytes &&
           memcmp(text.data + at, marker.data, marker.bytes) == 0;
}

static void split_metaspace(trivet_text_pass *pass, trivet_piece piece, size_t step) {
    const trivet_tokeniser *tokeniser = pass->tokeniser;
    const trivet_text text = piece.text, marker = trivet_affix_text(&tokeniser->marker);
    const bool prepends = tokeniser->prepending == TRIVET_PREPEND_ALWAYS ||
                          (tokeniser->prepending == TRIVET_PREPEND_FIRST && piece.is_first);
    trivet_text_buffer *marked = &pass->buffers[TRIVET_PASS_MARKED];
    trivet_text_buffer_clear(marked);
    for (size_t at = 0; at < text.bytes && !pass->is_over;) {
        const size_t space =
            text.data[at] == ' ' ? 1 : is_marker_at(text, at, marker) * marker.bytes;
        if (space || prepends) trivet_text_buffer_add(marked, marker);
        const size_t start = at += space;
        while (at < text.bytes && text.data[at] != ' ' && !is_marker_at(text, at, marker)) at++;
        trivet_text_buffer_add(marked, trivet_slice(text, start, at));
        if (at < text.bytes && !tokeniser->splits_at_marker) continue;
        const trivet_piece word = {trivet_text_buffer_text(marked),
                                   piece.is_open && at == text.bytes, false};
        if (word.text.bytes) trivet_pass_split(pass, word, step + 1);
        pass->is_over |= marked->is_stopped;
        trivet_text_buffer_clear(marked);
    }
}

void trivet_pass_split(trivet_text_pass *pass, trivet_piece piece, size_t step) {
    static const unsigned traits[] = {[TRIVET_SPLIT_AT_SPACES] = TRIVET_CHAR_SPACE,
                                      [TRIVET_SPLIT_BERT] =
                                          TRIVET_CHAR_SPACE | TRIVET_CHAR_PUNCTUATION,
                                      [TRIVET_SPLIT_WORDS] = TRIVET_CHAR_SPACE | TRIVET_CHAR_WORD};
    const trivet_tokeniser *tokeniser = pass->tokeniser;
    if (step == tokeniser->splitter_count && tokeniser->is_unigram)
        trivet_pass_unigram(pass, piece);
    else if (step == tokeniser->splitter_count)
        trivet_pass_wordpiece(pass, &piece.text, 1, piece.is_open);
    else if (tokeniser->splitters[step] == TRIVET_SPLIT_METASPACE)
        split_metaspace(pass, piece, step);
    else
        split_by_traits(pass, piece, step, traits[tokeniser->splitters[step]]);
}

/* NOLINTEND(misc-no-recursion) */
