#include "ops/text/tokeniser.h"

#include "ops/text/pass.h"
#include "ops/text/unicode.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/support.h"

/* Few texts need more than the first window to fill their room. */
enum { FIRST_WINDOW_PER_TOKEN = 6, LEAST_WINDOW = 32, WINDOW_GROWTH = 4 };

/* An initialiser would clear all of the buffers, which takes as long as a short text does. */
void trivet_pass_init(trivet_text_pass *pass, const trivet_tokeniser *tokeniser, uint32_t *ids,
                      size_t room) {
    pass->tokeniser = tokeniser;
    pass->ids = ids;
    pass->room = room;
    pass->stops_at_known = false;
    pass->faults = (trivet_buffer_faults){0};
    for (size_t at = 0; at < TRIVET_PASS_BUFFERS; at++)
        trivet_text_buffer_init(&pass->buffers[at], &pass->faults);
}

void trivet_pass_free(trivet_text_pass *pass) {
    for (size_t at = 0; at < TRIVET_PASS_BUFFERS; at++) trivet_text_buffer_free(&pass->buffers[at]);
}

/* The text's first `bytes`, less a character that they would cut in two. */
static trivet_text start_of(trivet_text text, size_t bytes) {
    if (text.bytes <= bytes) return text;
    for (size_t left = 3; left && trivet_continues_char(text.data[bytes]); left--) bytes--;
    return trivet_slice(text, 0, bytes);
}

/* Tokenises ever longer starts of the text, until one settles all the tokens that are wanted. */
static void run(trivet_text_pass *pass, trivet_text prefix, trivet_text text, size_t window) {
    trivet_text_buffer *joined = &pass->buffers[TRIVET_PASS_JOINED];
    for (;; window *= WINDOW_GROWTH) {
        trivet_piece piece = {start_of(text, window), window < text.bytes, true};
        if (prefix.bytes) {
            trivet_text_buffer_clear(joined);
            trivet_text_buffer_add(joined, prefix);
            trivet_text_buffer_add(joined, piece.text);
            piece.text = trivet_text_buffer_text(joined);
        }
        trivet_pass_text(pass, piece);
        if (pass->is_over || !piece.is_open) return;
    }
}

static trivet_text_verdict tokenise(trivet_text_pass *pass, trivet_text prefix, trivet_text whole) {
    const trivet_text text = start_of(whole, TRIVET_MOST_TEXT_BYTES);
    if (!text.bytes) return TRIVET_TEXT_EMPTY;
    if (!trivet_text_is_utf8(text)) return TRIVET_TEXT_NOT_UTF8;
    const size_t window = LEAST_WINDOW + FIRST_WINDOW_PER_TOKEN * pass->room;

    /* The text is judged alone, since a prefix has known tokens of its own. */
    pass->stops_at_known = prefix.bytes;
    run(pass, (trivet_text){"", 0}, text, prefix.bytes ? LEAST_WINDOW : window);
    const bool is_known = pass->has_known;
    if (!is_known && !pass->has_unknown) return TRIVET_TEXT_EMPTY;
    pass->stops_at_known = false;
    if (prefix.bytes) run(pass, start_of(prefix, TRIVET_MOST_TEXT_BYTES), text, window);
    if (!pass->count) return TRIVET_TEXT_EMPTY;

    if (!is_known) return TRIVET_TEXT_UNKNOWN;
    const bool is_cut = pass->is_cut || pass->faults.is_too_long || text.bytes < whole.bytes;
    return is_cut ? TRIVET_TEXT_CUT : TRIVET_TEXT_WHOLE;
}

static void add_marks(const trivet_tokeniser *tokeniser, size_t count, trivet_tokens *tokens) {
    for (size_t at = 0; at < tokeniser->mark_count; at++)
        tokens->ids[at < tokeniser->leading_marks ? at : at + count] = tokeniser->marks[at];
    tokens->count = count + tokeniser->mark_count;
}

trivet_status trivet_tokenise(const trivet_tokeniser *tokeniser, trivet_text prefix,
                              trivet_text text, trivet_tokens *tokens, trivet_error *error) {
    trivet_text_pass pass;
    trivet_pass_init(&pass, tokeniser, tokens->ids + tokeniser->leading_marks,
                     tokens->most - tokeniser->mark_count);
    const trivet_float_mode callers = trivet_float_mode_enter();
    tokens->verdict = tokenise(&pass, prefix, text);
    trivet_float_mode_leave(callers);
    trivet_pass_free(&pass);
    tokens->count = 0;
    if (pass.faults.lacks_memory) return trivet_out_of_memory(error);
    if (tokens->verdict != TRIVET_TEXT_EMPTY && tokens->verdict != TRIVET_TEXT_NOT_UTF8)
        add_marks(tokeniser, pass.count, tokens);
    return TRIVET_OK;
}
