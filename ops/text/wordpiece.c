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

/* `whole` is the token that is spelt as the word, if there is one. */
static void emit_word(trivet_text_pass *pass, trivet_text word, bool is_open,
                      const trivet_token *whole) {
    const trivet_tokeniser *tokeniser = pass->tokeniser;
    if (is_too_long(word, tokeniser->most_word_chars)) {
        trivet_pass_emit(pass, tokeniser->unknown_id);
        return;
    }
    if (is_open) return;
    const size_t count = whole ? 0 : find_pieces(pass, word);
    if (!count) trivet_pass_emit(pass, whole ? whole->id : tokeniser->unknown_id);
    for (size_t at = 0; at < count && !pass->is_over; at++)
        trivet_pass_emit(pass, pass->count < pass->room ? pass->ids[pass->count] : 0);
}

void trivet_pass_wordpiece(trivet_text_pass *pass, const trivet_text *words, size_t count,
                           bool ends_open) {
    const trivet_token *wholes[TRIVET_WORDS_AT_ONCE];
    trivet_vocabulary_find_each(&pass->tokeniser->vocabulary, words, count, wholes);
    for (size_t at = 0; at < count && !pass->is_over; at++)
        emit_word(pass, words[at], ends_open && at + 1 == count, wholes[at]);
}
