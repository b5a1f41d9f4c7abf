/* Reads Hugging Face's tokenizer.json. */
#ifndef TRIVET_FORMATS_ENCODERS_TOKENISER_FILE_H
#define TRIVET_FORMATS_ENCODERS_TOKENISER_FILE_H

#include "ops/text/tokeniser.h"

typedef enum trivet_override {
    TRIVET_OVERRIDE_NONE = 0,
    TRIVET_OVERRIDE_OFF,
    TRIVET_OVERRIDE_ON
} trivet_override;

/* What a model's other files change. Zeros change nothing. */
typedef struct trivet_tokeniser_overrides {
    bool lowers; /* sentence-transformers' do_lower_case, which puts a Lowercase first */
    trivet_override lowercase, strip_accents, chinese; /* of a BertNormalizer */
} trivet_tokeniser_overrides;

/* Builds a tokeniser from the file's text, which it does not keep. A part that is not supported
 * fails with TRIVET_ERROR_UNSUPPORTED and its name. Messages do not name the file. */
trivet_status trivet_tokeniser_parse(const char *json, size_t bytes,
                                     const trivet_tokeniser_overrides *overrides,
                                     trivet_tokeniser **out_tokeniser, trivet_error *error);

#endif
