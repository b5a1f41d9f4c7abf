#include "ops/text/vocabulary.h"

#include "ops/text/unicode.h"
#include "runtime/base/support.h"

#include <stdlib.h>
#include <xxhash.h>

enum {
    TAG_BITS = 6,
    TAG_MASK = (1 << TAG_BITS) - 1,
    MOST_BYTES = 1 << (32 - TAG_BITS),
    FILTER_BITS = 4 /* the filter has 2^4 bits for each slot */
};

static const trivet_text no_lead = {"", 0};

static uint64_t hash_byte(uint64_t hash, char byte) {
    return ((hash << 26 | hash >> 38) ^ (unsigned char)byte) * 0x9E3779B97F4A7C15;
}

static uint64_t hash_text(uint64_t hash, trivet_text text) {
    for (size_t at = 0; at < text.bytes; at++) hash = hash_byte(hash, text.data[at]);
    return hash;
}

static uint32_t tag_of(uint64_t hash) { return (uint32_t)(hash >> 32) & TAG_MASK; }

static size_t filter_bit(const trivet_vocabulary *vocabulary, uint64_t hash) {
    return (size_t)(hash >> (64 - vocabulary->bits - FILTER_BITS));
}

static const trivet_token *token_in(const trivet_vocabulary *vocabulary, uint32_t slot) {
    return slot ? (const trivet_token *)(vocabulary->entries + (slot >> TAG_BITS) - 1) : NULL;
}

/* Most tokens are too short to repay a call to memcmp. */
static bool starts_with(const char *bytes, trivet_text text) {
    for (size_t at = 0; at < text.bytes; at++)
        if (bytes[at] != text.data[at]) return false;
    return true;
}

/* Returns the slot that holds the token, or else the empty one where it belongs. */
static inline uint32_t *slot_for(const trivet_vocabulary *vocabulary, uint64_t hash,
                                 trivet_text lead, trivet_text text) {
    const size_t mask = ((size_t)1 << vocabulary->bits) - 1;
    for (size_t at = (size_t)(hash >> (64 - vocabulary->bits));; at = (at + 1) & mask) {
        uint32_t *slot = &vocabulary->slots[at];
        if (!*slot) return slot;
        if ((*slot & TAG_MASK) != tag_of(hash)) continue;
        const trivet_token *token = token_in(vocabulary, *slot);
        if (token->bytes == lead.bytes + text.bytes && starts_with(token->text, lead) &&
            starts_with(token->text + lead.bytes, text))
            return slot;
    }
}

void trivet_vocabulary_free(trivet_vocabulary *vocabulary) {
    free(vocabulary->entries);
    free(vocabulary->slots);
    free(vocabulary->starts);
}

trivet_status trivet_vocabulary_add(trivet_vocabulary *vocabulary, trivet_text text, size_t id,
                                    double score, unsigned flags, trivet_error *error) {
    const size_t end = vocabulary->bytes + sizeof(trivet_token) + text.bytes;
    if (text.bytes > TRIVET_MOST_TOKEN_BYTES)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "token %zu has %zu bytes; the limit is %d",
                           id, text.bytes, TRIVET_MOST_TOKEN_BYTES);
    if (id >= TRIVET_MOST_TOKEN_IDS)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "a token's id is past the limit of %d",
                           TRIVET_MOST_TOKEN_IDS - 1);
    if (end >= MOST_BYTES)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "the vocabulary is past the limit of %d MiB",
                           MOST_BYTES >> 20);
    if (end > vocabulary->capacity) {
        char *entries = realloc(vocabulary->entries, 2 * end);
        if (!entries) return trivet_out_of_memory(error);
        vocabulary->entries = entries;
        vocabulary->capacity = 2 * end;
    }
    trivet_token *token = (trivet_token *)(vocabulary->entries + vocabulary->bytes);
    *token = (trivet_token){score, (uint32_t)id, (uint16_t)text.bytes, (uint8_t)flags};
    memcpy(token->text, text.data, text.bytes);
    vocabulary->bytes = end;
    vocabulary->count++;
    vocabulary->longest = trivet_max(vocabulary->longest, text.bytes);
    vocabulary->id_limit = trivet_max(vocabulary->id_limit, id + 1);
    return TRIVET_OK;
}

