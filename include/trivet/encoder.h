/* Sentence encoders: from text to a vector, with the same bits on every backend. */
#ifndef TRIVET_ENCODER_H
#define TRIVET_ENCODER_H

#include <trivet/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The hub name of the model that front ends use if none is named. */
#define TRIVET_DEFAULT_ENCODER "sentence-transformers/all-MiniLM-L6-v2"

typedef struct trivet_encoder trivet_encoder;

/* UTF-8, which may hold NUL and need not end with it. It never gains fields. */
typedef struct trivet_text {
    const char *data;
    size_t bytes;
} trivet_text;

/* The integers in which dense layers multiply. */
typedef enum trivet_precision {
    TRIVET_PRECISION_INT16 = 0, /* as near to float32 as float16 is */
    TRIVET_PRECISION_INT8 = 1   /* faster, and coarser */
} trivet_precision;

/* Which prefix a text gets. Tasks and searches are queries; agents and rows are documents. */
typedef enum trivet_text_role {
    TRIVET_TEXT_PLAIN = 0, /* the model's default prompt, which most models lack */
    TRIVET_TEXT_QUERY = 1,
    TRIVET_TEXT_DOCUMENT = 2
} trivet_text_role;

/* What became of one text. With TRIVET_TEXT_EMPTY or a later value, it is bad input. */
typedef enum trivet_text_verdict {
    TRIVET_TEXT_WHOLE = 0,
    TRIVET_TEXT_CUT = 1,      /* it has more tokens than the model takes, so its start was used */
    TRIVET_TEXT_EMPTY = 2,    /* it has no tokens. Its vector is zeros */
    TRIVET_TEXT_NOT_UTF8 = 3, /* its vector is zeros */
    /* The model knows none of its tokens. It gets the model's vector, which says nothing of it. */
    TRIVET_TEXT_UNKNOWN = 4
} trivet_text_verdict;

typedef struct trivet_encoder_options {
    size_t size;
    trivet_precision precision; /* default: TRIVET_PRECISION_INT16 */
    /* For messages and saved files, such as its hub name. NULL, the default, means the folder. */
    const char *name;
    /* What goes before each query or document, such as "query: ". NULL, the default, takes the
     * prompt from the model's files, if they have one. */
    const char *query_prefix, *document_prefix;
} trivet_encoder_options;

/* Describes an encoder. The library owns it, and it may gain fields. */
typedef struct trivet_encoder_info {
    size_t size;
    const char *name;
    trivet_precision precision;
    const char *query_prefix, *document_prefix; /* those in use; empty for none */
    /* A hash of all that decides its vectors: the weights, the tokeniser, the model's settings, the
     * precision and the prefixes. The name, the folder and the machine do not count. */
    uint64_t fingerprint;
    size_t dimension;
    size_t most_tokens; /* of a text, with its prefix and the tokens that mark its ends */
} trivet_encoder_info;

typedef struct trivet_encode_options {
    size_t size;
    trivet_text_role role; /* default: TRIVET_TEXT_PLAIN */
    /* If not NULL, gets each text's verdict, and a bad text does not fail the call. */
    trivet_text_verdict *verdicts;
    size_t *token_counts;  /* if not NULL, gets how many tokens of each text were encoded */
    trivet_report *report; /* filled if not NULL */
} trivet_encode_options;

TRIVET_API void trivet_encoder_options_init(trivet_encoder_options *options, size_t size);
TRIVET_API void trivet_encode_options_init(trivet_encode_options *options, size_t size);

/* Returns a view of a NUL-terminated string. */
TRIVET_API trivet_text trivet_text_of(const char *string);

/* Loads a sentence-transformers folder, which is not needed afterwards. A model that this release
 * cannot run as its files say fails with TRIVET_ERROR_UNSUPPORTED. Messages begin with the path of
 * the file at fault. `options` may be NULL. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_encoder_load(trivet_runtime *runtime,
                                                             const char *folder,
                                                             const trivet_encoder_options *options,
                                                             trivet_encoder **out_encoder,
                                                             trivet_error *error);

/* Names the files to fetch for trivet_encoder_load, such as "1_Pooling/config.json"; NULL past the
 * last. The small ones come first. A model need not have them all. */
TRIVET_API const char *trivet_encoder_file_name(size_t index);

/* NULL is ignored. */
TRIVET_API void trivet_encoder_destroy(trivet_encoder *encoder);

/* The result lives as long as the encoder. */
TRIVET_API const trivet_encoder_info *trivet_encoder_describe(const trivet_encoder *encoder);

/* Writes a vector for each text, which does not depend on the other texts. Without `verdicts`, a
 * bad text fails the call with TRIVET_ERROR_ARGUMENT. `options` may be NULL. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_encoder_encode(
    trivet_encoder *encoder, const trivet_text *texts, size_t count,
    const trivet_encode_options *options, float *out_vectors, trivet_error *error);

/* Writes the token ids that trivet_encoder_encode would use. `out_tokens` has room for the
 * encoder's `most_tokens`. `out_verdict` may be NULL; a bad text does not fail the call. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_encoder_tokenise(
    const trivet_encoder *encoder, trivet_text text, trivet_text_role role, uint32_t *out_tokens,
    size_t *out_count, trivet_text_verdict *out_verdict, trivet_error *error);

/* Encodes texts that are tokenised already: text i has the next `lengths[i]` of `tokens`, from 1 to
 * the encoder's `most_tokens`. The options' role is not used. `options` may be NULL. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_encoder_encode_tokens(
    trivet_encoder *encoder, const uint32_t *tokens, const size_t *lengths, size_t count,
    const trivet_encode_options *options, float *out_vectors, trivet_error *error);

static inline bool trivet_text_is_bad(trivet_text_verdict verdict) {
    return verdict >= TRIVET_TEXT_EMPTY;
}

/* Writes what front ends say of a text that is not whole, such as "the text is empty". Returns
 * `out_text`. */
TRIVET_API const char *trivet_describe_text(const trivet_encoder *encoder,
                                            trivet_text_verdict verdict,
                                            char out_text[TRIVET_MESSAGE_BYTES]);

/* Each returns a static lower-case name, such as "int16", "query" or "not_utf8". A value that the
 * library does not know is "invalid", since "unknown" is a verdict. */
TRIVET_API const char *trivet_precision_name(trivet_precision precision);
TRIVET_API const char *trivet_text_role_name(trivet_text_role role);
TRIVET_API const char *trivet_text_verdict_name(trivet_text_verdict verdict);

#ifdef __cplusplus
}
#endif

#endif
