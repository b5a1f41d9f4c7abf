/* The rule that makes cutting exact, for the tests and the fuzzer. */
#ifndef TRIVET_TESTS_TEXT_OPEN_TEXTS_H
#define TRIVET_TESTS_TEXT_OPEN_TEXTS_H

#include "ops/text/pass.h"
#include "ops/text/unicode.h"

/* Whether the first `bytes` of a valid text, taken as open, give a start of the whole text's ids.
 */
static inline bool open_start_agrees(const trivet_tokeniser *tokeniser, trivet_text text,
                                     size_t bytes) {
    enum { ROOM = 256 };
    uint32_t whole_ids[ROOM], start_ids[ROOM];
    trivet_text_pass whole, start;
    trivet_pass_init(&whole, tokeniser, whole_ids, ROOM);
    trivet_pass_init(&start, tokeniser, start_ids, ROOM);
    trivet_pass_text(&whole, (trivet_piece){text, false, true});
    if (bytes < text.bytes) text.bytes = trivet_char_start(text, bytes);
    trivet_pass_text(&start, (trivet_piece){text, true, true});
    trivet_pass_free(&whole);
    trivet_pass_free(&start);
    if (whole.faults.is_too_long || start.faults.is_too_long) return true;
    return start.count <= whole.count &&
           memcmp(start_ids, whole_ids, start.count * sizeof *start_ids) == 0;
}

#endif
