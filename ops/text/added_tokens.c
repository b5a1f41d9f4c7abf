#include "ops/text/pass.h"
#include "ops/text/unicode.h"
#include "runtime/base/support.h"

typedef void next_stage(trivet_text_pass *pass, trivet_piece piece);

static bool touches_word(trivet_text text, size_t start, size_t end) {
    return (start &&
            trivet_traits_at(text, trivet_char_start(text, start - 1)) & TRIVET_CHAR_WORD) ||
           (end < text.bytes && trivet_traits_at(text, end) & TRIVET_CHAR_WORD);
}

static void hand_on(trivet_text_pass *pass, next_stage *next, trivet_piece piece, size_t start,
                    size_t end) {
    if (start >= end || pass->is_over) return;
    piece.is_first &= !start;
    piece.text = trivet_slice(piece.text, start, end);
    next(pass, piece);
}

/* Emits the leftmost and longest of the tokens, again and again, and hands on what is between. */
static void find_added(trivet_text_pass *pass, const trivet_added_tokens *added, trivet_piece piece,
                       next_stage *next) {
    const trivet_text text = piece.text;
    const size_t longest = added->vocabulary.longest;
    if (!longest) {
        hand_on(pass, next, piece, 0, text.bytes);
        return;
    }
    /* A token that begins past the horizon, or the character after it, may be out of sight. */
    size_t horizon = text.bytes, done = 0;
    if (piece.is_open) horizon = horizon > longest ? trivet_char_start(text, horizon - longest) : 0;
    const trivet_piece closed = {text, false, piece.is_first};
    const bool may_have_any =
        added->first_byte_count > 1 || memchr(text.data, added->a_first_byte, horizon);
    for (size_t at = 0; may_have_any && at < horizon; at++) {
        if (!added->first_bytes[(unsigned char)text.data[at]]) continue;
        const trivet_token *token = trivet_longest_token(&added->vocabulary, (trivet_text){"", 0},
                                                         trivet_slice(text, at, text.bytes));
        if (!token) continue;
        size_t start = at, end = at + token->bytes;
        at = end - 1;
        if (token->flags & TRIVET_ADDED_SINGLE_WORD && touches_word(text, start, end)) continue;
        if (token->flags & TRIVET_ADDED_LSTRIP)
            start = done + (start > done
                                ? trivet_spaces_start(trivet_slice(text, done, start), start - done)
                                : 0);
        if (token->flags & TRIVET_ADDED_RSTRIP)
            end = trivet_spaces_end(text, trivet_max(end, done));
        hand_on(pass, next, closed, done, start);
        /* An earlier token may have stripped all of one that is white space. */
        if (start < end) trivet_pass_emit(pass, token->id);
        if (pass->is_over) return;
        done = end;
    }
    /* A token that is out of sight may strip the white space before it. */
    hand_on(pass, next, piece, done, piece.is_open ? trivet_spaces_start(text, horizon) : horizon);
}

static void split(trivet_text_pass *pass, trivet_piece piece) { trivet_pass_split(pass, piece, 0); }

static void normalise(trivet_text_pass *pass, trivet_piece piece) {
    const trivet_tokeniser *tokeniser = pass->tokeniser;
    piece.text = trivet_normalise(&tokeniser->normaliser, piece.text, piece.is_open,
                                  &pass->buffers[TRIVET_PASS_NORMALISED]);
    find_added(pass, &tokeniser->normalised_added, piece, split);
    pass->is_over |= pass->faults.is_too_long || pass->faults.lacks_memory;
}

void trivet_pass_text(trivet_text_pass *pass, trivet_piece text) {
    pass->count = 0;
    pass->has_known = pass->has_unknown = pass->is_cut = pass->is_over = false;
    find_added(pass, &pass->tokeniser->raw_added, text, normalise);
}
