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

/* A text's bytes go into a state, which is mixed before each eight. Its hash is the state mixed
 * once more. So a whole word takes a step or two, and a search can still go byte by byte. */
static uint64_t mix(uint64_t state) {
    const __uint128_t product = (__uint128_t)state * 0x9E3779B97F4A7C15;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static uint64_t add_byte(uint64_t state, size_t place, char byte) {
    return (place % 8 ? state : mix(state)) ^ (uint64_t)(unsigned char)byte << place % 8 * 8;
}

/* Memory may be read up to `limit`, which spares a loop over the last bytes. */
static inline uint64_t state_of(const trivet_vocabulary *vocabulary, trivet_text text,
                                const char *limit) {
    uint64_t state = vocabulary->seed;
    size_t at = 0;
    for (uint64_t eight = 0; at < text.bytes && limit - (text.data + at) >= 8; at += 8) {
        memcpy(&eight, text.data + at, sizeof eight);
        state = mix(state) ^ (eight & UINT64_MAX >> 8 * (8 - trivet_min(text.bytes - at, 8)));
    }
    for (; at < text.bytes; at++) state = add_byte(state, at, text.data[at]);
    return state;
}

static uint32_t tag_of(uint64_t hash) { return (uint32_t)(hash >> 32) & TAG_MASK; }

static size_t filter_bit(const trivet_vocabulary *vocabulary, uint64_t hash) {
    return (size_t)(hash >> (64 - vocabulary->bits - FILTER_BITS));
}

static const trivet_token *token_in(const trivet_vocabulary *vocabulary, uint32_t slot) {
    return slot ? (const trivet_token *)(vocabulary->entries + (slot >> TAG_BITS) - 1) : NULL;
}

static size_t first_slot(const trivet_vocabulary *vocabulary, uint64_t hash) {
    return (size_t)(hash >> (64 - vocabulary->bits));
}

/* Returns the slot that holds the token, or else the empty one where it belongs. */
static inline uint32_t *slot_for(const trivet_vocabulary *vocabulary, uint64_t hash,
                                 trivet_text lead, trivet_text text) {
    const size_t mask = ((size_t)1 << vocabulary->bits) - 1;
    for (size_t at = first_slot(vocabulary, hash);; at = (at + 1) & mask) {
        uint32_t *slot = &vocabulary->slots[at];
        if (!*slot) return slot;
        if ((*slot & TAG_MASK) != tag_of(hash)) continue;
        const trivet_token *token = token_in(vocabulary, *slot);
        if (token->bytes == lead.bytes + text.bytes &&
            (!lead.bytes || memcmp(token->text, lead.data, lead.bytes) == 0) &&
            memcmp(token->text + lead.bytes, text.data, text.bytes) == 0)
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
    uint64_t state = vocabulary->seed;
    for (size_t at = 0; at < token->bytes; at++) {
        const size_t bit = filter_bit(vocabulary, mix(state));
        if (!trivet_continues_char(token->text[at])) vocabulary->starts[bit / 8] |= 1U << bit % 8;
        state = add_byte(state, at, token->text[at]);
    }
    const uint64_t hash = mix(state);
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

/* Finding a token misses the cache twice. Those of several words can overlap. */
void trivet_vocabulary_find_each(const trivet_vocabulary *vocabulary, const trivet_text *words,
                                 size_t count, const trivet_token **out_tokens) {
    uint64_t hashes[TRIVET_WORDS_AT_ONCE];
    const char *limit = words[count - 1].data + words[count - 1].bytes;
    for (size_t at = 0; at < count; at++) {
        hashes[at] = mix(state_of(vocabulary, words[at], limit));
        __builtin_prefetch(vocabulary->slots + first_slot(vocabulary, hashes[at]));
    }
    for (size_t at = 0; at < count; at++)
        __builtin_prefetch(
            token_in(vocabulary, vocabulary->slots[first_slot(vocabulary, hashes[at])]));
    for (size_t at = 0; at < count; at++)
        out_tokens[at] =
            token_in(vocabulary, *slot_for(vocabulary, hashes[at], no_lead, words[at]));
}

const trivet_token *trivet_vocabulary_find(const trivet_vocabulary *vocabulary, trivet_text text) {
    const trivet_token *token = NULL;
    if (text.bytes <= vocabulary->longest)
        trivet_vocabulary_find_each(vocabulary, &text, 1, &token);
    return token;
}

trivet_token_search trivet_search_tokens(const trivet_vocabulary *vocabulary, trivet_text lead,
                                         trivet_text text) {
    return (trivet_token_search){vocabulary, lead, text, 0, state_of(vocabulary, lead, lead.data)};
}

const trivet_token *trivet_next_token(trivet_token_search *search) {
    const trivet_vocabulary *vocabulary = search->vocabulary;
    const trivet_text text = search->text;
    const trivet_token *token = NULL;
    uint64_t state = search->state;
    uint64_t hash = mix(state);
    size_t at = search->bytes;
    while (!token && at < trivet_min(text.bytes, vocabulary->longest)) {
        const size_t bit = filter_bit(vocabulary, hash);
        if (!(vocabulary->starts[bit / 8] >> bit % 8 & 1)) break;
        do state = add_byte(state, search->lead.bytes + at, text.data[at]);
        while (++at < text.bytes && trivet_continues_char(text.data[at]));
        hash = mix(state);
        token = token_in(vocabulary,
                         *slot_for(vocabulary, hash, search->lead, trivet_slice(text, 0, at)));
    }
    search->state = state;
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
