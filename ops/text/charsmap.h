/* SentencePiece's compiled table of replacements, which tokenizer.json calls Precompiled.
 *
 * It has the size of a trie in 4 bytes, the trie as a double array of 4-byte units, and then the
 * replacements, each ending in NUL. */
#ifndef TRIVET_OPS_TEXT_CHARSMAP_H
#define TRIVET_OPS_TEXT_CHARSMAP_H

#include "ops/text/text_buffer.h"

/* Fails unless every search stays inside the table, and finds valid UTF-8. */
trivet_status trivet_charsmap_check(trivet_text charsmap, trivet_error *error);

/* Adds the rewritten text to `out`. The table has been checked, and a NUL follows it. normaliser.h
 * says what an open text is. */
void trivet_charsmap_apply(trivet_text charsmap, trivet_text text, bool is_open,
                           trivet_text_buffer *out);

#endif
