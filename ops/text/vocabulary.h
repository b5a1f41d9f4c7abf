/* A set of tokens, in which to find those that a text starts with. */
#ifndef TRIVET_OPS_TEXT_VOCABULARY_H
#define TRIVET_OPS_TEXT_VOCABULARY_H

#include <trivet/encoder.h>

enum { TRIVET_MOST_TOKEN_BYTES = 1024, TRIVET_MOST_TOKEN_IDS = 1 << 24, TRIVET_WORDS_AT_ONCE = 32 };

/* Packed, since the entries of a large vocabulary lie end to end. */
typedef struct __attribute__((packed)) trivet_token {
    double score; /* Unigram's */
    uint32_t id;
    uint16_t bytes;
    uint8_t flags; /* an added token's, or Unigram's */
    char text[];
} trivet_token;

/* Start it at zero, add the tokens, and index it. It is a hash table. A trie would take several
 * times the memory and the time to build, so a filter says where a search can stop. */
typedef struct trivet_vocabulary {
    char *entries;
    size_t bytes, capacity;
    size_t count;    /* once it is indexed, of different tokens */
    size_t longest;  /* in bytes */
    size_t id_limit; /* every id is less */
    uint64_t seed;
    unsigned bits;        /* there are 2^bits slots */
    uint32_t *slots;      /* 0, or an entry's offset plus 1, above a few bits of its hash */
    uint8_t *starts;      /* a bit is set for the hash of each start of a longer token */
    uint64_t fingerprint; /* the order of the tokens does not count */
} trivet_vocabulary;

void trivet_vocabulary_free(trivet_vocabulary *vocabulary);

/* `text` is valid UTF-8. Of two tokens with one text, the later counts. */
trivet_status trivet_vocabulary_add(trivet_vocabulary *vocabulary, trivet_text text, size_t id,
                                    double score, unsigned flags, trivet_error *error);

trivet_status trivet_vocabulary_index(trivet_vocabulary *vocabulary, trivet_error *error);

/* Returns the token that is spelt `text`, or NULL. */
const trivet_token *trivet_vocabulary_find(const trivet_vocabulary *vocabulary, trivet_text text);

/* The same for 1 to TRIVET_WORDS_AT_ONCE words, which are parts of one text and in its order. */
void trivet_vocabulary_find_each(const trivet_vocabulary *vocabulary, const trivet_text *words,
                                 size_t count, const trivet_token **out_tokens);

/* A search for the tokens that are spelt as `lead` and then a start of `text`. */
typedef struct trivet_token_search {
    const trivet_vocabulary *vocabulary;
    trivet_text lead, text;
    size_t bytes;   /* of `text`, that it has passed */
    uint64_t state; /* of their hash */
} trivet_token_search;

trivet_token_search trivet_search_tokens(const trivet_vocabulary *vocabulary, trivet_text lead,
                                         trivet_text text);

/* Returns the next longer token, or NULL. */
const trivet_token *trivet_next_token(trivet_token_search *search);

/* Returns the last token that such a search finds, or NULL. */
const trivet_token *trivet_longest_token(const trivet_vocabulary *vocabulary, trivet_text lead,
                                         trivet_text text);

#endif
