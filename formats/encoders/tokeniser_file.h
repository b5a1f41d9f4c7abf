/* Reads Hugging Face's tokenizer.json. */
#ifndef TRIVET_FORMATS_ENCODERS_TOKENISER_FILE_H
#define TRIVET_FORMATS_ENCODERS_TOKENISER_FILE_H

#include "ops/text/tokeniser.h"

/* Builds a tokeniser from the file's text, which it does not keep. With `lowers`, every text is
 * first put in lower case, as sentence-transformers' do_lower_case asks. A part that is not
 * supported fails with TRIVET_ERROR_UNSUPPORTED and its name. Messages do not name the file. */
trivet_status trivet_tokeniser_parse(const char *json, size_t bytes, bool lowers,
                                     trivet_tokeniser **out_tokeniser, trivet_error *error);

#endif
