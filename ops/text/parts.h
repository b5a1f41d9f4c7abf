/* What a tokeniser is made of, for the code that builds one or runs it. */
#ifndef TRIVET_OPS_TEXT_PARTS_H
#define TRIVET_OPS_TEXT_PARTS_H

#include "ops/text/normaliser.h"
#include "ops/text/tokeniser.h"
#include "ops/text/vocabulary.h"

enum { TRIVET_MOST_MARKS = 16, TRIVET_MOST_AFFIX_BYTES = 16 };

/* Fingerprints hold the numbers in these enums, so a new one goes at the end. */

/* An added token's flags. */
enum { TRIVET_ADDED_LSTRIP = 1, TRIVET_ADDED_RSTRIP = 2, TRIVET_ADDED_SINGLE_WORD = 4 };

/* The pre-tokenisers. */
typedef enum trivet_splitter {
    TRIVET_SPLIT_AT_SPACES,
    TRIVET_SPLIT_BERT,  /* also sets each punctuation mark apart */
    TRIVET_SPLIT_WORDS, /* also parts runs of \w from other runs */
    TRIVET_SPLIT_METASPACE
} trivet_splitter;

/* Which pieces Metaspace puts its marker before. */
typedef enum trivet_prepending {
    TRIVET_PREPEND_NEVER,
    TRIVET_PREPEND_FIRST,
    TRIVET_PREPEND_ALWAYS
} trivet_prepending;

typedef struct trivet_affix {
    char data[TRIVET_MOST_AFFIX_BYTES];
    uint32_t bytes;
} trivet_affix;

static inline trivet_text trivet_affix_text(const trivet_affix *affix) {
    return (trivet_text){affix->data, affix->bytes};
}

/* Tokens that are found in a text before it is split into words. */
typedef struct trivet_added_tokens {
    trivet_vocabulary vocabulary;
    bool first_bytes[256];
    unsigned first_byte_count; /* mostly 1, as for [CLS] and [SEP] */
    char a_first_byte;
} trivet_added_tokens;

/* In the order in which a text meets them. */
struct trivet_tokeniser {
    trivet_added_tokens raw_added;
    trivet_normaliser normaliser;
    trivet_added_tokens normalised_added;

    trivet_splitter splitters[TRIVET_MOST_TOKENISER_STEPS]; /* one Metaspace at most */
    size_t splitter_count;
    trivet_affix marker; /* Metaspace's, which stands for a space */
    trivet_prepending prepending;
    bool splits_at_marker;

    bool is_unigram; /* or else WordPiece */
    trivet_vocabulary vocabulary;
    uint32_t unknown_id;
    double least_score;        /* Unigram's */
    trivet_affix continuation; /* WordPiece's, before a piece that does not start its word */
    size_t most_word_chars;    /* WordPiece's */

    uint32_t marks[TRIVET_MOST_MARKS];
    size_t mark_count, leading_marks;

    /* trivet_tokeniser_finish works these out. */
    uint32_t marker_id; /* of the bare marker, or UINT32_MAX */
    size_t id_limit;
    uint64_t fingerprint;
};

/* Makes a tokeniser with no parts. */
trivet_status trivet_tokeniser_create(trivet_tokeniser **out_tokeniser, trivet_error *error);

/* Once the normaliser is prepared. A normalised token is looked for in the normalised text. */
trivet_status trivet_tokeniser_add_token(trivet_tokeniser *tokeniser, trivet_text text, size_t id,
                                         unsigned flags, bool is_normalised, trivet_error *error);

/* Makes it ready for use, once all of its parts are there and its vocabulary is indexed. */
trivet_status trivet_tokeniser_finish(trivet_tokeniser *tokeniser, trivet_error *error);

#endif
