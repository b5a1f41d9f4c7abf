/* What sentence-transformers puts around a network: the files that give its pooling, normalising,
 * length and prompts. */
#ifndef TRIVET_FORMATS_ENCODERS_MODULES_H
#define TRIVET_FORMATS_ENCODERS_MODULES_H

#include "formats/encoders/folder.h"
#include "ops/encoder/encoder.h"

typedef struct trivet_modules {
    bool is_bare;       /* the folder is as transformers saves it, and means mean pooling */
    trivet_path folder; /* of the network and the tokeniser */
    trivet_pooling pooling;
    bool normalises;
    size_t most_tokens; /* 0 if no length is stated */
    bool lowers;
    const char *prefixes[TRIVET_TEXT_ROLES]; /* the caller's, or the files'; none is NULL */
    json_t *prompts;                         /* owns the files' prefixes */
} trivet_modules;

/* Free the modules even if this fails. */
trivet_status trivet_modules_read(const char *folder, const trivet_encoder_options *options,
                                  trivet_modules *out_modules, trivet_error *error);

void trivet_modules_free(trivet_modules *modules);

#endif