static uint64_t fingerprint_of(const trivet_token *token) {
    return XXH3_64bits(token, sizeof *token + token->bytes);
}

static void index_token(trivet_vocabulary *vocabulary, size_t offset) {
    const trivet_token *token = (const trivet_token *)(vocabulary->entries + offset);
    uint64_t hash = vocabulary->seed;
    for (size_t at = 0; at < token->bytes; at++) {
        const size_t bit = filter_bit(vocabulary, hash);
        if (!trivet_continues_char(token->text[at])) vocabulary->starts[bit / 8] |= 1U << bit % 8;
        hash = hash_byte(hash, token->text[at]);
    }
    uint32_t *slot = slot_for(vocabulary, hash, no_lead, (trivet_text){token->text, token->bytes});
    if (*slot) {
        vocabulary->count--;
        vocabulary->fingerprint -= fingerprint_of(token_in(vocabulary, *slot));
    }
    vocabulary->fingerprint += fingerprint_of(token);
    *slot = (uint32_t)(offset + 1) << TAG_BITS | tag_of(hash);
}

trivet_status trivet_vocabulary_index(trivet_vocabulary *vocabulary, trivet_error *error) {
    /* The seed depends on every token, so that no file can be written to make them collide. */
    vocabulary->seed = XXH3_64bits(vocabulary->entries, vocabulary->bytes);
    vocabulary->bits = 4;
    while ((size_t)1 << vocabulary->bits < 2 * vocabulary->count) vocabulary->bits++;
    vocabulary->slots = calloc((size_t)1 << vocabulary->bits, sizeof *vocabulary->slots);
    vocabulary->starts = calloc((size_t)1 << (vocabulary->bits + FILTER_BITS - 3), 1);
    if (!vocabulary->slots || !vocabulary->starts) return trivet_out_of_memory(error);
    for (size_t offset = 0; offset < vocabulary->bytes;) {
        index_token(vocabulary, offset);
        offset += sizeof(trivet_token) + ((trivet_token *)(vocabulary->entries + offset))->bytes;
    }
    return TRIVET_OK;
}

const trivet_token *trivet_vocabulary_find(const trivet_vocabulary *vocabulary, trivet_text text) {
    if (text.bytes > vocabulary->longest) return NULL;
    const uint64_t hash = hash_text(vocabulary->seed, text);
    return token_in(vocabulary, *slot_for(vocabulary, hash, no_lead, text));
}

trivet_token_search trivet_search_tokens(const trivet_vocabulary *vocabulary, trivet_text lead,
                                         trivet_text text) {
    return (trivet_token_search){vocabulary, lead, text, 0, hash_text(vocabulary->seed, lead)};
}

const trivet_token *trivet_next_token(trivet_token_search *search) {
    const trivet_vocabulary *vocabulary = search->vocabulary;
    const trivet_text text = search->text;
    const trivet_token *token = NULL;
    uint64_t hash = search->hash;
    size_t at = search->bytes;
    while (!token && at < trivet_min(text.bytes, vocabulary->longest)) {
        const size_t bit = filter_bit(vocabulary, hash);
        if (!(vocabulary->starts[bit / 8] >> bit % 8 & 1)) break;
        do hash = hash_byte(hash, text.data[at++]);
        while (at < text.bytes && trivet_continues_char(text.data[at]));
        token = token_in(vocabulary,
                         *slot_for(vocabulary, hash, search->lead, trivet_slice(text, 0, at)));
    }
    search->hash = hash;
    search->bytes = at;
    return token;
}

const trivet_token *trivet_longest_token(const trivet_vocabulary *vocabulary, trivet_text lead,
                                         trivet_text text) {
    trivet_token_search search = trivet_search_tokens(vocabulary, lead, text);
    const trivet_token *longest = NULL;
    for (const trivet_token *token = NULL; (token = trivet_next_token(&search));) longest = token;
    return longest;
}
