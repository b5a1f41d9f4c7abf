/* Turns text into token ids, as Hugging Face's tokenizers does. */
#ifndef TRIVET_OPS_TEXT_TOKENISER_H
#define TRIVET_OPS_TEXT_TOKENISER_H

#include <trivet/encoder.h>

/* Any number of threads may use it at once. */
typedef struct trivet_tokeniser trivet_tokeniser;

/* NULL is ignored. */
void trivet_tokeniser_destroy(trivet_tokeniser *tokeniser);

/* Every id that it gives is less than this. */
size_t trivet_tokeniser_vocabulary(const trivet_tokeniser *tokeniser);

/* How many tokens it adds to mark a text's ends. */
size_t trivet_tokeniser_marks(const trivet_tokeniser *tokeniser);

/* A hash of all that decides its ids. The file's spelling, truncation and padding do not count. */
uint64_t trivet_tokeniser_fingerprint(const trivet_tokeniser *tokeniser);

typedef struct trivet_tokens {
    uint32_t *ids;
    size_t most; /* the room in `ids`, which is more than the marks; the text is cut to fit */
    size_t count;
    trivet_text_verdict verdict;
} trivet_tokens;

/* Only this much of a text is read. A longer one counts as cut, however few tokens that gives. */
enum { TRIVET_MOST_TEXT_BYTES = 1 << 20 };

/* Tokenises `prefix`, which is valid UTF-8 and may be empty, and `text` as one text, with the
 * marks. The verdict is on `text` alone; if it is empty or not UTF-8, the count is 0.
 *
 * All that is read is checked for UTF-8, even past a cut. The other verdicts are on the tokens that
 * fit, and a bad one comes before a cut. Metaspace's bare marker counts as white space. It fails
 * only for lack of memory, and allocates none for a short text. */
trivet_status trivet_tokenise(const trivet_tokeniser *tokeniser, trivet_text prefix,
                              trivet_text text, trivet_tokens *tokens, trivet_error *error);

#endif
