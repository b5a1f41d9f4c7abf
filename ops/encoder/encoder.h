/* Sentence encoders, for the rest of ops/ and for their loader. */
#ifndef TRIVET_OPS_ENCODER_ENCODER_H
#define TRIVET_OPS_ENCODER_ENCODER_H

#include "ops/encoder/network.h"
#include "ops/text/tokeniser.h"
#include "runtime/dispatch/dispatch.h"

enum { TRIVET_TEXT_ROLES = TRIVET_TEXT_DOCUMENT + 1 };

/* How a text's tokens get their rows of the position table. BERT counts from 0. RoBERTa, XLM-R and
 * MPNet count from `padding_id` + 1, and give that token the row `padding_id` without counting it.
 */
typedef struct trivet_numbering {
    bool follows_padding;
    uint32_t padding_id;
} trivet_numbering;

static inline uint32_t trivet_first_position(trivet_numbering numbering) {
    return numbering.follows_padding ? numbering.padding_id + 1 : 0;
}

/* Nothing in an encoder changes once it is made, so calls on it take no lock. */
struct trivet_encoder {
    trivet_runtime *runtime;
    trivet_resident *resident;
    trivet_network *network;
    trivet_tokeniser *tokeniser;
    trivet_numbering numbering;
    trivet_text prefixes[TRIVET_TEXT_ROLES]; /* by role; each ends with a NUL */
    trivet_encoder_info info;
    char strings[]; /* the name and the prefixes */
};

typedef struct trivet_encoder_parts {
    trivet_network *network; /* it has a row for each of the tokeniser's ids, and each position */
    trivet_tokeniser *tokeniser;
    trivet_numbering numbering;
    const char *name, *prefixes[TRIVET_TEXT_ROLES]; /* they are copied; none is NULL */
} trivet_encoder_parts;

/* Takes over the network and the tokeniser, even if it fails. */
trivet_status trivet_encoder_create(trivet_runtime *runtime, const trivet_encoder_parts *parts,
                                    trivet_encoder **out_encoder, trivet_error *error);

static inline bool trivet_encoder_belongs_to(const trivet_encoder *encoder,
                                             const trivet_runtime *runtime) {
    return encoder->runtime == runtime;
}

/* trivet_encoder_encode, for a caller that is in the defined float mode and has a trace. It checks
 * the texts and the role, and ignores the options' size and report. The statistics get one call of
 * encoding, on the trace's device, so encode before other jobs. */
trivet_status trivet_encoder_run(trivet_encoder *encoder, const trivet_text *texts, size_t count,
                                 const trivet_encode_options *options, float *out_vectors,
                                 trivet_trace *trace, trivet_error *error);

#endif
