/* WordPiece takes the longest piece again and again. If it gets stuck, the word is unknown. */
#include "ops/text/pass.h"
#include "ops/text/unicode.h"

static bool is_too_long(trivet_text word, size_t most_chars) {
    if (word.bytes <= most_chars) return false;
    size_t chars = 0;
    for (size_t at = 0; at < word.bytes && chars <= most_chars; at++)
        chars += !trivet_continues_char(word.data[at]);
    return chars > most_chars;
}

/* Counts the word's pieces, and writes those that fit after the pass's ids. 0 if it is stuck. */
static size_t find_pieces(trivet_text_pass *pass, trivet_text word) {
    const trivet_tokeniser *tokeniser = pass->tokeniser;
    trivet_text lead = {"", 0};
    size_t count = 0;
    for (size_t at = 0; at < word.bytes; count++) {
        const trivet_token *token =
            trivet_longest_token(&tokeniser->vocabulary, lead, trivet_slice(word, at, word.bytes));
        if (!token) return 0;
        if (pass->count + count < pass->room) pass->ids[pass->count + count] = token->id;
        at += token->bytes - lead.bytes;
        lead = trivet_affix_text(&tokeniser->continuation);
    }
    return count;
}

void trivet_pass_wordpiece(trivet_text_pass *pass, trivet_piece word) {
    const trivet_tokeniser *tokeniser = pass->tokeniser;
    if (is_too_long(word.text, tokeniser->most_word_chars)) {
        trivet_pass_emit(pass, tokeniser->unknown_id);
        return;
    }
    if (word.is_open) return;
    const trivet_token *whole = trivet_vocabulary_find(&tokeniser->vocabulary, word.text);
    const size_t count = whole ? 0 : find_pieces(pass, word.text);
    if (!count) trivet_pass_emit(pass, whole ? whole->id : tokeniser->unknown_id);
    for (size_t at = 0; at < count && !pass->is_over; at++)
        trivet_pass_emit(pass, pass->count < pass->room ? pass->ids[pass->count] : 0);
}
